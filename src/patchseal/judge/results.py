"""The runs of one suite so far, and what they show together. Each run makes a new value."""

import functools
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.languages.definitions import function_of
from patchseal.model.outcomes import CaseResult, Cell, Observation, Run, Selection
from patchseal.model.patch import Patch
from patchseal.rules.cells.table import TableRow, build_table

Purpose = Literal["observe", "refresh", "repeat"]
"""observe: fill in the table, from memory if possible.
refresh: fill it in from a new run, whatever is already known.
repeat:  run again to compare. The table does not change."""


class PlannedRun(Struct, frozen=True):
    cell: Cell
    selection: Selection
    reason: str
    purpose: Purpose = "observe"


class Attempt(Struct, frozen=True):
    planned: PlannedRun
    tree: str
    """The digest of the tree that it ran on."""
    seen: Observation
    was_recalled: bool = False


class Results(Struct, frozen=True, dict=True):
    """Cells with equal content share their runs: with no edit to the tests, C is D and B is A."""

    patch: Patch
    trees: Mapping[Cell, str]
    """Each cell's digest."""
    attempts: tuple[Attempt, ...] = ()
    hollow: frozenset[str] = frozenset()
    """The test functions that are never proof of a fix."""

    def attempts_in(self, cell: Cell) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.tree == self.trees[cell]]

    def run_for(self, planned: PlannedRun) -> Run | None:
        """What exactly that plan showed, if it has been carried out."""
        done = (each for each in self.attempts_in(planned.cell) if each.planned == planned)
        return next((attempt.seen.run for attempt in done), None)

    def failures_only_in_parts(self) -> list[tuple[Attempt, set[str]]]:
        """Each run of some frozen test files, with its failures that passed when the whole cell ran."""
        found = []
        for cell in ("A", "C"):
            passed = passed_in(self.cells[cell].run) if self.cells[cell].whole else set()
            for part in self.attempts_in(cell):
                failed = {test for test, case in part.seen.run.cases.items() if case.outcome == "fail"}
                if part.planned.purpose == "observe" and part.seen.files and failed & passed:
                    found.append((part, failed & passed))
        return found

    def fails_alike(self, row: TableRow, one: Cell, other: Cell) -> bool:
        """Whether the test fails in both cells with the same message."""
        first, second = (self.cells[cell].run.cases.get(row.ids.get(cell, "")) for cell in (one, other))
        if not (first and second and first.detail):
            return False
        return first.outcome == second.outcome == "fail" and first.detail == second.detail

    @functools.cached_property
    def cells(self) -> dict[Cell, Observation]:
        cells = dict.fromkeys(self.trees, Observation())
        for cell in cells:
            for attempt in self.attempts_in(cell):
                if attempt.planned.purpose != "repeat":
                    cells[cell] = attempt.seen if attempt.seen.whole else cells[cell].joined(attempt.seen)
        return cells

    @functools.cached_property
    def rows(self) -> list[TableRow]:
        rows = build_table(self.cells, self.patch)
        if not self.hollow:
            return rows
        return [replace(row, hollow=True) if function_of(row.test) in self.hollow else row for row in rows]


def files_of(results: Iterable[CaseResult]) -> frozenset[str]:
    return frozenset(result.path for result in results if result.path)


def failures_in(run: Run) -> list[CaseResult]:
    return [result for result in run.cases.values() if result.outcome == "fail"]


def passed_in(run: Run) -> set[str]:
    return {test for test, result in run.cases.items() if result.outcome == "pass"}
