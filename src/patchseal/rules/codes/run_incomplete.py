"""The run of the patch did not reach its end."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import NEVER_FINISHED, CaseResult
from patchseal.rules.cells.reporting import rerun
from patchseal.rules.evidence import Evidence, rule


@rule("run-incomplete")
def check(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    if run.incomplete:
        hung = [test for test, case in run.cases.items() if case.detail == NEVER_FINISHED][:1]
        at = run.cases[hung[0]] if hung else CaseResult("fail")
        message = f"{run.incomplete} {hung[0]} {NEVER_FINISHED}." if hung else run.incomplete
        yield finding(
            "run-incomplete",
            message,
            path=at.path,
            line=at.line,
            tests=hung,
            reproduce=rerun("D"),
            remedy=run.remedy,
        )
