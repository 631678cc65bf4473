"""Running the cells of one case: D always, the others only where they can change the verdict."""

import operator
import re
from collections.abc import Collection, Iterable

from patchseal.model.config import seconds
from patchseal.model.errors import InputError
from patchseal.model.outcomes import CaseResult, Cell, Observation, Run, Selection
from patchseal.rules.cells import scope
from patchseal.rules.cells.table import Row, build_table, is_red
from patchseal.runner.bench import Bench
from patchseal.runner.suite import Request
from patchseal.workflow.judging.case import Case

_NAMES: dict[Cell, str] = {
    "A": "frozen tests on the baseline",
    "B": "patched tests on the baseline",
    "C": "frozen tests on the patch",
    "D": "tests",
}
_CELLS: tuple[Cell, ...] = ("A", "B", "C", "D")
_EVERYTHING = Selection()
_NOT_RUN = Observation()
# Below this, running all of A costs less than a second start of pytest.
_QUICK_SUITE_SECONDS = 2.0
_UNKNOWN_OPTIONS = re.compile(r"error: unrecognized arguments: ([^|]+)")


class CellRunner:
    """Cells with equal content share one observation: with no edit to the tests, C is D and B is A."""

    def __init__(self, case: Case, bench: Bench) -> None:
        self._case = case
        self._bench = bench
        self._seen: dict[str, Observation] = {}
        self._recalled: set[str] = set()
        self._tabulated = [_NOT_RUN for _ in _CELLS]
        self._rows: list[Row] = []
        self._runs_whole = case.config.tests.writes_junit

    @property
    def cells(self) -> dict[Cell, Observation]:
        return {cell: self._seen.get(self._case.tree(cell).digest, _NOT_RUN) for cell in _CELLS}

    def table(self) -> list[Row]:
        seen = list(self.cells.values())
        if not all(map(operator.is_, seen, self._tabulated)):
            self._tabulated, self._rows = seen, build_table(self.cells, self._case.patch)
        return self._rows

    def observe(self) -> None:
        case, patch = self._case, self._case.patch
        run = self._run("D", _EVERYTHING)
        self._seen[case.current.digest] = Observation(run, None)
        if run.incomplete:
            self._refuse_wrong_call(run.incomplete)
            return
        files = _files_of(run.cases.values())
        affected = scope.affected_files(patch, files)
        self._see("C", affected)
        self._see("A", self._needed_in_a(run, files, affected))
        if not self._runs_whole:
            quiet = {
                t for t, result in run.cases.items() if result.outcome == "skip" or result.detail == "xpassed"
            }
            self._see("A", _files_of(run.cases[test] for test in quiet), frozenset(quiet))
        failed_before = [row for row in self.table() if row.a == "fail" and row.path]
        self._see(
            "B",
            {row.path for row in failed_before if row.path and (affected is None or row.path in affected)},
        )
        if case.task.kind == "fix":
            self._look_for_proof(affected)
        self._confirm_baseline([result for result in run.cases.values() if result.outcome == "fail"])
        # A test file that the patch added can change what the others see, and a doctest may have been edited.
        mended = (row for row in self.table() if row.is_fixed or (row.inline and is_red(row.a)))
        self._see("C", {row.frozen_path for row in mended if row.frozen_path})
        self._rule_out_order()

    def flaky_among(self, cell: Cell, tests: Collection[str]) -> set[str]:
        """Those of `tests`, all of which failed in this cell, that do not fail again."""
        seen = self.cells[cell]
        doubted = {test for test in tests if test in seen.run.cases and test not in seen.run.unloadable}
        if not doubted:
            return set()
        files = _files_of(seen.run.cases[test] for test in doubted)
        alone = _EVERYTHING if self._runs_whole else Selection(files, frozenset(doubted))
        passes = [
            doubted & _passed(self._run(cell, alone, again=True)) for _ in range(2 if cell == "D" else 1)
        ]
        always, flaky = set.intersection(*passes), set.union(*passes)
        # A test that passes alone and fails again in company was broken by that company, and is not flaky.
        if always and not self._runs_whole and len(seen.run.cases) > len(doubted):
            flaky -= always - _passed(self._run(cell, Selection(seen.files), again=True))
        if flaky:
            self._bench.remember(self._case.tree(cell), Observation())
        return flaky

    def leave_for_later(self) -> None:
        """A green patch may be the next task's baseline."""
        seen = self.cells["D"]
        run = seen.run
        if not (run.incomplete or run.forged or run.flaky) and all(
            c.outcome != "fail" for c in run.cases.values()
        ):
            self._bench.remember(self._case.current, seen)

    def _needed_in_a(
        self, run: Run, files: frozenset[str], affected: frozenset[str] | None
    ) -> frozenset[str] | None:
        case, patch = self._case, self._case.patch
        failing = [result for result in run.cases.values() if result.outcome == "fail"]
        places = {*run.unloadable, *run.skipped_files}
        is_fix = case.task.kind == "fix"
        if affected is None or (is_fix and (failing or places or run.seconds < _QUICK_SUITE_SECONDS)):
            return None
        if self._runs_whole:
            return (
                None if is_fix or any(result.outcome != "pass" for result in run.cases.values()) else affected
            )
        if any(patch.role_of(place) != "test" for place in places):
            return None
        written = files | {p for p in patch.before if p.endswith(".py") and patch.role_of(p) == "test"}
        needed = (
            affected | _files_of(failing) | places | {name.partition("::")[0] for name in case.task.expect}
        )
        needed |= scope.files_counted_by_source(patch, written, case.setup.project.layout.homes)
        return needed | scope.files_likely_to_prove(patch, files) if is_fix else needed

    def _look_for_proof(self, affected: frozenset[str] | None) -> None:
        """A new test is fixed if it fails in B. The rest of A runs only if nothing else proves the fix."""
        edited = {edit.path for edit in self._case.patch.edits_to("test") if edit.after is not None}
        self._see("B", edited)
        if not self._has_proof():
            self._see("B", affected)
        if not self._has_proof():
            self._see("A", None)

    def _confirm_baseline(self, failing: list[CaseResult]) -> None:
        """Whether a failure is new must not rest on a remembered run: the world may have moved since."""
        tree = self._case.tree("A")
        files = frozenset(path for path in _files_of(failing) if path in tree.entries)
        if tree.digest in self._recalled and (files or (failing and self._runs_whole)):
            fresh = Observation(self._run("A", Selection(files)), files)
            self._seen[tree.digest] = self._seen[tree.digest].joined(fresh)

    def _rule_out_order(self) -> None:
        """A test that needs other files to have run first fails in every cell that runs only some."""
        doubted = [
            row
            for row in self.table()
            if (row.a, row.d) == ("fail", "pass") and (row.c == "fail" or row.inline)
        ]
        if (
            doubted
            and not self._runs_whole
            and any(self.cells[cell].files is not None for cell in ("A", "C"))
        ):
            apart = self._run("D", Selection(frozenset(row.path for row in doubted if row.path)), again=True)
            if not {row.test for row in doubted} <= _passed(apart):
                self._see("A", None)
                self._see("C", None)
                self._see("B", None if self.cells["B"].files else ())

    def _refuse_wrong_call(self, problem: str) -> None:
        """Options that pytest does not know are no fault of the patch, if it did not know them before."""
        unknown = _UNKNOWN_OPTIONS.search(problem)
        if unknown and unknown[0] in (self._run("A", _EVERYTHING).incomplete or ""):
            raise InputError(
                "no-test-command",
                f"pytest does not know {unknown[1].strip()}, with or without the patch. Install its plugin, "
                "or correct `tests.command` or pytest's `addopts` and start again.",
            )

    def _has_proof(self) -> bool:
        return any(row.is_fixed for row in self.table())

    def _see(self, cell: Cell, files: Iterable[str] | None, tests: frozenset[str] | None = None) -> None:
        """Makes sure that this cell has run those files, or those tests of them; None is all files."""
        tree = self._case.tree(cell)
        seen = self._seen.get(tree.digest, Observation())
        wanted = None if files is None else frozenset(p for p in files if not seen.covers(p))
        if seen.files is None or wanted == frozenset():
            return
        if self._runs_whole or wanted is None:
            selection = _EVERYTHING
        else:
            selection = Selection(frozenset(path for path in wanted if path in tree.entries), tests)
        fresh = self._recalled_or_run(cell, selection) if selection.files != frozenset() else Observation()
        if selection.files is not None and tests is None:
            fresh = Observation(fresh.run, wanted)
        self._seen[tree.digest] = fresh if fresh.files is None else seen.joined(fresh)

    def _recalled_or_run(self, cell: Cell, selection: Selection) -> Observation:
        tree = self._case.tree(cell)
        known = self._bench.recall(tree)
        if selection.tests is not None:
            is_known = known.files is None or all(test in known.run.cases for test in selection.tests)
        else:
            is_known = known.files is None or (selection.files is not None and selection.files <= known.files)
        if is_known:
            self._recalled.add(tree.digest)
            return known.narrowed(selection)
        fresh = Observation(
            self._run(cell, selection), selection.files if selection.tests is None else frozenset()
        )
        if not fresh.run.incomplete:
            self._bench.remember(tree, known.joined(fresh))
        return fresh

    def _run(self, cell: Cell, selection: Selection, *, again: bool = False) -> Run:
        case, tree = self._case, self._case.tree(cell)
        doing = f"{'Rerunning' if again else 'Running'} the {_NAMES[cell]}"
        case.site.progress(doing)
        timeout = seconds(case.config.tests.timeout)
        if cell in ("A", "B"):
            # The bug may be a hang, and waiting it out in full would tell no more.
            timeout = min(timeout, 30 + 10 * self.cells["D"].run.seconds)
        request = Request(
            timeout,
            selection,
            exit_status_counts=cell == "D" and not again,
            on_count=lambda count: case.site.progress(f"{doing}: {count} begun" if count else doing),
        )
        if not case.config.tests.in_place:
            return self._bench.run(tree, request)
        if cell == "D":
            return self._run_in_place(request)
        run = self._bench.run(tree, request)
        # A suite that cannot move fails in a copy whatever the code does, unless a mount keeps its path.
        if self._bench.mechanism == "finder" and not _passed(run):
            return Run(incomplete="The suite does not run outside its own folder.")
        return run

    def _run_in_place(self, request: Request) -> Run:
        case = self._case
        run = self._bench.run(case.current, request, in_place=True)
        moved = case.site.content(case.task, cached=False, with_oids=False).changes_since(case.current).paths
        return Run(run.cases, incomplete=f"The tests changed the tree, at {moved[0]}.") if moved else run


def _files_of(results: Iterable[CaseResult]) -> frozenset[str]:
    return frozenset(result.path for result in results if result.path)


def _passed(run: Run) -> set[str]:
    return {test for test, result in run.cases.items() if result.outcome == "pass"}
