"""The bench: one kept copy of a work tree, in which each cell of a patch is set up and run in turn."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.config import SuiteConfig
from patchseal.model.digests import sha256
from patchseal.model.outcomes import Observation, Run
from patchseal.model.paths import folders_above
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.version import VERSION
from patchseal.runner import bubblewrap
from patchseal.runner.interpreter import packages_digest, variables_digest
from patchseal.runner.stage import Mechanism, Project, Stage
from patchseal.runner.suite import Request, run_suite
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
        products = {path: entry for path, entry in self.companions.items() if _has_room(path, tree)}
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
            if self._results:
                return msgspec.json.decode((self._results / self._key(tree)).read_bytes(), type=Observation)
        return Observation()

    def remember(self, tree: Snapshot, seen: Observation) -> None:
        if self._results:
            write_atomically(self._results / self._key(tree), [msgspec.json.encode(seen)])

    def _key(self, tree: Snapshot) -> str:
        setup, project = self.setup, self.setup.project
        parts = (
            VERSION,
            tree.digest,
            setup.config,
            project.folder,
            project.layout,
            project.linked,
            self.mechanism,
        )
        environment = (
            packages_digest(project.python, project.workspace.root, project.folder),
            variables_digest(),
        )
        return sha256(ascii((parts, environment, sorted(setup.companions.items()))).encode())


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


def _has_room(path: str, tree: Snapshot) -> bool:
    """Whether no file of the tree stands where a folder of `path` would."""
    in_the_way = (tree.entries.get(folder) for folder in folders_above(path))
    return all(entry is None or entry.kind == "submodule" for entry in in_the_way)
