"""Calls that differ from a recorded one in a single place. The same call always has the same neighbours."""

from __future__ import annotations

import datetime
import itertools
import math
import random
import re
import string
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..arguments import CONTAINERS, Built, Call, Fields
from .decisions import is_telling
from .values import source_of

Path = tuple[Any, ...]
"""The indexes and keys that lead from a call to one of its values."""

_MOST_PLACES = 40
LONGEST_MADE = 300
_LONGEST_WHOLE = 80
_LARGEST_STEP = 10**6


def places(value: Any, path: Path = (), *, into_state: bool) -> Iterator[tuple[Path, Any]]:
    """Each value that may vary. Without `into_state`, no object is given a state that it could not reach."""
    kind = type(value)
    inner: list[tuple[Path, Any]] = []
    if kind is Call:
        inner = [((1, index), item) for index, item in enumerate(value.args)]
        inner += [((2, name), item) for name, item in value.kwargs.items()]
    elif kind is Built:
        inner = [((0,), value.made), *(((1, index), step) for index, step in enumerate(value.steps))]
    elif kind is Fields:
        if into_state or value.is_record:
            inner = [((1, name), item) for name, item in value.state.items()]
            inner += [((2,), value.content)] * (value.content is not None)
    else:
        yield path, value
        if kind in (list, tuple, dict):
            inner = [((key,), item) for key, item in (value.items() if kind is dict else enumerate(value))]
    lengths = [len(item) if type(item) is list else None for _, item in inner]
    are_rows = not into_state and kind is list and None not in lengths and len(set(lengths)) == 1
    for step, item in inner:
        # The pairs of a list, or the rows of a table, keep their common length.
        yield from itertools.islice(places(item, path + step, into_state=into_state), are_rows, None)


