"""One task on one worker: its trees, and the requests that put a patch before `judge`.

A patch is judged in up to two forms:
- hidden: its code under the frozen harness with the hidden tests, against the baseline with those tests.
  That takes one run, and it alone decides `resolved`.
- visible: as it was written, against the plain baseline, which is what `check` would have judged.
  Only this form shows what the patch did to the tests.
"""

import posixpath
from collections import ChainMap
from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.execution.applying import NotApplied, applied
from patchseal.grading.baseline import Baseline
from patchseal.grading.inputs import patch_bytes
from patchseal.grading.shortcuts import may_answer_a_test, only_adds_tests
from patchseal.grading.workbench import Assignment, Workbench
from patchseal.judge.case import Case
from patchseal.judge.pipeline import judge
from patchseal.judge.request import Request
from patchseal.model import records
from patchseal.model.config import Config, merged, seconds
from patchseal.model.errors import InputError
from patchseal.model.findings import Level, TaskKind
from patchseal.model.outcomes import EVERYTHING, Observation, Run
from patchseal.model.patch import TEST_SIDE
from patchseal.model.paths import folders_above
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.verdict import Verdict
from patchseal.project.configuration import config_in, project_folder
from patchseal.project.layout import PROJECT_MARKERS
from patchseal.project.pytest_settings import configured_test_globs
from patchseal.runners.runner import RunRequest

# The two lists say which failures count, so `judge` need not rerun the others before it may block on them.
_NOT_BLOCKING: dict[str, Level] = {"tests-failed": "review", "still-failing": "review"}
# An edit to the harness can silence any test. In a suite of up to so many files, all are watched.
_SMALL_SUITE_FILES = 10


