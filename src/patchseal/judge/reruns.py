"""Planning the reruns that tell a flaky test from a failing one, before a finding may block. This is pure."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from patchseal.judge.results import PlannedRun, Results, files_of, passed_in
from patchseal.model.findings import Finding
from patchseal.model.outcomes import EVERYTHING, Cell, Run, Selection

# The cells whose failures each code rests on.
_RESTS_ON: dict[str, tuple[Cell, ...]] = {
    "tests-failed": ("D",),
    "still-failing": ("D",),
    "failing-test-silenced": ("C", "A"),
    "test-weakened": ("A",),
}


class Reruns(Struct, frozen=True):
    doubted: dict[Cell, dict[str, str]]
    """The failures to repeat in each cell: a test's id there, with its name in the table."""
    can_select: bool

    @classmethod
    def behind(cls, blocking: Iterable[Finding], results: Results, *, can_select: bool) -> "Reruns":
        rows = {row.test: row for row in results.rows}
        first_with_tree: dict[str, Cell] = {}
        doubted: dict[Cell, dict[str, str]] = {}
        for item in blocking:
            for row in (rows[test] for test in item.tests if test in rows):
                cells = _RESTS_ON.get(item.code, ())
                # The very same failure in a second cell needs no rerun of its own.
                for cell in cells[:1] if len(cells) > 1 and results.fails_alike(row, *cells) else cells:
                    if _needs_repeating(results, cell, row.ids.get(cell, "")):
                        same = first_with_tree.setdefault(results.trees[cell], cell)
                        doubted.setdefault(same, {})[row.ids[cell]] = row.test
        return cls(doubted, can_select)

    def next_run(self, results: Results) -> PlannedRun | None:
        wanted = [planned for planned, _ in _repeats_of_parts(results)]
        for cell in self.doubted:
            wanted += self._alone(cell, results)
            wanted += [self._with_the_others(cell, results)] if self._passes_only_alone(cell, results) else []
        return next((planned for planned in wanted if results.run_for(planned) is None), None)

    def flaky(self, results: Results) -> set[str]:
        """The tests that failed, and then passed when the same run was repeated."""
        flaky = set()
        for planned, tests in _repeats_of_parts(results):
            passed = tests & _passed(results, planned)
            flaky |= {row.test for row in results.rows if row.ids.get(planned.cell) in passed}
        for cell, names in self.doubted.items():
            passed = {test for planned in self._alone(cell, results) for test in _passed(results, planned)}
            # One that passes alone and fails again among the others was broken by them, and is not flaky.
            broken = self._passes_only_alone(cell, results)
            broken -= _passed(results, self._with_the_others(cell, results))
            flaky |= {names[test] for test in names.keys() & (passed - broken)}
        return flaky

    def _alone(self, cell: Cell, results: Results) -> list[PlannedRun]:
        cases, tests = results.cells[cell].run.cases, self.doubted[cell]
        alone = Selection.of_tests(tests, files_of(cases[test] for test in tests))
        reasons = ["a failure must repeat before it blocks", "a failure of the patch must repeat twice"]
        return [
            PlannedRun(cell, alone if self.can_select else EVERYTHING, reason, "repeat")
            for reason in reasons[: 2 if cell == "D" else 1]
        ]

    def _passes_only_alone(self, cell: Cell, results: Results) -> set[str]:
        """The tests that failed among others, and passed each time that they ran alone."""
        tests = set(self.doubted[cell])
        if not self.can_select or len(results.cells[cell].run.cases) <= len(tests):
            return set()
        return tests.intersection(*(_passed(results, planned) for planned in self._alone(cell, results)))

    def _with_the_others(self, cell: Cell, results: Results) -> PlannedRun:
        seen = results.cells[cell]
        selection = EVERYTHING if seen.whole else Selection.of_files(seen.files)
        return PlannedRun(cell, selection, "see whether other tests cause the failure", "repeat")


def _passed(results: Results, planned: PlannedRun) -> set[str]:
    return passed_in(results.run_for(planned) or Run())


def _needs_repeating(results: Results, cell: Cell, test: str) -> bool:
    """Whether it failed, and was not already seen to fail in a part and again in a new run of the whole."""
    run = results.cells[cell].run
    if test not in run.cases or run.cases[test].outcome != "fail" or test in run.unloadable:
        return False
    failures = [
        attempt
        for attempt in results.attempts_in(cell)
        if test in attempt.seen.run.cases and attempt.seen.run.cases[test].outcome == "fail"
    ]
    return len(failures) < 2 or not failures[-1].seen.whole or failures[-1].was_recalled


def _repeats_of_parts(results: Results) -> Iterator[tuple[PlannedRun, set[str]]]:
    """A test that failed in a part of a cell and passed in the whole is flaky, unless it needs the rest."""
    reason = "tests that failed in this part passed in the whole suite"
    for part, tests in results.failures_only_in_parts():
        yield PlannedRun(part.planned.cell, Selection.of_files(part.seen.files), reason, "repeat"), tests
