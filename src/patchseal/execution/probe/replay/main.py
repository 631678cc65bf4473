"""Reads the plan, starts a worker for each side, and reports what the calls show."""

from __future__ import annotations

import binascii
import contextlib
import os
import pickle
import sys
import warnings
from typing import Any

from ..arguments import Name
from ..channel import Channel, take_settings
from .seeds import NOT_DETERMINISTIC, Recorded, Sides, usable_seeds
from .values import parts_of
from .worker import Budget, OutOfTime, Worker


def main() -> None:
    settings = take_settings()
    assert settings is not None
    channel = Channel(settings["channel"])
    sys.dont_write_bytecode = True
    sys.path[:] = settings["import_folders"]
    warnings.simplefilter("ignore")
    recorded = [_recorded(**each) for each in settings["calls"]]
    compared: dict[int, int] = {}
    problems: dict[int, str] = {}
    budget = Budget(settings["seconds"])
    with contextlib.suppress(OutOfTime):
        _experiment(settings, recorded, budget, channel, compared, problems)
    compared = {
        number: count for number, count in compared.items() if problems.get(number) != NOT_DETERMINISTIC
    }
    channel.send("finished", compared=compared, problems=problems, calls=budget.calls)
    # The workers end with the sandbox.
    os._exit(0)


def _recorded(data: str, function: int, test: str, is_entry: bool) -> Recorded:
    call, defaults = pickle.loads(binascii.a2b_base64(data))
    return Recorded(call, defaults, function, test, is_entry)


def _experiment(
    settings: dict[str, Any],
    recorded: list[Recorded],
    budget: Budget,
    channel: Channel,
    compared: dict[int, int],
    problems: dict[int, str],
) -> None:
    names = dict.fromkeys(part for each in recorded for part in parts_of(each.call) if type(part) is Name)
    old, new = (Worker(settings["root"], settings[side], names, budget) for side in ("old", "new"))
    numbers = {(path, line): number for number, (path, line) in enumerate(settings["new"]["functions"])}
    sides = Sides(old, new, numbers, problems)
    seeds = usable_seeds(recorded, sides)
    if settings["is_refactor"]:
        from .differences import Search

        for found in Search(sides, compared, settings["hints"], settings["layout_changed"]).differences(
            seeds
        ):
            channel.send("difference", **found)
    else:
        from .survey import survey

        for found in survey(seeds, sides):
            channel.send("survey", **found)
        for number in (number for seed in seeds for number in seed.reaches):
            compared[number] = compared.get(number, 0) + 1
