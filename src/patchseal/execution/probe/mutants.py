"""Tries mutants from one warm pytest, which forks for each. It runs only in the sandbox. PYTEST_DONT_REWRITE

1. A child collects, and runs the tests with no mutant to learn which pass and which mutants each reaches.
2. For a mutant in a function, that child forks after collection and runs the tests that reach it.
3. For a mutant that runs at import, the first process forks before collection.
"""

from __future__ import annotations

import builtins
import json
import os
import resource
import select
import signal
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any

import pytest

from .channel import Channel, take_settings
from .mutation import compile_in
from .rewrite import on_import

_SLOWER_MUTANT = 3
_SPARE_SECONDS = 0.3
_WALL_SECONDS_A_SECOND = 10
_MEMORY_BYTES = 2 << 30


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    settings = take_settings()
    if settings:
        trial = Trial(settings)
        early_config.pluginmanager.register(trial, "patchseal-mutants")
        trial.branch()
    yield


def _spent() -> float:
    """The clock, less the time for which this process wanted a processor and had none."""
    try:
        with open("/proc/self/schedstat") as file:
            return _clock() - int(file.read().split()[1]) / 1e9
    except OSError:
        return _clock()


_clock = time.monotonic


class Trial:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.root: str = settings["root"]
        self.files, self.tests = set(settings["files"]), set(settings["tests"])
        self.channel = Channel(settings["channel"])
        self.notes = settings["channel"] + ".notes"
        self.active: int | None = None
        self.reached: set[int] = set()
        self.began = _spent()
        self.left = 0.0
        self.outcomes: list[str] = []
        self.passing: dict[str, float] = {}
        self.report: Callable[[bool], None] = lambda _: None
        vars(builtins)["__patchseal_mutant__"] = self.is_active
        on_import(
            self.root, settings["mutants"], lambda path, tree: compile_in(tree, settings["mutants"][path])
        )

    def is_active(self, number: int) -> bool:
        self.reached.add(number)
        return number == self.active

    def branch(self) -> None:
        """Returns only in children, each of which goes on to collect the tests."""
        if (child := os.fork()) == 0:
            self.began = _spent()
            return
        os.waitpid(child, 0)
        if os.path.exists(self.notes):
            with open(self.notes) as file:
                self.left, self.passing, collecting, numbers = json.load(file)
            for number in numbers:
                if self.is_child_for(number, collecting + sum(self.passing.values())):
                    return
        os._exit(0)

    def is_child_for(self, number: int, seconds: float) -> bool:
        """Forks. The parent waits for the child's `report`, and tells what became of the mutant."""
        if self.left <= 0:
            return False
        limit, (reading, writing) = _SLOWER_MUTANT * seconds + _SPARE_SECONDS, os.pipe()
        if (child := os.fork()) == 0:
            self.active, began = number, _spent()

            def report(is_caught: bool) -> None:
                os.write(writing, f"{is_caught:d} {_spent() - began}".encode())
                os._exit(0)

            self.report = report
            with open("/proc/self/statm") as sizes:
                most = int(sizes.read().split()[0]) * resource.getpagesize() + _MEMORY_BYTES
            if resource.getrlimit(resource.RLIMIT_AS)[1] == resource.RLIM_INFINITY:
                resource.setrlimit(resource.RLIMIT_AS, (most, resource.RLIM_INFINITY))
            signal.setitimer(signal.ITIMER_PROF, limit)
            return True
        os.close(writing)
        answered = select.select([reading], [], [], _WALL_SECONDS_A_SECOND * limit)[0]
        # A mutant that hangs or crashes the tests has been noticed.
        is_caught, spent = (os.read(reading, 64) if answered else b"").split() or (b"1", limit)
        os.close(reading)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        self.left -= float(spent)
        self.channel.send("mutant", number=number, is_caught=is_caught == b"1", is_reached=True)
        return False

    def id_of(self, item: pytest.Item) -> str:
        return "::".join([os.path.relpath(item.path, self.root), *item.nodeid.split("::", 1)[1:]])

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        config.option.tbstyle = "no"
        if getattr(config.option, "numprocesses", None):
            config.option.numprocesses, config.option.dist = 0, "no"

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = os.path.relpath(collection_path, self.root)
        if collection_path.is_dir():
            return None if any(each.startswith(f"{path}/") for each in self.files) or path == "." else True
        return None if path in self.files or path.endswith("__init__.py") else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        items = [item for item in session.items if self.id_of(item) in self.tests]
        if self.active is not None:
            passing = [item for item in items if item.nodeid in self.passing]
            self.report(len(passing) < len(self.passing) or not all(self.passes(passing)))
        collecting, at_import = _spent() - self.began, {*self.reached, *self.settings["at_import"]}
        reaching = self.learn(items)
        for number in sorted(set(self.settings["numbers"]) - at_import):
            chosen = [item for item in items if number in reaching.get(item.nodeid, ())]
            chosen = [item for item in chosen if item.nodeid in self.passing]
            if not any(number in each for each in reaching.values()) and len(self.passing) == len(self.tests):
                self.channel.send("mutant", number=number, is_caught=False, is_reached=False)
            elif chosen and self.is_child_for(number, sum(self.passing[item.nodeid] for item in chosen)):
                self.report(not all(self.passes(chosen)))
        with open(self.notes, "w") as file:
            json.dump([self.left, self.passing, collecting, sorted(at_import) if self.passing else []], file)
        os._exit(0)

    def learn(self, items: Sequence[pytest.Item]) -> dict[str, list[int]]:
        """Runs the tests unchanged, in a child, so that no cache is filled before a mutant has its turn."""
        if (child := os.fork()) == 0:
            reaching, shared, began = {}, set(), _spent()
            self.reached.clear()
            for item, has_passed in zip(items, self.passes(items)):
                # A fixture with a wide scope runs once, and serves the later tests too.
                shared |= self.reached if _has_wide_fixture(item) else set()
                reaching[item.nodeid] = sorted(self.reached | (shared if _has_wide_fixture(item) else set()))
                if has_passed:
                    self.passing[item.nodeid] = _spent() - began
                self.reached.clear()
                began = _spent()
            with open(self.notes + ".learnt", "w") as file:
                json.dump([reaching, self.passing], file)
            os._exit(0)
        os.waitpid(child, 0)
        with open(self.notes + ".learnt") as file:
            learnt: tuple[dict[str, list[int]], dict[str, float]] = json.load(file)
        self.passing = learnt[1]
        self.left = self.settings["seconds"] + self.settings["runs"] * sum(self.passing.values())
        return learnt[0]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.outcomes.append(report.outcome)

    def passes(self, items: Sequence[pytest.Item]) -> Generator[bool, None, None]:
        for item, following in zip(items, [*items[1:], None]):
            # Nobody reads the traceback, which takes longer to format than most tests take to run.
            vars(item)["repr_failure"] = lambda *_, **__: "failed"
            self.outcomes.clear()
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            yield set(self.outcomes) == {"passed"}


def _has_wide_fixture(item: Any) -> bool:
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return any(each[-1].scope != "function" and each[-1].baseid for each in definitions.values() if each)
