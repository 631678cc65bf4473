"""Tries mutants from one warm test runner, which forks for each. It runs only in the sandbox.

1. A child loads the tests, and runs them with no mutant to learn which pass and which mutants each reaches.
2. For a mutant in a function, that child forks again and runs the tests that reach it.
3. For a mutant that runs at import, the first process forks before the tests are loaded.
"""

from __future__ import annotations

import builtins
import contextlib
import json
import os
import resource
import signal
import time
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .channel import MUTANTS_VARIABLE, Channel
from .mutation import compile_in
from .rewrite import on_import
from .waiting import answers_in_time

OnEnd = Callable[[str, bool, bool], None]
"""Is told a test's id, whether it passed, and whether it uses what was set up for earlier tests too."""
RunTests = Callable[[Sequence[str], OnEnd], None]

_SLOWER_MUTANT = 3
_SPARE_SECONDS = 0.3
_WALL_SECONDS_A_SECOND = 10
_MEMORY_BYTES = 2 << 30
_clock, _environment = time.monotonic, os.environ
_trial: Trial | None = None


def begin(settings: dict[str, Any]) -> Trial:
    """Call it before the project is imported. It returns once in each child that is to load the tests."""
    global _trial
    if _trial is None:
        _trial = Trial(settings)
        _trial.branch()
    return _trial


def follow() -> None:
    """In a process that a test has started: the same mutant is on, and what is reached is noted in a file."""
    told, seen = json.loads(os.environ[MUTANTS_VARIABLE]), set()

    def is_active(number: int) -> bool:
        if number not in seen:
            seen.add(number)
            with contextlib.suppress(OSError), open(told["file"], "a") as file:
                file.write(f"{number}\n")
        return bool(number == told["active"])

    _switch(told["root"], told["mutants"], is_active)


def _switch(root: str, mutants: dict[str, dict[str, int]], is_active: Callable[[int], bool]) -> None:
    vars(builtins)["__patchseal_mutant__"] = is_active
    on_import(root, mutants, lambda path, tree: compile_in(tree, mutants[path]))


def _spent() -> float:
    """The clock, less the time for which this process wanted a processor and had none."""
    try:
        with open("/proc/self/schedstat") as file:
            return _clock() - int(file.read().split()[1]) / 1e9
    except OSError:
        return _clock()


