"""Has unittest, and so Django, run the tests of `mutants`."""

from __future__ import annotations

import unittest
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from . import mutants


def carry_out(trial: mutants.Trial, suite: Any, id_of: Callable[[Any], str]) -> NoReturn:
    found = {id_of(test): test for test in _tests_in(suite)}

    def run(tests: Sequence[str], on_end: mutants.OnEnd) -> None:
        unittest.TestSuite(found[test] for test in tests).run(_Result(trial, id_of, on_end))

    trial.carry_out(list(found), run)


def _tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for member in getattr(suite, "subsuites", None) or suite:
            yield from _tests_in(member)
    else:
        yield suite


class _Result(unittest.TestResult):
    def __init__(self, trial: mutants.Trial, id_of: Callable[[Any], str], on_end: mutants.OnEnd) -> None:
        super().__init__()
        self.trial, self.id_of, self.on_end = trial, id_of, on_end
        self.has_passed = False

    def startTest(self, test: Any) -> None:
        self.has_passed = False
        self.trial.note_set_up()

    def addSuccess(self, test: Any) -> None:
        self.has_passed = True

    def stopTest(self, test: Any) -> None:
        self.on_end(self.id_of(test), self.has_passed, True)
