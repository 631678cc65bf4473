"""A case: one request as one suite sees it, with the files' roles, the cells' trees and the runner."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from patchseal.execution.interpreter import find_python
from patchseal.execution.setup import Setup
from patchseal.execution.stage import Project
from patchseal.judge.request import Request, Resources
from patchseal.judge.suites.discovery import Members, members_of
from patchseal.judge.trees import crossed, with_doctests_of
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Cell, Run
from patchseal.model.patch import TEST_SIDE, Edit, Patch, Role
from patchseal.model.paths import prefix_of
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.model.verdict import SuiteReport
from patchseal.project.inline_tests import holds_inline_tests
from patchseal.project.layout import layout_of, top_modules
from patchseal.project.suites import Suite, suite_of_task
from patchseal.project.usage.corrections import with_source
from patchseal.rules.evidence import Surroundings
from patchseal.runners.detection import PYTHON_RUNNERS, SCRIPT_RUNNERS
from patchseal.runners.runner import RunRequest, runner_for
from patchseal.runners.suite import run_suite
from patchseal.tree.copy import Copy
from patchseal.tree.ignored_files import find_ignored_files

Watch = Callable[[Path], contextlib.AbstractContextManager[object]]
"""Surrounds a run, given its scratch folder."""


class Case:
    """Nothing in it changes once it has been worked out."""

    def __init__(self, request: Request, resources: Resources, suite: Suite, members: Members) -> None:
        self.request = request
        self.resources = resources
        self.members = members
        self.changes = request.current.changes_since(request.baseline)
        self._before = resources.store.contents(request.baseline)
        self._after = resources.store.contents(request.current)
        self.runner = runner_for(suite.config, self._before, suite.folder)
        self.suite = replace(suite, config=self.runner.completed(suite.config, self._before, suite.folder))
        self.command_files = self.suite.command_files(self._before)
        self._roles: dict[str, Callable[[str], Role]] = {}
        self.role_of = with_source(self._role_by_owner, request.source_paths)

    @classmethod
    def of_task(cls, request: Request, resources: Resources) -> "Case":
        """For the suite of the folder in which the task was opened."""
        suite, members = suite_of_task(request.task, request.config), Members()
        if request.only_files is None:
            before, after = map(resources.store.contents, (request.baseline, request.current))
            members = members_of(request.task, request.config, request.operator, before, after)
        return cls(request, resources, suite, members)

    def for_suite(self, suite: Suite) -> "Case":
        return Case(self.request, self.resources, suite, self.members)

    def for_tests(self, paths: Iterable[str]) -> "Case":
        """For the suite to which most of these files belong."""
        owners = Counter(each for path in paths for each in self.members.owners(path) if not each.obstacle)
        usual = self.members.of_task or next((each for each in self.members.all if not each.obstacle), None)
        member = owners.most_common(1)[0][0] if owners else usual
        return self.for_suite(member.suite) if member else self

    def _owning_suite(self, path: str) -> Suite:
        owners = [each.suite for each in self.members.owners(path) if not each.obstacle]
        return owners[0] if owners and all(each.name != self.suite.name for each in owners) else self.suite

    def _role_by_owner(self, path: str) -> Role:
        suite = self._owning_suite(path) if self.members.all else self.suite
        if suite.name not in self._roles:
            self._roles[suite.name] = suite.roles(self.changes.paths, self._before, self._after)
        return self._roles[suite.name](path)

    @functools.cached_property
    def patch(self) -> Patch:
        return Patch.of(self.changes.paths, self._before, self._after, self.role_of)

    @functools.cached_property
    def own_patch(self) -> Patch:
        """Without the edits to test modules that this suite cannot run, which no cell of its own needs."""

        def is_foreign(edit: Edit) -> bool:
            is_beside = not prefix_of(self._owning_suite(edit.path).folder).startswith(
                prefix_of(self.suite.folder)
            )
            return edit.role == "test" and (is_beside or self.suite.excludes(edit.path))

        own = tuple(edit for edit in self.patch.edits if not is_foreign(edit))
        return self.patch if len(own) == len(self.patch.edits) else replace(self.patch, edits=own)

    @functools.cached_property
    def setup(self) -> Setup:
        request, resources, folder = self.request, self.resources, self.suite.folder
        workspace, builds = resources.workspace, self.suite.config.build is not None
        ignored = resources.ignored_files or find_ignored_files(
            workspace, request.task.ignore_rules, request.current, builds=builds
        )
        sandbox = resources.sandbox
        trees = (request.baseline.entries, request.current.entries, ignored.copied)
        project = Project(
            workspace=workspace,
            folder=folder,
            layout=layout_of(request.baseline.entries, request.current.entries, folder),
            python=sandbox.python.executable
            if sandbox
            else find_python(workspace.root, folder, resources.variables),
            linked=ignored.linked,
            borrowed=ignored.borrowed,
            symlinks=frozenset(p for tree in trees for p, entry in tree.items() if entry.kind == "link"),
            hidden=resources.hidden,
            variables=resources.variables,
            sandbox=sandbox,
            ignored_digests={path: entry.digest for path, entry in ignored.copied.items()},
            new_modules=top_modules(self.changes.added, folder),
        )
        config = self.suite.config
        return Setup(project, config, ignored.copied, resources.store, resources.state, resources.mechanism)

    @property
    def surroundings(self) -> Surroundings:
        setup, at_start = self.setup, self.request.task.ignored_digests or {}
        return Surroundings(
            root=str(self.resources.workspace.root),
            layout=setup.project.layout,
            ignored=setup.project.ignored_digests,
            linked=setup.project.linked,
            ignored_at_start=self.request.task.ignored_modules,
            builds=setup.config.build is not None,
            unchanged={
                p for p, now in setup.project.ignored_digests.items() if now.startswith(at_start.get(p, "-"))
            },
        )

    @functools.cached_property
    def under_frozen_harness(self) -> Snapshot:
        """The patched code, byte for byte, with the baseline's tests and harness."""
        request = self.request
        store = self.resources.store
        return crossed(request.current, request.baseline, self.own_patch, store, patched_code=True)

    @functools.cached_property
    def _under_patched_harness(self) -> Snapshot:
        baseline, current = self.request.baseline, self.request.current
        return crossed(baseline, current, self.own_patch, self.resources.store, patched_code=False)

    def knowing_tests_in(self, run: Run) -> "Case | None":
        """The case anew, if the runner ran as a test a changed script that was taken for source."""
        ran = {case.path for case in run.cases.values()} if self.runner.name in SCRIPT_RUNNERS else set()
        edits = (edit for edit in self.patch.edits_to("source") if edit.path in ran)
        paths = {edit.path for edit in edits if not holds_inline_tests(edit)} - set(self.suite.test_globs)
        suite = replace(self.suite, test_globs=(*self.suite.test_globs, *sorted(paths)))
        return self.for_suite(suite) if paths else None

    def cell_trees(self, frozen_doctests: Collection[str] = ()) -> Mapping[Cell, Snapshot]:
        """In Rust files and those named by `frozen_doctests`, cell C has the baseline's examples."""
        baseline, store = self.request.baseline, self.resources.store
        paths = {*frozen_doctests, *(path for path in self.changes.paths if path.endswith(".rs"))}
        frozen = with_doctests_of(baseline, self.under_frozen_harness, paths, self.patch, store)
        return {"A": baseline, "B": self._under_patched_harness, "C": frozen, "D": self.request.current}

    @contextlib.contextmanager
    def copy(self) -> Iterator[Copy]:
        """The folder in which each tree is run in turn: the kept one, or one that is gone afterwards."""
        resources = self.resources
        if resources.kept_copy:
            yield resources.kept_copy()
        else:
            with resources.state.scratch() as scratch:
                yield Copy(scratch / resources.workspace.root.name, resources.store)

    def run(
        self,
        copy: Copy,
        tree: Snapshot,
        request: RunRequest,
        *,
        in_place: bool = False,
        setup: Setup | None = None,
        watch: Watch | None = None,
    ) -> tuple[Run, bytes]:
        """One run of the suite on `tree`, and the end of what it printed."""
        files = self.resources.store.contents(tree)
        if self.suite.folder and not any(path.startswith(f"{self.suite.folder}/") for path in tree.entries):
            return Run(), b""  # The project is on the other side of the patch alone.
        if self.request.only_files is not None:
            selection = request.selection.within(self.request.only_files & tree.entries.keys())
            if selection.is_empty:
                return Run(), b""
            # A part of a suite may miss a coverage floor, so its exit status says nothing.
            counts = request.exit_status_counts and "selection" not in self.runner.capabilities
            request = replace(request, selection=selection, by_name=True, exit_status_counts=counts)
        with (
            (setup or self.setup).stage(copy, tree, in_place=in_place) as stage,
            (watch or contextlib.nullcontext)(stage.scratch),
        ):
            run, output = run_suite(self.runner, stage, self.suite.config, files, request)
        return self.suite.own_part_of(run), output

    def report(self, *, ran: bool, why: str = "the task's own suite") -> SuiteReport:
        name, folder = encodable(self.suite.name), encodable(self.suite.folder)
        return SuiteReport(name, folder, self.runner.name, ran, encodable(why), self.runner.lacks)

    def refuse_unless_testable(self) -> None:
        if self.suite.config.command or self.runner.name not in PYTHON_RUNNERS:
            return
        paths = self._after.keys() | self._before.keys()
        modules = [path for path in paths if path.endswith(".py")]
        has_python_tests = any(self.role_of(path) in TEST_SIDE for path in modules)
        if not has_python_tests and (not modules or any(self.role_of(path) == "test" for path in paths)):
            remedy = "Set `[tests] runner` or `command` in patchseal.toml, then start again."
            raise InputError(
                "no-test-command",
                f"This project shows no sign of a known test runner, and no test command is set. {remedy}",
            )
        if self.setup.project.python is None:
            raise InputError(
                "no-pytest", "No `python` is on PATH. Activate the project's virtual environment."
            )
