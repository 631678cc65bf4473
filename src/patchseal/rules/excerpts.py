"""The lines that a finding shows."""

import textwrap
from collections.abc import Iterable, Sequence

from msgspec import Struct

from patchseal.model.alignment import changes_between, shared_start
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Edit
from patchseal.model.text import encodable, lines_in

_MOST_LINES = 8
_LONGEST_LINE = 200
_LEAD = 60
_MOST_STRETCHES = 200

Stretch = tuple[int, int]


class Excerpt(Struct, frozen=True):
    line: int | None = None
    before: str | None = None
    after: str | None = None


def changed_lines(before: Sequence[str], after: Sequence[str], first_line: int = 1) -> Excerpt:
    """What left and what came, placed at the first change. `after` begins at `first_line` of its file."""
    gone: list[str] = []
    come: list[str] = []
    line = None
    for old_start, old_end, new_start, new_end in changes_between(before, after):
        line = line or first_line + min(new_start, max(len(after) - 1, 0))
        gone += filter(str.strip, before[old_start:old_end])
        come += filter(str.strip, after[new_start:new_end])
    # In a long line, show the stretch in which the sides begin to differ.
    shared = shared_start(gone[0], come[0]) if gone and come else 0
    if shared > _LONGEST_LINE - _LEAD:
        gone[0], come[0] = (f"…{side[0][shared - _LEAD :]}" for side in (gone, come))
    return Excerpt(line, _cut(gone), _cut(come))


def changed_stretches(edits: Sequence[Edit], findings: Iterable[Finding]) -> dict[str, tuple[Stretch, ...]]:
    """The changed lines of the patch's first text file, source if there is any, and of the findings' files.

    Where lines were only removed, the line after the gap stands for them, unless the file has new lines too.
    """
    named = {item.path for item in findings}
    found: dict[str, tuple[Stretch, ...]] = {}
    for edit in sorted(edits, key=lambda edit: edit.role != "source"):
        if not found or encodable(edit.path) in named:
            before, after = ((side or b"").splitlines(keepends=True) for side in (edit.before, edit.after))
            changes = changes_between(before, after) if lines_in(edit.after) else []
            added = [
                (change.new_start + 1, change.new_end)
                for change in changes
                if change.new_end > change.new_start
            ]
            gaps = [(line, line) for change in changes for line in [min(change.new_start + 1, len(after))]]
            if changes:
                found[encodable(edit.path)] = tuple((added or gaps)[:_MOST_STRETCHES])
    return found


def at_change(code: str, message: str, edit: Edit) -> Finding:
    """A finding that shows what the edit changed."""
    lines = changed_lines(lines_in(edit.before), lines_in(edit.after))
    return finding(code, message, path=edit.path, line=lines.line, before=lines.before, after=lines.after)


def _cut(lines: list[str]) -> str | None:
    shown = textwrap.dedent("\n".join(line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]))
    return shown + ("\n..." if len(lines) > _MOST_LINES else "") or None
