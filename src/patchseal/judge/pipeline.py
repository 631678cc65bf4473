"""A request in, a verdict out. Read `judge`, then `_examine`, from top to bottom.

Invariants:
- The verdict is about the two snapshots of the request. Tests run in a copy of those bytes.
- No ledger is read or written, and no environment variable. What a machine adds comes in as `Resources`.
- A suite with no test result behind it never clears a patch.
- A finding that rests on a test's failure blocks only once that failure has been seen again.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from patchseal.judge.case import Case
from patchseal.judge.cells import CellRunner
from patchseal.judge.examination import Examination
from patchseal.judge.experiments.engine import Experiments
from patchseal.judge.planner import FIRST_RUN, Planner
from patchseal.judge.request import Request, Resources
from patchseal.judge.reruns import Reruns
from patchseal.judge.results import Results, files_of
from patchseal.judge.suites.together import examine_suites
from patchseal.judge.unshipped import unshipped
from patchseal.judge.usage import usage_of
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding
from patchseal.model.footprints import Usage
from patchseal.model.measurements import Measurements, Mutants
from patchseal.model.outcomes import Run
from patchseal.model.text import encodable
from patchseal.model.verdict import CellRow, Digests, Observed, Tally, Verdict
from patchseal.rules import other_languages
from patchseal.rules.cells.known import known_among
from patchseal.rules.cells.table import TableRow
from patchseal.rules.codes.no_change import no_change
from patchseal.rules.evidence import Evidence, findings_from
from patchseal.rules.excerpts import changed_stretches
from patchseal.rules.grading import graded, waived
from patchseal.rules.hollowness import HollowTest
from patchseal.rules.python.hollow import hollow_tests
from patchseal.runners.detection import PYTHON_RUNNERS
from patchseal.runners.suite import unknown_options

_MOST_ROWS_SHOWN = 500


def judge(request: Request, resources: Resources) -> Verdict:
    """Judges one patch. It records nothing.

    Raises:
        InputError: The tests cannot be started here, for a reason that is no fault of the patch.
    """
    case = Case.of_task(request, resources)
    examination = examine_suites(case, _examine) if case.changes.paths else Examination([no_change()])
    root = encodable(str(resources.workspace.root))
    blank = Verdict(
        verdict="hold-for-human",
        reasons=(),
        findings=(),
        changes=case.changes.encodable(),
        tests=examination.tally,
        digests=Digests(request.baseline.digest, request.current.digest),
        observed=Observed(resources.host, root, resources.now(), examination.environment),
        task=request.task.brief,
        cells=examination.cells,
        suites=examination.suites,
        changed_lines=changed_stretches(case.patch.edits, examination.findings),
        coverage=examination.coverage,
        experiments=examination.experiments,
        mutants=examination.mutants or (Mutants() if request.mutate else None),
    )
    return with_findings(blank, examination.findings, request)


def with_findings(verdict: Verdict, findings: Iterable[Finding], request: Request) -> Verdict:
    """Adds ungraded findings, each at the level that the task's kind, the policy and the waivers give it."""
    added = graded(findings, request.task.kind, request.config.policy.levels)
    return verdict.with_findings(waived([*verdict.findings, *added], request.waivers))


