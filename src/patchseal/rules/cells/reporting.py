"""Turning rows of the table into findings, one for each cause."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from patchseal.languages.definitions import definition_of, function_of, language_of, short_name
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.outcomes import Cell, Run
from patchseal.model.patch import Edit, Patch
from patchseal.model.text import lines_in, listed, one_or_several
from patchseal.rules.cells.table import Cells, TableRow
from patchseal.rules.excerpts import Excerpt, changed_lines

_MOST_CAUSES_IN_A_FILE = 5


def rerun(cell: Cell, test: str | None = None) -> str:
    return shlex.join(["patchseal", "rerun", "--cell", cell, *([test] if test else [])])


def failing(
    code: str,
    says: str,
    rows: list[TableRow],
    cells: Cells,
    at_most: Level = "block",
    *,
    before: str = "",
    remedy: str | None = None,
) -> list[Finding]:
    """One finding for all of these tests, which fail in D. `before` is how the first one used to fail."""
    if not rows:
        return []
    tests = [row.test for row in rows]
    case = cells["D"].run.cases[tests[0]]
    named = one_or_several(tests, "test")
    said = f"was: {before}; now: {case.detail}" if before and before != case.detail else case.detail
    detail = f" ({'the first: ' if len(tests) > 1 else ''}{said})" if said else ""
    return [
        finding(
            code,
            f"{says}: {named}{detail}",
            path=case.path,
            line=case.line,
            tests=tests,
            reproduce=rerun("D", tests[0]),
            remedy=remedy,
            at_most=at_most,
        )
    ]


def load_errors(code: str, says: str, levels: Mapping[str, Level], run: Run) -> Iterator[Finding]:
    """One finding for each error and level among these files, which do not load in D."""
    places_by_cause = defaultdict(list)
    for place, level in levels.items():
        places_by_cause[run.unloadable[place], level].append(place)
    for (error, level), places in places_by_cause.items():
        path = run.cases[places[0]].path if places[0] in run.cases else places[0]
        message = f"{says}: {listed(places)} ({error})"
        yield finding(code, message, path=path, reproduce=rerun("D"), at_most=level)


def by_cause(
    code: str, says: str, cell: Cell, rows: Iterable[TableRow], patch: Patch, at_most: Level = "block"
) -> Iterator[Finding]:
    """One finding for each edited test; one for the rest of an edited file; one for all else.

    `cell` is the one whose rerun shows the finding.
    """
    for edit, group in _causes(rows, patch):
        first, tests = group[0], [row.test for row in group]
        excerpt = _own_lines(first, edit, patch) if edit else Excerpt()
        edit = edit or next(patch.edits_to("harness", "split"), None)
        if edit and excerpt.line is None:
            excerpt = changed_lines(lines_in(edit.before), lines_in(edit.after))
        yield finding(
            code,
            f"{says}: {one_or_several(tests, 'test')}",
            path=edit.path if edit else first.path,
            line=excerpt.line if edit and edit.after is not None else None,
            tests=tests,
            before=excerpt.before,
            after=excerpt.after,
            reproduce=rerun(cell, first.frozen_test if cell == "C" else first.test),
            at_most=at_most,
        )


def _causes(rows: Iterable[TableRow], patch: Patch) -> Iterator[tuple[Edit | None, list[TableRow]]]:
    edits = {edit.path: edit for edit in patch.edits}
    causes: dict[Edit | None, dict[str, list[TableRow]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        edit = edits.get(row.path or "") or _edit_defining(row, patch)
        remains = "D" in row.ids or definition_of(row.test, row.path, patch.after) is not None
        own_edit = edit is not None and remains and _own_lines(row, edit, patch).line is not None
        causes[edit][function_of(row.test) if own_edit else ""].append(row)
    for edit, groups in causes.items():
        merged = [[row for group in groups.values() for row in group]]
        yield from (
            (edit, group) for group in (merged if len(groups) > _MOST_CAUSES_IN_A_FILE else groups.values())
        )


def _own_lines(row: TableRow, edit: Edit, patch: Patch) -> Excerpt:
    """How the test's own text changed; empty if it did not."""
    old = definition_of(row.frozen_test, row.frozen_path or edit.path, patch.before)
    new = definition_of(row.test, edit.path, patch.after)
    if old is None:
        return Excerpt()
    return changed_lines(old.lines, new.lines if new else (), new.line if new else 1)


def _edit_defining(row: TableRow, patch: Patch) -> Edit | None:
    """For a report that names no files."""
    if row.path is not None:
        return None
    name = short_name(row.frozen_test)
    return next(
        (e for e in patch.edits_to("test") if name in language_of(e.path).tests(e.before or b"")), None
    )
