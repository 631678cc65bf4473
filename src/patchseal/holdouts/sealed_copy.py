"""A private copy in the sandbox, on which the hold-outs run against one tree after another."""

import contextlib
import functools
import os
import posixpath
import re
import shutil
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from patchseal.execution import bubblewrap
from patchseal.execution.git_stub import write_version_stub
from patchseal.execution.interpreter import Installation, installation_of
from patchseal.execution.stage import Mechanism, Openings, Stage
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.overlay import lay_over
from patchseal.judge.case import Case
from patchseal.model.config import Command
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run
from patchseal.model.snapshot import Snapshot
from patchseal.runners.runner import RunRequest
from patchseal.runners.suite import run_suite
from patchseal.tree.copy import Copy
from patchseal.tree.files import remove


class Ran(Struct, frozen=True):
    run: Run
    output: bytes = b""
    unanswered_ports: frozenset[int] = frozenset()


class SealedCopy:
    """`root` is the folder of the tree that the hold-outs mirror."""

    def __init__(self, holdouts: Holdouts, root: str, case: Case, folder: Path) -> None:
        self.holdouts, self.root, self.case = holdouts, root, case
        self._folder = folder
        self._copy = Copy(folder / "copy" / case.resources.workspace.root.name, case.setup.store)

    @contextlib.contextmanager
    def stage(self, tree: Snapshot, *, laid_over: bool = True) -> Iterator[Stage]:
        setup, copy = self.case.setup, self._copy
        setup.fill(copy, tree)
        if laid_over:
            lay_over(self.holdouts, copy.folder / self.root)
        if self._git_folder:
            shutil.copytree(self._git_folder, copy.folder / ".git", dirs_exist_ok=True)
        openings = Openings(setup.config.holdout_ports, setup.config.holdout_variables)
        is_sandboxed = bubblewrap.available(sandbox=True)
        with setup.state.scratch() as scratch:
            mechanism: Mechanism = "bubblewrap" if is_sandboxed else "finder"
            yield Stage(setup.project, copy.folder, scratch, mechanism, self._python, openings)

    def run(self, tree: Snapshot, request: RunRequest, *, laid_over: bool = True) -> Ran:
        case, holdouts = self.case, self.holdouts
        overlay = {posixpath.join(self.root, name): holdouts.bytes_of(name) for name in holdouts.overlay}
        own = cast("dict[str, bytes]", case.setup.store.contents(tree))
        files, config = ChainMap(overlay if laid_over else {}, own), case.setup.config
        if config.command and laid_over and "selection" not in case.runner.capabilities:
            config = replace(config, command=self._naming(config.command, request, own))
        with self.stage(tree, laid_over=laid_over) as stage:
            run, output = run_suite(case.runner, stage, config, files, request)
            return Ran(run, output, frozenset(stage.unanswered_ports))

    def run_unsealed(self, tree: Snapshot, request: RunRequest) -> Run:
        """Without the hold-outs, and with nothing that their runs left, so its errors may be quoted."""
        remove(self._copy.folder.parent)
        return self.run(tree, request, laid_over=False).run

    def hides(self, path: str) -> bool:
        """Whether a path that a run did not find is that of a real file outside the tree."""
        resources = self.case.resources
        own_home = rf"^{re.escape(str(resources.state.path))}/scratch/\w+/home(?=/)"
        real = Path(re.sub(own_home, lambda _: str(Path.home()), path))
        places = (resources.workspace.root, *resources.hidden)
        return os.path.exists(real) and not any(real.is_relative_to(place) for place in places)

    def _naming(self, command: Command, request: RunRequest, files: Mapping[str, bytes]) -> Command:
        """A command that names test files gets the selected ones after them."""
        folder = self.case.suite.folder
        paths = [posixpath.normpath(posixpath.join(folder, word)) for word in command]
        named = [at for at, path in enumerate(paths) if path in files and self.case.role_of(path) == "test"]
        if not named or named[-1] == 0:
            return command
        added = (
            posixpath.relpath(path, folder or ".") for path in sorted(request.selection.files - {*paths})
        )
        return (*command[: named[-1] + 1], *added, *command[named[-1] + 1 :])

    @functools.cached_property
    def _python(self) -> Installation:
        project = self.case.setup.project
        here = project.workspace.root / project.folder
        return installation_of(project.python, here) if project.python else Installation("python", (), "")

    @functools.cached_property
    def _git_folder(self) -> Path | None:
        """None where git cannot give it, as in a clone that lacks its trees. Most projects never ask."""
        try:
            write_version_stub(self.case.resources.workspace, self._folder / "git")
        except InputError:
            return None
        return self._folder / "git"
