"""The bench: one kept copy of a work tree, in which each cell of a patch is set up and run in turn."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from patchseal.execution import bubblewrap
from patchseal.execution.interpreter import packages_digest, variables_digest
from patchseal.execution.memory import Memory
from patchseal.execution.stage import Mechanism, Project, Stage
from patchseal.model.config import SuiteConfig
from patchseal.model.digests import sha256
from patchseal.model.outcomes import Run
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.version import VERSION
from patchseal.runners.suite import Request, run_suite
from patchseal.tree.copy import Copy
from patchseal.tree.ignored_files import data_digest
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store


class Setup(Struct, frozen=True):
    """All that it takes to run a project's tests on some content."""

    project: Project
    config: SuiteConfig
    ignored_files: dict[str, Entry]
    store: Store
    state: StateFolder

    def fill(self, copy: Copy, tree: Snapshot) -> None:
        products = {path: entry for path, entry in self.ignored_files.items() if tree.has_room_for(path)}
        copy.sync(products | tree.entries, products)

    def results_key(self, mechanism: Mechanism) -> str | None:
        """Of what a result depends on besides the content; None where that cannot be watched."""
        project, root = self.project, self.project.workspace.root
        data = data_digest(root, project.linked)
        settings = (VERSION, self.config, project.folder, project.layout, project.linked, mechanism)
        around = (packages_digest(project.python, root, project.folder), variables_digest(), data)
        return data and sha256(ascii((settings, around, sorted(self.ignored_files.items()))).encode())


class Bench:
    def __init__(self, setup: Setup, copy: Copy, results: Path | None) -> None:
        self.setup = setup
        self.mechanism: Mechanism = "bubblewrap" if bubblewrap.available() else "finder"
        environment = setup.results_key(self.mechanism) if results else None
        self.memory = Memory(results / environment if results and environment else None)
        self.last_output = b""
        self._copy = copy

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


@contextlib.contextmanager
def fresh_bench(setup: Setup) -> Iterator[Bench]:
    """A bench that trusts nothing from earlier runs, and is gone afterwards."""
    with setup.state.scratch() as scratch:
        yield Bench(setup, Copy(scratch / setup.project.workspace.root.name, setup.store), None)
