"""Arguments for a function that no test calls, from its examples, annotations and defaults.

This runs in a worker, where the old code can be imported.
"""

from __future__ import annotations

import ast
import collections.abc as abc
import contextlib
import datetime
import decimal
import enum
import inspect
import itertools
import pickle
import re
import sys
import typing
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..arguments import Built, Call, Member, Name, is_plain_default, name_of

_SAMPLES: dict[Any, tuple[Any, ...]] = {
    int: (7, 120, 3),
    float: (2.5, 120.75, 0.3),
    str: ("ab cd", "Hello, World 12", "a1_b-2.c"),
    bytes: (b"ab cd", b"Hello, World 12", b"a1_b-2.c"),
    bool: (True, False, True),
    type(None): (None, None, None),
    decimal.Decimal: tuple(map(decimal.Decimal, ("2.50", "120.75", "3"))),
    datetime.date: (datetime.date(2024, 2, 28), datetime.date(2023, 12, 31), datetime.date(2024, 7, 6)),
    datetime.datetime: tuple(datetime.datetime(2024, month, 28, month + 10, 30) for month in (2, 12, 7)),
    datetime.timedelta: tuple(datetime.timedelta(minutes=minutes) for minutes in (90, 3000, 1)),
}
_TURNS = range(3)
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_SETS = (set, frozenset, abc.Set)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_GUESSES = (int, str, list[int], list[str], dict[str, int], list[list[int]])
_MOST_GUESSES = 40
_MOST_EXAMPLES = 8
_DEEPEST = 4


class Samples(NamedTuple):
    choices: list[list[Call]]
    """The calls for each way to choose the types that the source does not state."""
    is_guessed: bool
    defaults: dict[str, Any]


def samples_for(owner: Any, name: str, receivers: bytes) -> bytes:
    """`owner` is a module or a class. `receivers` and the result are pickles, which a worker passes on."""
    member = inspect.getattr_static(owner, name)
    is_static = not isinstance(owner, type) or isinstance(member, (staticmethod, classmethod))
    function = getattr(owner, name) if is_static else getattr(member, "fget", getattr(member, "func", member))
    target: Name | str = f"{name}." if type(member).__name__.endswith("property") else name
    if name == "__init__":
        function, target, is_static = owner, name_of(owner), True
    elif is_static:
        target = Name(*(name_of(owner) if isinstance(owner, type) else (owner.__name__, "")))
        target = target._replace(qualname=f"{target.qualname}.{name}".lstrip("."))
    parameters = list(inspect.signature(function).parameters.values())[not is_static :]
    known = pickle.loads(receivers)

    def call(sampler: _Sampler) -> Call:
        first = () if is_static else (known[sampler.turn % len(known)] if known else sampler.of(owner),)
        args, kwargs = sampler.arguments(function, parameters)
        return Call(target, (*first, *args), kwargs)

    call(counting := _Sampler(0, ()))
    alike = ((each,) * counting.unknown for each in _GUESSES)
    guesses = dict.fromkeys([*alike, *itertools.islice(_mixed(counting.unknown), _MOST_GUESSES)])
    choices = [[call(_Sampler(turn, guess)) for turn in _TURNS] for guess in guesses]
    examples = [Call(target, *each) for each in _examples(function)] if is_static else []
    defaults = {each.name: each.default for each in parameters if is_plain_default(each.default)}
    is_guessed = bool(counting.unknown) and not examples
    return pickle.dumps(Samples([examples[:_MOST_EXAMPLES]] if examples else choices, is_guessed, defaults))


def _mixed(count: int) -> Iterator[tuple[Any, ...]]:
    """The likelier types first."""
    for kinds in range(2, len(_GUESSES) + 1):
        choices = itertools.product(_GUESSES[:kinds], repeat=count)
        yield from (each for each in choices if not count or _GUESSES[kinds - 1] in each)


