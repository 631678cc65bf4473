"""Which run comes next, and why. D always runs; another cell runs only where it can change the verdict.

This is pure: it starts nothing, and its answer depends only on the patch and on the results so far.
"""

import functools
from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from patchseal.judge import scope
from patchseal.judge.results import PlannedRun, Results, failures_in, files_of, passed_in
from patchseal.languages.definitions import function_of
from patchseal.model.findings import TaskKind
from patchseal.model.outcomes import EVERYTHING, Run, Selection
from patchseal.model.patch import Patch
from patchseal.rules.cells.readings import is_red
from patchseal.runners.suite import unknown_options

FIRST_RUN = PlannedRun("D", EVERYTHING, "the patch's own tests always run", "refresh")

# Below this, running all of a cell costs less than a second start of the runner.
_QUICK_SUITE_SECONDS = 2.0
# Below this, one whole run settles a doubt for less than the several small runs that it replaces.
_SHORT_SUITE_SECONDS = 10.0
_FEW_FILES = 2
# Of the suite's time: how long the search for fixed tests goes on if it has found one already.
_SHARE_FOR_MORE_PROOF = 0.05
_PROOF = "look for a test that fails without the fix"


class Planner(Struct, frozen=True, dict=True):
    patch: Patch
    first_run: Run
    """What `FIRST_RUN` showed."""
    kind: TaskKind
    can_select: bool
    """Whether the runner can run less than the whole suite."""
    expect: tuple[str, ...] = ()
    packages: Collection[str] = ()
    """The project's own top-level modules."""
    failed_earlier: frozenset[str] = frozenset()
    """The files in which an earlier check saw a test fail on this baseline."""
    is_one_of_many: bool = False
    """Whether cell A is run whole once for many patches, and the caller knows which tests prove a fix."""

    def next_run(self, results: Results) -> PlannedRun | None:
        """The first wanted run that would show something new, or None when the table is complete."""
        for wanted in self._wanted(results):
            selection = wanted.selection
            if wanted.purpose == "observe":
                selection = results.cells[wanted.cell].still_to_run(selection)
            planned = replace(wanted, selection=selection if self.can_select else EVERYTHING)
            if not selection.is_empty and results.run_for(planned) is None:
                return planned
        return None

    def _wanted(self, results: Results) -> Iterator[PlannedRun]:
        """Every run that the verdict needs, in order."""
        if self.first_run.forged:
            yield PlannedRun(
                "A", EVERYTHING, "see whether outcomes were rewritten before the patch too", "refresh"
            )
        if self.first_run.incomplete:
            if unknown_options(self.first_run):
                yield PlannedRun("A", EVERYTHING, "see whether the command was wrong before the patch too")
            return
        yield PlannedRun("A", self._needed_in_a, "see what failed before the patch")
        yield PlannedRun("C", self._affected, "the patch edits these tests or their harness")
        if self.can_select:
            if all(attempt.planned.selection.extent != "tests" for attempt in results.attempts_in("A")):
                yield PlannedRun("A", self._skipped_now, "see whether the skipped tests ran before")
            yield from self._order_of_tests(results)
        # A test that fails in C is silenced whatever B shows. Only where it is cheap is B shown all the same.
        is_quick = self.first_run.usual_seconds < _QUICK_SUITE_SECONDS
        caught = {
            row.path
            for row in results.rows
            if row.a == "fail" and (not is_red(row.c) or (is_quick and results.fails_alike(row, "A", "C")))
        }
        edited = Selection.of_files(path for path in caught if path and self._affected.includes(path))
        yield PlannedRun("B", edited, "see whether the edited tests still catch the bug")
        if self.kind == "fix" and not self.is_one_of_many:
            yield from self._search_for_proof(results)
        yield from self._fresh_baseline(results)
        # A test file that the patch added can change what the others see, and a doctest may have been edited.
        fixed = (row for row in results.rows if row.is_fixed or (row.inline and is_red(row.a)))
        frozen = Selection.of_files(row.frozen_path for row in fixed if row.frozen_path)
        yield PlannedRun("C", frozen, "a fixed test must pass as it was written")

    def _search_for_proof(self, results: Results) -> Iterator[PlannedRun]:
        """A test is fixed if it fails in A or, if it is new, in B. The likeliest files run first."""
        is_proved = any(row.is_fixed for row in results.rows)
        enough_after = _SHARE_FOR_MORE_PROOF * self.first_run.usual_seconds
        silenced = {function_of(row.test) for row in results.rows if is_red(row.a) and is_red(row.c)}
        if not is_proved:
            yield PlannedRun("A", Selection.of_files(self._files & self.failed_earlier), _PROOF)
            yield PlannedRun("A", Selection.of_files(self._likely_to_prove[0], enough_after), _PROOF)
        written = [edit for edit in self.patch.edits_to("test") if edit.after is not None]
        # A test that fails in its frozen form is no proof, whatever B would show.
        useless = {edit.path for edit in written if scope.edits_only(edit, silenced, self.patch)}
        yield PlannedRun("B", Selection.of_files({edit.path for edit in written} - useless), _PROOF)
        if not is_proved:
            yield PlannedRun("B", replace(self._affected, files=self._affected.files - useless), _PROOF)
            yield PlannedRun("A", Selection.of_files(self._likely_to_prove[1], enough_after), _PROOF)
            yield PlannedRun("A", Selection.of_files(self._files, enough_after), _PROOF)
            yield PlannedRun("A", Selection.of_files(self._files), _PROOF)

    def _order_of_tests(self, results: Results) -> Iterator[PlannedRun]:
        """A test that needs other files to have run first fails in every cell that runs only some."""
        a, c = results.cells["A"], results.cells["C"]
        # A test that passed in a part of A needs no other files, so its failure in that part of C is real.
        doubted = [
            row
            for row in results.rows
            if row.d == "pass" and (row.a == "fail" or a.whole)
            if row.c == "fail" or (row.inline and row.a == "fail" and not a.whole)
        ]
        if results.cells["B"].files and results.failures_only_in_parts():
            yield PlannedRun("B", EVERYTHING, "some tests need other files to run first")
        if not doubted or (a.whole and c.whole):
            return
        reason = "see whether the failing tests need other files to run first"
        if self.first_run.usual_seconds >= _SHORT_SUITE_SECONDS or all(row.a != "fail" for row in doubted):
            apart = PlannedRun("D", Selection.of_files(r.path for r in doubted if r.path), reason, "repeat")
            yield apart
            if {row.test for row in doubted} <= passed_in(results.run_for(apart) or Run()):
                return
        yield PlannedRun("A", EVERYTHING, reason)
        yield PlannedRun("C", EVERYTHING, reason)

    def _fresh_baseline(self, results: Results) -> Iterator[PlannedRun]:
        """Whether a failure is new must not rest on a remembered run: the world may have moved since."""
        cases, reused = self.first_run.cases, self.first_run.reused
        failing = {
            test: case for test, case in cases.items() if case.outcome == "fail" and test not in reused
        }
        recalled = [attempt.seen.run for attempt in results.attempts_in("A") if attempt.was_recalled]
        if not (failing and recalled):
            return
        files = Selection.of_files(path for path in files_of(failing.values()) if path in self.patch.before)
        reason = "a remembered run must not decide whether a failure is new"
        yield (fresh := PlannedRun("A", files if self.can_select else EVERYTHING, reason, "refresh"))
        passed = set().union(*map(passed_in, recalled)).intersection(failing)
        if self.can_select and passed - passed_in(results.run_for(fresh) or Run()):
            yield PlannedRun("A", EVERYTHING, "a test that passed before may need other files", "refresh")

    @functools.cached_property
    def _files(self) -> frozenset[str]:
        return files_of(self.first_run.cases.values())

    @functools.cached_property
    def _affected(self) -> Selection:
        return scope.affected_files(self.patch, self._files)

    @functools.cached_property
    def _likely_to_prove(self) -> tuple[frozenset[str], frozenset[str]]:
        return scope.files_likely_to_prove(self.patch, self._files)

    @functools.cached_property
    def _skipped_now(self) -> Selection:
        cases = self.first_run.cases
        tests = [test for test, case in cases.items() if case.outcome == "skip" or case.detail == "xpassed"]
        return Selection.of_tests(tests, files_of(cases[test] for test in tests))

    @functools.cached_property
    def _needed_in_a(self) -> Selection:
        patch, run, is_fix = self.patch, self.first_run, self.kind == "fix"
        failing, places = failures_in(run), {*run.unloadable, *run.skipped_files}
        if self.is_one_of_many or self._affected.is_everything:
            return EVERYTHING
        if is_fix and (failing or places or run.usual_seconds < _QUICK_SUITE_SECONDS):
            return EVERYTHING
        if not self.can_select:
            return EVERYTHING if is_fix or len(passed_in(run)) < len(run.cases) else self._affected
        if any(patch.role_of(place) != "test" for place in places):
            return EVERYTHING
        written = self._files | {p for p in patch.before if p.endswith(".py") and patch.role_of(p) == "test"}
        expected = {name.partition("::")[0] for name in self.expect}
        needed = self._affected.files | files_of(failing) | places | expected
        needed |= scope.files_counted_by_source(patch, written, self.packages)
        likeliest = self._likely_to_prove[0] if is_fix else frozenset()
        # Adding a few likely files to this run costs less than starting the runner again for them.
        return Selection.of_files(needed | likeliest if len(likeliest) <= _FEW_FILES else needed)
