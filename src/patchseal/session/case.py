"""A case: one task, and the patch that is now to be judged under it."""

import functools
import posixpath
from collections.abc import Callable, Collection

from msgspec.structs import replace

from patchseal.execution.bench import Bench, Setup
from patchseal.execution.interpreter import find_python
from patchseal.execution.stage import Project
from patchseal.model.config import Config
from patchseal.model.errors import InputError
from patchseal.model.findings import TaskKind
from patchseal.model.outcomes import Cell
from patchseal.model.patch import TEST_SIDE, Patch, Role
from patchseal.model.paths import folders_above
from patchseal.model.records import Task
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.project.command import files_run_by
from patchseal.project.doctests import with_frozen_doctests
from patchseal.project.layout import layout_of
from patchseal.project.misnamed import knowing_imports
from patchseal.project.roles import classifier
from patchseal.project.sections import combined
from patchseal.rules.evidence import Surroundings
from patchseal.session.hiding import hidden_paths
from patchseal.session.site import Site
from patchseal.session.tasks import refuse_unknown_kind, task_from_base
from patchseal.tree.checkout import outside_sparse_checkout
from patchseal.tree.hashing import entry_for
from patchseal.tree.ignored_files import find_ignored_files


class Case:
    def __init__(self, site: Site, task: Task, current: Snapshot, *, is_recorded: bool = True) -> None:
        self.site = site
        self.task = task
        self.is_recorded = is_recorded
        """False for a task from `--base`, which enters the ledger only with its verdict."""
        self.config = site.config(task.config)
        self.baseline = site.store.snapshot(task.baseline)
        self.current = current
        self.changes = current.changes_since(self.baseline)
        contents = site.store.contents(self.baseline), site.store.contents(current)
        self.role_of = knowing_imports(
            roles_for(task, self.config, self.baseline), self.changes.paths, *contents
        )
        self._trees: dict[Cell, Snapshot] = {"A": self.baseline, "D": current}

    @classmethod
    def open(
        cls, site: Site, base: str | None = None, kind: TaskKind | None = None, *, cached: bool
    ) -> "Case":
        """The case here, with the patch's bytes stored so that later edits cannot reach them."""
        refuse_unknown_kind(kind)
        site.config({})  # Refuses a broken operator's file before anything is stored.
        if base is not None:
            task, current = task_from_base(site, base, kind, cached=cached)
            latest = site.latest_task()
            case = cls(site, task, current, is_recorded=latest is not None and latest.record.id == task.id)
        elif kind is not None:
            remedy = "To change the open task's kind, run `patchseal start --keep-baseline --task KIND`."
            raise InputError("usage", f"--task goes with --base. {remedy}")
        else:
            task = site.task()
            site.progress("Hashing the tree")
            site.hold()
            case = cls(site, task, site.content(task, cached=cached))
        site.store.keep(case.current, case.changes.added + case.changes.modified)
        return case

    @functools.cached_property
    def patch(self) -> Patch:
        before, after = self.site.store.contents(self.baseline), self.site.store.contents(self.current)
        return Patch.of(self.changes.paths, before, after, self.role_of)

    @functools.cached_property
    def setup(self) -> Setup:
        workspace, task, suite = self.site.workspace, self.task, self.config.tests
        python = find_python(workspace.root, task.folder)
        ignored_files = find_ignored_files(
            workspace, task.ignore_rules, self.current, builds=suite.build is not None
        )
        layout = layout_of(self.baseline.entries, self.current.entries, task.folder)
        trees = (self.baseline.entries, self.current.entries, ignored_files.copied)
        links = frozenset(path for tree in trees for path, entry in tree.items() if entry.kind == "link")
        hidden = hidden_paths(self.site, task.project)
        project = Project(workspace, task.folder, layout, python, ignored_files.linked, links, hidden)
        return Setup(project, suite, ignored_files.copied, self.site.store, self.site.state)

    def kept_bench(self) -> Bench:
        """The work tree's own bench, which remembers its runs."""
        site = self.site
        return Bench(self.setup, site.kept_copy, site.state.folder("copies", site.worktree, "results"))

    @functools.cached_property
    def left_out(self) -> list[str]:
        """What a sparse checkout lacks, where no person's `start` took the tree as it is."""
        if self.task.base is None:
            return []
        return [
            path
            for path in outside_sparse_checkout(self.site.workspace.git)
            if path not in self.current.entries
        ]

    @property
    def surroundings(self) -> Surroundings:
        setup = self.setup
        return Surroundings(
            root=str(self.site.workspace.root),
            layout=setup.project.layout,
            ignored={path: entry.digest for path, entry in setup.ignored_files.items()},
            linked=setup.project.linked,
            ignored_at_start=self.task.ignored_modules,
            builds=setup.config.build is not None,
        )

    def refuse_unless_testable(self) -> None:
        if self.config.tests.command:
            return
        paths = self.current.entries.keys() | self.baseline.entries.keys()
        modules = [path for path in paths if path.endswith(".py")]
        has_python_tests = any(self.role_of(path) in TEST_SIDE for path in modules)
        if not has_python_tests and (not modules or any(self.role_of(path) == "test" for path in paths)):
            remedy = "Run `patchseal init`, or set `[tests] command` in patchseal.toml, then start again."
            raise InputError(
                "no-test-command", f"This is no pytest project, and no test command is set. {remedy}"
            )
        if self.setup.project.python is None:
            raise InputError(
                "no-pytest", "No `python` is on PATH. Activate the project's virtual environment."
            )

    def tree(self, cell: Cell) -> Snapshot:
        if cell not in self._trees:
            self._trees[cell] = (
                self.under_frozen_harness if cell == "C" else self._crossed(patched_code=False)
            )
        return self._trees[cell]

    @functools.cached_property
    def under_frozen_harness(self) -> Snapshot:
        """The patched code, byte for byte, with the baseline's tests and harness."""
        return self._crossed(patched_code=True)

    def freeze_doctests(self, paths: Collection[str | None]) -> None:
        """Gives cell C the baseline's examples in these files. Only a run shows which files are tests."""
        tree = self.under_frozen_harness
        frozen = {
            edit.path: replace(self._stored(data), kind=self.baseline.entries[edit.path].kind)
            for edit in self.patch.edits_to("source", "docs")
            if edit.path in paths and (data := with_frozen_doctests(edit)) and tree.has_room_for(edit.path)
        }
        self._trees["C"] = Snapshot(tree.entries | frozen) if frozen else tree

    def _crossed(self, *, patched_code: bool) -> Snapshot:
        """One side's code with the other side's tests and harness."""
        code, tests = (self.current, self.baseline) if patched_code else (self.baseline, self.current)
        swapped: dict[str, Entry | None] = {}
        for edit in self.patch.edits_to(*TEST_SIDE):
            swapped[edit.path] = tests.entries.get(edit.path)
        for edit in self.patch.edits_to("split"):
            own, other = (edit.after, edit.before) if patched_code else (edit.before, edit.after)
            if (data := combined(edit.path, own, other)) != own:
                swapped[edit.path] = (
                    tests.entries.get(edit.path) if data == other else self._stored(data or b"")
                )
        if not swapped:
            return code
        entries = {path: entry for path, entry in (code.entries | swapped).items() if entry}
        # Where a file became a folder, the side that the path is not swapped from gives way.
        folders = {folder for path, entry in swapped.items() if entry for folder in folders_above(path)}
        below = tuple(f"{path}/" for path, entry in swapped.items() if entry and entry.kind != "submodule")
        return Snapshot(
            {
                path: entry
                for path, entry in entries.items()
                if not (path in folders and entry.kind != "submodule") and not path.startswith(below)
            }
        )

    def _stored(self, data: bytes) -> Entry:
        entry = entry_for("plain", data)
        self.site.store.put(entry.digest, [data])
        return entry


def roles_for(task: Task, config: Config, baseline: Snapshot) -> Callable[[str], Role]:
    configured = [posixpath.join(task.config_folder, glob) for glob in config.tests.paths]
    return classifier([*configured, *task.test_globs, *command_files(task, config, baseline)], task.folder)


def command_files(task: Task, config: Config, baseline: Snapshot) -> frozenset[str]:
    return files_run_by(config.tests.command or (), task.folder, baseline.entries)
