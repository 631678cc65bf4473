"""A test fails, or a module does not load, that was red before the patch too."""

from collections import defaultdict
from collections.abc import Iterator

from patchseal.model.findings import Finding, Level
from patchseal.rules.cells.failures import Course, course_of, course_of_load, failure_before
from patchseal.rules.cells.reporting import failing, load_errors
from patchseal.rules.cells.table import TableRow
from patchseal.rules.evidence import Evidence, rule

_SAYS: dict[Course, tuple[str, str]] = {
    "same": ("Fails as it did before the patch", "Does not load, as before"),
    "unknown": ("Fails, and failed before the patch too", "Does not load, and did not before"),
    "changed": (
        "Failed before the patch too, but the failure changed",
        "Did not load before the patch either, but the error changed",
    ),
}


@rule("still-failing", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    cells, patch, run = evidence.cells, evidence.patch, evidence.run
    fixed_files = {_file_of(row) for row in evidence.rows if row.is_fixed}

    def level(file: str) -> Level:
        """A failure blocks where it seems to be the task: beside a fixed test, or with nothing fixed."""
        return "block" if not evidence.expect and (not fixed_files or file in fixed_files) else "review"

    def is_told(name: str, course: Course) -> bool:
        return course == "changed" or (course != "new-error" and not evidence.is_known_to_fail(name))

    groups: dict[tuple[Level, Course], list[TableRow]] = defaultdict(list)
    for row in evidence.rows_by_reading["still-failing"]:
        is_open = row.d == "fail" and not evidence.expects(row.test)
        if is_open and is_told(row.test, course := course_of(row, cells, patch)):
            at_most = "review" if evidence.is_known_to_fail(row.test) else level(_file_of(row))
            groups[at_most, course].append(row)
    for (at_most, course), rows in sorted(groups.items()):
        before = failure_before(rows[0], cells).detail if course == "changed" else ""
        yield from failing("still-failing", _SAYS[course][0], rows, cells, at_most, before=before)
    old = (place for place in run.unloadable if place in cells["A"].run.unloadable)
    courses = {place: course_of_load(place, cells["A"].run, run, patch) for place in old}
    for course, (_, says) in _SAYS.items():
        places = {
            place: level(place) for place, its in courses.items() if its == course and is_told(place, its)
        }
        yield from load_errors("still-failing", says, places, run)


def _file_of(row: TableRow) -> str:
    return row.path or row.test.partition("::")[0]
