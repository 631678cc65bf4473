"""In a refactoring, the old and the new code differ on some call."""

import ast
import re
from collections.abc import Iterator

from patchseal.languages.python.changes import changes_in, names_in
from patchseal.model.findings import Finding, finding
from patchseal.model.measurements import Difference, Place
from patchseal.model.patch import Patch
from patchseal.rules.evidence import Evidence, rule


@rule("behaviour-differs", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    shown: set[Place] = set()
    patch, measured = evidence.patch, evidence.measured
    for each in sorted(measured.differences, key=lambda each: (_is_doubtful(each, patch), len(each.call))):
        places = [measured.functions[number] for number in each.functions]
        # Code that was recursive before has no depth that a caller can count on.
        if not shown.issuperset(places) and not (_is_too_deep(each) and _was_recursive(patch)):
            shown.update(places)
            place = next((place for place in places if place.name.endswith(each.name)), places[0])
            now, before = (_with_verb(answer) for answer in (each.after, each.before))
            yield finding(
                "behaviour-differs",
                f"After the refactoring, `{each.call}` {now}. The old code {before}.",
                path=place.path,
                line=place.line,
                witness=each.witness,
                at_most="review" if _is_doubtful(each, patch) else "block",
            )


def _with_verb(answer: str) -> str:
    return answer if answer.startswith("raises ") else f"gives {answer}"


def _is_doubtful(difference: Difference, patch: Patch) -> bool:
    """Whether no caller may be able to tell, or to rely on what the old code did."""
    name = difference.name.rpartition(".")[2]
    # The callers of a private function may never give it these arguments.
    is_internal = not difference.is_entry and name.startswith("_") and not name.endswith("__")
    before, after = (re.findall(r"\w", each) for each in (difference.before, difference.after))
    is_reordered = before != after and sorted(before) == sorted(after)
    is_order_of_a_set = is_reordered and any(map(_makes_a_set, changes_in(patch).old.values()))
    # The old code was never made for an input on which it breaks down, unless that is an empty list.
    is_misuse = difference.ending_before == "failed" and "[]" not in difference.call
    is_misuse = is_misuse and difference.before.startswith(("raises IndexError", "raises ValueError"))
    is_minor = difference.aspect == "message" or _is_too_deep(difference)
    return is_misuse or is_internal or is_order_of_a_set or is_minor or difference.is_guessed


def _is_too_deep(difference: Difference) -> bool:
    return difference.after.startswith("raises RecursionError")


def _was_recursive(patch: Patch) -> bool:
    functions = changes_in(patch).old.values()
    return any(each.name in names_in(statement) for each in functions for statement in each.body)


def _makes_a_set(function: ast.AST) -> bool:
    is_written = any(isinstance(node, ast.Set | ast.SetComp) for node in ast.walk(function))
    names = names_in(function)
    return (is_written or bool(names & {"set", "frozenset"})) and not names & {"sorted", "sort"}
