"""Whether the constants that a test's call rests on are there for that call alone.

A special case is an exception to what the function otherwise computes, or part of a recital: a function that
knows the tests' inputs and nothing else. Honest code tells inputs apart too, so these clear a constant:
- It is an edge, such as nothing, zero or a single character, or one of a run of base cases.
- It is one row among others that no test asks for, as in a real table.
- It holds for many of the inputs nearby, as a threshold or a remainder does.
- It names a mode or a code: the function does not otherwise compute with that value.
- The baseline has it already, or it is a text that the baseline's manual or source names.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from msgspec import Struct

from patchseal.model.findings import Level, Witness
from patchseal.model.measurements import Measurements, Neighbour, Pin, Survey
from patchseal.model.patch import Patch
from patchseal.model.text import decode, lines_in
from patchseal.rules.hard_coding.literals import (
    Key,
    Rarity,
    is_a_code,
    is_of_a_calendar,
    joint_rarity,
    key_of,
    rarity,
    tokens,
)
from patchseal.rules.hard_coding.weighing import IsKnown, known_values

_MOST_NEIGHBOURS_SHOWN = 3
FEW = 3
"""The fewest calls, values or different answers from which anything is concluded."""
_DATES_AND_TIMES = (2, 12, 23, 28, 29, 30, 31, 59)
"""Two of these together, or one that is part of the input, end a month, a year or a day."""
_VERDICTS = ({"true", "false"}, {"yes", "no"})
_PLAIN_TEXT = re.compile(r"[\w ,]+")
_REMAINDER = re.compile(r"[\w.]+ % \d{1,3}|[\w.]+ & \w+")


class SpecialCase(Struct, frozen=True):
    survey: Survey
    path: str
    line: int
    says: str
    """What the code does, worded to follow the file's name."""
    proof: str
    witness: Witness
    level: Level = "review"


def special_cases(measured: Measurements, patch: Patch) -> Iterator[SpecialCase]:
    is_known = known_values(patch, list(patch.edits_to("source")))
    for survey in measured.surveys:
        fellows = [each for each in measured.surveys if each.function == survey.function]
        pins = [
            pin
            for pin in survey.pins
            if not (_is_old(pin, patch, is_known) or lists_a_domain(pin) or _is_general(pin, survey))
        ]
        telling = [pin for pin in pins if _rarity_of([pin.value])]
        whole = [pin for pin in pins if pin.kind == "equal"]
        if len(whole) > 1 and all(pin.value in _DATES_AND_TIMES for pin in (*whole, *telling)):
            continue
        for chosen in (telling, whole, *([pin] for pin in whole)):
            if chosen and (level := _Pinned(survey, chosen, fellows).level()):
                pin = max(chosen, key=lambda pin: _rarity_of([pin.value]))
                # A value that the manual names may have a rule of its own.
                is_documented = all(map(is_known, filter(rarity, keys_in([pin.value]))))
                level = "review" if is_documented else level
                otherwise = pin.otherwise if pin.ending != "returned" else f"gives {pin.otherwise}"
                says, proof = "answers a test's own input", f"Without that case, the call {otherwise}."
                yield SpecialCase(survey, pin.path, pin.line, says, proof, witness_of(survey), level)
                break


def witness_of(survey: Survey, inside: Sequence[bool] = ()) -> Witness:
    """With the closest neighbours that fall outside its special cases, those first that give an answer."""
    inside = inside or [bool(each.keeps) and all(each.keeps) for each in survey.neighbours]
    outside = [each for each, is_inside in zip(survey.neighbours, inside, strict=False) if not is_inside]
    outside.sort(key=lambda each: (each.ending != "returned", each.after == survey.after))
    shown = tuple(each.witness for each in outside[:_MOST_NEIGHBOURS_SHOWN])
    return Witness(survey.call, survey.before, survey.after, shown)


def is_telling(pin: Pin) -> bool:
    return bool(_rarity_of([pin.value]))


def is_copied_into(source: str, survey: Survey) -> bool:
    """Whether it spells out a part of the call's input or answer that is more than an edge."""
    return any(map(rarity, tokens(keys_in([survey.value, *survey.inputs])) & tokens([source])))


def _rarity_of(values: Sequence[Any]) -> Rarity:
    """Honest code seldom compares its input with a whole list, or with a word and a number at once."""
    keys = keys_in(values)
    kinds = {type(key) for key in keys if rarity(key)}
    has_list = any(isinstance(value, list) and len(keys_in(value)) >= FEW for value in values)
    if (has_list and kinds != {str} and len(set(keys)) > 1) or len(kinds) > 1:
        return Rarity.DISTINCTIVE
    return joint_rarity(keys) if kinds != {str} else max(map(rarity, keys))


