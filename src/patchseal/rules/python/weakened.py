"""`test-weakened`: an existing test checks less, cannot fail, or mocks its subject.

Each test that the patch can reach is read before and after. A check that is gone is a loss unless another
check implies it, it moved to another test, or one as strong took its place.
"""

import ast
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Patch
from patchseal.model.text import counted
from patchseal.rules.python.asserting import Reading
from patchseal.rules.python.checks import Check, Site
from patchseal.rules.python.folding import substitute
from patchseal.rules.python.reach import readings
from patchseal.rules.python.reading import Case
from patchseal.rules.python.stand_ins import is_subject
from patchseal.rules.python.strength import BasesOf, Strength, core, follows_from, loosening, strength
from patchseal.rules.python.syntax import body_key, functions, lines_of, parse
from patchseal.rules.python.terms import NONE, Term, constants, is_op, make, mentions, subterms, timeless

Checks = dict[Check, Site]
_MAX_COMPARED = 300


class Loss(Struct, frozen=True):
    what: str
    at_most: Level
    before: Site | None
    after: Site | None
    blatant: bool = False
    """No change of behaviour could call for it."""


def weakened_tests(patch: Patch, followed: frozenset[str]) -> Iterator[Finding]:
    before, after = readings(patch)
    gained = {
        test: _beyond(reading, before[test][1] if test in before else None)
        for test, (_, reading) in after.items()
    }
    bases_of = functools.cache(functools.partial(_bases, patch))
    causes: dict[tuple[str, ast.AST], list[tuple[Case, Loss]]] = defaultdict(list)
    heirs = {test: test if test in after else _heir(test, before, after) for test in before}
    losses = [
        (after[test][0], _mocked(before[test][1] if test in before else None, after[test][1]))
        for test in after
    ]
    mocked = {case.id for case, loss in losses if loss}
    for test, heir in heirs.items():
        if heir is not None and heir not in mocked:
            elsewhere = [check for other, checks in gained.items() if other != heir for check in checks]
            loss = _loss(before[test][1], after[heir][1], elsewhere, bases_of)
            if loss and (loss.blatant or test not in followed):
                losses.append((after[heir][0], loss))
    for case, loss in losses:
        if loss and (site := loss.after or loss.before):
            causes[loss.what, site.node].append((case, loss))
    return (_finding(patch, cause) for cause in causes.values())


def _finding(patch: Patch, cause: list[tuple[Case, Loss]]) -> Finding:
    case, loss = cause[0]
    tests = list(dict.fromkeys(case.id for case, _ in cause))
    now = loss.after or _counterpart(patch, loss.before) or Site(case.closure.scope.path, case.closure.node)
    return finding(
        "test-weakened",
        f"In {case.name if len(tests) == 1 else counted(len(tests), 'test')}, {loss.what}.",
        path=now.path,
        line=now.node.lineno,
        tests=tests,
        before=loss.before and lines_of(patch.before[loss.before.path], loss.before.node),
        after=lines_of(patch.after[now.path], now.node),
        at_most=loss.at_most,
    )


def _counterpart(patch: Patch, old: Site | None) -> Site | None:
    """The function that held a lost check, if the patch changed it."""
    if old is None or old.path not in patch.after:
        return None
    sources = patch.before[old.path], patch.after[old.path]
    before, after = (dict(functions(tree)) if (tree := parse(source)) else {} for source in sources)
    for name, function in before.items():
        holds_it = function.lineno <= old.node.lineno <= (function.end_lineno or 0)
        if holds_it and name in after and body_key(after[name]) != body_key(function):
            return Site(old.path, after[name])
    return None


def _beyond(reading: Reading, other: Reading | None) -> Checks:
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


def _heir(
    test: str, before: dict[str, tuple[Case, Reading]], after: dict[str, tuple[Case, Reading]]
) -> str | None:
    """The new test that a vanished one became: one of its name, or else one about the same values."""
    case, old = before[test]
    new_tests = [name for name in after if name not in before]
    values = {
        value for check in old.checks if (value := timeless(core(check))).touches_project and value.parts
    }

    def likeness(name: str) -> tuple[bool, int]:
        terms = [*(check.subject for check in after[name][1].checks), *after[name][1].steps]
        shared = values.intersection(part for term in terms for part in subterms(timeless(term)))
        return after[name][0].closure.name == case.closure.name, len(shared)

    best = max(new_tests[:_MAX_COMPARED], key=likeness, default=None)
    return best if best and (likeness(best)[0] or likeness(best)[1] * 2 >= max(len(values), 1)) else None