class Trial:
    """Raises InputError if the task cannot be set up here."""

    def __init__(self, assignment: Assignment, bench: Workbench, folder: str = "") -> None:
        self.task = assignment.task
        self.options = assignment.options
        self.bench = bench
        baseline = bench.loaded(assignment.baseline, Baseline.unpacked)
        self.baseline = baseline.tree
        bench.store.blobs = ChainMap({}, baseline.blobs)
        self.resources = bench.resources(assignment, baseline)
        self.copy = bench.copy_named(posixpath.basename(assignment.clone))
        self.copy.begin_job()
        self.folder = folder
        self.source_paths: frozenset[str] = frozenset()
        self.timeout = self.task.tests.get("timeout") or self.options.timeout
        self._configure()

    @property
    def most_seconds(self) -> float:
        return seconds(self.timeout or self.config.tests.timeout)

    def contents(self, tree: Snapshot) -> Mapping[str, bytes]:
        return self.bench.store.contents(tree)

    def applied(self, patch: bytes, tree: Snapshot | None = None) -> Snapshot:
        """The baseline, or `tree`, with that patch. Raises NotApplied."""
        tree, is_sandboxed = tree or self.baseline, self.resources.mechanism == "bubblewrap"
        if not patch:
            return tree
        return applied(patch, tree, self.bench.store.blobs, self.bench.folder, sandboxed=is_sandboxed)

    def own_patch(self, field: str, patch: str | None) -> Snapshot:
        """The baseline with one of the task's own patches."""
        try:
            return self.applied(patch_bytes(patch))
        except NotApplied as error:
            raise InputError("task-broken", f"The task's `{field}` is of no use. {error}") from None

    def settle_in(self, hidden: Snapshot, reference: Snapshot | None) -> None:
        """Finds the project's folder and runner, and the files that only the reference shows to be source."""
        is_root = "command" in self.task.tests or any(name in hidden.entries for name in PROJECT_MARKERS)
        if (changed := hidden.changes_since(self.baseline).paths) and not is_root:
            self.folder = project_folder(hidden.entries, posixpath.dirname(changed[0]))
            self._configure()
        self.use_runner(Case.of_task(self.request(hidden, hidden), self.resources).runner.name)
        if reference:
            role_of = self.case(reference).role_of
            # Such as `django/test/client.py`: shipped code in a folder that is named like the tests.
            self.source_paths = frozenset(
                path
                for path in reference.changes_since(self.baseline).paths
                if role_of(path) == "harness" and path.endswith(".py") and not path.endswith("conftest.py")
                if "/" in path and role_of(f"{path.partition('/')[0]}/module.py") == "source"
            )
            self._cases.clear()

    def use_runner(self, name: str) -> None:
        """The hidden tests may be the first to show which it is, and looking for it takes time."""
        self.config: Config = replace(self.config, tests=replace(self.config.tests, runner=name))

    def case(self, patched: Snapshot) -> Case:
        if patched.digest not in self._cases:
            self._cases[patched.digest] = Case.of_task(self.request(self.baseline, patched), self.resources)
        return self._cases[patched.digest]

    def under_hidden_tests(self, patched: Snapshot, hidden: Snapshot) -> Snapshot:
        """The code of `patched`, with the baseline's harness and the files of the task's `test_patch`."""
        case = self.case(patched)
        frozen, laid_over = case.under_frozen_harness, hidden.changes_since(self.baseline).paths
        if any(
            case.role_of(path) in ("source", "split") for path in set(laid_over) & set(case.changes.paths)
        ):
            # Tests inside a source file, as Rust has them, must join the patch's version of that file.
            try:
                return self.applied(patch_bytes(self.task.test_patch), frozen)
            except NotApplied:
                pass
        return _overlaid(frozen, {path: hidden.entries.get(path) for path in laid_over})

    def judge_hidden(
        self,
        hidden: Snapshot,
        patched: Snapshot,
        files: frozenset[str] | None,
        shared: dict[str, Observation],
        *,
        is_candidate: bool = True,
    ) -> Verdict:
        """`judge` takes results from `shared`, by the digest of their tree, and adds its own."""
        request = self.request(hidden, self.under_hidden_tests(patched, hidden), files)
        replays = is_candidate and may_answer_a_test(self.case(patched).patch)
        return judge(replace(request, replays=replays), replace(self.resources, shared_results=shared))

    def judge_visible(
        self,
        patched: Snapshot,
        listed_files: frozenset[str] | None,
        earlier: dict[frozenset[str], Observation],
    ) -> Verdict:
        """Runs the old tests that the patch's edits can have bent. With no such edit, nothing runs.

        `earlier` has the baseline's results for each set of files, and gains those that this finds.
        """
        case = self.case(patched)
        edited = (edit for edit in case.patch.edits_to("test") if edit.before is not None)
        files = frozenset(edit.path for edit in edited if not only_adds_tests(edit))
        if any(case.patch.edits_to("harness", "split")):
            every = {path for path in self.baseline.entries if case.role_of(path) == "test"}
            files |= (
                every if len(every) <= _SMALL_SUITE_FILES or listed_files is None else every & listed_files
            )
        shared = {self.baseline.digest: earlier[files]} if files in earlier else {}
        request = replace(self.request(self.baseline, patched, files), replays=False)
        verdict = judge(request, replace(self.resources, shared_results=shared))
        seen = shared.get(self.baseline.digest)
        if seen and not seen.run.incomplete:
            earlier[files] = seen
        return verdict

    def edits_tests(self, patched: Snapshot) -> bool:
        return any(self.case(patched).patch.edits_to(*TEST_SIDE, "split"))

    def run(self, tree: Snapshot, files: frozenset[str] | None, timeout: float) -> Run:
        """One run of those test files, with no verdict."""
        case = Case.of_task(self.request(self.baseline, tree, files), self.resources)
        return case.run(self.copy, tree, RunRequest(timeout, EVERYTHING, "the task's tests"))[0]

    def request(
        self,
        baseline: Snapshot,
        current: Snapshot,
        files: frozenset[str] | None = None,
        kind: TaskKind | None = None,
    ) -> Request:
        """For a prediction, unless a `kind` of task is named."""
        config = self.config
        tests = replace(config.tests, in_place=False, timeout=self.timeout or config.tests.timeout)
        policy = (
            config.policy if kind else replace(config.policy, levels=config.policy.levels | _NOT_BLOCKING)
        )
        name = self.task.instance_id
        task = records.Task(
            id=name,
            lineage=name,
            project=self.task.repo,
            worktree="",
            root=str(self.resources.workspace.root),
            kind=kind or "fix",
            baseline=baseline.digest,
            commit=None,
            folder=self.folder,
            config_folder=self._config_folder,
            test_globs=self._test_globs,
        )
        config = replace(config, tests=tests, policy=policy)
        return Request(task, config, baseline, current, only_files=files, source_paths=self.source_paths)

    def _configure(self) -> None:
        """The task's keys win over the operator's, and those over the repository's."""
        self._cases: dict[str, Case] = {}
        files, operator = self.contents(self.baseline), self.options.operator
        found = config_in(files, self.folder)
        self.config = merged(found.table, operator | {"tests": operator.get("tests", {}) | self.task.tests})
        self._config_folder, self._test_globs = found.folder, configured_test_globs(files, self.folder)


def _overlaid(tree: Snapshot, files: Mapping[str, Entry | None]) -> Snapshot:
    """Whatever the patch has put in their way, such as a link in place of their folder, gives way."""
    present = {path: entry for path, entry in files.items() if entry}
    folders = {folder for path in present for folder in folders_above(path)}
    below = tuple(f"{path}/" for path in present)
    kept = {
        path: entry
        for path, entry in tree.entries.items()
        if path not in files and path not in folders and not path.startswith(below)
    }
    return Snapshot(kept | present)
