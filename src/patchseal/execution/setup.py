"""Putting a tree in a copy, ready for its tests to run."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from patchseal.execution.interpreter import Installation, packages_digest, variables_digest
from patchseal.execution.stage import Mechanism, Project, Stage
from patchseal.model.config import SuiteConfig
from patchseal.model.digests import sha256
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.version import VERSION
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
    mechanism: Mechanism

    def fill(self, copy: Copy, tree: Snapshot) -> None:
        products = {path: entry for path, entry in self.ignored_files.items() if tree.has_room_for(path)}
        copy.sync(products | tree.entries, products)

    @contextlib.contextmanager
    def stage(self, copy: Copy, tree: Snapshot, *, in_place: bool = False) -> Iterator[Stage]:
        with self.state.scratch() as scratch:
            if in_place:
                yield Stage(self.project, self.project.workspace.root, scratch, "in-place")
            else:
                self.fill(copy, tree)
                yield Stage(self.project, copy.folder, scratch, self.mechanism)

    @contextlib.contextmanager
    def sandbox(self, copy: Copy, tree: Snapshot, executable: str | None) -> Iterator[Stage]:
        """A stage with no network, where only the copy is writable. bubblewrap must work here."""
        own = self.project.python or "python"
        # What the sandbox may read never rests on `executable`, which a run of the tests has named.
        folders = (str(Path(own).parent.parent), str(Path(own).resolve().parent.parent))
        python = Installation(executable or own, folders, "")
        with self.state.scratch() as scratch:
            self.fill(copy, tree)
            yield Stage(self.project, copy.folder, scratch, "bubblewrap", python)

    def results_key(self) -> str | None:
        """Of what a result depends on besides the content; None where that cannot be watched."""
        project, root = self.project, self.project.workspace.root
        data = data_digest(project.lender / p if p in project.borrowed else root / p for p in project.linked)
        settings = (VERSION, self.config, project.folder, project.layout, project.linked, self.mechanism)
        around = (
            packages_digest(project.python, root, project.folder),
            variables_digest(project.variables),
            data,
        )
        return data and sha256(ascii((settings, around, sorted(self.ignored_files.items()))).encode())
