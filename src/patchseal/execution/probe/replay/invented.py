"""Calls that no test made, for the changed functions that the tests' own calls do not reach."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..arguments import Call, Name
from .seeds import FIRST_CALL_SECONDS, Recorded, Seed, Sides, tried
from .worker import Answer, Job

_SAMPLES_FOR = Name(f"{__package__}.samples", "samples_for")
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
    answers = sides.old.run([Job(_question(each), FIRST_CALL_SECONDS) for each in targets], share=2 * _SHARE)
    for target, answer in zip(targets, answers):
        if answer.result.ending == "returned":
            choices, is_guessed, defaults = pickle.loads(answer.result.value)
            calls = choices[0]
            if is_guessed:
                jobs = [Job(each[0], is_detailed=True) for each in choices]
                fits = list(map(_fit, sides.old.run(jobs, share=_SHARE)))
                calls = choices[fits.index(max(fits))]
            is_private = target.qualname.rpartition(".")[2].startswith("_")
            is_entry = not is_private or target.qualname.endswith("__")
            origin = "guessed" if is_guessed else "declared"
            for call in {repr(each): each for each in calls}.values():
                yield Recorded(call, defaults, target.function, "", is_entry, origin)


def _question(target: Target) -> Call:
    owner, _, name = target.qualname.rpartition(".")
    return Call(_SAMPLES_FOR, (Name(target.module, owner), name, pickle.dumps(target.receivers)), {})


def _fit(answer: Answer) -> tuple[int, ...]:
    """Higher for the types that the code takes, and compares with their like."""
    pairs = (pair for found in answer.trace.compared.values() for pair in found)
    unlike = sum((type(seen) is str) != (type(wanted) is str) for seen, wanted in pairs)
    return answer.result.ending == "returned", answer.result.ending == "raised", -unlike
