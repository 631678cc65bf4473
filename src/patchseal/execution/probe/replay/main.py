"""Reads the plan, starts a worker for each side, and reports what the calls show."""

from __future__ import annotations

import binascii
import contextlib
import os
import pickle
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from .. import frameworks
from ..channel import Channel, take_settings
from .differences import Search
from .invented import Target, invented_seeds
from .neighbours import telling_inputs
from .seeds import NOT_DETERMINISTIC, Recorded, Seed, Sides, agree, open_to_search, usable_seeds
from .survey import survey
from .values import names_in
from .worker import Budget, OutOfTime, Worker

_LEAST_SECONDS = 0.25
"""For the calls themselves, however long the start took."""


def main() -> None:
    settings = take_settings()
    assert settings is not None
    channel = Channel(settings["channel"])
    sys.dont_write_bytecode = True
    sys.path[:] = settings["import_folders"] or [os.getcwd(), *sys.path]
    sys.path += (os.path.join(settings["root"], folder) for folder in settings["package_folders"])
    warnings.simplefilter("ignore")
    recorded = [_recorded(**each) for each in settings["calls"]]
    compared: dict[int, int] = {}
    problems: dict[int, str] = {}
    budget = Budget(settings["seconds"])
    with contextlib.suppress(OutOfTime), _sides(settings, recorded, budget, problems) as sides:
        seeds = usable_seeds(recorded, sides, is_detailed=not settings["is_refactor"])
        _experiment(settings, seeds, sides, channel, compared)
    compared = {
        number: count for number, count in compared.items() if problems.get(number) != NOT_DETERMINISTIC
    }
    channel.send("finished", compared=compared, problems=problems, calls=budget.calls)
    os._exit(0)


def _recorded(data: str, function: int, test: str, is_entry: bool) -> Recorded:
    call, defaults = _opened(data)
    return Recorded(call, defaults, function, test, is_entry)


def _opened(data: str) -> Any:
    return pickle.loads(binascii.a2b_base64(data))


@contextlib.contextmanager
def _sides(
    settings: dict[str, Any], recorded: list[Recorded], budget: Budget, problems: dict[int, str]
) -> Iterator[Sides]:
    names = dict.fromkeys(name for each in recorded for name in names_in(each.call))
    if settings["django"]:
        frameworks.preload_django()
    if not settings["is_refactor"]:
        settings["new"]["given"] = {value for each in recorded for value in telling_inputs(each.call)}
    old, new = (
        Worker(settings["root"], settings[side] | {"django": settings["django"]}, names, budget)
        for side in ("old", "new")
    )
    numbers = {(path, line): number for number, (path, line) in enumerate(settings["new"]["functions"])}
    budget.reserve(_LEAST_SECONDS)
    try:
        yield Sides(old, new, numbers, problems)
    finally:
        old.end()
        new.end()


def _experiment(
    settings: dict[str, Any], seeds: list[Seed], sides: Sides, channel: Channel, compared: dict[int, int]
) -> None:
    search = Search(sides, compared, settings)
    if settings["is_refactor"]:
        seeds = search.comparable(seeds)
        reached = open_to_search(seeds)
        targets = [
            Target(number, module, qualname, list(map(_opened, receivers)))
            for number, module, qualname, receivers in settings["targets"]
        ]
        unreached = [
            each
            for each in targets
            if each.function not in reached and sides.problems.get(each.function) != NOT_DETERMINISTIC
        ]
        seeds += search.comparable(invented_seeds(unreached, sides))
        for found in search.differences(seeds, [each for target in targets for each in target.receivers]):
            channel.send("difference", **found)
        return
    changed = [seed for seed in seeds if not agree(seed.before.result, seed.after.result)]
    shown = {number for seed in changed for number in seed.reaches}
    for found in survey(changed, seeds, sides):
        channel.send("survey", **found)
        for number in found["reaches"]:
            compared[number] = compared.get(number, 0) + 1
    # Where no test shows what the patch changed, a call near one of theirs may.
    quiet = [seed for seed in seeds if seed.reaches.isdisjoint(shown)]
    for found in search.differences(search.comparable(quiet), is_brief=True):
        channel.send("difference", **found)
    for number in {number for seed in seeds for number in seed.reaches}:
        compared.setdefault(number, 1)
