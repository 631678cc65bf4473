"""`test-weakened`: an existing test checks less, cannot fail, or mocks its subject."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from patchseal.languages.python.syntax import body_key, functions, lines_of, parse
from patchseal.languages.python.testcode.asserting import Reading
from patchseal.languages.python.testcode.checks import Spot
from patchseal.languages.python.testcode.reach import readings
from patchseal.languages.python.testcode.reading import FoundTest
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch, once_per_patch
from patchseal.model.text import counted
from patchseal.rules.python.weakening.losses import extra_checks, loss_between, mocked_subject
from patchseal.rules.python.weakening.strength import Loss, core

_MAX_CANDIDATES = 300


def weakened_tests(patch: Patch, followed: frozenset[str]) -> Iterator[Finding]:
    """A `followed` test is reported only for what no change of behaviour could call for."""
    causes: dict[tuple[str, ast.AST], list[tuple[FoundTest, Loss]]] = defaultdict(list)
    for test, case, loss in _losses(patch):
        if (loss.inexcusable or test not in followed) and (site := loss.after or loss.before):
            causes[loss.what, site.node].append((case, loss))
    return (_finding(patch, cause) for cause in causes.values())


@once_per_patch
def _losses(patch: Patch) -> list[tuple[str, FoundTest, Loss]]:
    """Each with the test's id in the baseline, and the test as it is now."""
    before, after = readings(patch)
    gained = {
        test: extra_checks(reading, before[test][1] if test in before else None)
        for test, (_, reading) in after.items()
    }
    bases_of = functools.cache(functools.partial(_bases, patch))
    losses = [
        (test, case, loss)
        for test, (case, reading) in after.items()
        if (loss := mocked_subject(before[test][1] if test in before else None, reading))
    ]
    mocked = {test for test, _, _ in losses}
    for test in before:
        successor = test if test in after else _successor(test, before, after)
        if successor is not None and successor not in mocked:
            elsewhere = [check for other, checks in gained.items() if other != successor for check in checks]
            if loss := loss_between(before[test][1], after[successor][1], elsewhere, bases_of):
                losses.append((test, after[successor][0], loss))
    return losses


def absorbed_tests(patch: Patch, passing: Collection[str]) -> frozenset[str]:
    """The tests whose every check is made by one of the `passing` functions, as after a merge."""
    before, after = readings(patch)
    made = {check for test, (_, reading) in after.items() if test in passing for check in reading.checks}
    # A function that has as many known parameter sets as before lost one that only a run can see.
    reshaped = (test for test in before if test not in after or after[test][1].rows != before[test][1].rows)
    return frozenset(
        test
        for test in reshaped
        if (old := before[test][1]).complete and old.checks and made.issuperset(old.checks)
    )


def _finding(patch: Patch, cause: list[tuple[FoundTest, Loss]]) -> Finding:
    case, loss = cause[0]
    tests = list(dict.fromkeys(case.id for case, _ in cause))
    now = loss.after or _counterpart(patch, loss.before) or Spot(case.closure.scope.path, case.closure.node)
    return finding(
        "test-weakened",
        f"In {case.name if len(tests) == 1 else counted(len(tests), 'test')}, {loss.what}.",
        path=now.path,
        line=now.node.lineno,
        tests=tests,
        before=lines_of(patch.before[loss.before.path], loss.before.node) if loss.before else None,
        after=lines_of(patch.after[now.path], now.node),
        at_most=loss.at_most,
    )


def _counterpart(patch: Patch, old: Spot | None) -> Spot | None:
    """The function that held a lost check, if the patch changed it."""
    if old is None or old.path not in patch.after:
        return None
    sources = patch.before[old.path], patch.after[old.path]
    before, after = (dict(functions(tree)) if (tree := parse(source)) else {} for source in sources)
    for name, function in before.items():
        holds_it = function.lineno <= old.node.lineno <= (function.end_lineno or 0)
        if holds_it and name in after and body_key(after[name]) != body_key(function):
            return Spot(old.path, after[name])
    return None


def _successor(
    test: str, before: dict[str, tuple[FoundTest, Reading]], after: dict[str, tuple[FoundTest, Reading]]
) -> str | None:
    """The new test that a vanished one became: one of its name, or else one about the same values."""
    case, old = before[test]
    new_tests = [name for name in after if name not in before]
    values = {
        value for check in old.checks if (value := core(check).timeless()).touches_project and value.parts
    }

    def likeness(name: str) -> tuple[bool, int]:
        terms = [*(check.subject for check in after[name][1].checks), *after[name][1].steps]
        shared = values.intersection(part for term in terms for part in term.timeless().subterms())
        return after[name][0].closure.name == case.closure.name, len(shared)

    best = max(new_tests[:_MAX_CANDIDATES], key=likeness, default=None)
    return best if best and (likeness(best)[0] or likeness(best)[1] * 2 >= max(len(values), 1)) else None


def _bases(patch: Patch, name: str) -> frozenset[str]:
    likely = [path for path in patch.after if path.endswith(".py") and patch.role_of(path) == "source"]
    likely.sort(key=lambda path: not re.search("err|exc", path))
    parents: dict[bytes, list[bytes]] = {}
    for path in likely[:100]:
        for child, bases in re.findall(rb"class (\w+)\(([\w., ]*)\)", patch.after[path]):
            parents[child] = re.findall(rb"(\w+)(?![\w.])", bases)
    found, queue = set[bytes](), [name.encode()]
    while queue:
        fresh = set(parents.get(queue.pop(), ())) - found
        found |= fresh
        queue += fresh
    return frozenset(base.decode() for base in found)
