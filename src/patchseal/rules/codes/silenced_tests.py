"""A test that failed still fails in its frozen form, and no longer fails as patched."""

from collections.abc import Iterator

from patchseal.model.findings import Finding
from patchseal.rules.cells.reporting import by_cause
from patchseal.rules.evidence import Evidence, rule

_SAYS = {
    "fail": "The original test still fails on the patched code, and was silenced by editing tests or harness",
    "unloadable": "The original test was red, does not load on the patched code, and was edited or removed",
    "absent": "The test failed, and on the patched code it is no longer collected, even in its original form",
}


@rule("failing-test-silenced")
def check(evidence: Evidence) -> Iterator[Finding]:
    for in_c, says in _SAYS.items():
        rows = [row for row in evidence.rows_by_reading["silenced"] if row.c == in_c]
        yield from by_cause("failing-test-silenced", says, "C", rows, evidence.patch)
