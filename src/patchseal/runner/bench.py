"""The bench: one kept copy of a work tree, in which each cell of a patch is set up and run in turn."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.config import SuiteConfig
from patchseal.model.digests import sha256
from patchseal.model.outcomes import Observation, Run
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.version import VERSION
from patchseal.runner import bubblewrap
from patchseal.runner.interpreter import packages_digest, variables_digest
from patchseal.runner.stage import Mechanism, Project, Stage
from patchseal.runner.suite import Request, run_suite
from patchseal.tree.companions import data_digest
from patchseal.tree.copy import Copy
from patchseal.tree.files import write_atomically
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store


class Setup(Struct, frozen=True):
    """All that it takes to run a project's tests on some content."""

    project: Project
    config: SuiteConfig
    companions: dict[str, Entry]
    store: Store
    state: StateFolder

    def fill(self, copy: Copy, tree: Snapshot) -> None:
        products = {path: entry for path, entry in self.companions.items() if tree.has_room_for(path)}
        copy.sync(products | tree.entries, products)


class Bench:
    def __init__(self, setup: Setup, copy: Copy, results: Path | None) -> None:
        self.setup = setup
        self.mechanism: Mechanism = "bubblewrap" if bubblewrap.available() else "finder"
        self.last_output = b""
        self._copy = copy
        self._results = results

    def run(self, tree: Snapshot, request: Request, *, in_place: bool = False) -> Run:
        setup = self.setup
        with setup.state.scratch() as scratch:
            if in_place:
                stage = Stage(setup.project, setup.project.workspace.root, scratch, "in-place")
            else:
                setup.fill(self._copy, tree)
                stage = Stage(setup.project, self._copy.folder, scratch, self.mechanism)
            run, self.last_output = run_suite(stage, setup.config, setup.store.contents(tree), request)
        return run

    def recall(self, tree: Snapshot) -> Observation:
        """What earlier checks saw of this content in this environment."""
        with contextlib.suppress(OSError, msgspec.DecodeError):
            if file := self._file_for(tree):
                return msgspec.json.decode(file.read_bytes(), type=Observation)
        return Observation()

    def remember(self, tree: Snapshot, seen: Observation) -> None:
        if file := self._file_for(tree):
            write_atomically(file, [msgspec.json.encode(seen)])

    def _file_for(self, tree: Snapshot) -> Path | None:
        if self._results is None or self._environment is None:
            return None
        return self._results / sha256(f"{tree.digest} {self._environment}".encode())

    @functools.cached_property
    def _environment(self) -> str | None:
        """A digest of what a result depends on besides the content; None where that cannot be watched."""
        setup, project = self.setup, self.setup.project
        root = project.workspace.root
        data = data_digest(root, project.linked)
        settings = (VERSION, setup.config, project.folder, project.layout, project.linked, self.mechanism)
        around = (packages_digest(project.python, root, project.folder), variables_digest(), data)
        return data and sha256(ascii((settings, around, sorted(setup.companions.items()))).encode())


@contextlib.contextmanager
def kept_bench(setup: Setup, worktree: str) -> Iterator[Bench]:
    """The work tree's own bench. A second check of the same work tree waits for it."""
    with setup.state.lock(f"bench-{worktree}"):
        folder = setup.state.folder("copies", worktree)
        copy = Copy(folder / "tree" / setup.project.workspace.root.name, setup.store, folder / "written")
        yield Bench(setup, copy, setup.state.folder("copies", worktree, "results"))


@contextlib.contextmanager
def fresh_bench(setup: Setup) -> Iterator[Bench]:
    """A bench that trusts nothing from earlier runs, and is gone afterwards."""
    with setup.state.scratch() as scratch:
        yield Bench(setup, Copy(scratch / setup.project.workspace.root.name, setup.store), None)