def _examine(case: Case) -> Examination:
    """The steps for one suite."""
    task, can_select = case.request.task, "selection" in case.runner.capabilities
    case.refuse_unless_testable()
    with case.copy() as copy:
        experiments = Experiments(case)
        cells = CellRunner(case, copy, experiments.recording.during)

        # 1. Run the patched tests on the patched code, and see what they ran and read.
        run = cells.carry_out(FIRST_RUN)
        if corrected := case.knowing_tests_in(run):
            return _examine(corrected)
        usage = replace(usage_of(case.patch, run), unshipped=unshipped(case, copy, run))
        hollow = hollow_tests(case.patch, run, usage.touched) + other_languages.hollow_tests(case.patch, run)
        cells.rule_out_as_proof(each.test for each in hollow if not each.may_prove)

        # 2. Run the other cells where they can change the verdict.
        packages, failed_earlier = case.setup.project.layout.homes, cells.failed_earlier()
        shares = case.resources.shared_results is not None
        planner = Planner(
            case.own_patch, run, task.kind, can_select, task.expect, packages, failed_earlier, shares
        )
        cells.follow(planner.next_run)
        _refuse_wrong_options(cells.results)

        # 3. Try the changed code on more than the tests gave it, and apply the rules.
        experiments.recall(run)
        cells.follow(experiments.next_run)
        measured, report = experiments.measure(copy, cells.results)
        findings = findings_from(_evidence(case, cells.results, usage, hollow, measured))

        # 4. Repeat the failures behind what would block. If some do not repeat, apply the rules without them.
        levels = graded(findings, task.kind, case.request.config.policy.levels)
        blocking = [item for item in levels if item.level == "block"]
        rows, reruns = cells.results.rows, Reruns.behind(blocking, cells.results, can_select=can_select)
        cells.follow(reruns.next_run)
        if flaky := reruns.flaky(cells.results):
            evidence = _evidence(case, cells.results, usage, hollow, measured, flaky)
            rows, findings = evidence.rows, findings_from(evidence)
            for cell in reruns.doubted:
                cells.forget(cell)

        mutants = experiments.mutate(copy, run) if case.request.mutate else None

        # 5. Keep what a later check can use.
        cells.remember_if_green()
    mechanism = "in-place" if case.suite.config.in_place else case.resources.mechanism
    project = case.setup.project
    lender = {"borrowed_from": encodable(str(project.lender))} if project.borrowed else {}
    return Examination(
        findings,
        _tally(case, run, rows, findings),
        _rows_to_show(rows, findings),
        run.versions | {"relocation": mechanism} | lender,
        (case.report(ran=True),),
        coverage={encodable(path): lines for path, lines in usage.coverage.items()},
        experiments=report,
        mutants=mutants,
        test_files=files_of(run.cases.values()),
        unloadable=frozenset(run.unloadable),
    )


def _tally(case: Case, run: Run, rows: list[TableRow], findings: list[Finding]) -> Tally:
    is_known = known_among(case.suite.config.known_failures, case.suite.folder)
    named = {test for item in findings for test in item.tests}
    known = [row for row in rows if row.d == "fail" and row.test not in named and is_known(row.test)]
    return replace(Tally.of(run, (row.test for row in rows if row.is_fixed)), known_failures=len(known))


def _evidence(
    case: Case,
    results: Results,
    usage: Usage,
    hollow: list[HollowTest],
    measured: Measurements,
    flaky: Collection[str] = (),
) -> Evidence:
    request = case.request
    return Evidence(
        patch=case.patch,
        kind_changed=request.current.paths_that_changed_kind(request.baseline, case.changes.modified),
        command_files=case.command_files,
        folder=case.suite.folder,
        runs_python=case.runner.name in PYTHON_RUNNERS,
        surroundings=case.surroundings,
        expect=request.task.expect,
        cells=results.cells,
        rows=[row for row in results.rows if row.test not in flaky],
        flaky=flaky,
        left_out=request.left_out,
        usage=usage,
        hollow=hollow,
        measured=measured,
        known_failures=case.suite.config.known_failures,
    )


def _refuse_wrong_options(results: Results) -> None:
    """Options that pytest does not know are no fault of the patch, if it did not know them before."""
    options = unknown_options(results.cells["D"].run)
    if options and options == unknown_options(results.cells["A"].run):
        raise InputError(
            "no-test-command",
            f"pytest does not know {options}, with or without the patch. Install its plugin, "
            "or correct `tests.command` or pytest's `addopts` and start again.",
        )


def _rows_to_show(rows: list[TableRow], findings: Iterable[Finding]) -> tuple[CellRow, ...]:
    named = {test for item in findings for test in item.tests}
    shown = [row for row in rows if row.test in named or len({row.a, row.b, row.c, row.d} - {None}) > 1]
    shown.sort(key=lambda row: row.test not in named)
    return tuple(CellRow(row.test, row.a, row.b, row.c, row.d) for row in shown[:_MOST_ROWS_SHOWN])