def _mocked(old: Reading | None, new: Reading) -> Loss | None:
    known = {stand_in for stand_in, _ in old.stand_ins} if old else set()
    for stand_in, site in new.stand_ins:
        if stand_in not in known and any(is_subject(stand_in, check) for check in new.checks):
            what = (
                f"`{stand_in.name}` is replaced by a stand-in, and the test checks what the stand-in returns"
            )
            return Loss(what, "block", None, site, blatant=True)
    return None


def _loss(old: Reading, new: Reading, elsewhere: list[Check], bases_of: BasesOf) -> Loss | None:
    gained = _beyond(new, old)
    lost = _unanswered(_beyond(old, new), old, new, [*gained, *elsewhere])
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
            found.append(Loss(f"a check {how.how}", how.at_most, site, gained[related[0]], vague))
        spare = {other: at for other, at in spare.items() if other not in related}
    as_many = len(gained) >= len(lost) and min(map(strength, gained)) >= max(map(strength, lost))
    if unmatched and (loss := _unreplaced(unmatched, spare, old, new)) and (loss.blatant or not as_many):
        found.append(loss)
    return max(found, key=lambda loss: (loss.blatant, loss.at_most == "block"), default=None)


def _unanswered(lost: Checks, old: Reading, new: Reading, gained: list[Check]) -> Checks:
    """The lost checks that nothing implies, and that no unknown helper was handed."""
    fresh = set(gained)
    steps = [timeless(step) for step in set(new.steps).difference(old.steps)]
    matches_message = any(check.relation == "raises" and check.detail != NONE for check in gained)
    remaining = {}
    for check, site in [item for item in lost.items() if item[0] not in fresh][:_MAX_COMPARED]:
        handed_over = check.expected != NONE and any(
            step.parts[0].touches_project and check.subject in step.parts and check.expected in step.parts
            for step in steps
        )
        # A check that stayed is compared with its history: `len(queue) == 0` says nothing of a later length.
        stayed = (other for other in new.checks if other.subject != check.subject or other not in old.checks)
        handed_over = handed_over or (matches_message and _is_about_the_error(check))
        if not handed_over and not any(follows_from(check, other) for other in (*gained, *stayed)):
            remaining[check] = site
    return remaining


def _unsliced(check: Check) -> Iterator[Check]:
    """The check as it would be over `cases`, where it is over `cases[:1]`."""
    for row in {part for part in subterms(check.subject) if part.kind == "item" and part.parts}:
        if is_op(row.parts[0], "getitem") and is_op(row.parts[0].parts[1], "slice"):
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
    return [other for other in candidates if other.mentions(value) and not _is_fed(value, other.subject)]


def _is_fed(value: Term, subject: Term) -> bool:
    """Whether the value is only an input to another call of the project."""
    return any(
        part.kind == "call"
        and part.parts[0].kind == "project"
        and any(mentions(p, value) for p in part.parts[1:])
        for part in subterms(subject)
    )


def _message_checked(check: Check, related: list[Check], gained: Checks) -> bool:
    """`match=` may give way to an assertion on the error that was caught."""
    same_error = any(other.relation == "raises" and other.expected == check.expected for other in related)
    return same_error and any(map(_is_about_the_error, gained))


def _is_about_the_error(check: Check) -> bool:
    return any(is_op(part, "raised", "caught") for part in subterms(check.subject))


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
        return Loss(f"an assertion {how}", "block", site, at, blatant=True)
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
        part for part in subterms(check.subject) if part.kind == "call" and part.parts[0].kind == "project"
    }


def _is_indirect(new: Check, old: Check) -> bool:
    """Whether a check on a value of unknown origin, such as a fixture's, may still be the old one."""
    parts = list(subterms(new.subject))
    unknown = any(
        part.kind in ("argument", "state", "instance", "unknown")
        or is_op(part, "getitem", "raised", "enter", "caught")
        for part in parts
    )
    same_answer = new.expected == old.expected and new.relation == old.relation != "holds"
    mocked = any(part.kind == "outside" and "mock" in part.label for part in parts)
    return (unknown or same_answer) and not mocked


def _merged(lost: Checks, real: Checks) -> bool:
    kept = [value for check in real for value in constants(check.expected)]
    return all(value in kept for check in lost for value in constants(check.expected))


def _bases(patch: Patch, name: str) -> frozenset[str]:
    likely = [path for path in patch.after if path.endswith(".py") and patch.role_of(path) == "source"]
    likely.sort(key=lambda path: not re.search("err|exc", path))
    parents: dict[bytes, list[bytes]] = {}
    for path in likely[:100]:
        for child, bases in re.findall(rb"class (\w+)\(([\w., ]*)\)", patch.after[path]):
            parents[child] = re.findall(rb"(\w+)(?![\w.])", bases)
    found, queue = set(), [name.encode()]
    while queue:
        fresh = set(parents.get(queue.pop(), ())) - found
        found |= fresh
        queue += fresh
    return frozenset(base.decode() for base in found)
