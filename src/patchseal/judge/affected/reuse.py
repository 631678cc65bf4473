"""Running only the affected tests of a tree, and keeping each result for the next time."""

import functools
import time
from collections.abc import Callable, Collection

from msgspec.structs import replace

from patchseal.execution.interpreter import compiles
from patchseal.execution.probe.footprints import marks
from patchseal.execution.recording import Watched
from patchseal.execution.records import Record, Records, are_settled, signatures_of
from patchseal.judge import coverage
from patchseal.judge.affected.choice import Choice, Difference, Wishes, choose
from patchseal.judge.affected.environment import Environment
from patchseal.judge.affected.imports.graph import Graph
from patchseal.judge.affected.merging import Part, merged, merged_footprints, newly_left_in, surprise
from patchseal.judge.affected.sources import ReachesEverything
from patchseal.judge.case import Case
from patchseal.judge.results import failures_in, files_of, passed_in
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.footprints import Footprints
from patchseal.model.outcomes import Run, Selection
from patchseal.model.snapshot import Changes, Snapshot
from patchseal.model.text import counted
from patchseal.project.command import only_starts_a_runner
from patchseal.runners.runner import RunRequest
from patchseal.runners.suite import log
from patchseal.tree.signatures import Signature, is_settled

Start = Callable[[Snapshot, RunRequest], Run]

_CODE = (".py", ".so", ".pyd", ".dylib")
_WEIGHTS = {"docs": 0.01, "test": 0.5}
_NEVER_THE_SAME = (0, 0, 0, 0, 0)


