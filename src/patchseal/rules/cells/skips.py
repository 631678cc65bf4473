"""The ways in which a test that ran can stop counting while it is still written."""

from patchseal.languages.definitions import definition_of, function_of
from patchseal.model.patch import Patch
from patchseal.rules.cells.readings import is_red
from patchseal.rules.cells.table import Cells, TableRow


def is_newly_skipped(row: TableRow, cells: Cells, patch: Patch) -> bool:
    """Whether it is now skipped, marked as an expected failure, or left out by the runner."""
    if row.a not in ("pass", "fail") or row.d in (None, "fail", "unloadable"):
        return False
    if row.d == "pass":
        before, now = cells["A"].run.cases[row.ids["A"]], cells["D"].run.cases[row.ids["D"]]
        return now.detail == "xpassed" != before.detail and not before.failed_as_expected
    if row.d == "skip":
        return True
    function = function_of(row.test)
    still_written = not row.inline and definition_of(row.test, row.path, patch.after) is not None
    return still_written and not any(
        test.startswith(function) and function_of(test) == function for test in cells["D"].run.cases
    )


def is_skipped_regression(row: TableRow, cells: Cells, patch: Patch) -> bool:
    """Whether it passed, fails as it was written, and no longer counts."""
    # A frozen conftest that does not load turns every test red, and is `cells-unavailable`.
    is_broken = is_red(row.c) and not (cells["C"].load_error(row.frozen_path) or "").endswith("conftest.py")
    return row.a == "pass" and is_broken and row.d != "pass" and is_newly_skipped(row, cells, patch)
