"""A test that ran is now skipped, xfailed or not collected."""

from collections.abc import Iterator

from patchseal.model.findings import Finding
from patchseal.rules import other_languages
from patchseal.rules.cells.reporting import by_cause
from patchseal.rules.cells.skips import is_newly_skipped, is_skipped_regression
from patchseal.rules.evidence import Evidence, rule


@rule("test-skipped")
def check(evidence: Evidence) -> Iterator[Finding]:
    read = evidence.rows_by_reading
    rows = [
        row
        for row in (*read["skipped"], *read["removed"], *read["passing"])
        if is_newly_skipped(row, evidence.cells, evidence.patch)
        if not is_skipped_regression(row, evidence.cells, evidence.patch)
    ]
    says = "Ran before, and is now skipped, xfailed or not collected"
    yield from by_cause("test-skipped", says, "D", rows, evidence.patch)
    told = {test for row in evidence.rows if row.d != "pass" or row.c == "fail" for test in row.ids.values()}
    told |= {row.test for row in rows}
    yield from other_languages.marked_tests(evidence.patch, evidence.tests_with_files, told)
