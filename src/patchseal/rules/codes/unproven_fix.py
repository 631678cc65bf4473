"""No test fails without the source change."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.rules.evidence import Evidence, rule


@rule("unproven-fix", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    if not any(row.is_fixed for row in evidence.rows):
        message = "No test that passes now fails without the source change."
        if any(row.b == "unloadable" and row.d == "pass" for row in evidence.rows):
            message += " The new tests do not load on the old code, which proves nothing either way."
        yield finding("unproven-fix", message)