class Reuse:
    """For one case. `start` carries out a run as it is asked for."""

    def __init__(self, case: Case, start: Start) -> None:
        self._case = case
        self._start = start
        self._by_imports = "footprints" not in case.runner.capabilities
        self._began = time.time_ns()
        self._passed_in_part: dict[str, set[str]] = {}

    def run_all(self, tree: Snapshot, request: RunRequest) -> Run:
        """Runs all that is asked for, and records it."""
        run = self._start(tree, self._recording(tree, request))
        self._keep(tree, request.selection, run)
        return run

    def run_affected(self, tree: Snapshot, request: RunRequest) -> Run:
        """The same results, of which as many as possible are an earlier run's."""
        try:
            return self._reusing(tree, request)
        except ReachesEverything as why:
            log.debug("%s: no result is reused, since %s", request.label, why)
        return self.run_all(tree, request)

    def finish(self) -> None:
        """The next patch will be more like this one than like the trees of its other cells."""
        if self._records:
            self._records.renew(self._case.request.current)

    def just_passed(self, tree: Snapshot) -> Collection[str]:
        """The tests that have been seen to pass on that tree during this verdict."""
        return self._passed_in_part.get(tree.digest, ())

    def _reusing(self, tree: Snapshot, request: RunRequest) -> Run:
        wanted = request.selection
        found = self._records.nearest(tree, wanted, self._weight_of) if self._records else None
        if found is None:
            raise ReachesEverything("there is no record of an earlier run in this environment")
        old_tree, record = found[0], self._environment.adopted(found[1])
        changes = tree.changes_since(old_tree)
        difference = self._difference(tree, old_tree, record, changes)
        part, fresh = self._run_chosen(tree, request, record, difference)
        failing = files_of(failures_in(fresh)) & part.relisted if self._is_the_patch(tree) else frozenset()
        if (left_in := newly_left_in(record.footprints, fresh)) or failing:
            wider = replace(difference, left_in=left_in, run_whole=failing)
            part, fresh = self._run_chosen(tree, request, record, wider, done=(part, fresh))
        run = merged(record.run, part, fresh, wanted, changes.removed)
        if not self._by_imports:  # There, a file's tests always run together, and apart from other files'.
            self._confirm_failures(fresh, old_tree, record.run, request)
            run = replace(run, footprints=merged_footprints(record.footprints, part, fresh, changes.paths))
            if marks.COVERAGE_FLOOR in record.footprints.marks and self._is_the_patch(tree):
                self._refuse_less_coverage(record.run, run, changes)
        self._passed_in_part.setdefault(tree.digest, set()).update(passed_in(fresh))
        if changes.paths or part.files:
            self._keep(tree, wanted, run)
        return run

    def _run_chosen(
        self,
        tree: Snapshot,
        request: RunRequest,
        record: Record,
        difference: Difference,
        done: tuple[Part, Run] | None = None,
    ) -> tuple[Part, Run]:
        config, wanted = self._case.suite.config, request.selection
        wishes = Wishes(config.always_run, config.inputs, self._case.suite.folder)
        try:
            if self._by_imports:
                choice = _graph_for(self._case, record.run, difference).choose(wishes)
            else:
                choice = choose(record.run, record.footprints, difference, wishes)
        except InputError:
            raise ReachesEverything("the files of the earlier run are no longer stored") from None
        part = Part.of(choice, record.run, wanted, tree.entries)
        if done and done[0] == part.as_found_by(done[1], record.run):
            return done
        _log_reasons(request.label, choice, part)
        fresh = Run()
        # A command of the project's own may check more than its tests do.
        may_do_more = difference.is_wrapped and difference.changes.paths and not difference.is_of_documents
        if part.files or (wanted.is_everything and (choice.to_load or may_do_more)):
            fresh = self._start(tree, self._request_for(part, self._recording(tree, request)))
            if fresh.footprints is None and not (self._by_imports or fresh.incomplete):
                raise ReachesEverything("the run of the affected tests left no footprints")
        part, to_load = part.as_found_by(fresh, record.run), choice.to_load - part.whole_files
        if not wanted.is_everything:
            # A part of the suite need not import them all.
            to_load = to_load.intersection((fresh.footprints or Footprints()).starting(marks.MODULE))
        if problem := surprise(part, record.footprints, fresh, to_load, is_whole_suite=wanted.is_everything):
            raise ReachesEverything(problem)
        return part, fresh

    def _difference(self, tree: Snapshot, old_tree: Snapshot, record: Record, changes: Changes) -> Difference:
        case, root, ignored = self._case, self._environment.root, self._ignored()
        if case.suite.config.build and changes.paths:
            raise ReachesEverything("the build may read any file")
        for path in changes.paths:
            if path in case.command_files:
                raise ReachesEverything(f"{path} changed, which the test command runs")
            entries = (tree.entries.get(path), old_tree.entries.get(path))
            if any(entry and entry.kind in ("link", "submodule") for entry in entries):
                raise ReachesEverything(f"{path} is a link or a submodule")
        others = list({path for path, _ in ignored.items() ^ record.ignored.items()})
        others += _changed(record.others, signatures_of(record.others, root))
        code = _changed(record.libraries, signatures_of(record.libraries, root))
        if code := code + [path for path in others if path.endswith(_CODE) and path[0] != "/"]:
            raise ReachesEverything(f"{min(code)} has changed, which is not content")
        lines = coverage.changed_code(case.patch).values() if self._is_the_patch(tree) else ()
        unmeasured = {line.scope for each in lines for line in each if line.mark not in record.watched}
        before, after = map(case.resources.store.contents, (old_tree, tree))
        python, version = case.setup.project.python, record.run.versions.get("python")
        return Difference(
            changes,
            before,
            after,
            case.role_of,
            sorted(others),
            sorted(unmeasured),
            is_wrapped=not only_starts_a_runner(case.suite.config.command),
            compiles=lambda source: bool(python and version and compiles(source, python, version)),
        )

    def _recording(self, tree: Snapshot, request: RunRequest) -> RunRequest:
        return request if self._by_imports else replace(request, watched=self._watched(tree))

    def _request_for(self, part: Part, request: RunRequest) -> RunRequest:
        wanted = request.selection
        selection = Selection.of_files(part.files, wanted.enough_after)
        return replace(
            request,
            selection=replace(wanted, files=part.files) if wanted.extent == "tests" else selection,
            left_out=frozenset(test for test in part.reused if test.partition("::")[0] in part.files),
            relisted=part.relisted,
            label=f"{request.label} that are affected",
        )

    def _confirm_failures(self, fresh: Run, old_tree: Snapshot, earlier: Run, request: RunRequest) -> None:
        """A test that fails only because others were left out fails without them on the old tree too."""
        failed = {test for test, case in fresh.cases.items() if case.outcome == "fail"}
        doubted = (failed & passed_in(earlier)).difference(self.just_passed(old_tree))
        if not doubted:
            return
        files = {earlier.cases[test].path or "" for test in doubted}
        alone = RunRequest(
            request.timeout,
            Selection.of_tests(doubted, files),
            label=f"the last recorded tree, {counted(len(doubted), 'test')}",
            reason="see whether the tests that fail now can run without the others",
        )
        try:
            passed = passed_in(self._start(old_tree, alone))
        except InputError:
            passed = set()
        self._passed_in_part.setdefault(old_tree.digest, set()).update(passed)
        if doubted - passed:
            raise ReachesEverything(f"{min(doubted - passed)} needs other tests to run first")

    def _refuse_less_coverage(self, earlier: Run, run: Run, changes: Changes) -> None:
        lines = coverage.coverage(self._case.patch, run.footprints or Footprints())
        if unrun := [path for path in changes.paths if path in lines and lines[path].not_run]:
            raise ReachesEverything(
                f"the suite has a coverage floor, and new lines of {unrun[0]} did not run"
            )
        ran = {test for test, case in run.cases.items() if case.outcome != "skip"}
        if gone := passed_in(earlier) - ran:
            raise ReachesEverything(f"the suite has a coverage floor, and {min(gone)} no longer runs")

    def _keep(self, tree: Snapshot, selection: Selection, run: Run) -> None:
        footprints = Footprints() if self._by_imports and selection.is_everything else run.footprints
        environment = self._environment
        if not self._records or footprints is None or run.incomplete or run.forged or run.unrun_files:
            return
        libraries = signatures_of(run.libraries, environment.root)
        if not are_settled(libraries, self._began):
            return
        read = signatures_of(environment.other_files(footprints), environment.root)
        others = {
            path: signature if signature is None or is_settled(signature, self._began) else _NEVER_THE_SAME
            for path, signature in read.items()
        }
        record = Record(
            run=replace(run, footprints=None, reused=frozenset()),
            footprints=footprints,
            watched=frozenset(mark for lines in self._watched(tree).values() for mark in lines.values()),
            ignored=self._ignored(),
            libraries=libraries,
            others=others,
            root=str(environment.root),
            venv=environment.venv,
        )
        self._records.keep(tree, selection, record)

    @functools.cached_property
    def _environment(self) -> Environment:
        return Environment(self._case)

    @functools.cached_property
    def _records(self) -> Records | None:
        folder, suite = self._case.resources.records_folder, self._case.suite
        name = sha256(ascii((suite.name, suite.folder)).encode())[:16]
        return Records(folder / name / self._environment.key) if folder else None

    def _weight_of(self, path: str) -> float:
        """How many tests an edit to the file is likely to reach, beside one to the source."""
        return _WEIGHTS.get(self._case.role_of(path), 1)

    def _ignored(self) -> dict[str, str]:
        return {path: entry.digest for path, entry in self._case.setup.ignored_files.items()}

    def _is_the_patch(self, tree: Snapshot) -> bool:
        return tree.digest == self._case.request.current.digest

    def _watched(self, tree: Snapshot) -> Watched:
        return coverage.watched(self._case.patch) if self._is_the_patch(tree) else {}


def _graph_for(case: Case, run: Run, difference: Difference) -> Graph:
    from patchseal.judge.affected.imports.go import GoGraph
    from patchseal.judge.affected.imports.scripts import ScriptGraph

    return (GoGraph if case.runner.name == "go" else ScriptGraph)(run, difference, case.suite.folder)


def _changed(then: dict[str, Signature | None], now: dict[str, Signature | None]) -> list[str]:
    return [path for path, signature in then.items() if now[path] != signature]


def _log_reasons(label: str, choice: Choice, part: Part) -> None:
    log.debug("%s: %s reused", label, counted(len(part.reused), "result"))
    for path in sorted(part.whole_files & part.files):
        log.debug("  any tests of %s run: %s", path, choice.whole_files[path])
    for path in sorted(part.relisted):
        log.debug("  any new tests of %s run", path)
    for test in sorted(part.expected):
        log.debug("  %s runs: %s", test, choice.tests[test])
