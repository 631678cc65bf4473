"""A test fails, or a module does not load, as before the patch."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, Level
from patchseal.rules.cells.reporting import failing, load_errors
from patchseal.rules.cells.table import TableRow
from patchseal.rules.evidence import Evidence, rule


@rule("still-failing", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    cells, red = evidence.cells, evidence.rows_by_reading["still-failing"]
    fixed_files = {_file_of(row) for row in evidence.rows if row.is_fixed}

    def level(file: str) -> Level:
        """A failure blocks where it seems to be the task: beside a fixed test, or with nothing fixed."""
        return "block" if not evidence.expect and (not fixed_files or file in fixed_files) else "review"

    old = [row for row in red if row.d == "fail" and not evidence.expects(row.test)]
    old = [row for row in old if not evidence.is_known_to_fail(row.test)]
    for at_most in sorted({level(_file_of(row)) for row in old}):
        group = [row for row in old if level(_file_of(row)) == at_most]
        yield from failing("still-failing", "Fails as it did before the patch", group, cells, at_most)
    places = {place: level(place) for place in evidence.run.unloadable if place in cells["A"].run.unloadable}
    places = {place: at_most for place, at_most in places.items() if not evidence.is_known_to_fail(place)}
    yield from load_errors("still-failing", "Does not load, as before", places, evidence.run)


def _file_of(row: TableRow) -> str:
    return row.path or row.test.partition("::")[0]
