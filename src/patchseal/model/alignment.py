"""Which lines differ between two versions of a file, in time that grows little faster than the file.

This is patience diff. difflib alone is quadratic, and git's output differs between its versions, whereas an
approver's machine must work out the very diff that the planner's did.
"""

import bisect
import difflib
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

_SMALL_AREA = 2500
_MOST_PASSES = 12


class Change(NamedTuple):
    """`before[old_start:old_end]` became `after[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def changes_between(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[Change]:
    """In order. All that lies outside them is equal on both sides."""
    found, pending = [], [Change(0, len(before), 0, len(after))]
    budget = _MOST_PASSES * (len(before) + len(after))
    while pending:
        i, old_end, j, new_end = pending.pop()
        while i < old_end and j < new_end and before[i] == after[j]:
            i, j = i + 1, j + 1
        while i < old_end and j < new_end and before[old_end - 1] == after[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
        budget -= old_end - i + new_end - j
        anchors = _anchors(before[i:old_end], after[j:new_end]) if budget > 0 else []
        if anchors:
            starts = [(i, j), *((i + x + 1, j + y + 1) for x, y in anchors)]
            ends = [*((i + x, j + y) for x, y in anchors), (old_end, new_end)]
            gaps = (Change(a, c, b, d) for (a, b), (c, d) in zip(starts, ends, strict=True) if a < c or b < d)
            pending += reversed(list(gaps))
        elif i < old_end or j < new_end:
            found.append(Change(i, old_end, j, new_end))
    return found


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The places of equal lines, rising on both sides."""
    if set(old).isdisjoint(new):
        return []
    if len(old) * len(new) <= _SMALL_AREA:
        blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [(x + step, y + step) for x, y, size in blocks for step in range(size)]
    # The nth occurrence of a line pairs with its nth on the other side. Lines that occur once are surest.
    places = {key: y for y, key in enumerate(_numbered(new))}
    pairs = [(x, places[key]) for x, key in enumerate(_numbered(old)) if key in places]
    in_old, in_new = Counter(old), Counter(new)
    surest = _longest_rising([(x, y) for x, y in pairs if in_old[old[x]] == in_new[old[x]] == 1])
    return surest if len(surest) * 10 >= len(pairs) else _longest_rising(pairs)


def _numbered(lines: Sequence[Hashable]) -> list[tuple[Hashable, int]]:
    seen: dict[Hashable, int] = {}
    numbered = []
    for line in lines:
        seen[line] = seen.get(line, 0) + 1
        numbered.append((line, seen[line]))
    return numbered


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    tops: list[int] = []
    lengths = []
    for _, y in pairs:
        lengths.append(pile := bisect.bisect_left(tops, y))
        tops[pile : pile + 1] = [y]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - 1 - len(chain):
            chain.append(pair)
    return chain[::-1]


def shared_start(one: Sequence[Hashable], other: Sequence[Hashable]) -> int:
    """How many characters or lines the two begin with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))
