"""Calls that are worked out from what a call compared, so that a comparison goes the other way."""

from __future__ import annotations

import itertools
import math
import random
import re
from collections.abc import Iterator
from typing import Any

from ..arguments import Call
from .decisions import Trace
from .neighbours import LONGEST_MADE, Path, places, replaced, value_at

_MOST_PLACES = 60
_LARGEST_EXACT = 1e15
_SIZED = (str, bytes, list)


def substituted(call: Call, traces: list[Trace], chance: random.Random) -> Iterator[Call]:
    """The input with each value that the code looked for, in the place of the one that it saw."""
    pairs = {repr(pair): pair for trace in traces for found in trace.compared.values() for pair in found}
    values = list(itertools.islice(places(call, into_state=False), _MOST_PLACES))
    options = [
        [(path, new) for path, value in values for new in _with_wanted(value, seen, wanted, chance)]
        for seen, wanted in pairs.values()
    ]
    chance.shuffle(options)
    for path, new in filter(None, itertools.chain(*itertools.zip_longest(*options))):
        yield replaced(call, path, new)


def boundaries(call: Call, trace: Trace, path: Path, other: Call, other_trace: Trace) -> Iterator[Any]:
    """Where a comparison's sides would meet, if they move in step with the number or the length at `path`."""
    value, moved_to = value_at(call, path), value_at(other, path)
    is_sized = type(value) in _SIZED and type(moved_to) is type(value)
    start, end = (len(value), len(moved_to)) if is_sized else (value, moved_to)
    if type(start) not in (int, float) or type(end) not in (int, float):
        return
    for site, gap in trace.gaps.items():
        moved = other_trace.gaps.get(site, gap) - gap
        if moved and all(abs(each) < _LARGEST_EXACT for each in (gap, moved, start, end)):
            meeting = round(start - gap * (end - start) / moved, 9)
            if not abs(meeting) < _LARGEST_EXACT:
                continue
            low = math.floor(meeting)
            for number in (low, low + 1, low - 1) if type(start) is int else (meeting, meeting + 0.01):
                yield from _resized(value, number) if is_sized else [number]


def _with_wanted(value: Any, seen: Any, wanted: Any, chance: random.Random) -> list[Any]:
    kind = type(value)
    if kind in (int, float) and type(wanted) in (int, float) and value == seen:
        return [kind(wanted) + step for step in (0, 1, -1)] if abs(wanted) < _LARGEST_EXACT else []
    if type(wanted) is int and type(seen) is int and kind in _SIZED and len(value) == seen:
        return [each for step in (0, 1, -1) for each in _resized(value, wanted + step)]
    if kind is str and type(seen) in (str, int) and type(wanted) is type(seen):
        if value == seen:
            return [wanted]
        spans = [each.span() for each in re.finditer(re.escape(str(seen)), value, re.IGNORECASE)]
        if spans and seen != "":
            start, end = chance.choice(spans)
            return [f"{value[:start]}{wanted}{value[end:]}"]
    return []


def _resized(value: Any, size: Any) -> list[Any]:
    return [(value * size)[:size]] if value and 0 <= size <= LONGEST_MADE else []
