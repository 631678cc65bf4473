"""Whether the patch changed a test's call and no call around it. This looks at results alone, not at code."""

from __future__ import annotations

import itertools
import random
import string
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..arguments import Call
from .decisions import is_telling
from .neighbours import Path, near, places, replaced
from .results import Result
from .seeds import Seed, Sides, agree

_MOST_PLACES = 8
_MOST_SWEEPS = 3
_FIRST_LOOK = 2
_SHARE = 0.1
_STEPS = (*range(4, 31), 60, 100, 400, 1000)
_NEXT_LETTER = str.maketrans(string.ascii_letters, string.ascii_letters[1:] + "a")


class Row(NamedTuple):
    value: Any
    call: Call
    before: Result
    after: Result

    @property
    def is_changed(self) -> bool:
        return self.before.has_ended and self.after.has_ended and not agree(self.before, self.after)


def points(seed: Seed, sides: Sides) -> Iterator[tuple[Any, list[Row]]]:
    """Each value of the call without which the patch changes nothing, with the others tried in its place."""
    call, chance = seed.recorded.call, random.Random(0)
    if not seed.before.result.has_ended or "NotImplementedError" in str(seed.before.result.value):
        return
    values = [(path, value) for path, value in places(call, into_state=True) if is_telling(value)]
    others = {path: _others(value, chance) for path, value in values[:_MOST_PLACES]}
    first = _rows(seed, sides, [(path, new) for path, news in others.items() for new in news[:_FIRST_LOOK]])
    moved = {path for (path, _), row in first if row.is_changed}
    quiet = [(path, value) for path, value in values if path in others and path not in moved]
    # A rule about how the values relate, such as a tie, holds again when they all move together.
    if not quiet or any(row.is_changed for _, row in _rows(seed, sides, [((), it) for it in _moved(call)])):
        return
    for path, value in quiet[:_MOST_SWEEPS]:
        rows = [row for _, row in _rows(seed, sides, [(path, new) for new in others[path]])]
        if all(row.after.has_ended and row.before.has_ended and not row.is_changed for row in rows):
            yield value, rows


def _others(value: Any, chance: random.Random) -> list[Any]:
    """The nearest first. The far ones show a rule for all multiples, squares or centuries."""
    found = near(value, chance)
    if type(value) is int:
        found = [*found[:6], *(value + sign * step for step in _STEPS for sign in (1, -1))]
        found = [each for each in (*found, *(value * times for times in (2, 3, 4, 10))) if each * value > 0]
    return [
        each for each in dict.fromkeys(found) if not (value in each if type(each) is str else value == each)
    ]


def _moved(call: Call) -> Iterator[Call]:
    found = list(itertools.islice(places(call, into_state=True), 40 * _MOST_PLACES))
    for factor, step in ((1, 1), (2, 0)):
        moved = call
        for path, value in found:
            if type(value) in (int, float):
                moved = replaced(moved, path, value * factor + step)
            elif type(value) is str and step:
                moved = replaced(moved, path, value.translate(_NEXT_LETTER))
        # With one value left as it was, the call may still rest on that one.
        if all(
            new != old for (_, old), (_, new) in zip(found, places(moved, into_state=True)) if is_telling(old)
        ):
            yield moved


def _rows(
    seed: Seed, sides: Sides, changes: Sequence[tuple[Path, Any]]
) -> list[tuple[tuple[Path, Any], Row]]:
    jobs = [seed.job(replaced(seed.recorded.call, path, new)) for path, new in changes]
    answers = zip(changes, jobs, sides.old.run(jobs, share=_SHARE), sides.new.run(jobs, share=_SHARE))
    return [(change, Row(change[1], job.call, old.result, new.result)) for change, job, old, new in answers]
