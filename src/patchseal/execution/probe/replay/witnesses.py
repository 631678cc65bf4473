"""Makes sure that a difference is real, and shrinks it to a call that a person can read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..arguments import Built, Call
from .neighbours import neighbours, replaced, simpler
from .results import shortened, shown
from .seeds import NOT_DETERMINISTIC, Sides, agree
from .trials import Trial, run_around
from .values import short_source_of, source_of
from .worker import OutOfTime

_SHRINKING_ROUNDS = 16
_SPARE_SECONDS = 0.1
_MOST_DOUBTED = 3
_MOST_REPEATED = 60


class Witnesses:
    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        self.settled: set[Any] = set()
        """What the tests call, where a difference is found or none can be believed."""

    def among(self, trials: Sequence[Trial]) -> Iterator[dict[str, Any]]:
        differing = [each for each in trials if each.aspect and not self.is_settled(each)]
        doubted = 0
        for trial in sorted(differing, key=lambda trial: trial.is_minor):
            if self.is_settled(trial) or doubted == _MOST_DOUBTED:
                continue
            if found := self.second_call(trial):
                self.settled.add(trial.call.function)
                yield found
            elif self.is_steady(trial, trials):
                self.settled.add(trial.kind if trial.is_minor else trial.call.function)
                yield self.witness(self.shrunk(trial))
            else:
                doubted += 1

    def is_settled(self, trial: Trial) -> bool:
        return trial.call.function in self.settled or (trial.is_minor and trial.kind in self.settled)

    def is_open(self, trial: Trial) -> bool:
        return self.settled.isdisjoint((trial.call.function, trial.seed.recorded.call.function))

    def again(self, trial: Trial, *calls: Call) -> list[Trial]:
        # A difference in hand is worth the little that it takes to make sure of it.
        self.sides.new.budget.reserve(_SPARE_SECONDS)
        return run_around(self.sides, trial.seed, calls)

    def second_call(self, trial: Trial) -> dict[str, Any] | None:
        """A witness that the new code remembers an earlier call, where the old code does not."""
        (alone,) = self.again(trial, trial.call)
        if alone.aspect or alone.before.drew_at_random or alone.after.drew_at_random:
            return None
        for earlier in (trial.call, trial.seed.recorded.call):
            one, other = (self.again(trial, earlier, trial.call)[1] for _ in range(2))
            is_repeated = one.aspect == "result" and agree(one.after.result, other.after.result)
            if is_repeated and agree(alone.before.result, one.before.result):
                witness = self.witness(one)
                return witness | {"call": f"{short_source_of(earlier)}; {witness['call']}"}
        return None

    def is_steady(self, trial: Trial, batch: Sequence[Trial]) -> bool:
        """Whether the call differs alone and each time, in code whose other answers repeat too."""
        alike = [each.call for each in batch if each.seed is trial.seed and each.after.result.has_ended]
        pairs = list(zip(*(self.again(trial, *alike[:_MOST_REPEATED]) for _ in range(2))))
        runs = [self.again(trial, trial.call)[0] for _ in range(4)]
        answers = (
            pair for one, other in (*pairs, *zip(runs, runs[1:])) for pair in zip(one.answers, other.answers)
        )
        if any(
            one.drew_at_random
            or (one.result.has_ended and other.result.has_ended and not agree(one.result, other.result))
            for one, other in answers
        ):
            self.settled.add(trial.call.function)
            self.sides.give_up(trial.seed, NOT_DETERMINISTIC)
            return False
        return all(each.aspect == trial.aspect for each in runs)

    def shrunk(self, trial: Trial) -> Trial:
        def is_alike(other: Trial) -> bool:
            # Where the old code breaks down, an empty list would pass for the cause.
            is_emptied = other.endings[0] == "failed" and "[]" in source_of(other.call)
            is_misleading = is_emptied and "[]" not in source_of(trial.call)
            return (other.aspect, other.endings) == (trial.aspect, trial.endings) and not is_misleading

        smallest = trial
        try:
            for _ in range(_SHRINKING_ROUNDS):
                calls = [*_without_a_step(smallest.call)]
                calls += (call for _, call in neighbours(smallest.call, 40, simpler, into_state=False))
                found = filter(is_alike, run_around(self.sides, trial.seed, calls))
                shortest = sorted((each.call for each in found), key=lambda call: len(source_of(call)))[:1]
                alone = run_around(self.sides, trial.seed, shortest)
                if not alone or not is_alike(alone[0]):
                    break
                smallest = alone[0]
        except OutOfTime:
            pass
        return smallest

    def witness(self, trial: Trial) -> dict[str, Any]:
        aspect, function = trial.aspect or "", trial.call.function
        old, new = shown(trial.before.result, aspect), shown(trial.after.result, aspect)
        reached = self.sides.numbers_in(trial.after)
        return {
            "call": short_source_of(trial.call),
            "before": shortened(old, new),
            "after": shortened(new, old),
            "ending_before": trial.before.result.ending,
            "aspect": aspect,
            "name": function.rstrip(".=") if isinstance(function, str) else function.qualname,
            "functions": sorted(reached or trial.seed.reaches),
            "test": trial.seed.recorded.test,
            "is_entry": trial.seed.recorded.is_entry,
            "is_guessed": trial.seed.recorded.origin == "guessed",
        }


def _without_a_step(call: Call) -> Iterator[Call]:
    for index, value in enumerate(call.args):
        for step in range(len(value.steps) if type(value) is Built else 0):
            yield replaced(call, (1, index, 1), value.steps[:step] + value.steps[step + 1 :])
