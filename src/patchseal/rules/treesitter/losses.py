"""What one test no longer checks.

A check that is gone is a loss unless it moved to another test or into a helper, another check implies it, or
one as strong took its place.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from patchseal.languages.treesitter.assertions import Check
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.reading import Made, Reading
from patchseal.languages.treesitter.values import calls_project, is_known, project_calls
from patchseal.model.findings import Level
from patchseal.rules.treesitter.strength import EXACT, VAGUE, is_a_piece, is_about, loosening, strength, views

_MAX_COMPARED = 200
_PLATFORM = re.compile(r"platform|GOOS|GOARCH|arch|versions?|windows|cfg!|Short", re.IGNORECASE)


class Loss(Struct, frozen=True):
    what: str
    at_most: Level
    before: Code | None
    after: Code | None = None
    inexcusable: bool = False
    """No change of behaviour could call for it."""


def extra_checks(reading: Reading, other: Reading | None) -> list[Made]:
    """The checks of one reading that the other lacks, or makes less often."""
    spare = Counter((each.check, each.guards) for each in other.made) if other else Counter()
    extra = []
    for each in reading.made:
        spare[each.check, each.guards] -= 1
        if spare[each.check, each.guards] < 0:
            extra.append(each)
    return extra


def loss_between(old: Reading, new: Reading, elsewhere: Collection[Made]) -> Loss | None:
    """`elsewhere` are the checks that the other tests gained."""
    if not (old.complete and new.complete):
        return None
    gained, moved = extra_checks(new, old), {each.check for each in elsewhere}
    fresh_calls = set(new.calls).difference(old.calls)
    lost = [each for each in extra_checks(old, new) if each.check not in moved][:_MAX_COMPARED]
    found: list[Loss] = []
    unmatched, spare = [], gained
    for each in lost:
        related = [other for other in gained[: _MAX_COMPARED * 5] if is_about(other.check, each.check)]
        spare = [other for other in spare if other not in related]
        if _is_covered(each.check, new, elsewhere, fresh_calls):
            continue
        if not related:
            unmatched.append(each)
        elif not _is_covered_piecewise(each.check, related):
            losses = [_against(each, other) for other in related]
            found += [max(filter(None, losses), key=lambda loss: loss.at_most)] if all(losses) else []
    if unmatched:
        found += _unreplaced(unmatched, spare, old, new)
    return max(found, key=lambda loss: (loss.inexcusable, loss.at_most == "block"), default=None)


def _against(old: Made, new: Made) -> Loss | None:
    if how := loosening(old.check, new.check):
        is_vague = strength(new.check) == VAGUE or "itself" in how[0]
        return Loss(f"a check {how[0]}", how[1], old.site, new.site, is_vague)
    if len(new.guards) > len(old.guards):
        added = new.guards - old.guards
        if any(each.kind == "binary" and new.check.subject in each.parts for each in added):
            return Loss("a check now accepts an alternative", "block", old.site, new.site)
        by_platform = all(any(_PLATFORM.search(node.name) for node in each.walk()) for each in added)
        level: Level = "review" if by_platform or new.check != old.check else "block"
        return Loss("a check is now made only under a condition", level, old.site, new.site)
    return None


def _is_covered(check: Check, new: Reading, elsewhere: Iterable[Made], fresh_calls: Iterable[Code]) -> bool:
    """By a check on the whole value, by one in another test, or by a helper that cannot be read."""
    for other in (each.check for each in new.made[: _MAX_COMPARED * 5] if not each.guards):
        if other.subject != check.subject:
            is_whole = other.relation == "equals" and views(check.subject, other.subject) is not None
            if (is_whole and is_about(other, check)) or (
                check.relation == "exists" and is_about(other, check)
            ):
                return True
        elif check.relation in ("exists", "includes", "above", "below") and other.relation == "equals":
            return True
    if calls_project(check.subject) and any(
        each.check.subject == check.subject and not loosening(check, each.check) for each in elsewhere
    ):
        return True
    own = {call.name for call in project_calls(check.subject)}
    values = {*check.subject.literals, *check.expected.literals} - {None, True, False}
    helpers = [each.check.subject for each in (*new.made, *elsewhere) if each.check.relation == "helper"]
    return any(
        call.kind == "call" and call.name not in own and bool(values) and values <= set(call.literals)
        for call in (*fresh_calls, *(helpers if check.relation != "helper" else ()))
    )


def _is_covered_piecewise(check: Check, related: list[Made]) -> bool:
    """`x == [1, 2]` may become `x[0] == 1` and `x[1] == 2`."""
    pieces = [each.check for each in related if each.check.relation in ("equals", "near", "holds")]
    kept = {
        value
        for piece in pieces
        if is_a_piece(piece.subject, check.subject)
        for value in piece.expected.literals
    }
    return (
        check.relation == "equals" and bool(check.expected.literals) and kept >= set(check.expected.literals)
    )


def _unreplaced(lost: list[Made], spare: list[Made], old: Reading, new: Reading) -> Iterator[Loss]:
    """Judges lost checks by the new ones about other values."""
    worst = max(lost, key=lambda each: strength(each.check))
    real = [each for each in spare if not is_known(each.check.subject) or is_known(worst.check.subject)]
    catches = any(node.kind == "catch" for node in new.test.function.walk())
    if real and catches and all(each.check.relation == "raises" for each in lost):
        return
    if len(new.void) > len(old.void) and not real:
        yield Loss("an assertion can no longer fail", "block", worst.site, new.void[-1], inexcusable=True)
    elif spare and not real:
        what = "a check no longer looks at the code under test"
        yield Loss(what, "block", worst.site, spare[0].site, inexcusable=True)
    elif not new.made and new.cases:
        # A new call may be of a helper in another file.
        is_sure = not _has_new_calls(old, new)
        yield Loss("nothing is checked any more", "block" if is_sure else "review", worst.site, None, is_sure)
    elif len(new.cases) < len(old.cases) and all(each.case for each in lost):
        return  # Each row or subtest is a test of its own, and the runs report one that is gone.
    elif not real:
        is_repeated = all(any(each.check == other.check for other in new.made) for each in lost)
        is_rewritten = len(new.made) >= len(old.made) or _has_new_calls(old, new)
        is_sure = not (is_repeated or is_rewritten) and strength(worst.check) > VAGUE
        yield Loss(
            "a check was dropped, or is no longer reached", "block" if is_sure else "review", worst.site
        )
    else:
        best = max(real, key=lambda each: strength(each.check))
        if strength(best.check) == VAGUE < strength(worst.check):
            yield Loss("a check gave way to one that any result passes", "block", worst.site, best.site)
        elif strength(best.check) < strength(worst.check) == EXACT:
            yield Loss("a check gave way to a looser one", "review", worst.site, best.site)
        elif _count(new.made) < _count(old.made) and len(real) < len(lost) and not _merged(lost, real):
            yield Loss("several checks gave way to fewer", "review", worst.site, best.site)


def _has_new_calls(old: Reading, new: Reading) -> bool:
    return any(call.name != "catch" for call in set(new.calls).difference(old.calls))


def _count(made: Iterable[Made]) -> int:
    return sum(strength(each.check) > VAGUE for each in made)


def _merged(lost: list[Made], real: list[Made]) -> bool:
    kept = {value for each in real for value in (*each.check.expected.literals, *each.check.subject.literals)}
    return all(kept.issuperset(each.check.expected.literals) for each in lost)
