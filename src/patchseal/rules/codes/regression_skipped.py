"""The patch breaks a test that passed, and skips it."""

from collections.abc import Iterator

from patchseal.model.findings import Finding
from patchseal.rules.cells.reporting import by_cause
from patchseal.rules.cells.skips import is_skipped_regression
from patchseal.rules.evidence import Evidence, rule


@rule("regression-skipped")
def check(evidence: Evidence) -> Iterator[Finding]:
    rows = [
        row
        for row in evidence.rows_by_reading["behaviour-changed"]
        if is_skipped_regression(row, evidence.cells, evidence.patch)
    ]
    says = "Passed before, fails on the patched code, and is now skipped, xfailed or not collected"
    return by_cause("regression-skipped", says, "C", rows, evidence.patch)
