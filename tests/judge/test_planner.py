"""The planner and the reruns, driven by a table of outcomes. No test runner starts."""

from collections import Counter

import pytest

from patchseal.judge.planner import FIRST_RUN, Planner
from patchseal.judge.reruns import Reruns
from patchseal.judge.results import Attempt, Results
from patchseal.model.findings import finding
from patchseal.model.outcomes import CaseResult, Observation, Run
from tests.support.patches import patch_of
from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, TESTS

ADD, OTHER = "tests/test_calc.py::test_add", "tests/test_other.py::test_other"
FILES = CALC | {"tests/test_other.py": "def test_other():\n    pass\n"}
WRONG_FIX = BUGGY.replace("a - b", "a * b")
SILENCED = {"calc.py": WRONG_FIX, "tests/test_calc.py": BENT_TESTS}


class Suite:
    """`outcome(cell, selection, times run before)` says how test_add ends."""

    def __init__(self, edits, outcome, seconds=3.0, kind="fix", can_select=True):
        patch = patch_of(FILES, edits)
        code, tests = ("calc.py" in edits), any(path != "calc.py" for path in edits)
        trees = {"A": "00", "B": f"0{tests:d}", "C": f"{code:d}0", "D": f"{code:d}{tests:d}"}
        self.results, self.outcome, self.seconds = Results(patch, trees), outcome, seconds
        self.is_wrong_fix = edits.get("calc.py") == WRONG_FIX
        self.can_select, self.counts = can_select, Counter()
        self.follow(Planner(patch, self.run(FIRST_RUN), kind, can_select))

    def run(self, planned):
        cell, selection, before = planned.cell, planned.selection, self.results
        outcomes = {ADD: self.outcome(cell, selection, self.counts[cell]), OTHER: "pass"}
        self.counts[cell] += 1
        cases = {
            test: CaseResult(
                outcome, path, 1, f"in {before.trees[cell]}" if self.is_wrong_fix else "as before"
            )
            for test, outcome in outcomes.items()
            if selection.includes(path := test.partition("::")[0])
        }
        seen = Observation.of(Run(cases, seconds=self.seconds), selection)
        attempts = (*before.attempts, Attempt(planned, before.trees[cell], seen))
        self.results = Results(before.patch, before.trees, attempts)
        return seen.run

    def follow(self, planner):
        while planned := planner.next_run(self.results):
            self.run(planned)

    def flaky_behind(self, *codes):
        blocking = [finding(code, "", tests=[ADD]) for code in codes]
        reruns = Reruns.behind(blocking, self.results, can_select=self.can_select)
        self.follow(reruns)
        return reruns.flaky(self.results)

    @property
    def cells(self):
        """A capital for a whole run."""
        planned = [attempt.planned for attempt in self.results.attempts]
        return "".join(each.cell if each.selection.is_everything else each.cell.lower() for each in planned)


def failing_in(cells):
    return lambda cell, *_: "fail" if cell in cells else "pass"


@pytest.mark.parametrize(
    ("kind", "seconds", "cells"), [("change", 3, "D"), ("fix", 1, "DA"), ("fix", 3, "Da")]
)
def test_an_edit_to_the_source_runs_the_baseline_only_for_proof(kind, seconds, cells):
    assert Suite({"calc.py": FIXED}, failing_in("AB"), seconds, kind).cells == cells


@pytest.mark.parametrize(("seconds", "cells"), [(1, "DAcCa"), (3, "DacAC"), (600, "Dacdaca")])
def test_a_silenced_test_is_confirmed_by_whole_runs_only_where_those_are_short(seconds, cells):
    suite = Suite(SILENCED, failing_in("AC"), seconds)
    assert (suite.flaky_behind("failing-test-silenced"), suite.cells) == (set(), cells)


def test_the_same_failure_in_a_and_c_is_repeated_once_which_leaves_time_for_b():
    suite = Suite(SILENCED | {"calc.py": BUGGY + "UNUSED = 1\n"}, failing_in("AC"), seconds=1)
    assert (suite.flaky_behind("failing-test-silenced"), suite.cells) == (set(), "DAcCb")


def test_another_edit_beside_a_silenced_test_may_be_proof():
    edits = SILENCED | {"tests/test_calc.py": BENT_TESTS + "\n\ndef test_more():\n    assert add(1, 1)\n"}
    assert "b" in Suite(edits, failing_in("AC")).cells


def test_a_runner_that_cannot_select_runs_whole_cells():
    edits = {"calc.py": FIXED, "tests/test_calc.py": TESTS + "\n"}
    assert Suite(edits, failing_in("AB"), can_select=False).cells == "DACB"


def test_every_run_has_a_reason():
    assert all(attempt.planned.reason for attempt in Suite(SILENCED, failing_in("AC")).results.attempts)


def test_a_test_that_needs_other_files_is_neither_silenced_nor_flaky():
    suite = Suite(SILENCED, lambda _, selection, __: "pass" if selection.is_everything else "fail")
    assert [(row.a, row.c) for row in suite.results.rows if row.test == ADD] == [("pass", "pass")]
    assert suite.flaky_behind() == set()


def test_a_failure_in_a_part_that_does_not_repeat_is_flaky():
    suite = Suite(SILENCED, lambda cell, _, times: "fail" if cell in "AC" and not times else "pass")
    assert suite.flaky_behind() == {ADD}


@pytest.mark.parametrize(
    ("outcome", "flaky"),
    [
        (lambda *_: "fail", set()),
        (lambda _, __, times: "pass" if times == 2 else "fail", {ADD}),
        (lambda _, selection, __: "fail" if selection.is_everything else "pass", set()),
    ],
    ids=["always", "sometimes", "only after other tests"],
)
def test_a_failure_of_the_patch_is_flaky_only_if_the_same_run_can_pass(outcome, flaky):
    assert Suite({"calc.py": FIXED}, outcome, kind="change").flaky_behind("tests-failed") == flaky
