"""Searches around the recorded calls for one on which the old and the new code differ, and shrinks it."""

from __future__ import annotations

import functools
import itertools
import math
import pickle
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..arguments import Built, Call, Fields
from .guesses import boundaries, substituted
from .neighbours import Path, far, neighbours, pieces, replaced, simpler
from .results import difference, shortened, shown
from .seeds import NOT_DETERMINISTIC, Seed, Sides, agree, varied
from .values import parts_of, short_source_of, source_of
from .wandering import Wanderer
from .worker import Answer, OutOfTime

_MOST_SEEDS = 16
_BATCH = 32
_NEIGHBOURS_BY_VISIT = (32, 80, 200)
_MOST_CALLS_A_SECOND = 4000
_MOST_CALLS_IN_BRIEF = 120
_SECONDS_A_CALL = 0.0005
"""What a call costs beside the code under test."""
_SHRINKING_ROUNDS = 16
_SHRINKING_SECONDS = 0.1
_LAST_SECONDS = 0.03
_MOST_DOUBTED = 3
_NO_OLD_CODE = "the old code cannot be called in the same way"
_OF_EACH_TYPE = (None, 3, 2.5, "a")


class Trial(NamedTuple):
    seed: Seed
    call: Call
    before: Answer
    after: Answer

    @property
    def aspect(self) -> str | None:
        # Code that takes a guessed type by chance need not go on taking it.
        is_unfit = self.seed.recorded.origin == "guessed" and "failed" in self.endings
        return None if is_unfit else difference(self.before.result, self.after.result)

    @property
    def endings(self) -> tuple[str, str]:
        return self.before.result.ending, self.after.result.ending

    @property
    def kind(self) -> tuple[Any, ...]:
        failure = self.before.result.value[0] if self.before.result.ending == "failed" else None
        return self.call.function, self.aspect, failure

    @property
    def is_minor(self) -> bool:
        """The search goes on after such a difference, for one that leaves no doubt."""
        return self.aspect == "message" or self.before.result.ending == "failed"

    @property
    def marks(self) -> set[Any]:
        """What it did on either side."""
        traces = enumerate((self.before.trace, self.after.trace))
        return {(side, mark) for side, trace in traces for mark in (*trace.taken, *trace.turns)}