class _Sampler:
    """Gives the values of one `turn`. Each type that is not stated is the next of `guesses`."""

    def __init__(self, turn: int, guesses: Sequence[Any]) -> None:
        self.turn = turn
        self.guesses = guesses
        self.unknown = 0

    def arguments(
        self, function: Any, parameters: Sequence[inspect.Parameter], depth: int = 0
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        args, kwargs = [], {}
        for step, each in enumerate(parameters):
            kind = _resolved(each.annotation, function)
            is_needed = each.default is each.empty and each.kind is not each.VAR_KEYWORD
            if is_needed and each.kind is not each.KEYWORD_ONLY:
                args.append(self.of(kind, step, depth))
            elif is_needed or (self.turn == 1 and each.default is None and kind is not Any and not depth):
                kwargs[each.name] = self.of(kind, step, depth)
        return tuple(args), kwargs

    def of(self, kind: Any, step: int = 0, depth: int = 0) -> Any:
        """A value of this type. Values beside each other differ by their `step`."""
        origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
        if depth > _DEEPEST:
            return None
        if origin is typing.Literal:
            return parts[(self.turn + step) % len(parts)]
        if origin is typing.Annotated or "Union" in repr(origin):
            return self.of(parts[0] if parts[0] is not type(None) else parts[1], step, depth)
        if origin in _SAMPLES:
            return _SAMPLES[origin][(self.turn + step) % len(_TURNS)]
        if origin is tuple and parts and ... not in parts:
            return tuple(self.of(each, step + at, depth + 1) for at, each in enumerate(parts))
        if origin in (tuple, *_LISTS, *_SETS, *_DICTS):
            return self.container(origin, parts, step, depth)
        if isinstance(origin, type) and origin.__module__.partition(".")[0] not in ("builtins", "typing"):
            return self.instance(origin, step, depth)
        return self.of(self.guess(), step, depth)

    def guess(self) -> Any:
        self.unknown += 1
        return self.guesses[self.unknown - 1] if self.unknown <= len(self.guesses) else int

    def container(self, kind: Any, parts: Sequence[Any], step: int, depth: int) -> Any:
        if not parts:
            parts = (str, self.guess()) if kind in _DICTS else (self.guess(),)
        items = [[self.of(each, step + at, depth + 1) for each in parts if each is not ...] for at in _TURNS]
        if kind in _DICTS:
            return dict(map(tuple, items))
        shape = list if kind in _LISTS else set if kind is abc.Set else kind
        return shape(item for (item,) in items)

    def instance(self, kind: type, step: int, depth: int) -> Any:
        name = name_of(kind)
        if issubclass(kind, enum.Enum):
            members = tuple(kind.__members__)
            chosen = members[(self.turn + step) % len(members)]
            return Member(Name(name.module, f"{name.qualname}.{chosen}"), members)
        parameters = list(inspect.signature(kind).parameters.values())
        sampler = _Sampler(self.turn + step, self.guesses[self.unknown :])
        made = Call(name, *sampler.arguments(kind, parameters, depth + 1))
        self.unknown += sampler.unknown
        return made if depth else Built(made, ())


def _resolved(annotation: Any, function: Any) -> Any:
    """An annotation may be text, and name what is imported only for a type checker."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        with contextlib.suppress(Exception):
            return eval(annotation, dict(vars(sys.modules[function.__module__])))
    return Any if isinstance(annotation, str) or annotation is inspect.Parameter.empty else annotation


def _examples(function: Any) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    """The literal arguments of the calls that its docstring shows."""
    for line in re.findall(r">>> (.+)", function.__doc__ or ""):
        with contextlib.suppress(SyntaxError, ValueError, TypeError):
            for node in ast.walk(ast.parse(line)):
                called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None
                if isinstance(node, ast.Call) and called == function.__name__:
                    named = {str(each.arg): ast.literal_eval(each.value) for each in node.keywords}
                    yield tuple(map(ast.literal_eval, node.args)), named
