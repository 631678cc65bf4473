"""Searches around the recorded calls for one on which the old and the new code differ, and shrinks it."""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..arguments import Built, Call, Fields
from .neighbours import Path, far, neighbours, pieces, replaced, simpler, value_at, wanderers
from .results import difference, shortened, shown
from .seeds import NOT_DETERMINISTIC, Seed, Sides, agree, varied
from .values import parts_of, short_source_of, source_of
from .worker import Answer, OutOfTime

_MOST_SEEDS = 16
_NEIGHBOURS_BY_ROUND = (24, 60, 150, 150, 150)
_MOST_CALLS = 2400
_MOST_SOLVED = 40
_SHRINKING_ROUNDS = 16
_SHRINKING_SECONDS = 0.1
_MOST_DOUBTED = 3


class Trial(NamedTuple):
    seed: Seed
    call: Call
    before: Answer
    after: Answer

    @property
    def aspect(self) -> str | None:
        return difference(self.before.result, self.after.result)


class Search:
    """`hints` are the constants of the changed code. `tried` counts the calls compared for each function."""

    def __init__(
        self, sides: Sides, tried: dict[int, int], hints: Sequence[Any], layout_changed: bool
    ) -> None:
        self.sides = sides
        self.hints = hints
        self.layout_changed = layout_changed
        self.tried = tried
        self.chance = random.Random(0)
        self.seconds = sides.new.budget.seconds
        self.made: set[str] = set()
        self.decided: set[Any] = set()
        self.settled: set[Any] = set()
        """What the tests call, where a difference is found or none can be believed."""

    def differences(self, seeds: Sequence[Seed], *, is_brief: bool = False) -> Iterator[dict[str, Any]]:
        comparable = [seed for seed in seeds if self.is_comparable(seed)]
        first = [Trial(seed, seed.recorded.call, seed.before, seed.after) for seed in comparable]
        yield from self.witnesses(first)
        self.made.update(source_of(trial.call) for trial in first)
        self.promising(first)
        most = len(self.made) + (_MOST_CALLS // 20 if is_brief else _MOST_CALLS)
        chosen = varied(
            sorted(comparable, key=lambda seed: len(source_of(seed.recorded.call)) // 200),
            _MOST_SEEDS // 4 if is_brief else _MOST_SEEDS,
        )
        parents = [Trial(seed, seed.recorded.call, seed.before, seed.after) for seed in chosen]
        parents = [small for parent in parents for small in self.reduced(parent)]
        for count in _NEIGHBOURS_BY_ROUND[: 1 if is_brief else None]:
            # The list grows as calls are found that decide something new.
            for parent in parents:
                if len(self.made) > most or self.sides.new.budget.left < _SHRINKING_SECONDS:
                    return
                if parent.call.function not in self.settled:
                    trials = self.around(parent, count, comparable)
                    yield from self.witnesses(trials)
                    parents += self.promising(trials)

    def reduced(self, parent: Trial) -> list[Trial]:
        """Small calls that decide as much as a large one does, or else the call itself."""
        has_time = self.sides.new.budget.left > self.seconds / 2
        calls = [call for _, call in neighbours(parent.call, 24, pieces, into_state=False) if has_time]
        calls = [call for call in calls if self.is_new(call)]
        answers = self.sides.new.run([parent.seed.job(call) for call in calls])
        kept, decided = [], set[Any]()
        for call, answer in sorted(zip(calls, answers), key=lambda pair: len(source_of(pair[0]))):
            marks = {*answer.trace.taken, *answer.trace.reached}
            if answer.result.ending == parent.after.result.ending and not marks <= decided:
                decided |= marks
                kept.append(call)
        small = self.run(parent.seed, kept[:_MOST_DOUBTED])
        return small if small and decided >= parent.after.trace.taken else [*small, parent]

    def is_comparable(self, seed: Seed) -> bool:
        before = seed.before.result
        holds_state = any(
            type(part) is Fields and not part.is_record for part in parts_of(seed.recorded.call)
        )
        if before.ending == "slow":
            problem = "its calls take too long"
        elif not before.has_ended or (before.ending == "failed" and not agree(before, seed.after.result)):
            is_answered = before.has_ended and difference(before, seed.after.result) and not holds_state
            problem = "" if is_answered else "the old code cannot be called in the same way"
        elif holds_state and self.layout_changed:
            problem = "its arguments cannot be copied, since the patch changes what objects hold"
        elif not seed.recorded.is_entry and difference(before, seed.after.result):
            problem = "it changed together with its callers, whose arguments cannot be copied"
        else:
            problem = ""
        if problem:
            self.sides.problems.update(dict.fromkeys(seed.reaches, problem))
        return not problem

    def around(self, parent: Trial, count: int, seeds: Sequence[Seed]) -> list[Trial]:
        call, variants = parent.call, functools.partial(far, hints=self.hints)
        nearby = neighbours(call, count, variants, into_state=False)
        nearby += itertools.islice(self.with_options(parent), count // 2)
        nearby += itertools.islice(_crossed(call, seeds), count // 4)
        nearby += (
            ((), each) for each in itertools.islice(wanderers(call, self.chance, self.hints), count // 2)
        )
        nearby = [(path, each) for path, each in nearby if self.is_new(each)]
        trials = self.run(parent.seed, [each for _, each in nearby])
        solved = (
            each for (path, _), trial in zip(nearby, trials) for each in _boundaries(parent, path, trial)
        )
        return trials + self.run(
            parent.seed, list(itertools.islice(filter(self.is_new, solved), _MOST_SOLVED))
        )

    def with_options(self, parent: Trial) -> Iterator[tuple[Path, Call]]:
        """The call without its last argument or a named one, and with one that the test left out."""
        call, chance = parent.call, random.Random(0)
        if len(call.args) > 1:
            yield (), call._replace(args=call.args[:-1])
        for name in call.kwargs:
            yield (), call._replace(kwargs={key: each for key, each in call.kwargs.items() if key != name})
        for index in range(type(call.function) is str, len(call.args)) if None in self.hints else ():
            yield (), replaced(call, (1, index), None)
        options = [
            [
                (name, value)
                for value in (far(default, chance, self.hints) if default is not None else [1, 0, 2])
            ]
            for name, default in parent.seed.recorded.defaults.items()
            if name not in call.kwargs and not name.startswith("_")
        ]
        for name, value in filter(None, itertools.chain(*itertools.zip_longest(*options))):
            yield (), replaced(call, (2, name), value)

    def is_new(self, call: Call) -> bool:
        count = len(self.made)
        self.made.add(source_of(call))
        return len(self.made) > count

    def run(self, seed: Seed, calls: Sequence[Call], *, apart: bool = False) -> list[Trial]:
        jobs = [seed.job(call) for call in calls]
        before, after = self.sides.old.run(jobs, apart=apart), self.sides.new.run(jobs, apart=apart)
        return [Trial(seed, *row) for row in zip(calls, before, after)]

    def promising(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that decide something as no call did before."""
        found = []
        for trial in trials:
            marks = {(side, mark) for side, answer in enumerate(trial[2:]) for mark in answer.trace.taken}
            if not marks <= self.decided and trial.before.result.ending in ("returned", "raised"):
                self.decided |= marks
                found.append(trial)
        return found

    def witnesses(self, trials: Sequence[Trial]) -> Iterator[dict[str, Any]]:
        for trial in trials:
            if trial.before.result.has_ended and trial.after.result.has_ended:
                for place in trial.after.trace.reached:
                    number = self.sides.numbers[place]
                    self.tried[number] = self.tried.get(number, 0) + 1
        differing = sorted((trial for trial in trials if trial.aspect), key=lambda t: t.aspect == "message")
        if differing:
            # A difference in hand is worth the little that it takes to make sure of it.
            self.sides.new.budget.reserve(_SHRINKING_SECONDS)
        for trial in differing[:_MOST_DOUBTED]:
            key = (trial.call.function, trial.aspect == "message")
            if {key, trial.call.function}.isdisjoint(self.settled) and self.is_steady(trial, trials):
                self.settled.add(key if trial.aspect == "message" else trial.call.function)
                yield self.witness(self.shrunk(trial))

    def is_steady(self, trial: Trial, batch: Sequence[Trial]) -> bool:
        """Whether the call differs alone and each time, in code whose other answers repeat too."""
        alike = [each for each in batch if each.call.function == trial.call.function]
        pairs = [zip(alike, self.run(trial.seed, [each.call for each in alike]))] * (len(alike) == len(batch))
        runs = [self.run(trial.seed, [trial.call])[0] for _ in range(4)]
        pairs.append(zip(runs, runs[1:]))
        answers = [pair for rows in pairs for one, other in rows for pair in zip(one[2:], other[2:])]
        if any(
            one.drew_at_random
            or (one.result.has_ended and other.result.has_ended and not agree(one[0], other[0]))
            for one, other in answers
        ):
            self.settled.add(trial.call.function)
            for number in trial.seed.reaches:
                self.sides.problems[number] = NOT_DETERMINISTIC
            return False
        return all(each.aspect == trial.aspect for each in runs)

    def shrunk(self, trial: Trial) -> Trial:
        def is_alike(other: Trial) -> bool:
            return (other.aspect, other.before.result.ending) == (trial.aspect, trial.before.result.ending)

        smallest = trial
        try:
            for _ in range(_SHRINKING_ROUNDS):
                calls = [*_without_a_step(smallest.call)]
                calls += (call for _, call in neighbours(smallest.call, 40, simpler, into_state=False))
                found = sorted(
                    filter(is_alike, self.run(trial.seed, calls)), key=lambda t: len(source_of(t.call))
                )
                alone = self.run(trial.seed, [each.call for each in found[:1]])
                if not alone or not is_alike(alone[0]):
                    break
                smallest = alone[0]
        except OutOfTime:
            pass
        return smallest

    def witness(self, trial: Trial) -> dict[str, Any]:
        aspect, function = trial.aspect or "", trial.call.function
        old, new = shown(trial.before.result, aspect), shown(trial.after.result, aspect)
        reached = {self.sides.numbers[place] for place in trial.after.trace.reached}
        return {
            "call": short_source_of(trial.call),
            "before": shortened(old, new),
            "after": shortened(new, old),
            "aspect": aspect,
            "name": function if isinstance(function, str) else function.qualname,
            "functions": sorted(reached or trial.seed.reaches),
            "test": trial.seed.recorded.test,
            "is_entry": trial.seed.recorded.is_entry,
        }


def _crossed(call: Call, seeds: Sequence[Seed]) -> Iterator[tuple[Path, Call]]:
    """The call with one argument taken from another test's call of the same function."""
    others = [seed.recorded.call for seed in seeds if seed.recorded.call.function == call.function]
    random.Random(source_of(call)).shuffle(others)
    for other in others:
        for name, value in other.kwargs.items():
            yield (), replaced(call, (2, name), value)
        for index, value in enumerate(other.args[: len(call.args)] if len(call.args) > 1 else ()):
            yield (), replaced(call, (1, index), value)


def _boundaries(parent: Trial, path: Path, trial: Trial) -> Iterator[Call]:
    """Where a comparison's sides would meet, if they move in a straight line with the number at `path`."""
    start, end = value_at(parent.call, path), value_at(trial.call, path)
    if type(start) not in (int, float) or type(end) not in (int, float):
        return
    for one, other in zip(parent[2:], trial[2:]):
        for site, gap in one.trace.gaps.items():
            moved = other.trace.gaps.get(site, gap) - gap
            if moved and abs(gap) < 1e15 and abs(moved) < 1e15 and abs(start) + abs(end) < 1e15:
                meeting = round(start - gap * (end - start) / moved, 9)
                low = math.floor(meeting)
                for value in (low, low + 1, low - 1) if type(start) is int else (meeting, meeting + 0.01):
                    yield replaced(parent.call, path, value)


def _without_a_step(call: Call) -> Iterator[Call]:
    for index, value in enumerate(call.args):
        for step in range(len(value.steps) if type(value) is Built else 0):
            yield replaced(call, (1, index, 1), value.steps[:step] + value.steps[step + 1 :])
