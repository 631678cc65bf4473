"""One call, made on both sides of the patch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..arguments import Built, Call
from .results import difference
from .seeds import Seed, Sides
from .worker import Answer, Job

_SECONDS_A_CALL = 0.0003
"""What a call costs beside the code under test."""
_NOISE_SECONDS = 0.001
"""The first call in a process may take this much longer. The search must not turn on so little."""


class Trial(NamedTuple):
    seed: Seed
    call: Call
    before: Answer
    after: Answer
    aspect: str | None
    """In what the two sides differ."""

    @classmethod
    def of(cls, seed: Seed, call: Call, before: Answer, after: Answer) -> Trial:
        # An invented call that fails may be at fault itself, and a guessed type may have worked by chance.
        doubted = {"test": (), "declared": (before,), "guessed": (before, after)}[seed.recorded.origin]
        is_unfit = any(each.result.ending == "failed" for each in doubted)
        return cls(seed, call, before, after, None if is_unfit else difference(before.result, after.result))

    @property
    def answers(self) -> tuple[Answer, Answer]:
        return self.before, self.after

    @property
    def endings(self) -> tuple[str, str]:
        return self.before.result.ending, self.after.result.ending

    @property
    def kind(self) -> tuple[Any, ...]:
        return self.call.function, self.aspect, self.failure

    @property
    def failure(self) -> str | None:
        """The error with which the old code breaks down, or with which the new code runs out of stack."""
        before, after = (
            each.result.value[0] if each.result.ending == "failed" else None for each in self.answers
        )
        return before or (after if after == "RecursionError" else None)

    @property
    def is_minor(self) -> bool:
        """The search goes on after such a difference, for one that leaves no doubt."""
        return self.aspect == "message" or self.failure is not None

    @property
    def seconds(self) -> float:
        return _SECONDS_A_CALL + sum(max(each.seconds - _NOISE_SECONDS, 0) for each in self.answers)

    def decides_otherwise_than(self, other: Trial) -> bool:
        """A failure cuts the new code's decisions short, which says nothing."""
        return self.before.trace.taken != other.before.trace.taken or not self.marks <= other.marks

    @property
    def marks(self) -> frozenset[Any]:
        """Which arguments it gave, and what it did on either side."""
        old, new = self.before.trace, self.after.trace
        calls = (self.call, *(each.made for each in self.call.args if type(each) is Built))
        forms = ((each.function, len(each.args), *each.kwargs) for each in calls)
        return frozenset(forms).union(old.taken, old.turns, new.taken, new.turns)


def run(sides: Sides, jobs: Sequence[tuple[Seed, Job]]) -> list[Trial]:
    """The new code is spared each call that the old code does not end."""
    before = sides.old.run([job for _, job in jobs])
    after = iter(sides.new.run([job for (_, job), old in zip(jobs, before) if old.result.has_ended]))
    return [
        Trial.of(seed, job.call, old, next(after) if old.result.has_ended else old)
        for (seed, job), old in zip(jobs, before)
    ]


def run_around(sides: Sides, seed: Seed, calls: Sequence[Call]) -> list[Trial]:
    return run(sides, [(seed, seed.job(call)) for call in calls])
