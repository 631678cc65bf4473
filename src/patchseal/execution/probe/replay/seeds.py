"""The recorded calls that can be made again, and that give the same answer each time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..arguments import Call
from .neighbours import places
from .results import Result, same
from .worker import CALL_SECONDS, Answer, Job, Worker

FIRST_CALL_SECONDS = 0.25
_SLOWER_NEIGHBOUR = 5
_PROBLEMS = {
    "slow": "its calls take too long",
    "unmade": "its arguments cannot be copied",
    "missing": "it or its arguments cannot be imported outside the tests",
}
_OF_THE_WORLD = {"OSError", "EOFError", "ImproperlyConfigured", "DatabaseError"}
NOT_DETERMINISTIC = "it is not deterministic"


class Recorded(NamedTuple):
    call: Call
    defaults: dict[str, Any]
    function: int
    test: str
    is_entry: bool
    """The test made this call itself."""
    origin: str = "test"
    """Or `declared`, for invented arguments of stated types, or `guessed`, if they may be unfit."""


class Seed(NamedTuple):
    recorded: Recorded
    before: Answer
    after: Answer
    reaches: frozenset[int]
    """The changed functions that it runs."""

    def job(self, call: Call, *, is_detailed: bool = False) -> Job:
        seconds = _SLOWER_NEIGHBOUR * max(self.before.seconds, self.after.seconds)
        return Job(call, max(seconds, CALL_SECONDS), is_detailed=is_detailed)


class Sides(NamedTuple):
    old: Worker
    new: Worker
    numbers: dict[tuple[str, int], int]
    """The number of each changed function, by its path and line in the patch."""
    problems: dict[int, str]
    """Why a function's calls were of no use."""

    def numbers_in(self, answer: Answer) -> frozenset[int]:
        return frozenset(self.numbers[place] for place in answer.trace.reached)

    def give_up(self, seed: Seed, problem: str) -> None:
        if seed.recorded.origin == "test":
            self.problems.update(dict.fromkeys(seed.reaches, problem))


def usable_seeds(recorded: Sequence[Recorded], sides: Sides, *, is_detailed: bool) -> list[Seed]:
    """The tests' own calls. One from within the project serves where none of those has a value to vary."""
    seeds = tried([each for each in recorded if each.is_entry], sides, is_detailed)
    reached = open_to_search(seeds)
    return seeds + tried(
        [each for each in recorded if not each.is_entry and each.function not in reached], sides, is_detailed
    )


def open_to_search(seeds: Iterable[Seed]) -> set[int]:
    """The changed functions that are run by a call with some value to vary."""
    open_seeds = (seed for seed in seeds if any(places(seed.recorded.call, into_state=False)))
    return {number for seed in open_seeds for number in seed.reaches}


def agree(one: Result, other: Result) -> bool:
    """Whether two runs of the same code gave the same."""
    return one[::2] == other[::2] and (one.value == other.value or same(one.value, other.value))


def varied(seeds: Iterable[Seed], count: int) -> list[Seed]:
    """Up to `count` in their order, those first that run or decide something that no earlier one does."""
    seen: set[Any] = set()
    first, rest = list[Seed](), list[Seed]()
    for seed in seeds:
        trace = seed.after.trace
        marks = {*trace.taken, *trace.reached, seed.recorded.call.function, *map(repr, trace.matches.items())}
        (rest if marks <= seen else first).append(seed)
        seen |= marks
    return [*first, *rest][:count]


def _lacks_the_world(result: Result) -> bool:
    """The project's own error counts only if it tells of a service, for which the tests had a stand-in."""
    if result.ending == "raised":
        return result.value[0] == "OSError" or "ConnectionError" in result.value
    return result.ending == "failed" and not _OF_THE_WORLD.isdisjoint(result.value)


def tried(recorded: Sequence[Recorded], sides: Sides, is_detailed: bool) -> list[Seed]:
    jobs = [Job(each.call, FIRST_CALL_SECONDS, is_detailed=is_detailed) for each in recorded]
    answers = sides.new.run(jobs, share=0.2)
    ended = []
    for each, job, answer in zip(recorded, jobs, answers):
        # A constructor that is generated from a class's fields does not tell that it is reached.
        result, is_astray = answer.result, not answer.trace.reached and each.origin == "test"
        if not result.has_ended:
            sides.problems.setdefault(each.function, _PROBLEMS[result.ending])
        elif is_astray or _lacks_the_world(result):
            sides.problems.setdefault(each.function, "its calls need what the tests set up around them")
        else:
            ended.append((each, job._replace(is_detailed=False), answer))
    before = sides.old.run([job for _, job, _ in ended], share=0.3)
    # A call to which both sides give one answer has shown already that it repeats.
    doubted = [row for row, old in zip(ended, before) if not agree(old.result, row[2].result)]
    again = sides.new.run([job for _, job, _ in doubted], share=0.4)
    unsteady = {
        each.call.function
        for (each, _, answer), second in zip(doubted, again)
        if second.result.has_ended and not agree(answer.result, second.result)
    }
    for each, _, _ in ended:
        if each.call.function in unsteady:
            sides.problems[each.function] = NOT_DETERMINISTIC
    return [
        Seed(each, old, answer, sides.numbers_in(answer) or frozenset([each.function]))
        for (each, _, answer), old in zip(ended, before)
        if each.call.function not in unsteady
    ]