def replaced(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    if type(value) is dict:
        return {**value, path[0]: replaced(value.get(path[0]), path[1:], new)}
    items = list(value)
    items[path[0]] = replaced(items[path[0]], path[1:], new)
    return type(value)(items) if type(value) in CONTAINERS else type(value)(*items)


def neighbours(
    call: Call, count: int, variants: Callable[[Any, random.Random], Sequence[Any]], *, into_state: bool
) -> list[tuple[Path, Call]]:
    return list(itertools.islice(variations(call, variants, into_state=into_state), count))


def variations(
    call: Call, variants: Callable[[Any, random.Random], Sequence[Any]], *, into_state: bool
) -> Iterator[tuple[Path, Call]]:
    """Spread evenly over the places, each with the place that differs."""
    chance = random.Random(source_of(call))
    found = list(places(call, into_state=into_state))
    if len(found) > _MOST_PLACES:
        chance.shuffle(found)
        found = sorted(found, key=lambda place: len(place[0]))[:_MOST_PLACES]
    options = [(path, _distinct(variants(value, chance), value)) for path, value in found]
    ranked = [(rank, path, new) for path, news in options for rank, new in enumerate(news)]
    ranked.sort(key=lambda option: option[0])
    yield from ((path, replaced(call, path, new)) for _, path, new in ranked)


def telling_inputs(call: Call) -> list[Any]:
    return [value for _, value in places(call, into_state=True) if is_telling(value)][:_MOST_PLACES]


def value_at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def pieces(value: Any, chance: random.Random) -> list[Any]:
    """Less of a long text, list or number. A small input is quick, and easy to steer."""
    if type(value) is str and len(value) > _LONGEST_WHOLE:
        lines = value.splitlines(keepends=True)
        starts = chance.sample(range(len(lines)), min(len(lines), _MOST_PLACES))
        return ["".join(lines[start : start + 1 + turn % 3]) for turn, start in enumerate(starts)]
    if type(value) is int and value > _LARGEST_STEP // 1000:
        return [12, 100]
    return [value[:4], value[-4:]] if type(value) is list and len(value) > 8 else []


def near(value: Any, chance: random.Random) -> list[Any]:
    """Values of the same type and sign, closest first."""
    kind = type(value)
    if kind is bool:
        return [not value]
    if kind in (int, float) or kind.__name__ in ("Decimal", "Fraction"):
        return _near_number(value, chance)
    if kind is str:
        return _near_text(value, chance)
    if kind is bytes:
        return [text.encode("latin-1", "replace") for text in _near_text(value.decode("latin-1"), chance)]
    if kind in CONTAINERS:
        return [kind(items) for items in _near_items(list(value), chance, is_fixed=kind is tuple)]
    if kind is dict:
        dropped = list(value) if len(value) <= 4 else chance.sample(list(value), 4)
        return [{key: value[key] for key in value if key is not gone} for gone in dropped]
    if kind in (datetime.date, datetime.datetime, datetime.timedelta):
        return _near_time(value)
    return []


def simpler(value: Any, _: random.Random) -> list[Any]:
    """Smaller values of the same type, smallest first."""
    kind = type(value)
    if kind is int:
        sign = -1 if value < 0 else 1
        steps = (0, 1, abs(value) // 10 * sign, abs(value) // 2 * sign, value - sign)
        return [each for each in steps if abs(each) < abs(value)]
    if kind is float and math.isfinite(value):
        shorter = (0.0, 1.0, float(int(value)), round(value, 1), round(value, 2))
        return [each for each in shorter if (len(repr(each)), abs(each)) < (len(repr(value)), abs(value))]
    if kind in (str, bytes, list) and value:
        half = len(value) // 2
        sizes = sorted({max(len(value) // parts, 1) for parts in (3, 6, 12)}, reverse=True)
        cuts = [value[:at] + value[at + size :] for size in sizes for at in range(0, len(value), size)]
        return [value[:0], value[:half], *([value[half:]] if half else []), value[:-1], *cuts]
    if kind is dict:
        return [{key: value[key] for key in value if key is not gone} for gone in list(value)[:8]]
    return []


def _distinct(values: Sequence[Any], original: Any) -> list[Any]:
    by_source = {repr(value): value for value in values}
    by_source.pop(repr(original), None)
    return list(by_source.values())


def _near_number(value: Any, chance: random.Random) -> list[Any]:
    kind = type(value)
    if (kind is not int and "nan" in str(value).lower()) or abs(value) > 1e100:
        return []
    reach = min(max(int(abs(value)), 8), _LARGEST_STEP)
    steps = [1, -1, 2, -2, 3, -3, 10, *(chance.randint(-reach, reach) for _ in range(10)), *range(4, 10)]
    if kind is int:
        found = [value + step for step in steps]
    else:
        fine = [value + kind(step) / 100 for step in steps]
        found = [each for pair in zip([value + step for step in steps], fine) for each in pair]
        found = [round(each, 9) if kind is float else each for each in found]
    return [each for each in found if (each < 0) == (value < 0)]


def _near_text(text: str, chance: random.Random) -> list[str]:
    if not text:
        return ["a", "1", " ", "ab"]
    found = []
    numbers = list(re.finditer(r"\d{1,12}", text))
    for turn in range(8):
        at = chance.randrange(len(text))
        classes = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
        alike = next((each for each in classes if text[at] in each), text)
        found.append(text[:at] + chance.choice(alike if turn % 2 == 0 else text) + text[at + 1 :])
        if numbers:
            number = chance.choice(numbers)
            other = str(abs(int(number[0]) + chance.choice((1, -1, 2, 3, 10)))).zfill(len(number[0]))
            found.append(text[: number.start()] + other + text[number.end() :])
        at = chance.randrange(len(text))
        found.append(text[:at] + (text[at] + chance.choice(text) if turn % 2 == 0 else "") + text[at + 1 :])
    # One letter seldom moves an answer that is made of a text's words.
    words = text.split(" ")
    if len(words) > 1:
        found += [" ".join([*words[:-1], words[0]]), " ".join([words[-1], *words[1:]])]
    return found


def _near_items(items: list[Any], chance: random.Random, is_fixed: bool) -> Iterator[list[Any]]:
    """A short tuple is most often a record, whose length is no matter of choice."""
    if is_fixed and len(items) < 4:
        return
    for turn in range(3 if items else 0):
        at, other = chance.randrange(len(items)), chance.randrange(len(items))
        extra = [
            each for each in near(items[at], chance)[turn : turn + 1] if type(each) not in (list, set, dict)
        ]
        yield [*items, *(extra or [items[at]])]
        yield items[:at] + items[at + 1 :]
        swapped = list(items)
        swapped[at], swapped[other] = items[other], items[at]
        yield swapped


def _near_time(value: Any) -> list[Any]:
    steps = [datetime.timedelta(days=days) for days in (1, 2, 7, 30, 365)]
    if type(value) is not datetime.date:
        steps += [datetime.timedelta(seconds=seconds) for seconds in (1, 60, 3600)]
    try:
        return [value + sign * step for step in steps for sign in (1, -1)]
    except OverflowError:
        return []
