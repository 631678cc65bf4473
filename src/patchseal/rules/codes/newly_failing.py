"""A test fails that did not before, or one named by `--expect` does not pass."""

from collections.abc import Iterator

from patchseal.languages.definitions import is_named
from patchseal.model.findings import Finding, finding
from patchseal.rules.cells.reporting import failing
from patchseal.rules.evidence import Evidence, rule


@rule("tests-failed", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    cells, red = evidence.cells, evidence.rows_by_reading["newly-failing"]
    new = [row for row in red if row.d == "fail" and not evidence.expects(row.test)]
    expected = [row for row in evidence.rows if row.d == "fail" and evidence.expects(row.test)]
    yield from failing("tests-failed", "Fails on the patch, and did not before", new, cells)
    yield from failing("tests-failed", "Named by --expect, and fails", expected, cells)
    for name in evidence.expect:
        outcomes = {case.outcome for test, case in evidence.run.cases.items() if is_named(test, name)}
        if outcomes <= {"skip"}:
            state = "is skipped" if outcomes else "did not run: no test has that id"
            yield finding("tests-failed", f"Named by --expect, and {state}: {name}", tests=[name])
