"""Whether a run ended as its results say and, if not, what was seen and what would cure it."""

import re
from typing import NamedTuple

from patchseal.execution.process import Ending, how_it_ended
from patchseal.model.outcomes import NEVER_FINISHED, Run

_BUILD_ERROR = re.compile(
    r"^\[ERROR\] (?:/|Failed to execute goal|Plugin ).*|^error(?:\[E\d+\])?: .*\n *--> .*", re.M
)
# pytest-cov and coverage.py, vitest and c8, jest, node and JaCoCo.
_COVERAGE_FLOOR = re.compile(
    r"Required test coverage of \S+ not reached.*|Coverage failure: total of .*"
    r"|Coverage for \w+ \S+ does not meet .*|Jest: .{0,200}coverage threshold for .* not met.*"
    r"|\b[\d.]{1,9}% \w+ coverage does not meet .*|Rule violated for .{0,200} covered ratio is .*"
)
_SLOW = "If the suite is only slow, a person can raise `[tests] timeout`."


class Problem(NamedTuple):
    seen: str
    remedy: str | None = None
    """None where the catalogue's fits."""


def build_problem(ending: Ending, timeout: float) -> Problem:
    seen = f"The build {_how_it_ended(ending, timeout)}{_end_of_output(ending)}"
    if ending.status is None:
        return Problem(seen, "If the build is only slow, a person can raise `[tests] timeout`.")
    return Problem(seen, "Make the command in `[tests] build` succeed.")


def unfinished(run: Run, ending: Ending, timeout: float) -> Problem | None:
    if ending.status is None:
        has_hung = any(case.detail == NEVER_FINISHED for case in run.cases.values())
        remedy = f"Find out whether {'that test' if has_hung else 'the run'} hangs. {_SLOW}"
        return Problem(f"The tests {_how_it_ended(ending, timeout)}.", remedy)
    if run.incomplete:
        return Problem(f"{run.incomplete}; it {how_it_ended(ending.status)}{_end_of_output(ending)}")
    return None


def contradiction(run: Run, ending: Ending, *, found_no_tests: bool) -> Problem | None:
    """Between the results of a run that reached its end, and its exit status."""
    if run.unloadable or any(case.outcome == "fail" for case in run.cases.values()):
        remedy = "Make the tests pass, and let the test command exit with the runner's own status."
        masked = Problem("Tests failed, yet the runner exited with status 0.", remedy)
        return masked if ending.status == 0 else None
    if not ending.status or found_no_tests:
        return None
    if missed := _COVERAGE_FLOOR.search(ending.printed):
        return Problem(
            f"No test failed, but the suite misses its coverage floor: {missed[0].strip()[:300]}",
            "Add tests until the coverage reaches the floor. If the baseline misses it too, a person can "
            "lower the floor, or set a `[tests] command` that does not apply it.",
        )
    return Problem(
        f"No test failed, yet the runner {how_it_ended(ending.status)}{_end_of_output(ending)}",
        "Mend what the test command objects to besides the tests. Its output says what that is.",
    )


def _how_it_ended(ending: Ending, timeout: float) -> str:
    return f"did not end within {timeout:g} s" if ending.status is None else how_it_ended(ending.status)


def _end_of_output(ending: Ending) -> str:
    # Maven and Cargo end on advice, well below the error itself.
    if error := _BUILD_ERROR.search(ending.printed):
        return f". Its first error: {' '.join(error[0].split())[:400]}"
    lines = [line.strip("=!_ ") for line in ending.printed[-2000:].splitlines()]
    said = " | ".join([line for line in lines if line][-4:])[-400:]
    return f". Its last output: {said}" if said else "."
