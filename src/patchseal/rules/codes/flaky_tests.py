"""Reruns on the same bytes disagree."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import CaseResult
from patchseal.model.text import listed
from patchseal.rules.evidence import Evidence, rule


@rule("flaky-test", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    if names := sorted({*evidence.flaky, *evidence.run.flaky}):
        case = evidence.run.cases.get(names[0], CaseResult("fail"))
        message = f"Both passed and failed on the same bytes: {listed(names)}"
        yield finding("flaky-test", message, path=case.path, line=case.line, tests=names)
