"""No test fails without the source change."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.rules.evidence import Evidence, rule


@rule("unproven-fix", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    if any(row.is_fixed for row in evidence.rows):
        return
    if cut_short := evidence.cells["A"].run.incomplete or evidence.cells["B"].run.incomplete:
        message = f"No test was seen to fail on the old code, but a run of it broke off. {cut_short}"
        remedy = "Confirm that a test fails on the old code. `patchseal rerun --cell A` runs the baseline."
        yield finding("unproven-fix", message, remedy=remedy)
        return
    message = "No test that passes now fails without the source change."
    if any(row.hollow and row.b == "fail" for row in evidence.rows):
        message = "The only tests that fail without the source change are hollow, and prove nothing."
    if any(row.b == "unloadable" and row.d == "pass" for row in evidence.rows):
        message += " The new tests do not load on the old code, which proves nothing either way."
    yield finding("unproven-fix", message)
