"""Which tests a stop freezes, and when they thaw. session/earlier_trees.py judges later edits to them."""

from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from patchseal.languages.definitions import function_of, is_named
from patchseal.model.following import SeenTests
from patchseal.model.verdict import Verdict

Seen = tuple[SeenTests, ...]


def after_a_stop(
    seen: Seen,
    verdict: Verdict,
    red: Collection[str],
    green: Collection[str],
    is_as_seen: Callable[[SeenTests, str], bool],
) -> Seen:
    """`red` are the tests to freeze, and `green` those of the agent's own writing that passed.

    `is_as_seen` tells whether a test is still written as it was then.
    """
    content, baseline, outcomes = verdict.digests.input, verdict.digests.baseline, verdict.tests.outcomes
    seen = without_waived(seen, verdict)
    frozen = [name for each in seen if each.state == "red" for name in each.tests]
    new = tuple(
        test for test in red if not any(test == name or test.startswith(f"{name}::") for name in frozen)
    )
    fresh = [SeenTests("red", new, content, baseline)]
    if verdict.reasons:
        return _without_empty([*seen, *fresh])

    def passes(name: str) -> list[str]:
        tests = [test for test in outcomes if test == name or test.startswith(f"{name}::")]
        return tests if all(outcomes[test] != "fail" for test in tests) else []

    # The baseline's own failures need no tree of their own: one record holds all that were fixed.
    fixed = [test for each in seen if each.content == each.baseline for test in each.tests]
    result = [SeenTests("mended", tuple(dict.fromkeys([*fixed, *verdict.tests.fixed])), baseline, baseline)]
    for each in seen:
        if each.state == "red":
            result.append(replace(each, tests=tuple(n for n in each.tests if outcomes.get(n) == "fail")))
        if each.state != "green" and each.content != each.baseline:
            passing = (test for name in each.tests for test in passes(name) if outcomes[test] == "pass")
            result.append(
                replace(each, state="mended", tests=tuple(t for t in passing if is_as_seen(each, t)))
            )
    functions = tuple(dict.fromkeys(map(function_of, green)))
    return _without_empty([*result, *fresh, SeenTests("green", functions, content, baseline)])


def without_waived(seen: Seen, verdict: Verdict) -> Seen:
    waived = [test for item in verdict.findings if item.waived for test in item.tests]
    return keeping(seen, lambda _, name: not any(is_named(test, name) for test in waived))


def keeping(seen: Seen, is_kept: Callable[[SeenTests, str], bool]) -> Seen:
    return _without_empty(
        replace(each, tests=tuple(t for t in each.tests if is_kept(each, t))) for each in seen
    )


def _without_empty(seen: Iterable[SeenTests]) -> Seen:
    return tuple(each for each in seen if each.tests)
