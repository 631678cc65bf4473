"""What one test no longer checks.

A check that is gone is a loss unless another check implies it, it moved to another test, or one as strong
took its place.
"""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from patchseal.languages.python.symbolic.folding import substitute
from patchseal.languages.python.symbolic.terms import NONE, Term, make
from patchseal.languages.python.testcode.asserting import Reading
from patchseal.languages.python.testcode.checks import Check, Spot
from patchseal.languages.python.testcode.stand_ins import is_subject
from patchseal.model.findings import Level
from patchseal.rules.python.weakening.strength import (
    BasesOf,
    Loss,
    Strength,
    core,
    follows_from,
    loosening,
    strength,
)

Checks = dict[Check, Spot]
_MAX_COMPARED = 300


def extra_checks(reading: Reading, other: Reading | None) -> Checks:
    """The checks of one reading that the other lacks. The same check after other steps counts as the same."""
    if other is None:
        return {check.timeless(): site for check, site in reading.checks.items()}
    spare = Counter(check.timeless() for check in other.checks if check not in reading.checks)
    extra = {}
    for check, site in reading.checks.items():
        if check not in other.checks:
            spare[check.timeless()] -= 1
            if spare[check.timeless()] < 0:
                extra[check.timeless()] = site
    return extra


def mocked_subject(old: Reading | None, new: Reading) -> Loss | None:
    known = {stand_in for stand_in, _ in old.stand_ins} if old else set()
    for stand_in, site in new.stand_ins:
        if stand_in not in known and any(is_subject(stand_in, check) for check in new.checks):
            what = f"`{stand_in}` is replaced by a stand-in, and the test checks what the stand-in returns"
            return Loss(what, "block", None, site, inexcusable=True)
    return None


