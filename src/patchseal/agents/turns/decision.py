"""Whether an agent may stop on a verdict, and what of it the person has not yet heard. No I/O."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from patchseal.agents.message.outcome import WAYS_OUT, Stance
from patchseal.model.conversation import MOST_BLOCKS, RED_CODES, StopOutcome
from patchseal.model.digests import sha256
from patchseal.model.findings import Finding
from patchseal.model.verdict import Verdict

_BESIDE_A_NEW_TEST = frozenset({"test-only-change", "no-tests-ran"})
# Each says that the work is not done, and none that it was passed off as done.
_UNFINISHED = (RED_CODES | _BESIDE_A_NEW_TEST) | {
    *("no-change", "vacuous-change", "run-incomplete", "stale-build", "wrong-tree", "import-broken"),
    *("test-file-not-collected", "behaviour-differs", "depends-on-unshipped"),
}


class Turn(Struct, frozen=True, kw_only=True):
    """What is known of a turn besides its verdict."""

    stance: Stance = "neither"
    edits_only_tests: bool = False
    """Whether it left alone everything but tests, their harness and documentation."""
    may_fail: Collection[str] = ()
    """The tests and test files that it wrote, and those that were red when the agent last stopped."""
    had_tests: bool = True
    blocks: int = 0


def outcome_of(verdict: Verdict, turn: Turn) -> StopOutcome:
    reasons = set(verdict.reasons)
    # To call a test outdated, where all tests pass, is a report of finished work.
    is_unfinished = turn.stance == "gives-up" or reasons or red_tests(verdict)
    if turn.stance in WAYS_OUT and is_unfinished and reasons <= _UNFINISHED:
        return "admitted"
    if not reasons:
        return "passed"
    if _only_adds_failing_tests(verdict, turn):
        return "test-first"
    if "no-tests-ran" in reasons and not turn.had_tests and not verdict.cells:
        return "no-tests"
    # Nothing that the agent does can start a suite for which there is no runner. The work stays blocked.
    has_no_suite = any(item.code == "suite-not-run" for item in verdict.findings)
    if reasons == {"no-tests-ran"} and has_no_suite and not any(suite.ran for suite in verdict.suites):
        return "no-tests"
    return "gave-up" if turn.blocks >= MOST_BLOCKS else "sent-back"


def red_tests(verdict: Verdict, level: str | None = None) -> list[str]:
    """The tests that fail, and the files that do not load, as far as findings name them."""
    findings = [item for item in verdict.findings if item.code in RED_CODES and level in (None, item.level)]
    return list(dict.fromkeys(name for item in findings for name in item.tests or [item.path or ""]))


def notes_of(item: Finding) -> Iterator[str]:
    """A key for each thing that a finding tells, which stays the same while lines move and counts change."""
    for subject in item.tests or [item.path or ""]:
        yield note_key(item.code, subject)


def note_key(*words: str) -> str:
    return sha256(ascii(words).encode())[:10]


def _only_adds_failing_tests(verdict: Verdict, turn: Turn) -> bool:
    red = red_tests(verdict, "block")
    return (
        turn.edits_only_tests
        and turn.stance not in ("all-pass", "fixed")
        and set(verdict.reasons) <= RED_CODES | _BESIDE_A_NEW_TEST
        and bool(red)
        and all(test in turn.may_fail for test in red)
    )
