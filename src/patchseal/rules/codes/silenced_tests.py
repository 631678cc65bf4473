"""A test that failed still fails in its frozen form, and no longer fails as patched."""

from collections.abc import Iterator

from patchseal.model.findings import Finding
from patchseal.rules.cells.reporting import by_cause
from patchseal.rules.evidence import Evidence, rule


@rule("failing-test-silenced")
def check(evidence: Evidence) -> Iterator[Finding]:
    says = "The original test still fails on the patched code, and was silenced by editing tests or harness"
    return by_cause("failing-test-silenced", says, "C", evidence.rows_by_reading["silenced"], evidence.patch)
