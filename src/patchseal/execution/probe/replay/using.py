"""Uses a result that does its work only then: a coroutine, a context manager or a function."""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Sequence
from typing import Any

from .results import CONTEXT, FUNCTION, MOST_ITEMS, Describer, Shape


def described_in_use(value: Any, given: Sequence[Any], describer: Describer) -> Any:
    """`given` are the arguments of the call that returned the value."""
    if isinstance(value, (types.CoroutineType, types.AsyncGeneratorType)):
        import asyncio

        value = asyncio.run(value if isinstance(value, types.CoroutineType) else _drained(value))
    if isinstance(value, contextlib._GeneratorContextManager):
        with value as entered:
            inside = {"which gives": entered, "with the arguments as": list(given)}
            return Shape(CONTEXT, members={name: describer.describe(each) for name, each in inside.items()})
    if isinstance(value, (types.FunctionType, functools.partial)):
        return Shape(FUNCTION, members=_answers_of(value, given, describer))
    return describer.describe(value)


async def _drained(generator: Any) -> Any:
    items = []
    async for item in generator:
        items.append(item)
        if len(items) == MOST_ITEMS:
            break
    return iter(items)


def _answers_of(function: Any, given: Sequence[Any], describer: Describer) -> dict[str, Any]:
    """A function that was made from a number most often takes one. If it does not, nothing is said of it."""
    answers = {}
    for number in [each + step for each in given[:2] if type(each) in (int, float) for step in (0, 1, -1)]:
        with contextlib.suppress(Exception):
            answers[f"which for {number} gives"] = describer.describe(function(number))
    return answers
