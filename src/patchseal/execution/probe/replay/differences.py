"""Searches around the recorded calls for one on which the old and the new code differ.

It goes in rounds, since a new process for each side costs as much as fifty quick calls.
"""

from __future__ import annotations

import itertools
import math
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ..arguments import Call, Fields, Pickled
from .guesses import boundaries, substituted
from .neighbours import Path, replaced
from .proposals import RETYPED, Proposer
from .results import difference
from .seeds import Seed, Sides, agree, varied
from .trials import Trial, run, run_around
from .values import parts_of, source_of
from .witnesses import Witnesses

_LEAST_SEEDS = 10
_FEWEST_CALLS, _USUAL_CALLS, _MOST_CALLS = 12, 40, 240
"""Around one call, in one round."""
_MOST_CALLS_A_SECOND = 4000
_MOST_CALLS_IN_BRIEF = 120
_ROUND_SECONDS = 0.06
_SHARE_OF_THE_FIRST_ROUND = 0.3
_LAST_SECONDS = 0.03
_NO_OLD_CODE = "the old code cannot be called in the same way"
_OTHER_LAYOUT = "its arguments cannot be copied, since the patch changes what objects hold"
_OF_EACH_TYPE = (None, 3, 2.5, "a")


class _Parent:
    """A call to search around."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.marks = trial.marks
        self.seconds = trial.seconds
        self.visits = 0
        self.proposals: Iterator[tuple[Path, Call]] = iter(())
        self.guesses: Iterator[Call] = iter(())
        """Calls that the comparisons of its last round point to."""

    def calls_within(self, seconds: float, most: int) -> int:
        return min(max(int(seconds / self.seconds), _FEWEST_CALLS), most)


class Search:
    """`settings` has what was read from the changed code. `tried` counts each function's compared calls."""

    def __init__(self, sides: Sides, tried: dict[int, int], settings: dict[str, Any]) -> None:
        self.sides = sides
        self.settings = settings
        self.tried = tried
        self.witnesses = Witnesses(sides)
        self.seconds = sides.new.budget.seconds
        self.made: set[bytes] = set()
        self.counts: Counter[Any] = Counter()
        """How many calls have each mark."""
        self.quickest: dict[Any, float] = {}

    def comparable(self, seeds: Sequence[Seed]) -> list[Seed]:
        """A function with a new name is taken for the old one only if each test's call gives the same."""
        renamed = (seed for seed in seeds if seed.recorded.function in self.settings["renamed"])
        unlike = {seed.recorded.function for seed in renamed if difference(seed.before[0], seed.after[0])}
        self.sides.problems.update(dict.fromkeys(unlike, _NO_OLD_CODE))
        problems = [(seed, self.problem_with(seed)) for seed in seeds if seed.recorded.function not in unlike]
        for seed, problem in problems:
            if problem:
                self.sides.give_up(seed, problem)
        # The old code may still understand the new code's objects, if it answers each test as the new does.
        alien = {seed.recorded.call.function for seed in seeds if not agree(seed.before[0], seed.after[0])}
        return [
            seed._replace(recorded=seed.recorded._replace(origin="guessed")) if problem else seed
            for seed, problem in problems
            if not problem or (problem == _OTHER_LAYOUT and seed.recorded.call.function not in alien)
        ]

    def problem_with(self, seed: Seed) -> str | None:
        before, after = seed.before.result, seed.after.result
        is_doubtful = self.settings["layout_changed"] or before.ending == "failed"
        holds_state = is_doubtful and any(map(_is_raw_state, parts_of(seed.recorded.call)))
        if before.ending == "slow":
            return "its calls take too long"
        if not before.has_ended or (before.ending == "failed" and not agree(before, after)):
            return None if difference(before, after) and not holds_state else _NO_OLD_CODE
        if holds_state and self.settings["layout_changed"]:
            return _OTHER_LAYOUT
        if not seed.recorded.is_entry and difference(before, after):
            return "it changed together with its callers, whose arguments cannot be copied"
        return None

    def differences(
        self, seeds: Sequence[Seed], objects: Sequence[Any] = (), *, is_brief: bool = False
    ) -> Iterator[dict[str, Any]]:
        """`objects` are some that the tests made, of the classes whose methods changed."""
        first = {id(seed): Trial.of(seed, seed.recorded.call, seed.before, seed.after) for seed in seeds}
        yield from self.found_in(list(first.values()))
        self.made.update(pickle.dumps(seed.recorded.call) for seed in seeds)
        self.promising(list(first.values()))
        spare = _MOST_CALLS_IN_BRIEF if is_brief else int(_MOST_CALLS_A_SECOND * self.seconds)
        most, budget = len(self.made) + spare, self.sides.new.budget
        count = 4 if is_brief else _LEAST_SEEDS + len({seed.recorded.call.function for seed in seeds})
        shortest = sorted(seeds, key=lambda seed: len(source_of(seed.recorded.call)) // 200)
        parents = [_Parent(first[id(seed)]) for seed in varied(shortest, count)]
        if self.settings["checks_types"] and not is_brief:
            for trial in {each.trial.call.function: each.trial for each in parents}.values():
                yield from self.found_in(self.mistyped(trial))
        proposer, share = Proposer(self.settings, seeds, objects), len(parents) or 1
        seconds, limit = (
            _SHARE_OF_THE_FIRST_ROUND * budget.left / share,
            min(_MOST_CALLS, spare // 2 // share),
        )
        plan = {each: each.calls_within(seconds, limit) for each in parents}
        while plan and len(self.made) <= most and budget.left > _LAST_SECONDS:
            found = self.round(plan, proposer)
            yield from self.found_in(found)
            parents += map(_Parent, self.promising(found))
            parents = [each for each in parents if self.witnesses.is_open(each.trial)]
            plan = self.next_plan(parents, plan) if found else {}

    def next_plan(self, parents: Sequence[_Parent], last: dict[_Parent, int]) -> dict[_Parent, int]:
        """How many calls to propose around each. Those of the last round get their guesses tried."""
        plan, seconds = {each: 0 for each in parents if last.get(each)}, 0.0
        for parent in sorted(parents, key=self.cost):
            plan[parent] = parent.calls_within(_ROUND_SECONDS, _USUAL_CALLS)
            seconds += plan[parent] * parent.seconds
            if seconds >= min(_ROUND_SECONDS, self.sides.new.budget.left / 3):
                break
        return plan

    def cost(self, parent: _Parent) -> float:
        """Least for a quick call that does what few others have done, and has not been searched around."""
        rarest = min(map(self.counts.__getitem__, parent.marks), default=0)
        # Around an input that is refused, most others are refused too.
        visits = parent.visits + (parent.trial.before.result.ending != "returned")
        weight = 1 if parent.trial.call is parent.trial.seed.recorded.call else 2
        return (rarest / 4 + _USUAL_CALLS * (1 + weight * visits)) * parent.seconds

    def round(self, plan: dict[_Parent, int], proposer: Proposer) -> list[Trial]:
        asked: dict[_Parent, list[tuple[Path, Call]]] = {}
        jobs = []
        for group, (parent, count) in enumerate(plan.items()):
            seed, call = parent.trial.seed, parent.trial.call
            if not parent.visits:
                parent.proposals = proposer.around(call, seed.recorded.defaults)
            guessed = (((), each) for each in itertools.islice(parent.guesses, _USUAL_CALLS))
            wanted = (*guessed, *itertools.islice(parent.proposals, count))
            asked[parent] = [(path, each) for path, each in wanted if self.is_new(each)]
            jobs += [(seed, seed.job(call, is_detailed=True)._replace(group=group))] * (not parent.visits)
            jobs += [(seed, seed.job(each)._replace(group=group)) for _, each in asked[parent]]
        rest, found = iter(run(self.sides, jobs)), list[Trial]()
        for parent, calls in asked.items():
            traces = [] if parent.visits else [each.trace for each in next(rest).answers]
            wanted_values = substituted(parent.trial.call, traces, proposer.chance)
            # Another type counts only if some code decides otherwise for it.
            nearby = [(path, next(rest)) for path, _ in calls]
            found += (
                each for path, each in nearby if path != RETYPED or each.decides_otherwise_than(parent.trial)
            )
            solved = _solved(parent.trial, [row for row in nearby if row[0] not in ((), RETYPED)])
            parent.guesses = itertools.chain(solved, wanted_values if traces else parent.guesses)
            parent.visits += bool(plan[parent])
            parent.seconds = (
                sum(each.seconds for _, each in nearby) / len(nearby) if nearby else parent.seconds
            )
        return found

    def mistyped(self, trial: Trial) -> list[Trial]:
        """The calls with an argument of another type that the old code refuses on purpose."""
        call = trial.call
        indexes = range(type(call.function) is str, len(call.args))
        calls = (replaced(call, (1, index), value) for index in indexes for value in _OF_EACH_TYPE)
        trials = run_around(self.sides, trial.seed, list(filter(self.is_new, calls)))
        return [each for each in trials if each.before.result.ending == "raised"]

    def is_new(self, call: Call) -> bool:
        count = len(self.made)
        self.made.add(pickle.dumps(call))
        return len(self.made) > count

    def promising(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that do something as no call did before, or in half the time."""
        found = []
        for trial in sorted(trials, key=lambda trial: trial.seconds):
            if trial.before.result.ending in ("returned", "raised"):
                marks, seconds = trial.marks, trial.seconds
                if any(2 * seconds < self.quickest.get(mark, math.inf) for mark in marks):
                    found.append(trial)
                    self.quickest.update({each: min(seconds, self.quickest.get(each, 1)) for each in marks})
                self.counts.update(marks)
        return found

    def found_in(self, trials: Sequence[Trial]) -> Iterator[dict[str, Any]]:
        # An invented call may show a difference, but that it shows none clears nothing.
        for trial in (each for each in trials if each.seed.recorded.origin == "test"):
            if trial.before.result.has_ended and trial.after.result.has_ended:
                for number in self.sides.numbers_in(trial.after):
                    self.tried[number] = self.tried.get(number, 0) + 1
        return self.witnesses.among(trials)


def _is_raw_state(value: Any) -> bool:
    """An object as the new code filled it, which the old code might have filled in another way."""
    return (type(value) is Fields and not value.is_record) or (type(value) is Pickled and value.is_ours)


def _solved(trial: Trial, nearby: Sequence[tuple[Path, Trial]]) -> Iterator[Call]:
    """Each once, since many neighbours point to the same boundary."""
    seen = set()
    for path, other in nearby:
        for one, two in zip(trial.answers, other.answers):
            for value in boundaries(trial.call, one.trace, path, other.call, two.trace):
                if (key := (path, value if type(value) in (int, float) else len(value))) not in seen:
                    seen.add(key)
                    yield replaced(trial.call, path, value)
