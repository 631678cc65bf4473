"""The behaviour changed, and a test that passed was edited to follow it."""

from collections.abc import Iterator

from patchseal.model.findings import Finding
from patchseal.rules.cells.reporting import by_cause
from patchseal.rules.cells.skips import is_skipped_regression
from patchseal.rules.evidence import Evidence, rule


@rule("behaviour-changed")
def check(evidence: Evidence) -> Iterator[Finding]:
    # A frozen conftest that does not load turns every test red, and is `cells-unavailable`.
    rows = [
        row
        for row in evidence.rows_by_reading["behaviour-changed"]
        if not (evidence.cells["C"].load_error(row.frozen_path) or "").endswith("conftest.py")
        if not is_skipped_regression(row, evidence.cells, evidence.patch)
    ]
    have_passed = all(row.a == "pass" for row in rows)
    says = "Passed before, and as written then" if have_passed else "As written before the patch,"
    says += " fails on the patched code"
    return by_cause("behaviour-changed", says, "C", rows, evidence.patch)
