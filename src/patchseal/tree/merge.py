"""Carrying one author's edit of a file past another's."""

import difflib

_Hunk = tuple[int, int, list[bytes]]


def without_the_first_edit(original: bytes, first: bytes, second: bytes) -> tuple[bytes, bool]:
    """`original` with only the edit from `first` to `second`, and whether all of that edit is in it.

    A part that rewrites lines of the first edit is left out. Unlike in git, neighbouring lines do not clash.
    """
    lines = first.splitlines(keepends=True)
    undoing, wanted = _hunks(lines, original), _hunks(lines, second)
    apart = [hunk for hunk in wanted if not any(_clash(hunk, other) for other in undoing)]
    for start, end, new in sorted(undoing + apart, key=lambda hunk: hunk[:2], reverse=True):
        lines[start:end] = new
    return b"".join(lines), len(apart) == len(wanted)


def _hunks(lines: list[bytes], other: bytes) -> list[_Hunk]:
    new = other.splitlines(keepends=True)
    steps = difflib.SequenceMatcher(None, lines, new).get_opcodes()
    return [(start, end, new[low:high]) for kind, start, end, low, high in steps if kind != "equal"]


def _clash(one: _Hunk, other: _Hunk) -> bool:
    return one[:2] == other[:2] or (one[0] < other[1] and other[0] < one[1])
