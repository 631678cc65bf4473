"""The calls to try around one call, in the order in which they are likely to show a difference."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from ..arguments import CONTAINERS, Built, Call
from .edges import far
from .neighbours import Path, near, pieces, places, replaced, variations
from .seeds import Seed
from .values import source_of
from .wandering import Wanderer

_T = TypeVar("_T")
RETYPED: Path = ("retyped",)
"""In the place of a place, for a call that the code may never have been made for."""
_MOST_PLACES = 40
_MOST_OWN_VALUES = 4


class Proposer:
    """`settings` has what was read from the changed code. `objects` are some that the tests made."""

    def __init__(self, settings: dict[str, Any], seeds: Sequence[Seed], objects: Sequence[Any]) -> None:
        self.hints = settings["hints"]
        self.checks_types = settings["checks_types"]
        self.calls = [seed.recorded.call for seed in seeds]
        self.chance = random.Random(0)
        self.wanderer = Wanderer(self.hints, self.calls, objects, self.chance)

    def around(self, call: Call, defaults: dict[str, Any]) -> Iterator[tuple[Path, Call]]:
        """Without end. One that differs in a single value comes with the place of that value."""
        values = list(itertools.islice(places(call, into_state=False), _MOST_PLACES))
        own = [value for _, value in values if type(value).__module__ == "datetime"][:_MOST_OWN_VALUES]
        single = variations(call, functools.partial(far, hints=[*self.hints, *own]), into_state=False)
        others = _in_turn(
            _earlier_in_history(call),
            _repeated(call),
            self.wanderer.observed(call),
            (each for _, each in variations(call, pieces, into_state=False)),
            self.with_options(call, defaults, values),
            self.crossed(call),
        )
        placeless = (zip(itertools.repeat(()), each) for each in (others, self.wanderer.around(call)))
        retyped = zip(itertools.repeat(RETYPED), self.retyped(call, values))
        return _in_turn(single, single, single, *placeless, retyped)

    def with_options(
        self, call: Call, defaults: dict[str, Any], values: Sequence[tuple[Path, Any]]
    ) -> Iterator[Call]:
        """The call without its last argument or a named one, and with one that the test left out."""
        if len(call.args) > 1:
            yield call._replace(args=call.args[:-1])
        for name in call.kwargs:
            yield call._replace(kwargs={key: each for key, each in call.kwargs.items() if key != name})
        left_out: list[tuple[Path, Any]] = [((2, name), usual) for name, usual in defaults.items()]
        for at, made in enumerate(call.args):
            if type(made) is Built:
                left_out += [((1, at, 0, 2, name), each) for name, each in made.defaults.items()]
        yield from _in_turn(
            *(
                map(functools.partial(replaced, call, path), self.options(usual, values))
                for path, usual in left_out
                if not path[-1].startswith("_")
            )
        )

    def options(self, usual: Any, values: Sequence[tuple[Path, Any]]) -> list[Any]:
        """An empty collection is most often one of values like the other arguments."""
        if type(usual) not in CONTAINERS:
            return [1, 0, 2] if usual is None else far(usual, self.chance, self.hints)
        scalars = (value for _, value in values if type(value) not in (*CONTAINERS, dict))
        return [type(usual)([value, *near(value, self.chance)[:4]]) for value in scalars]

    def retyped(self, call: Call, values: Sequence[tuple[Path, Any]]) -> Iterator[Call]:
        """None where the code looks for it. Where it asks for types, one part in the place of another."""
        if None in self.hints:
            yield from (replaced(call, path, None) for path, value in values if value is not None)
        inner = [(path, value) for path, value in values if len(path) > 2 and self.checks_types]
        for (path, value), other in itertools.product(inner, {type(v): v for _, v in inner}.values()):
            if type(value) is not type(other) and {type(value), type(other)} & {list, dict}:
                yield replaced(call, path, other)

    def crossed(self, call: Call) -> Iterator[Call]:
        """The call with one argument taken from another test's call of the same function."""
        others = [each for each in self.calls if each.function == call.function]
        random.Random(source_of(call)).shuffle(others)
        for other in others:
            for name, value in other.kwargs.items():
                yield replaced(call, (2, name), value)
            for index, value in enumerate(other.args[: len(call.args)] if len(call.args) > 1 else ()):
                yield replaced(call, (1, index), value)


def _earlier_in_history(call: Call) -> Iterator[Call]:
    """The call on its object as that was after each step, also with zero for its integers."""
    steps = call.args[0].steps if call.args and type(call.args[0]) is Built else ()
    for count in range(len(steps)):
        yield (earlier := replaced(call, (1, 0, 1), steps[:count]))
        yield earlier._replace(args=tuple(0 if type(each) is int else each for each in earlier.args))


def _repeated(call: Call) -> Iterator[Call]:
    """The call after the same call, made so many times on its object, and with ones for its integers."""
    if type(call.function) is str and type(call.args[0]) is Built:
        least = tuple(1 if type(each) is int else each for each in call.args[1:])
        for times, args in itertools.product((1, 2, 3, 5, 11), (call.args[1:], least)):
            yield replaced(call, (1, 0, 1), (*call.args[0].steps, *[call._replace(args=args)] * times))


def _in_turn(*sources: Iterable[_T]) -> Iterator[_T]:
    return (each for row in itertools.zip_longest(*sources) for each in row if each is not None)
