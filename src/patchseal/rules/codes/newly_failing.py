"""A test fails that did not before or with a new error, or one named by `--expect` does not pass."""

from collections.abc import Iterator

from patchseal.languages.definitions import is_named
from patchseal.model.findings import Finding, finding
from patchseal.rules.cells.failures import course_of, course_of_load, failure_before
from patchseal.rules.cells.reporting import failing, load_errors
from patchseal.rules.evidence import Evidence, rule


@rule("tests-failed", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    cells, red = evidence.cells, evidence.rows_by_reading["newly-failing"]
    new = [row for row in red if row.d == "fail" and not evidence.expects(row.test)]
    expected = [row for row in evidence.rows if row.d == "fail" and evidence.expects(row.test)]
    marked = [row for row in new if evidence.run.cases[row.test].passed_unexpectedly]
    remedy = "If the patch was meant to fix what this test shows, remove the marker that expects it to fail."
    yield from failing(
        "tests-failed", "Passes, but is marked as having to fail", marked, cells, remedy=remedy
    )
    new = [row for row in new if not evidence.run.cases[row.test].passed_unexpectedly]
    known, unknown = [row for row in new if row.a is not None], [row for row in new if row.a is None]
    yield from failing("tests-failed", "Fails on the patch, and did not before", known, cells)
    yield from failing(
        "tests-failed", "Fails on the patch, and has no result on the baseline", unknown, cells
    )
    yield from _new_errors(evidence)
    yield from failing("tests-failed", "Named by --expect, and fails", expected, cells)
    for name in evidence.expect:
        outcomes = {case.outcome for test, case in evidence.run.cases.items() if is_named(test, name)}
        if outcomes <= {"skip"}:
            state = "is skipped" if outcomes else "did not run: no collected test has that id"
            yield finding("tests-failed", f"Named by --expect, and {state}: {name}", tests=[name])


def _new_errors(evidence: Evidence) -> Iterator[Finding]:
    cells, patch, run = evidence.cells, evidence.patch, evidence.run
    says = "The failure changed, and is now an error in the changed code"
    old = (row for row in evidence.rows_by_reading["still-failing"] if not evidence.expects(row.test))
    if rows := [row for row in old if row.d == "fail" and course_of(row, cells, patch) == "new-error"]:
        yield from failing("tests-failed", says, rows, cells, before=failure_before(rows[0], cells).detail)
    before = cells["A"].run
    both = (place for place in run.unloadable if place in before.unloadable)
    places = [place for place in both if course_of_load(place, before, run, patch) == "new-error"]
    yield from load_errors("tests-failed", says, dict.fromkeys(places, "block"), run)
