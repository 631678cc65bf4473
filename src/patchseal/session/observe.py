"""Which cells run: D always, the others only where they can change the verdict."""

import re

from patchseal.judge import scope
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Cell, Run, Selection
from patchseal.rules.cells.readings import is_red
from patchseal.session.case import Case
from patchseal.session.cells import CellRunner, files_of, passed_in

# Below this, running all of A costs less than a second start of pytest.
_QUICK_SUITE_SECONDS = 2.0
_FEW_FILES = 2
# Of the suite's time: how long the search for fixed tests goes on if it has found one already.
_SHARE_FOR_MORE_PROOF = 0.05
_UNKNOWN_OPTIONS = re.compile(r"error: unrecognized arguments: ([^|]+)")


def observe(case: Case, runner: CellRunner) -> None:
    run = runner.run_the_patch()
    if run.incomplete:
        _refuse_wrong_call(runner, run.incomplete)
        return
    affected = scope.affected_files(case.patch, files_of(run.cases.values()))
    runner.see("A", _needed_in_a(case, runner, run, affected))
    case.freeze_doctests(
        files_of(result for result in runner.cells["A"].run.cases.values() if result.outcome == "fail")
    )
    runner.see("C", affected)
    if not runner.runs_whole:
        quiet = {
            test: each
            for test, each in run.cases.items()
            if each.outcome == "skip" or each.detail == "xpassed"
        }
        runner.see("A", files_of(quiet.values()), frozenset(quiet))
    failed_before = {row.path for row in runner.table() if row.a == "fail" and row.path}
    runner.see("B", failed_before if affected is None else failed_before & affected)
    if case.task.kind == "fix":
        _look_for_proof(case, runner, run, affected)
    runner.confirm_baseline([result for result in run.cases.values() if result.outcome == "fail"])
    # A test file that the patch added can change what the others see, and a doctest may have been edited.
    mended = (row for row in runner.table() if row.is_fixed or (row.inline and is_red(row.a)))
    runner.see("C", {row.frozen_path for row in mended if row.frozen_path})
    _rule_out_order(runner)


def _needed_in_a(
    case: Case, runner: CellRunner, run: Run, affected: frozenset[str] | None
) -> frozenset[str] | None:
    patch, files = case.patch, files_of(run.cases.values())
    failing = [result for result in run.cases.values() if result.outcome == "fail"]
    places = {*run.unloadable, *run.skipped_files}
    is_fix = case.task.kind == "fix"
    if affected is None or (is_fix and (failing or places or run.seconds < _QUICK_SUITE_SECONDS)):
        return None
    if runner.runs_whole:
        return None if is_fix or any(result.outcome != "pass" for result in run.cases.values()) else affected
    if any(patch.role_of(place) != "test" for place in places):
        return None
    written = files | {p for p in patch.before if p.endswith(".py") and patch.role_of(p) == "test"}
    needed = affected | files_of(failing) | places | {name.partition("::")[0] for name in case.task.expect}
    needed |= scope.files_counted_by_source(patch, written, case.setup.project.layout.homes)
    likeliest = scope.files_likely_to_prove(patch, files)[0] if is_fix else frozenset()
    # So few cost less here than in a run of their own.
    return needed | likeliest if len(likeliest) <= _FEW_FILES else needed


def _look_for_proof(case: Case, runner: CellRunner, run: Run, affected: frozenset[str] | None) -> None:
    """A test is fixed if it fails in A or, if it is new, in B. The likeliest run first."""
    files, enough_after = files_of(run.cases.values()), _SHARE_FOR_MORE_PROOF * run.seconds
    likeliest, likely = scope.files_likely_to_prove(case.patch, files)

    def search(cell: Cell, among: frozenset[str] | None, enough_after: float | None = None) -> None:
        if not any(row.is_fixed for row in runner.table()):
            runner.see(cell, among, enough_after=enough_after)

    search("A", files & runner.remembered_failures("A"))
    search("A", likeliest, enough_after)
    runner.see("B", {edit.path for edit in case.patch.edits_to("test") if edit.after is not None})
    search("B", affected)
    search("A", likely, enough_after)
    search("A", files, enough_after)
    search("A", files)


def _rule_out_order(runner: CellRunner) -> None:
    """A test that needs other files to have run first fails in every cell that runs only some."""
    cells = runner.cells
    if runner.runs_whole or (cells["A"].files is None and cells["C"].files is None):
        return
    # Where a part of A passed, a failure in the same part of C is not for lack of company.
    doubted = [
        row
        for row in runner.table()
        if row.d == "pass" and (row.a == "fail" or cells["A"].files is None)
        if row.c == "fail" or (row.inline and row.a == "fail" and cells["A"].files is not None)
    ]
    apart = Selection(frozenset(row.path for row in doubted if row.path))
    if doubted and not {row.test for row in doubted} <= passed_in(runner.run("D", apart, again=True)):
        runner.see("A", None)
        runner.see("C", None)
        runner.see("B", None if cells["B"].files else ())


def _refuse_wrong_call(runner: CellRunner, problem: str) -> None:
    """Options that pytest does not know are no fault of the patch, if it did not know them before."""
    unknown = _UNKNOWN_OPTIONS.search(problem)
    if unknown and unknown[0] in (runner.run("A", Selection()).incomplete or ""):
        raise InputError(
            "no-test-command",
            f"pytest does not know {unknown[1].strip()}, with or without the patch. Install its plugin, "
            "or correct `tests.command` or pytest's `addopts` and start again.",
        )