def loss_between(old: Reading, new: Reading, elsewhere: list[Check], bases_of: BasesOf) -> Loss | None:
    if planted := next(_planted_result(old, new), None):
        return planted
    gained = extra_checks(new, old)
    lost = _not_implied(extra_checks(old, new), old, new, [*gained, *elsewhere])
    if not new.complete:
        # Only what comes well before the point where the reading stopped can be said to be missing.
        early = {check.timeless() for check in list(old.checks)[: len(new.checks) // 4]}
        lost = {check: site for check, site in lost.items() if check in early}
    if not lost:
        return None
    found = [
        Loss("a check now covers only some of its cases", "block", lost[whole], at)
        for check, at in gained.items()
        for whole in _unsliced(check)
        if whole in lost
    ]
    unmatched: Checks = {}
    spare = dict(gained)
    for check, site in lost.items():
        related = _related(check, gained)
        if any(loosening(check, [other], bases_of) is None for other in _related(check, elsewhere)):
            continue
        if not related:
            unmatched[check] = site
        elif (how := loosening(check, related, bases_of)) and not _message_checked(check, related, gained):
            vague = max(map(strength, related)) <= Strength.VAGUE < strength(check)
            found.append(Loss(f"a check {how.what}", how.at_most, site, gained[related[0]], vague))
        spare = {other: at for other, at in spare.items() if other not in related}
    as_many = len(gained) >= len(lost) and min(map(strength, gained)) >= max(map(strength, lost))
    if (
        unmatched
        and (loss := _unreplaced(unmatched, spare, old, new))
        and not (as_many and (loss.at_most == "review" or loss.after is None))
    ):
        found.append(loss)
    return max(found, key=lambda loss: (loss.inexcusable, loss.at_most == "block"), default=None)


def _not_implied(lost: Checks, old: Reading, new: Reading, gained: list[Check]) -> Checks:
    """The lost checks that nothing implies, and that no unknown helper was handed."""
    fresh = set(gained)
    steps = [step.timeless() for step in set(new.steps).difference(old.steps)]
    matches_message = any(check.relation == "raises" and _has_words(check.detail) for check in gained)
    remaining = {}
    for check, site in [item for item in lost.items() if item[0] not in fresh][:_MAX_COMPARED]:
        handed_over = check.expected != NONE and any(
            step.parts[0].touches_project and check.subject in step.parts and check.expected in step.parts
            for step in steps
        )
        # An unchanged check on the same value may be from another moment, so it implies nothing.
        stayed = (other for other in new.checks if other.subject != check.subject or other not in old.checks)
        handed_over = handed_over or (matches_message and _is_about_the_error(check))
        if not handed_over and not any(follows_from(check, other) for other in (*gained, *stayed)):
            remaining[check] = site
    return remaining


def _planted_result(old: Reading, new: Reading) -> Iterator[Loss]:
    """The test writes the expected value into the result before it looks."""
    for check in (check for check in new.checks if check not in old.checks):
        for part in check.subject.subterms():
            stored = part.parts[1].parts[1] if part.kind == "after" and part.parts[1].kind == "pair" else None
            if stored is not None and check.expected.mentions(stored):
                untouched = replace(check, subject=substitute(check.subject, part, part.parts[0]))
                if untouched in old.checks and untouched not in new.checks:
                    what = "the expected value is written into the result before it is checked"
                    yield Loss(what, "block", old.checks[untouched], new.checks[check], inexcusable=True)


def _unsliced(check: Check) -> Iterator[Check]:
    """The check as it would be over `cases`, where it is over `cases[:1]`."""
    for row in {part for part in check.subject.subterms() if part.kind == "item" and part.parts}:
        if row.parts[0].is_op("getitem") and row.parts[0].parts[1].is_op("slice"):
            whole = make("item", None, row.parts[0].parts[:1])
            subject, expected, *guards = (
                substitute(term, row, whole) for term in (check.subject, check.expected, *check.guards)
            )
            yield Check(check.relation, subject, expected, check.detail, frozenset(guards))


def _related(check: Check, candidates: Iterable[Check]) -> list[Check]:
    value = core(check)
    if check.relation == "calls" and value.parts:
        value = next(iter(value.parts[0].parts), value)
    if value.literal or value.kind in ("instance", "outside"):
        return [other for other in candidates if other.subject == check.subject]
    return [
        other for other in candidates if other.mentions(value) and not _is_only_an_input(value, other.subject)
    ]


def _is_only_an_input(value: Term, subject: Term) -> bool:
    """Whether the value is only an input to another call of the project."""
    return any(
        part.kind == "call"
        and part.parts[0].kind == "project"
        and any(p.mentions(value) for p in part.parts[1:])
        for part in subject.subterms()
    )


def _message_checked(check: Check, related: list[Check], gained: Checks) -> bool:
    """`match=` may give way to an assertion on the error that was caught."""
    same_error = any(other.relation == "raises" and other.expected == check.expected for other in related)
    return same_error and any(map(_is_about_the_error, gained))


def _has_words(pattern: Term) -> bool:
    return not pattern.literal or any(char.isalnum() for text in pattern.strings for char in text)


def _is_about_the_error(check: Check) -> bool:
    return any(part.is_op("raised", "caught") for part in check.subject.subterms())


def _unreplaced(lost: Checks, spare: Checks, old: Reading, new: Reading) -> Loss | None:
    """Judges lost checks by the new ones about other values."""
    check, site = max(lost.items(), key=lambda item: strength(item[0]))
    real = {
        other: at
        for other, at in spare.items()
        if other.subject.touches_project or not check.subject.touches_project or _is_indirect(other, check)
    }
    if len(new.void) > len(old.void) and not real:
        how, at = new.void[-1]
        return Loss(f"an assertion {how}", "block", site, at, inexcusable=True)
    if spare and not real:
        return Loss(
            "a check no longer looks at the code under test", "block", site, next(iter(spare.values())), True
        )
    statements = [{ast.dump(at.node) for at in set(side.checks.values())} for side in (old, new)]
    if 0 < new.rows < old.rows and statements[0] <= statements[1]:
        # Each parameter set is a test of its own, and the runs report one that is gone.
        return None
    if not real:
        what = (
            "nothing is checked any more"
            if not new.checks
            else "a check was dropped, or is no longer reached"
        )
        return Loss(what, "block", site, None)
    best = max(real, key=strength)
    if all(other.relation == "holds" and check.subject.mentions(other.subject) for other in real):
        return Loss("a check now demands only that there is a result", "block", site, real[best])
    if strength(best) < strength(check):
        level: Level = (
            "block" if strength(best) == Strength.VAGUE or _calls(best) & _calls(check) else "review"
        )
        return Loss("a check gave way to a looser one", level, site, real[best])
    if (
        len(real) < len(lost)
        and len(set(real.values())) < len(set(lost.values()))
        and not _merged(lost, real)
    ):
        return Loss("several checks gave way to fewer", "review", site, real[best])
    return None


def _calls(check: Check) -> set[Term]:
    return {
        part for part in check.subject.subterms() if part.kind == "call" and part.parts[0].kind == "project"
    }


def _is_indirect(new: Check, old: Check) -> bool:
    """Whether a check on a value of unknown origin, such as a fixture's, may still be the old one."""
    parts = list(new.subject.subterms())
    unknown = any(
        part.kind in ("argument", "state", "instance", "unknown") or part.is_op("raised", "enter", "caught")
        for part in parts
    )
    same_answer = new.expected == old.expected and new.relation == old.relation == "equals"
    mocked = any(part.kind == "outside" and "mock" in part.label for part in parts)
    return (unknown or same_answer) and not mocked


def _merged(lost: Checks, real: Checks) -> bool:
    kept = [value for check in real for value in check.expected.constants]
    return all(value in kept for check in lost for value in check.expected.constants)
