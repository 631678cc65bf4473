"""Calls that no test made, for the changed functions that the tests' own calls do not reach."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..arguments import Call, Name
from .samples import Samples
from .seeds import FIRST_CALL_SECONDS, Recorded, Seed, Sides, agree, tried
from .worker import Answer, Job, Worker

_SAMPLES_FOR = Name(f"{__package__}.samples", "samples_for")
_MOST_FITTING = 6
_SHARE = 0.15
"""Of the time left, for each step. A function such as `main` must not use up the others' time."""


class Target(NamedTuple):
    function: int
    module: str
    qualname: str
    receivers: list[Any]
    """Objects of its class, as the tests made them."""


def invented_seeds(targets: Sequence[Target], sides: Sides) -> list[Seed]:
    """The reason why such a function was not checked stands, whatever becomes of these calls."""
    return tried(list(_calls(targets, sides)), sides._replace(problems={}), is_detailed=False)


def _calls(targets: Sequence[Target], sides: Sides) -> Iterator[Recorded]:
    found = _samples(targets, sides.old)
    # The new code may state the types that the old code left open.
    stated = _samples(
        [each for each in targets if each.function in found and found[each.function].is_guessed], sides.new
    )
    found.update({number: each for number, each in stated.items() if not each.is_guessed})
    for target in (each for each in targets if each.function in found):
        choices, is_guessed, defaults = found[target.function]
        calls = _likeliest(choices, sides) if is_guessed else choices[0]
        *owners, is_private = (part[0] == "_" and part[-2:] != "__" for part in target.qualname.split("."))
        origin = "guessed" if is_guessed or any(owners) else "declared"
        for call in {repr(each): each for each in calls}.values():
            yield Recorded(call, defaults, target.function, "", not is_private, origin)


def _samples(targets: Sequence[Target], side: Worker) -> dict[int, Samples]:
    answers = side.run([Job(_question(each), FIRST_CALL_SECONDS) for each in targets], share=2 * _SHARE)
    results = {target.function: answer.result for target, answer in zip(targets, answers)}
    return {number: pickle.loads(each.value) for number, each in results.items() if each.ending == "returned"}


def _likeliest(choices: Sequence[list[Call]], sides: Sides) -> list[Call]:
    """Of the types that fit the old code best, some that the new code takes in the same way."""
    answers = sides.old.run([Job(each[0], is_detailed=True) for each in choices], share=_SHARE)
    best = max(map(_fit, answers))
    fitting = [(calls, old) for calls, old in zip(choices, answers) if _fit(old) == best][:_MOST_FITTING]
    again = sides.new.run([Job(calls[0]) for calls, _ in fitting], share=_SHARE)
    alike = (calls for (calls, old), new in zip(fitting, again) if agree(old.result, new.result))
    return next(alike, fitting[0][0])


def _question(target: Target) -> Call:
    owner, _, name = target.qualname.rpartition(".")
    return Call(_SAMPLES_FOR, (Name(target.module, owner), name, pickle.dumps(target.receivers)), {})


def _fit(answer: Answer) -> tuple[int, ...]:
    """Higher for the types that the code takes, and compares with their like."""
    pairs = (pair for found in answer.trace.compared.values() for pair in found)
    unlike = sum((type(seen) is str) != (type(wanted) is str) for seen, wanted in pairs)
    return answer.result.ending == "returned", answer.result.ending == "raised", -unlike
