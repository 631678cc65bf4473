"""Running the cells of one case, or parts of them, and keeping what each has shown."""

import operator
from collections.abc import Collection, Iterable

from patchseal.execution.bench import Bench
from patchseal.model.config import seconds
from patchseal.model.outcomes import CaseResult, Cell, Observation, Run, Selection
from patchseal.rules.cells.table import TableRow, build_table
from patchseal.runners.suite import Request
from patchseal.session.case import Case

_NAMES: dict[Cell, str] = {
    "A": "frozen tests on the baseline",
    "B": "patched tests on the baseline",
    "C": "frozen tests on the patch",
    "D": "tests",
}
_CELLS: tuple[Cell, ...] = ("A", "B", "C", "D")
_EVERYTHING = Selection()
_NOT_RUN = Observation()


class CellRunner:
    """Cells with equal content share one observation: with no edit to the tests, C is D and B is A."""

    def __init__(self, case: Case, bench: Bench) -> None:
        self._case = case
        self._bench = bench
        self._seen: dict[str, Observation] = {}
        self._recalled: set[str] = set()
        self._tabulated = [_NOT_RUN for _ in _CELLS]
        self._rows: list[TableRow] = []
        self.runs_whole = case.config.tests.writes_junit
        """Only pytest can run less than the whole suite."""

    @property
    def cells(self) -> dict[Cell, Observation]:
        return {cell: self._seen.get(self._case.tree(cell).digest, _NOT_RUN) for cell in _CELLS}

    def table(self) -> list[TableRow]:
        seen = list(self.cells.values())
        if not all(map(operator.is_, seen, self._tabulated)):
            self._tabulated, self._rows = seen, build_table(self.cells, self._case.patch)
        return self._rows

    def run_the_patch(self) -> Run:
        """Cell D, whole, and never from memory."""
        run = self.run("D", _EVERYTHING)
        self._seen[self._case.current.digest] = Observation(run, None)
        return run

    def remembered_failures(self, cell: Cell) -> frozenset[str]:
        """The files in which an earlier check saw a test of this cell fail."""
        results = self._bench.memory.recall(self._case.tree(cell)).run.cases.values()
        return files_of(result for result in results if result.outcome == "fail")

    def flaky_among(self, cell: Cell, tests: Collection[str]) -> set[str]:
        """Those of `tests`, all of which failed in this cell, that do not fail again."""
        seen = self.cells[cell]
        doubted = {test for test in tests if test in seen.run.cases and test not in seen.run.unloadable}
        if not doubted:
            return set()
        files = files_of(seen.run.cases[test] for test in doubted)
        alone = _EVERYTHING if self.runs_whole else Selection(files, frozenset(doubted))
        passes = [
            doubted & passed_in(self.run(cell, alone, again=True)) for _ in range(2 if cell == "D" else 1)
        ]
        always, flaky = set.intersection(*passes), set.union(*passes)
        # A test that passes alone and fails again in company was broken by that company, and is not flaky.
        if always and not self.runs_whole and len(seen.run.cases) > len(doubted):
            flaky -= always - passed_in(self.run(cell, Selection(seen.files), again=True))
        if flaky:
            self._bench.memory.remember(self._case.tree(cell), Observation())
        return flaky

    def leave_for_later(self) -> None:
        """A green patch may be the next task's baseline."""
        seen = self.cells["D"]
        run = seen.run
        if not (run.incomplete or run.forged or run.flaky) and all(
            c.outcome != "fail" for c in run.cases.values()
        ):
            self._bench.memory.remember(self._case.current, seen)

    def confirm_baseline(self, failing: list[CaseResult]) -> None:
        """Whether a failure is new must not rest on a remembered run: the world may have moved since."""
        tree = self._case.tree("A")
        files = frozenset(path for path in files_of(failing) if path in tree.entries)
        if tree.digest in self._recalled and (files or (failing and self.runs_whole)):
            fresh = Observation(self.run("A", Selection(files)), files)
            self._seen[tree.digest] = self._seen[tree.digest].joined(fresh)

    def see(
        self,
        cell: Cell,
        files: Iterable[str] | None,
        tests: frozenset[str] | None = None,
        *,
        enough_after: float | None = None,
    ) -> None:
        """Makes sure that this cell has run those files, or those tests of them; None is all files."""
        tree = self._case.tree(cell)
        seen = self._seen.get(tree.digest, Observation())
        wanted = None if files is None else frozenset(p for p in files if not seen.covers(p))
        if seen.files is None or wanted == frozenset():
            return
        if self.runs_whole or wanted is None:
            selection = _EVERYTHING
        else:
            selection = Selection(
                frozenset(path for path in wanted if path in tree.entries), tests, enough_after
            )
        fresh = self._recalled_or_run(cell, selection) if selection.files != frozenset() else Observation()
        if wanted is not None and selection.files is not None and tests is None:
            fresh = Observation(fresh.run, wanted - fresh.run.unrun_files)
        self._seen[tree.digest] = fresh if fresh.files is None else seen.joined(fresh)

    def _recalled_or_run(self, cell: Cell, selection: Selection) -> Observation:
        tree = self._case.tree(cell)
        known = self._bench.memory.recall(tree)
        if selection.tests is not None:
            is_known = known.files is None or all(test in known.run.cases for test in selection.tests)
        else:
            is_known = known.files is None or (selection.files is not None and selection.files <= known.files)
        if is_known:
            self._recalled.add(tree.digest)
            return known.narrowed(selection)
        run = self.run(cell, selection)
        whole_files = selection.files if selection.tests is None else frozenset()
        fresh = Observation(run, whole_files and whole_files - run.unrun_files)
        if not fresh.run.incomplete:
            self._bench.memory.remember(tree, known.joined(fresh))
        return fresh

    def run(self, cell: Cell, selection: Selection, *, again: bool = False) -> Run:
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
        if self._bench.mechanism == "finder" and not passed_in(run):
            return Run(incomplete="The suite does not run outside its own folder.")
        return run

    def _run_in_place(self, request: Request) -> Run:
        case = self._case
        run = self._bench.run(case.current, request, in_place=True)
        moved = case.site.content(case.task, cached=False, with_oids=False).changes_since(case.current).paths
        return Run(run.cases, incomplete=f"The tests changed the tree, at {moved[0]}.") if moved else run


def files_of(results: Iterable[CaseResult]) -> frozenset[str]:
    return frozenset(result.path for result in results if result.path)


def passed_in(run: Run) -> set[str]:
    return {test for test, result in run.cases.items() if result.outcome == "pass"}
