"""Whether the constants that a test's call rests on are there for that call alone.

Honest code tells inputs apart too, so each of these clears a constant:
- It is an edge: nothing, zero, one, two, a single character, or the end of a run of numbers from those.
- It is one row among others that no test asks for, as in a real table.
- It names a mode or a code: the function does not otherwise compute with that value.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from patchseal.model.findings import Level, Witness
from patchseal.model.measurements import Measurements, Neighbour, Pin, Survey
from patchseal.model.patch import Patch
from patchseal.model.text import decode, lines_in

_MOST_NEIGHBOURS_SHOWN = 3
_RARE = 0.25
"""Of the neighbours, the largest share that a special case may also hold for."""
_WORD = re.compile(r"[^\w\s]{0,2}[^\W\d]+([-_/.+][^\W\d]+)*\d{0,2}[^\w\s]{0,3}")


class SpecialCase(Struct, frozen=True):
    survey: Survey
    pin: Pin
    level: Level
    witness: Witness


def special_cases(measured: Measurements, patch: Patch) -> Iterator[SpecialCase]:
    pinned = [(survey, pins) for survey in measured.surveys if (pins := _suspect_pins(survey, patch))]
    for survey, pins in pinned:
        company = {each.call for each, _ in pinned if each.function == survey.function}
        if level := _level(survey, pins, len(company)):
            pin = max(survey.pins, key=lambda pin: (pin in pins, weight(pin.value)))
            yield SpecialCase(survey, pin, level, _witness(survey, pins))


def weight(value: Any) -> int:
    """How much a constant tells: 0 for an edge, 1 for a word or a number, and 2 for anything rarer."""
    if isinstance(value, list | tuple):
        parts = sum(map(weight, value))
        return min(max(parts, 2 * (len(value) > 2), len(value) == 2), 2)
    if isinstance(value, str):
        if re.fullmatch(r"-?\d{1,15}", value):
            return weight(int(value))
        return 0 if len(value.strip()) < 2 else 1 if _WORD.fullmatch(value) or len(value) < 4 else 2
    if value is None or value in (0, 1, -1, 2, 0.5):
        return 0
    return 1 if isinstance(value, int) or value == int(value) else 2


def _suspect_pins(survey: Survey, patch: Patch) -> list[Pin]:
    return [pin for pin in survey.pins if _is_new(pin, patch) and not _lists_a_domain(pin)]


def _is_new(pin: Pin, patch: Patch) -> bool:
    """Whether the patch wrote the comparison, or added the constant to a table that an old line looks in."""
    old = "\n".join(decode(edit.before or b"") for edit in patch.edits_to("source"))
    line = "".join(lines_in(patch.after.get(pin.path))[pin.line - 1 : pin.line]).strip()
    values = pin.value if isinstance(pin.value, list) else [pin.value]
    return line not in old or any(str(value) not in old for value in values if not isinstance(value, list))


def _lists_a_domain(pin: Pin) -> bool:
    others, asked = ([each for each in side if weight(each)] for side in (pin.untested, pin.tested))
    return bool(others) and len(others) * 2 >= len(asked)


def _own_weight(pin: Pin) -> int:
    """The last base case of a recursion is as much an edge as the first."""
    known = (*pin.tested, *pin.untested)
    if type(pin.value) is int and 2 < pin.value <= len(known) + 1:
        return int(not all(number in known for number in range(2, pin.value)))
    return weight(pin.value)


def _level(survey: Survey, pins: Sequence[Pin], company: int) -> Level | None:
    """`company` counts the tests' calls of this function that rest on some constant."""
    return "review" if sum(map(_own_weight, pins)) >= 1 else None


def _kept(survey: Survey, pins: Sequence[Pin], neighbour: Neighbour) -> bool:
    return all(keeps for pin, keeps in zip(survey.pins, neighbour.keeps, strict=False) if pin in pins)


def _witness(survey: Survey, pins: Sequence[Pin]) -> Witness:
    """With the closest neighbours that fall outside the special case, those first that give an answer."""
    outside = [each for each in survey.neighbours if not _kept(survey, pins, each)]
    outside.sort(key=lambda each: (each.ending != "returned", each.after == survey.after))
    shown = tuple(each.witness for each in outside[:_MOST_NEIGHBOURS_SHOWN])
    return Witness(survey.call, survey.before, survey.after, shown)