class Trial:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.root: str = settings["root"]
        self.channel = Channel(settings["channel"])
        self.notes = f"{settings['channel']}.{os.getpid()}"
        self.active: int | None = None
        self.reached: set[int] = set()
        self.shared: set[int] = set()
        self.began = _spent()
        self.left = 0.0
        self.passing: dict[str, float] = {}
        self.answer = -1
        _switch(self.root, settings["mutants"], self.is_active)

    def is_active(self, number: int) -> bool:
        self.reached.add(number)
        return number == self.active

    def branch(self) -> None:
        if (child := os.fork()) == 0:
            self.began = _spent()
            return
        _, status = os.waitpid(child, 0)
        # A process that only starts the runner leaves no notes.
        if os.path.exists(self.notes):
            with open(self.notes) as file:
                self.left, self.passing, loading, numbers = json.load(file)
            for number in numbers:
                if self.is_child_for(number, loading + sum(self.passing.values())):
                    return
        os._exit(os.waitstatus_to_exitcode(status) & 255)

    def carry_out(self, loaded: Sequence[str], run: RunTests) -> NoReturn:
        """`loaded` has the ids of the tests that the runner found, in its order."""
        wanted = set(self.settings["tests"])
        tests = [test for test in loaded if test in wanted]
        if self.active is not None:
            if not self.passing.keys() <= set(tests):
                self.report(is_caught=True)
            self.try_on([test for test in tests if test in self.passing], run)
        loading, at_import = _spent() - self.began, {*self.reached, *self.settings["at_import"]}
        reaching = self.learn(tests, run)
        for number in sorted(set(self.settings["numbers"]) - at_import):
            seen = {test for test in tests if number in reaching.get(test, ())}
            # Footprints also tell of the tests that take the result from a cache.
            seen.update(self.settings["reaching"][number] if seen else ())
            chosen = [test for test in tests if test in seen]
            if not chosen and self.passing.keys() == wanted:
                self.channel.send("mutant", number=number, is_caught=False, is_reached=False)
            # A test that fails here anyway may be the one that would notice.
            can_tell = chosen and self.passing.keys() >= set(chosen)
            if can_tell and self.is_child_for(number, sum(self.passing[test] for test in chosen)):
                self.try_on(chosen, run)
        with open(self.notes, "w") as file:
            numbers = sorted(at_import) if self.passing.keys() == wanted else []
            json.dump([self.left, self.passing, loading, numbers], file)
        os._exit(0)

    def note_set_up(self) -> None:
        """What was reached since the last test ended serves later tests too, as a class's fixture does."""
        self.shared |= self.take_reached()

    def take_reached(self) -> set[int]:
        reached, self.reached = self.reached, set()
        with contextlib.suppress(OSError, ValueError), open(f"{self.notes}.reached") as file:
            os.unlink(file.name)
            reached.update(map(int, file))
        return reached

    def tell_children(self) -> None:
        told = {"root": self.root, "mutants": self.settings["mutants"], "active": self.active}
        _environment[MUTANTS_VARIABLE] = json.dumps(told | {"file": f"{self.notes}.reached"})

    def learn(self, tests: Sequence[str], run: RunTests) -> dict[str, list[int]]:
        """Runs the tests unchanged, in a child, so that no cache is filled before a mutant has its turn."""
        reaching: dict[str, list[int]] = {}

        def on_end(test: str, has_passed: bool, shares: bool) -> None:
            reaching[test] = sorted(self.take_reached() | (self.shared if shares else set()))
            if has_passed:
                self.passing[test] = _spent() - self.began
            self.began = _spent()

        if (child := os.fork()) == 0:
            try:
                self.tell_children()
                self.reached, self.began = set(), _spent()
                run(tests, on_end)
                with open(f"{self.notes}.learnt", "w") as file:
                    json.dump([reaching, self.passing], file)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with contextlib.suppress(OSError), open(f"{self.notes}.learnt") as file:
            reaching, self.passing = json.load(file)
        self.left = self.settings["seconds"] + self.settings["runs"] * sum(self.passing.values())
        return reaching

    def is_child_for(self, number: int, seconds: float) -> bool:
        """Forks. The parent waits for the child's `report`, and tells what became of the mutant."""
        if self.left <= 0:
            return False
        limit, (reading, writing) = _SLOWER_MUTANT * seconds + _SPARE_SECONDS, os.pipe()
        if (child := os.fork()) == 0:
            self.active, self.began, self.answer = number, _spent(), writing
            with open("/proc/self/statm") as sizes:
                most = int(sizes.read().split()[0]) * resource.getpagesize() + _MEMORY_BYTES
            if resource.getrlimit(resource.RLIMIT_AS)[1] == resource.RLIM_INFINITY:
                resource.setrlimit(resource.RLIMIT_AS, (most, resource.RLIM_INFINITY))
            signal.setitimer(signal.ITIMER_PROF, limit)
            return True
        os.close(writing)
        answered = answers_in_time(reading, child, _WALL_SECONDS_A_SECOND * limit)
        # A mutant that hangs or crashes the tests has been noticed.
        said = os.read(reading, 64) if answered else b""
        os.close(reading)
        os.kill(child, signal.SIGKILL)
        usage = os.wait4(child, 0)[2]
        is_caught, spent = said.split() or (b"1", usage.ru_utime + usage.ru_stime if answered else limit)
        self.left -= float(spent)
        self.channel.send("mutant", number=number, is_caught=is_caught == b"1", is_reached=True)
        return False

    def try_on(self, tests: Sequence[str], run: RunTests) -> NoReturn:
        passed = set()

        def on_end(test: str, has_passed: bool, _: bool) -> None:
            if not has_passed:
                self.report(is_caught=True)
            passed.add(test)

        self.tell_children()
        run(tests, on_end)
        self.report(is_caught=len(passed) < len(tests))

    def report(self, *, is_caught: bool) -> NoReturn:
        os.write(self.answer, f"{is_caught:d} {_spent() - self.began}".encode())
        os._exit(0)