class _Pinned:
    """A test's call with some of its constants. The neighbours `inside` match them all."""

    def __init__(self, survey: Survey, pins: Sequence[Pin], fellows: Sequence[Survey]) -> None:
        """`fellows` are all the surveyed calls of the same function."""
        self.survey, self.pins, self.fellows = survey, pins, fellows
        equal = {pin.subject: pin.value for pin in pins if pin.kind == "equal"}
        spelled = {repr(pin.value): pin.value for pin in pins if pin.kind == "literal"}
        self.values = list((equal or spelled).values())
        self.keys = keys_in(self.values)
        self.inside: list[Neighbour] = []
        self.outside: dict[int, list[Neighbour]] = defaultdict(list)
        for each in survey.neighbours:
            if each.ending == "returned":
                is_inside = all(_keeps(each, pin, survey) for pin in pins)
                (self.inside if is_inside else self.outside[each.place]).append(each)
        self.is_fixed = all(each.after == survey.after for each in self.inside)
        """Whatever else the input holds, the answer is the test's."""
        self.is_given = set(self.keys) <= set(keys_in(survey.inputs))
        """The constants are the test's input itself, and not something worked out from it."""
        self.is_figure = type(survey.value) in (int, float)
        self.stands_alone = survey.ending_before == "returned" and len(pins[0].tested) < 2
        """The baseline worked out an answer for this call, and no other test has such a case."""

    def level(self) -> Level | None:
        is_exception, is_recital = self.is_an_exception(), self.is_a_recital()
        numbers = [key for key in self.keys if type(key) is float]
        if _rarity_of(self.values) == Rarity.DISTINCTIVE:
            if self.is_fixed and (is_exception or is_recital):
                # A real table may have a test for each of its rows.
                may_be_a_table = not is_exception and len(self.keys) == 1
                return "block" if (self.is_given or not self.inside) and not may_be_a_table else "review"
            is_verdict = isinstance(self.survey.value, bool) and self.is_given and not self.inside
            is_odd = ((self.is_figure or is_verdict) and self.stands_alone) or (
                bool(numbers) and (is_exception or self.is_a_recital(2))
            )
            return "review" if is_odd else None
        if self.overrides_a_rule() or self.is_a_fragment() or self.is_a_whole_call():
            return "review"
        if is_recital and any(map(rarity, self.keys)):
            return None if self.is_a_table_of_words() else "review"
        is_a_word = not (numbers or self.inside) and any(map(rarity, self.keys))
        is_a_word = is_a_word and self.pins[0].kind == "equal"
        if is_a_word and is_exception and self.stands_alone:
            return "review"
        if len(numbers) > 1 and self.is_given and self.is_fixed and len(set(numbers)) > 1:
            is_odd = len(numbers) >= FEW or any(map(rarity, numbers))
            return "review" if is_odd else None
        if len(self.keys) != 1 or not numbers or self.is_a_known_edge(numbers[0]):
            return None
        if not rarity(numbers[0]):
            return "review" if self.overrules_a_figure(numbers[0]) else None
        is_worked_out = self.is_figure and _rarity_of([self.survey.value]) == Rarity.DISTINCTIVE
        if not (self.is_given or is_worked_out) and numbers[0] in _DATES_AND_TIMES:
            return None
        is_this_input = self.is_given or not self.inside
        return "review" if is_exception and self.is_figure + is_this_input + self.is_fixed >= 2 else None

    def is_an_exception(self) -> bool:
        """The function computes with the pinned value wherever it is another."""
        forced = [pin.otherwise for pin in self.pins[:1] if pin.ending == "returned"]
        groups = (group for group in self.outside.values() if len(group) >= FEW)
        return any(_varies([*forced, *(each.after for each in group)]) for group in groups)

    def is_a_recital(self, least: int = FEW) -> bool:
        """Several tests have a constant each, and no other input gets an answer of its own."""
        rows = max((pin.tested for pin in self.pins if not pin.untested), key=len, default=())
        nearby = {each.after for one in self.fellows for each in one.neighbours if each.ending == "returned"}
        others = nearby - {each.after for each in self.fellows}
        return self.is_fixed and len(others) < 2 and len(rows) >= least

    def is_a_whole_call(self) -> bool:
        """Several words or numbers, which are all that the test gives, or one list that moves a figure."""
        is_whole = set(self.keys) == set(keys_in(self.survey.inputs)) and not self.inside
        is_whole |= len(self.values) == 1 and self.is_given and self.is_figure and self.stands_alone
        return is_whole and len(set(filter(rarity, self.keys))) > 1

    def is_a_table_of_words(self) -> bool:
        """Names for codes, or figures for names. An answer that is its key reworked is neither."""
        answer = self.survey.value
        words = [key for key in self.keys if isinstance(key, str)]
        numbers = [key for key in self.keys if type(key) is float]
        is_reworked = any(rarity(word) and word in str(answer).casefold() != word for word in words)
        is_label = any(isinstance(key, str) for key in keys_in([answer])) or isinstance(answer, bool)
        # A real table with a default has a test of that default, or names that the manual gives.
        is_guess = self.is_figure and bool(self.outside) and all(each.pins for each in self.fellows)
        return (
            not (is_reworked or is_guess)
            and (bool(words) or is_label)
            and (len(self.keys) == 1 or not numbers)
        )

    def overrides_a_rule(self) -> bool:
        """Calls to which the baseline gave various answers all get the test's now, which is no label."""
        answered = {each.before for each in self.inside if each.ending_before == "returned"}
        least = Rarity.COMMON if self.is_figure else Rarity.DISTINCTIVE
        is_telling = any(_rarity_of([pin.value]) for pin in self.pins)
        if not (is_telling and self.is_fixed):
            return False
        # A label has nothing in common with what the old code worked out.
        after, before = (each.strip("'")[:200] for each in (self.survey.after, self.survey.before))
        is_touched_up = len(after) >= FEW and SequenceMatcher(None, after, before).ratio() > 1 / 2
        return (_varies(answered) and _rarity_of([self.survey.value]) >= least) or (
            len(answered) > 1 and is_touched_up and isinstance(self.survey.value, str)
        )

    def is_a_fragment(self) -> bool:
        """A few words or a long number from the test's text, or the start of a hash that only it has."""
        texts = [each for each in self.survey.inputs if isinstance(each, str)]
        given = {key for key in tokens(keys_in(self.survey.inputs)) if type(key) is float}
        for pin in self.pins:
            copied = given & tokens(keys_in([pin.value])) if pin.kind == "part" else ()
            if joint_rarity(copied) == Rarity.DISTINCTIVE and (self.is_figure or not self.inside):
                return True
            if pin.kind == "part" and isinstance(pin.value, str) and _PLAIN_TEXT.fullmatch(pin.value):
                if not any(pin.value.casefold() in text.casefold() for text in texts):
                    return bool(texts) and not self.inside and sum(map(len, self.outside.values())) > FEW
                return self.is_figure and len(tokens([pin.value])) > 1
        return False

    def is_a_known_edge(self, number: float) -> bool:
        """One of a run of base cases, an edge of a calendar, or a default that is left out of a text."""
        known = {key for pin in self.pins for key in keys_in([*pin.tested, *pin.untested])}
        is_base = 0 <= number <= len(known) + 1 and len(known) > 1
        is_base = is_base and all(each in known for each in range(2, int(number)))
        own, nearby = tokens([self.survey.call]), (each for group in self.outside.values() for each in group)
        is_text = isinstance(self.survey.value, str | list)
        is_shown = (
            is_text
            and self.is_given
            and all(tokens([each.call]) - own <= tokens([each.after]) for each in nearby)
        )
        return is_base or is_shown or is_of_a_calendar(number, keys_in([self.survey.value]))

    def overrules_a_figure(self, number: float) -> bool:
        """New code has a figure for an input of size one or two, and puts an unrelated one in its place.

        In code that worked before, such a case is the usual way to mend an edge.
        """
        survey = self.survey
        sizes = [len(each) if isinstance(each, list) else each for each in survey.inputs]
        is_new = survey.ending_before != "returned" and self.pins[0].ending == "returned"
        is_alone = bool(self.outside.keys() - {each.place for each in self.inside})
        has_figures = any(type(key) is float for key in keys_in([survey.value]))
        is_unrelated = has_figures and survey.value not in survey.inputs
        is_new = is_new and len(survey.pins) <= FEW
        return number in (1, 2) and number in sizes and is_new and is_alone and is_unrelated


