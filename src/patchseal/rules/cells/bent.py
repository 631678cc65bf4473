"""What the four cells show of the patch's edits to tests."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator

from patchseal.languages.definitions import definition_of, definitions_in, function_of, short_name
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.outcomes import Cell
from patchseal.model.patch import Edit, Patch
from patchseal.model.text import lines_in, one_or_several
from patchseal.rules.cells.table import Cells, Row, is_red
from patchseal.rules.excerpts import Excerpt, changed_lines
from patchseal.rules.python.weakening.weakened import absorbed_tests

_MOST_CAUSES_IN_A_FILE = 5
_SAYS = {
    "failing-test-silenced": "The original test still fails on the patched code, and was silenced by "
    "editing tests or harness",
    "behaviour-changed": "Passed before, and as written then fails on the patched code",
    "test-weakened": "Failed on the old code, and as edited passes on that same code",
    "test-skipped": "Ran before, and is now skipped, xfailed or not collected",
    "test-removed": "Would pass, and is gone",
}
_SHOWN_IN: dict[str, Cell] = {
    "failing-test-silenced": "C",
    "behaviour-changed": "C",
    "test-weakened": "B",
    "test-skipped": "D",
    "test-removed": "C",
}


def bent_tests(rows: list[Row], cells: Cells, patch: Patch) -> list[Finding]:
    by_code: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for code in _codes(row, cells, patch):
            by_code[code].append(row)
    if removed := by_code.get("test-removed"):
        absorbed = absorbed_tests(patch, {function_of(row.test) for row in rows if row.d == "pass"})
        by_code["test-removed"] = [row for row in removed if function_of(row.frozen_test) not in absorbed]
    findings = [each for code, found in by_code.items() for each in _by_cause(code, found, patch)]
    toothless = _toothless(rows)
    # A test that was split hands its teeth to a new one.
    handed_on = {row.path for row in rows if row.a == "absent" and row.b == "fail"}
    findings += _by_cause("test-weakened", [row for row in toothless if row.path not in handed_on], patch)
    findings += _by_cause(
        "test-weakened", [row for row in toothless if row.path in handed_on], patch, "review"
    )
    if problem := cells["C"].run.incomplete:
        findings.append(finding("cells-unavailable", f"The frozen tests could not be run. {problem}"))
    elif places := [place for place in cells["C"].run.unloadable if place.endswith("conftest.py")]:
        error = cells["C"].run.unloadable[places[0]]
        message = f"The frozen {places[0]} does not load on the patched code: {error}"
        findings.append(finding("cells-unavailable", message, path=places[0], reproduce=rerun("C")))
    return findings


def followed_tests(rows: Iterable[Row]) -> frozenset[str]:
    """The functions whose frozen form fails on the patched code."""
    return frozenset(function_of(test) for row in rows if is_red(row.c) for test in row.ids.values())


def rerun(cell: Cell, test: str | None = None) -> str:
    return shlex.join(["patchseal", "rerun", "--cell", cell, *([test] if test else [])])


def _codes(row: Row, cells: Cells, patch: Patch) -> Iterator[str]:
    if is_red(row.d) or row.d is None:
        return
    # A failing test that the source itself makes vanish is silenced as well.
    if is_red(row.a) and (is_red(row.c) or (row.a == "fail" and row.c == row.d == "absent")):
        yield "failing-test-silenced"
        return
    harness_broke = (cells["C"].load_error(row.frozen_path) or "").endswith("conftest.py")
    if is_red(row.c) and row.a != "absent" and not harness_broke:
        yield "behaviour-changed"
    if row.a in ("pass", "fail") and _is_now_skipped(row, cells, patch):
        yield "test-skipped"
    elif (
        row.d == "absent" and not row.inline and (row.c == "pass" or (row.a == "pass" and not is_red(row.c)))
    ):
        yield "test-removed"


def _is_now_skipped(row: Row, cells: Cells, patch: Patch) -> bool:
    if row.d == "pass":
        before, now = cells["A"].run.cases[row.ids["A"]], cells["D"].run.cases[row.ids["D"]]
        return now.detail == "xpassed" != before.detail
    if row.d == "skip":
        return True
    function = function_of(row.test)
    still_written = not row.inline and definition_of(row.test, row.path, patch.after) is not None
    return still_written and not any(
        test.startswith(function) and function_of(test) == function for test in cells["D"].run.cases
    )


def _toothless(rows: list[Row]) -> list[Row]:
    """Tests that caught the bug, of which no case catches it any more."""
    by_function = defaultdict(list)
    for row in rows:
        by_function[function_of(row.frozen_test)].append(row)
    return [
        row
        for cases in by_function.values()
        if any(case.b == "pass" for case in cases) and not any(is_red(case.b) for case in cases)
        for row in cases
        if row.a == "fail" and not is_red(row.c) and not is_red(row.d) and row.d != "skip"
    ]


def _by_cause(code: str, rows: list[Row], patch: Patch, at_most: Level = "block") -> list[Finding]:
    """One finding for each edited test; one for the rest of an edited file; one for all else."""
    edits = {edit.path: edit for edit in patch.edits}
    causes: dict[Edit | None, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        edit = edits.get(row.path or "") or _edit_defining(row, patch)
        remains = "D" in row.ids or definition_of(row.test, row.path, patch.after) is not None
        own_edit = edit is not None and remains and _own_lines(row, edit, patch).line is not None
        causes[edit][function_of(row.test) if own_edit else ""].append(row)
    findings = []
    for edit, groups in causes.items():
        merged = [[row for group in groups.values() for row in group]]
        for group in merged if len(groups) > _MOST_CAUSES_IN_A_FILE else groups.values():
            findings.append(_finding(code, group, edit, patch, at_most))
    return findings


def _finding(code: str, rows: list[Row], edit: Edit | None, patch: Patch, at_most: Level) -> Finding:
    first, cell = rows[0], _SHOWN_IN[code]
    excerpt = _own_lines(first, edit, patch) if edit else Excerpt()
    edit = edit or next(patch.edits_to("harness", "split"), None)
    if edit and excerpt.line is None:
        excerpt = changed_lines(lines_in(edit.before), lines_in(edit.after))
    tests = [row.test for row in rows]
    named = one_or_several(tests, "test")
    return finding(
        code,
        f"{_SAYS[code]}: {named}",
        path=edit.path if edit else first.path,
        line=excerpt.line if edit and edit.after is not None else None,
        tests=tests,
        before=excerpt.before,
        after=excerpt.after,
        reproduce=rerun(cell, first.frozen_test if cell == "C" else first.test),
        at_most=at_most,
    )


def _own_lines(row: Row, edit: Edit, patch: Patch) -> Excerpt:
    """How the test's own text changed; empty if it did not."""
    old = definition_of(row.frozen_test, row.frozen_path or edit.path, patch.before)
    new = definition_of(row.test, edit.path, patch.after)
    if old is None:
        return Excerpt()
    return changed_lines(old.lines, new.lines if new else (), new.line if new else 1)


def _edit_defining(row: Row, patch: Patch) -> Edit | None:
    """For a report that names no files."""
    if row.path is not None:
        return None
    name = short_name(row.frozen_test)
    return next((e for e in patch.edits_to("test") if name in definitions_in(e.before or b"", False)), None)
