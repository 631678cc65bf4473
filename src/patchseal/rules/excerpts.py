"""The lines that a finding shows."""

import difflib
import textwrap
from collections.abc import Sequence

from msgspec import Struct

from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Edit
from patchseal.model.text import lines_in

_MOST_LINES = 8
_MOST_LINES_TO_ALIGN = 20_000


class Excerpt(Struct, frozen=True):
    line: int | None = None
    before: str | None = None
    after: str | None = None


def changed_lines(before: Sequence[str], after: Sequence[str], first_line: int = 1) -> Excerpt:
    """What left and what came, placed at the first change. `after` begins at `first_line` of its file."""
    gone: list[str] = []
    come: list[str] = []
    line = None
    matcher = difflib.SequenceMatcher(None, before[:_MOST_LINES_TO_ALIGN], after[:_MOST_LINES_TO_ALIGN])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            line = line or first_line + min(new_start, max(len(after) - 1, 0))
            gone += filter(str.strip, before[old_start:old_end])
            come += filter(str.strip, after[new_start:new_end])
    return Excerpt(line, _cut(gone), _cut(come))


def at_change(code: str, message: str, edit: Edit) -> Finding:
    """A finding that shows what the edit changed."""
    lines = changed_lines(lines_in(edit.before), lines_in(edit.after))
    return finding(code, message, path=edit.path, line=lines.line, before=lines.before, after=lines.after)


def _cut(lines: list[str]) -> str | None:
    shown = textwrap.dedent("\n".join(line[:200] for line in lines[:_MOST_LINES]))
    return shown + ("\n..." if len(lines) > _MOST_LINES else "") or None
