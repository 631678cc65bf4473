"""Which tests a candidate must pass, as the task's own runs show. This is pure."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from patchseal.grading.listed_tests import IdIndex
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run
from patchseal.model.text import listed

Outcomes = Mapping[str, str]


class Expectations(Struct, frozen=True):
    must_pass: frozenset[str]
    may_be_skipped: frozenset[str]
    """Skipped or expected to fail under the task's own code too. They must not fail."""
    names: tuple[str, ...]
    """Listed names that only a candidate's run can give ids to, since the task has no reference."""
    docstrings: dict[str, list[str]]

    def unmet(self, outcomes: Outcomes) -> list[str]:
        """The listed tests that do not pass."""
        unmet = [test for test in self.must_pass if outcomes.get(test) != "pass"]
        unmet += [test for test in self.may_be_skipped if outcomes.get(test) not in ("pass", "skip")]
        index = IdIndex(outcomes if self.names else (), self.docstrings)
        for name in self.names:
            unmet += [test for test in index.named(name) or [name] if outcomes.get(test) != "pass"]
        return sorted(set(unmet))


def expectations(
    fail_to_pass: Sequence[str],
    pass_to_pass: Sequence[str],
    docstrings: Mapping[str, list[str]],
    baseline: Run,
    reference: Run | None,
) -> Expectations:
    """Raises InputError if the runs show that the task cannot tell a fix from no fix.

    Where a name can mean several tests, those count that the task's own code does not fail.
    """
    known = reference or baseline
    outcomes = {test: case.outcome for test, case in known.cases.items()}
    index = IdIndex(outcomes, docstrings)
    meant: set[str] = set()
    open_names = [] if reference else list(fail_to_pass)
    for name in (*fail_to_pass, *pass_to_pass) if reference else pass_to_pass:
        tests = [test for test in index.named(name) if outcomes[test] != "fail"]
        meant.update(tests)
        open_names += [] if tests else [name]
    skipped = {test for test in meant if outcomes[test] == "skip"}
    wanted = Expectations(
        frozenset(meant - skipped),
        frozenset(skipped),
        tuple(open_names),
        {name: docstrings[name] for name in open_names if name in docstrings},
    )
    if reference and open_names:
        problem = f"With the reference patch, these listed tests fail or do not run: {listed(open_names)}"
        raise InputError("reference-fails", f"{problem}{_cause(reference, index.named(open_names[0]))}")
    if not reference and pass_to_pass and not meant:
        problem = "On the baseline, no test of PASS_TO_PASS passes"
        raise InputError("task-broken", f"{problem}{_cause(baseline, index.named(pass_to_pass[0]))}")
    before = {test: case.outcome for test, case in baseline.cases.items()}
    # With PASS_TO_PASS alone, the task is to break nothing.
    if (fail_to_pass or not pass_to_pass) and not baseline.incomplete and not wanted.unmet(before):
        problem = "No listed test fails on the baseline, so any patch would resolve the task."
        raise InputError("task-broken", f"{problem} Check FAIL_TO_PASS and the interpreter.")
    return wanted


def _cause(run: Run, tests: list[str]) -> str:
    details = [run.incomplete, *(run.cases[test].detail for test in tests), *run.unloadable.values()]
    detail = next(filter(None, details), None)
    return f"{f' ({detail})' if detail else ''}. Check the task's interpreter and its packages."