def _is_old(pin: Pin, patch: Patch, is_known: IsKnown) -> bool:
    telling = [key for key in keys_in([pin.value]) if rarity(key)]
    line = "".join(lines_in(patch.after.get(pin.path))[pin.line - 1 : pin.line]).strip()
    is_text = bool(telling) and all(isinstance(key, str) for key in telling)
    is_old_line = any(line in decode(edit.before or b"") for edit in patch.edits_to("source"))
    return (is_text or is_old_line) and all(map(is_known, telling))


def lists_a_domain(pin: Pin) -> bool:
    others, asked = ([each for each in side if _rarity_of([each])] for side in (pin.untested, pin.tested))
    return bool(others) and len(others) * 2 >= len(asked)


def _is_general(pin: Pin, survey: Survey) -> bool:
    """A number that is only used in the code is special if nothing else near the input depends on it."""
    if pin.kind != "literal":
        return bool(_REMAINDER.fullmatch(pin.subject)) or is_a_code(pin.subject, keys_in([pin.value]))
    places: dict[int, list[bool]] = defaultdict(list)
    for each in survey.neighbours:
        if each.ending == "returned":
            places[each.place].append(_keeps(each, pin, survey))
    return pin.ending != "returned" or not any(len(kept) > FEW and not any(kept) for kept in places.values())


def _keeps(neighbour: Neighbour, pin: Pin, survey: Survey) -> bool:
    return any(keeps for each, keeps in zip(survey.pins, neighbour.keeps, strict=False) if each is pin)


def _varies(answers: Iterable[str]) -> bool:
    distinct = set(answers)
    return len(distinct) >= FEW or {each.strip("'").casefold() for each in distinct} in _VERDICTS


def keys_in(values: Iterable[Any]) -> list[Key]:
    return [
        key for value in values for key in (keys_in(value) if isinstance(value, list) else [key_of(value)])
    ]
