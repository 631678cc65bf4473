"""Gathering the evidence on a case, and turning it into findings."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Literal

from msgspec import Struct

from patchseal.execution.bench import fresh_bench
from patchseal.model.findings import Finding
from patchseal.model.outcomes import Cell
from patchseal.model.verdict import CellRow, Tally
from patchseal.rules.cells.table import TableRow
from patchseal.rules.codes.no_change import no_change
from patchseal.rules.evidence import Evidence, findings_from
from patchseal.rules.grading import graded
from patchseal.session.case import Case, command_files
from patchseal.session.cells import CellRunner
from patchseal.session.observe import observe

# The failures on which each code rests. They are rerun before the code may block.
_RESTS_ON: dict[str, tuple[Cell, ...]] = {
    "tests-failed": ("D",),
    "still-failing": ("D",),
    "failing-test-silenced": ("C", "A"),
    "test-weakened": ("A",),
}
_MOST_ROWS_SHOWN = 500


class Examination(Struct, frozen=True):
    findings: list[Finding]
    """Not yet graded."""
    tally: Tally = Tally()
    cells: tuple[CellRow, ...] = ()
    environment: dict[str, str] = {}


def examine(case: Case, bench_kind: Literal["kept", "fresh"]) -> Examination:
    if not case.changes.paths:
        return Examination([no_change()])
    case.refuse_unless_testable()
    with nullcontext(case.kept_bench()) if bench_kind == "kept" else fresh_bench(case.setup) as bench:
        runner = CellRunner(case, bench)
        observe(case, runner)
        rows = runner.table()
        findings = findings_from(_evidence(case, runner, rows, set()))
        if flaky := _flaky(runner, rows, graded(findings, case.task.kind, case.config.policy.levels), case):
            rows = [row for row in rows if row.test not in flaky]
            findings = findings_from(_evidence(case, runner, rows, flaky))
        runner.leave_for_later()
    run = runner.cells["D"].run
    mechanism = "in-place" if case.config.tests.in_place else bench.mechanism
    return Examination(
        findings,
        Tally.of(run, (row.test for row in rows if row.is_fixed)),
        _affected(rows, findings),
        run.versions | {"relocation": mechanism},
    )


def _evidence(case: Case, runner: CellRunner, rows: list[TableRow], flaky: set[str]) -> Evidence:
    return Evidence(
        patch=case.patch,
        kind_changed=case.current.paths_that_changed_kind(case.baseline, case.changes.modified),
        command_files=command_files(case.task, case.config, case.baseline),
        folder=case.task.folder,
        is_pytest=not case.config.tests.writes_junit,
        surroundings=case.surroundings,
        expect=case.task.expect,
        cells=runner.cells,
        rows=rows,
        flaky=flaky,
        left_out=case.left_out,
    )


def _flaky(runner: CellRunner, rows: list[TableRow], findings: Iterable[Finding], case: Case) -> set[str]:
    """The tests behind blocking findings that do not fail again when rerun."""
    by_test = {row.test: row for row in rows}
    doubted: dict[str, tuple[Cell, dict[str, str]]] = {}
    for item in findings:
        for cell in _RESTS_ON.get(item.code, ()) if item.level == "block" else ():
            # Cells with equal content are rerun once.
            _, tests = doubted.setdefault(case.tree(cell).digest, (cell, {}))
            failed = (by_test[test] for test in item.tests if test in by_test)
            tests |= {
                row.ids[cell]: row.test
                for row in failed
                if getattr(row, cell.lower()) == "fail" and cell in row.ids
            }
    return {tests[name] for cell, tests in doubted.values() for name in runner.flaky_among(cell, tests)}


def _affected(rows: list[TableRow], findings: Iterable[Finding]) -> tuple[CellRow, ...]:
    named = {test for item in findings for test in item.tests}
    shown = [row for row in rows if row.test in named or len({row.a, row.b, row.c, row.d} - {None}) > 1]
    shown.sort(key=lambda row: row.test not in named)
    return tuple(CellRow(row.test, row.a, row.b, row.c, row.d) for row in shown[:_MOST_ROWS_SHOWN])
