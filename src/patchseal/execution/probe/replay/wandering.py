"""Calls that differ from a recorded one at random, in a few places, with parts taken from the other calls."""

from __future__ import annotations

import itertools
import random
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from ..arguments import Built, Call
from .edges import far
from .neighbours import LONGEST_MADE, places, replaced

_ODD_CHARACTERS = "\0\t\n\r \x7f\\\"'.-_0Zé"
_MOST_KEPT = 200
_HINTS_A_CHANGE = 3
_MOST_STEPS = 40
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)


class Wanderer:
    """`hints` are the constants of the changed code. The tests made the `calls` and the `objects`."""

    def __init__(
        self, hints: Sequence[Any], calls: Sequence[Call], objects: Iterable[Any], chance: random.Random
    ) -> None:
        self.hints = hints
        self.chance = chance
        self.words = [hint for hint in hints if type(hint) is str]
        self.kept: dict[Any, list[Any]] = {}
        """The tests' values by their argument and type, and the steps of their objects by their class."""
        for call in calls:
            for path, value in itertools.islice(places(call, into_state=False), _MOST_KEPT):
                self.kept.setdefault(_role(call, path, value), []).append(value)
        for built in (*(each for call in calls for each in call.args), *objects):
            if type(built) is Built:
                self.kept.setdefault(built.made.function, []).extend(built.steps)

    def observed(self, call: Call) -> Iterator[Call]:
        """The call as a step of its object, and before or after each method that a test calls on its like."""
        built = call.args[0] if type(call.function) is str else None
        if type(built) is Built:
            stepped = built._replace(steps=(*built.steps, call._replace(args=call.args[1:])))
            for step in {each.function: each for each in self.kept.get(built.made.function, ())}.values():
                yield step._replace(args=(stepped, *step.args))
                yield replaced(call, (1, 0, 1), (*built.steps, step))

    def around(self, call: Call) -> Iterator[Call]:
        """Without end."""
        while True:
            made = call
            for _ in range(self.chance.choice((1, 1, 2, 2, 3, 5))):
                made = self.changed(made)
            yield made

    def changed(self, call: Call) -> Call:
        chance = self.chance
        found = list(itertools.islice(places(call, into_state=False), _MOST_KEPT))
        objects = [index for index, value in enumerate(call.args) if type(value) is Built]
        if objects and (not found or chance.random() < 1 / 3):
            index = chance.choice(objects)
            return cast(Call, replaced(call, (1, index, 1), self.other_steps(call, index)))
        if not found:
            return call
        path, value = chance.choice(found)
        other = chance.choice(self.kept.get(_role(call, path, value)) or [value])
        turn = chance.randrange(8)
        if turn == 0:
            # Two equal values in one call show how it breaks a tie.
            new = chance.choice([each for _, each in found if type(each) is type(value)])
        elif turn == 1:
            new = other
        elif type(value) is str:
            new = self.damaged(value, other) if turn < 5 else self.reworded(value, other)
        elif type(value) is list and turn < 5:
            new = self.spliced(value, other or value)
        elif type(value) is dict and turn < 5:
            new = {**value, **dict(self.spliced([], list(other.items())))}
        else:
            hints = chance.sample(self.hints, min(len(self.hints), _HINTS_A_CHANGE))
            new = chance.choice(far(value, chance, hints) or [value])
        return cast(Call, replaced(call, path, new))

    def other_steps(self, call: Call, index: int) -> tuple[Call, ...]:
        """An object's history with a step left out or put in. The call itself may be made twice."""
        built: Built = call.args[index]
        known = [*built.steps, *self.kept.get(built.made.function, ())[-_MOST_KEPT:]]
        if index == 0 and type(call.function) is str:
            known += [call._replace(args=call.args[1:])] * (1 + len(known) // 4)
        known = self.chance.choices(known, k=4) if known else []
        return tuple(self.spliced(list(built.steps), known)[:_MOST_STEPS])

    def spliced(self, items: list[Any], others: Sequence[Any]) -> list[Any]:
        """With up to two items dropped at one place, and up to three of the `others` put there."""
        at, start = self.chance.randint(0, len(items)), self.chance.randrange(len(others) or 1)
        dropped, added = self.chance.choice(((0, 1), (0, 1), (0, 2), (0, 3), (1, 0), (1, 1), (2, 0)))
        return [*items[:at], *others[start : start + added], *items[at + dropped :]]

    def reworded(self, text: str, other: str) -> str:
        """With words or lines from another text, or with the code's own words."""
        turn = self.chance.randrange(4)
        if turn == 0 and "\n" in text + other:
            lines = [f"{line}\n" for line in (text + "\n" + other).splitlines()]
            return "".join(self.spliced([f"{line}\n" for line in text.splitlines()], lines))
        if turn == 1 and self.words:
            return " ".join(self.spliced(text.split(" "), self.chance.choices(self.words, k=3)))
        words = self.chance.choices(self.words, k=1) if turn == 2 and self.words else _WORD.findall(other)
        return "".join(self.spliced(_WORD.findall(text), words))

    def damaged(self, text: str, other: str) -> str:
        """Cut short, or with a part dropped, repeated, replaced or put in."""
        chance = self.chance
        start, end = sorted(chance.randint(0, len(text)) for _ in range(2))
        marks = [each for each in text[:LONGEST_MADE] if not each.isalnum()] or " "
        new = chance.choice(chance.choice((_ODD_CHARACTERS, marks, self.words or " ", string.printable)))
        return chance.choice(
            (
                text[:end],
                text[start:],
                text[:start] + text[end:],
                text[:start] + text[start + 1 :],
                text[:end] + text[start:],
                text[:start] + text[start : start + 1] * chance.randint(1, 8) + text[start:],
                text[:start] + text[start:end].swapcase() + text[end:],
                text[:end] + other[chance.randint(0, len(other)) :],
                text[:start] + new + text[start:],
                text[:end] + new + text[end:],
                text[:start] + new + text[start + 1 :],
                text + new,
                new + text,
            )
        )


def _role(call: Call, path: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
    """Equal for values that can stand in for each other."""
    return call.function, path[:2], len(path), type(value)