class _Parent:
    """A call to search around."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.marks = trial.marks
        self.visits = 0
        self.guesses: Iterator[Call] = iter(())


class Search:
    """`settings` has what was read from the changed code. `tried` counts each function's compared calls."""

    def __init__(self, sides: Sides, tried: dict[int, int], settings: dict[str, Any]) -> None:
        self.sides = sides
        self.hints = settings["hints"]
        self.layout_changed = settings["layout_changed"]
        self.checks_types = settings["checks_types"]
        self.renamed = settings["renamed"]
        self.tried = tried
        self.chance = random.Random(0)
        self.seconds = sides.new.budget.seconds
        self.made: set[bytes] = set()
        self.counts: Counter[Any] = Counter()
        """How many calls have each mark."""
        self.quickest: dict[Any, float] = {}
        self.settled: set[Any] = set()
        """What the tests call, where a difference is found or none can be believed."""

    def comparable(self, seeds: Sequence[Seed]) -> list[Seed]:
        """A function with a new name is taken for the old one only if each test's call gives the same."""
        unlike = {
            seed.recorded.function
            for seed in seeds
            if seed.recorded.function in self.renamed and difference(seed.before.result, seed.after.result)
        }
        self.sides.problems.update(dict.fromkeys(unlike, _NO_OLD_CODE))
        return [seed for seed in seeds if seed.recorded.function not in unlike and self.is_comparable(seed)]

    def differences(self, comparable: Sequence[Seed], *, is_brief: bool = False) -> Iterator[dict[str, Any]]:
        first = [Trial(seed, seed.recorded.call, seed.before, seed.after) for seed in comparable]
        yield from self.witnesses(first)
        self.made.update(pickle.dumps(trial.call) for trial in first)
        self.promising(first)
        most = len(self.made) + (_MOST_CALLS_IN_BRIEF if is_brief else _MOST_CALLS_A_SECOND * self.seconds)
        chosen = varied(
            sorted(comparable, key=lambda seed: len(source_of(seed.recorded.call)) // 200),
            _MOST_SEEDS // 4 if is_brief else _MOST_SEEDS,
        )
        trials = (Trial(seed, seed.recorded.call, seed.before, seed.after) for seed in chosen)
        parents = [_Parent(trial) for trial in trials]
        if self.checks_types and not is_brief:
            for trial in {each.trial.call.function: each.trial for each in parents}.values():
                yield from self.witnesses(self.mistyped(trial))
        wanderer = Wanderer(self.hints, (seed.recorded.call for seed in comparable), self.chance)
        while len(self.made) <= most and self.sides.new.budget.left > _LAST_SECONDS:
            parents = [each for each in parents if each.trial.call.function not in self.settled]
            if not parents:
                return
            parent = min(parents, key=self.cost)
            found = self.around(parent, wanderer, comparable)
            parent.visits += 1
            yield from self.witnesses(found)
            parents += map(_Parent, self.promising(found))
            if not found or is_brief:
                parents.remove(parent)

    def mistyped(self, trial: Trial) -> list[Trial]:
        """The calls with an argument of another type that the old code refuses on purpose."""
        call = trial.call
        indexes = range(type(call.function) is str, len(call.args))
        calls = (replaced(call, (1, index), value) for index in indexes for value in _OF_EACH_TYPE)
        trials = self.run(trial.seed, list(filter(self.is_new, calls)))
        return [each for each in trials if each.before.result.ending == "raised"]

    def cost(self, parent: _Parent) -> float:
        """Least for a quick call that does what few others have done, and has not been searched around."""
        rarest = min((self.counts[mark] for mark in parent.marks), default=0)
        seconds = parent.trial.before.seconds + parent.trial.after.seconds
        # Around an input that is refused, most others are refused too.
        visits = parent.visits + (parent.trial.before.result.ending != "returned")
        return (rarest + _BATCH * (1 + 3 * visits)) * (seconds + _SECONDS_A_CALL)

    def around(self, parent: _Parent, wanderer: Wanderer, seeds: Sequence[Seed]) -> list[Trial]:
        """One batch of calls near the parent's, and then those that their comparisons point to."""
        trial, call, is_first = parent.trial, parent.trial.call, not parent.visits
        nearby: list[tuple[Path, Call]] = []
        if parent.visits < len(_NEIGHBOURS_BY_VISIT):
            count, variants = _NEIGHBOURS_BY_VISIT[parent.visits], functools.partial(far, hints=self.hints)
            nearby += neighbours(call, count, variants, into_state=False)
            nearby += neighbours(call, _BATCH * is_first, pieces, into_state=False)
            nearby += itertools.islice(self.with_options(trial), count // 2)
            nearby += (((), each) for each in _earlier_in_history(call) if is_first)
            nearby += itertools.islice(_crossed(call, seeds), count // 4)
        count = _BATCH // 2 if is_first else 2 * _BATCH
        nearby += (((), each) for each in itertools.islice(wanderer.around(call), count))
        nearby = [(path, each) for path, each in nearby if self.is_new(each)]
        calls = [call] * is_first + [each for _, each in nearby]
        trials = self.run(trial.seed, calls, details_first=is_first)
        if is_first:
            parent.guesses = substituted(call, [each.trace for each in trials.pop(0)[2:]], self.chance)
        solved = (
            each
            for (path, _), other in zip(nearby, trials)
            for one, two in zip(trial[2:], other[2:])
            for each in boundaries(call, one.trace, path, other.call, two.trace)
        )
        guessed = (itertools.islice(filter(self.is_new, each), _BATCH) for each in (solved, parent.guesses))
        # A difference in hand must not be lost to the budget.
        is_found = any(each.aspect and not self.is_settled(each) for each in trials)
        is_done = is_found or self.sides.new.budget.left < _LAST_SECONDS
        return trials if is_done else trials + self.run(trial.seed, list(itertools.chain(*guessed)))

    def is_comparable(self, seed: Seed) -> bool:
        before = seed.before.result
        holds_state = any(
            type(part) is Fields and not part.is_record for part in parts_of(seed.recorded.call)
        )
        if before.ending == "slow":
            problem = "its calls take too long"
        elif not before.has_ended or (before.ending == "failed" and not agree(before, seed.after.result)):
            is_answered = before.has_ended and difference(before, seed.after.result) and not holds_state
            problem = "" if is_answered else _NO_OLD_CODE
        elif holds_state and self.layout_changed:
            problem = "its arguments cannot be copied, since the patch changes what objects hold"
        elif not seed.recorded.is_entry and difference(before, seed.after.result):
            problem = "it changed together with its callers, whose arguments cannot be copied"
        else:
            problem = ""
        if problem:
            self.give_up(seed, problem)
        return not problem

    def give_up(self, seed: Seed, problem: str) -> None:
        if seed.recorded.origin == "test":
            self.sides.problems.update(dict.fromkeys(seed.reaches, problem))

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
        self.made.add(pickle.dumps(call))
        return len(self.made) > count

    def run(self, seed: Seed, calls: Sequence[Call], *, details_first: bool = False) -> list[Trial]:
        jobs = [seed.job(call, is_detailed=details_first and not at) for at, call in enumerate(calls)]
        before, after = self.sides.old.run(jobs), self.sides.new.run(jobs)
        return [Trial(seed, *row) for row in zip(calls, before, after)]

    def promising(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that do something as no call did before, or in half the time."""
        found = []
        for trial in sorted(trials, key=lambda trial: trial.after.seconds):
            if trial.before.result.ending in ("returned", "raised"):
                marks = trial.marks
                seconds = trial.after.seconds + _SECONDS_A_CALL
                if any(2 * seconds < self.quickest.get(mark, math.inf) for mark in marks):
                    found.append(trial)
                    self.quickest.update({each: min(seconds, self.quickest.get(each, 1)) for each in marks})
                self.counts.update(marks)
        return found

    def witnesses(self, trials: Sequence[Trial]) -> Iterator[dict[str, Any]]:
        for trial in trials:
            # An invented call may show a difference, but that it shows none clears nothing.
            is_real = trial.seed.recorded.origin == "test"
            if is_real and trial.before.result.has_ended and trial.after.result.has_ended:
                for place in trial.after.trace.reached:
                    number = self.sides.numbers[place]
                    self.tried[number] = self.tried.get(number, 0) + 1
        differing = sorted((trial for trial in trials if trial.aspect), key=lambda trial: trial.is_minor)
        differing = [each for each in differing if not self.is_settled(each)]
        if differing:
            # A difference in hand is worth the little that it takes to make sure of it.
            self.sides.new.budget.reserve(_SHRINKING_SECONDS)
        for trial in differing[:_MOST_DOUBTED]:
            if self.is_settled(trial):
                continue
            if found := self.second_call(trial):
                self.settled.add(trial.call.function)
                yield found
            elif self.is_steady(trial, trials):
                self.settled.add(trial.kind if trial.is_minor else trial.call.function)
                yield self.witness(self.shrunk(trial))

    def is_settled(self, trial: Trial) -> bool:
        return trial.call.function in self.settled or (trial.is_minor and trial.kind in self.settled)

    def second_call(self, trial: Trial) -> dict[str, Any] | None:
        """A witness that the new code remembers an earlier call, where the old code does not."""
        (alone,) = self.run(trial.seed, [trial.call])
        if alone.aspect or alone.before.drew_at_random or alone.after.drew_at_random:
            return None
        for earlier in (trial.call, trial.seed.recorded.call):
            one, other = (self.run(trial.seed, [earlier, trial.call])[1] for _ in range(2))
            is_repeated = one.aspect == "result" and agree(one.after.result, other.after.result)
            if is_repeated and agree(alone.before.result, one.before.result):
                witness = self.witness(one)
                return witness | {"call": f"{short_source_of(earlier)}; {witness['call']}"}
        return None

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
            self.give_up(trial.seed, NOT_DETERMINISTIC)
            return False
        return all(each.aspect == trial.aspect for each in runs)

    def shrunk(self, trial: Trial) -> Trial:
        def is_alike(other: Trial) -> bool:
            return (other.aspect, other.endings) == (trial.aspect, trial.endings)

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
            "ending_before": trial.before.result.ending,
            "aspect": aspect,
            "name": function if isinstance(function, str) else function.qualname,
            "functions": sorted(reached or trial.seed.reaches),
            "test": trial.seed.recorded.test,
            "is_entry": trial.seed.recorded.is_entry,
            "is_guessed": trial.seed.recorded.origin == "guessed",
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


def _earlier_in_history(call: Call) -> Iterator[Call]:
    """The call on its object as that was after each step, also with zero for its integers."""
    steps = call.args[0].steps if call.args and type(call.args[0]) is Built else ()
    for count in range(len(steps)):
        yield (earlier := replaced(call, (1, 0, 1), steps[:count]))
        yield earlier._replace(args=tuple(0 if type(each) is int else each for each in earlier.args))


def _without_a_step(call: Call) -> Iterator[Call]:
    for index, value in enumerate(call.args):
        for step in range(len(value.steps) if type(value) is Built else 0):
            yield replaced(call, (1, index, 1), value.steps[:step] + value.steps[step + 1 :])
