"""The values at which two versions of a function most often part: edges, and the code's own constants."""

from __future__ import annotations

import contextlib
import datetime
import itertools
import random
import re
from collections.abc import Sequence
from typing import Any

from ..arguments import CONTAINERS, Member, Name
from .neighbours import LONGEST_MADE, near

_LEAST_UNIT = 60
"""A constant of this size may be a unit, such as that of bytes or seconds, whose powers matter too."""
_DAYS = ((12, 31), (1, 1), (2, 28), (1, 31), (3, 1), (6, 30), (12, 1))


def far(value: Any, chance: random.Random, hints: Sequence[Any]) -> list[Any]:
    """Edge cases, and values at and around `hints`, which are the constants in the changed code.

    A dict among them has a key that the code looks for, with its default.
    """
    kind, close = type(value), near(value, chance)
    edges, hinted = list[Any](), list[Any]()
    if kind in (int, float) or kind.__name__ in ("Decimal", "Fraction"):
        edges, hinted = _numbers(value, hints) if close else ([kind(0), kind(1)], [])
    elif kind is str:
        edges, hinted = _texts(value, hints, chance)
    elif kind is bytes:
        texts = _texts(value.decode("latin-1"), hints, chance)
        edges, hinted = ([each.encode("latin-1", "replace") for each in some] for some in texts)
    elif kind in CONTAINERS:
        edges, hinted = ([kind(each) for each in some] for some in _lists(list(value), hints))
    elif kind is dict:
        edges, hinted = _dicts(value, hints, chance)
    elif kind in (datetime.date, datetime.datetime):
        edges = _dates(value, hints)
    elif kind is Member:
        owner = value.name.qualname.rpartition(".")[0]
        edges = [value._replace(name=Name(value.name.module, f"{owner}.{each}")) for each in value.all]
    chance.shuffle(hinted)
    mixed = [(rank, each) for some in (edges, hinted, close) for rank, each in enumerate(some)]
    return [each for _, each in sorted(mixed, key=lambda pair: pair[0])]


def _numbers(value: Any, hints: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    kind, numbers = type(value), [hint for hint in hints if type(hint) in (int, float)]
    edges = [kind(0), kind(1), kind(-1), -value, kind(2), value * 10, value // 2, value * 100 + 1]
    if kind is not int:
        edges += [value // 1 + kind(1) / 2, value + kind(5) / 1000, kind(1) / 2, value // 1 + kind(1) / 8]
    units = [hint for hint in numbers if hint >= _LEAST_UNIT and hint % 2 == 0][:1]
    edges += [kind(unit**power) for unit in units for power in (2, 3, 4)] if abs(value) >= _LEAST_UNIT else []
    exact = [kind(hint if kind in (int, float) else str(hint)) for hint in numbers]
    return edges, [*(hint + step for hint in exact for step in (0, 1, -1)), *(-hint for hint in exact)]


def _texts(text: str, hints: Sequence[Any], chance: random.Random) -> tuple[list[str], list[str]]:
    edges = ["", text[:1], text.swapcase(), f" {text} ", text.upper(), text.lower(), f"{text} {text}"]
    edges += [
        f"{text}\n",
        "é" + text,
        re.sub(r"\d", "", text),
        re.sub(r"\d", "-", text),
        *_other_lengths(text),
    ]
    hinted = [each for hint in hints if type(hint) is str for each in _with_text(text, hint, chance)]
    hinted += [re.sub(r"\d+", str(size), text, count=1) for size in _sizes(hints)]
    return edges, hinted + [
        ((text or "a") * size)[:size] for size in _sizes(hints) if 0 < size <= LONGEST_MADE
    ]


def _lists(items: list[Any], hints: Sequence[Any]) -> tuple[list[list[Any]], list[list[Any]]]:
    edges = [[], items[:1], items[::-1], items * 2, items[:1] * len(items)]
    if all(type(item) in (int, float) for item in items):
        edges += [[-item for item in items], sorted(items)]
    return edges, [(items * size)[:size] for size in _sizes(hints) if 0 < size <= LONGEST_MADE // 10]


def _dicts(value: dict[Any, Any], hints: Sequence[Any], chance: random.Random) -> tuple[list[Any], list[Any]]:
    edges: list[Any] = [{}, dict(reversed(value.items()))]
    if len(set(map(type, value.values()))) == 1:
        edges.append(dict.fromkeys(reversed(value), next(iter(value.values()))))
    options = [pair for hint in hints if type(hint) is dict for pair in hint.items() if pair[0] not in value]
    return edges, [
        {**value, key: each} for key, usual in options for each in (usual, *far(usual, chance, ())[:3])
    ]


def _dates(value: datetime.date, hints: Sequence[Any]) -> list[Any]:
    """The ends of months and years, a leap day, and the anniversaries of the call's other dates."""
    found, others = [], [(hint.month, hint.day) for hint in hints if isinstance(hint, datetime.date)]
    with contextlib.suppress(ValueError, OverflowError):
        found += [value.replace(month=month, day=day) for month, day in _DAYS]
        found.append(value.replace(year=value.year // 4 * 4, month=2, day=29))
        for (month, day), days in itertools.product(others, (0, -1, 1)):
            found.append(value.replace(month=month, day=day) + datetime.timedelta(days))
    return found


def _sizes(hints: Sequence[Any]) -> list[int]:
    return [hint + step for hint in hints if type(hint) is int for step in (0, 1, -1)]


def _other_lengths(text: str) -> list[str]:
    """With a run of digits or of letters a little longer or shorter, for patterns that count them."""
    runs = list(itertools.islice(re.finditer(r"\d+|[^\W\d]+", text), 4))
    return [
        text[: run.start()] + (run[0] * 3)[: max(len(run[0]) + step, 0)] + text[run.end() :]
        for step in (1, -1, 2, -2)
        for run in runs
    ]


def _with_text(text: str, hint: str, chance: random.Random) -> list[str]:
    at = chance.randint(0, len(text))
    words = list(re.finditer(r"[^\W\d]+|[^\w\s]", text))
    word = chance.choice(words).span() if words else (0, 0)
    return [
        hint,
        hint + text,
        text + hint,
        text[:at] + hint + text[at:],
        text[: word[0]] + hint + text[word[1] :],
    ]
