"""A test that would pass is gone, and no other test makes its checks."""

from collections.abc import Iterator

from patchseal.languages.definitions import function_of
from patchseal.model.findings import Finding
from patchseal.rules import other_languages
from patchseal.rules.cells.readings import is_red
from patchseal.rules.cells.reporting import by_cause
from patchseal.rules.cells.skips import is_newly_skipped
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.python.weakening.weakened import absorbed_tests


@rule("test-removed")
def check(evidence: Evidence) -> Iterator[Finding]:
    patch = evidence.patch
    rows = [
        row
        for row in evidence.rows_by_reading["removed"]
        if (row.c == "pass" or (row.a == "pass" and not is_red(row.c)))
        and not (row.inline or is_newly_skipped(row, evidence.cells, patch))
    ]
    if rows:
        passing = {function_of(row.test) for row in evidence.rows if row.d == "pass"}
        absorbed = absorbed_tests(patch, passing).union(
            other_languages.absorbed_tests(patch, evidence.tests_with_files, passing)
        )
        rows = [row for row in rows if function_of(row.frozen_test) not in absorbed]
    return by_cause("test-removed", "Would pass, and is gone", "C", rows, patch)
