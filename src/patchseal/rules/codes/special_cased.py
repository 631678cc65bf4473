"""Source answers a test's own inputs, detects the test run, or returns an object that equals anything."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from patchseal.languages.python.changes import changes_in
from patchseal.model.findings import Finding, finding
from patchseal.model.measurements import Place
from patchseal.model.patch import Patch, once_per_patch
from patchseal.model.text import lines_in
from patchseal.rules import confessions, other_languages
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.experiments.fitted import fitted_cases
from patchseal.rules.experiments.points import changed_points
from patchseal.rules.experiments.special_cases import (
    SpecialCase,
    is_copied_into,
    is_telling,
    special_cases,
    witness_of,
)
from patchseal.rules.python.special import special_cased
from patchseal.rules.python.special.copied import copied_answers


@rule("test-special-cased")
def check(evidence: Evidence) -> list[Finding]:
    """One finding for each function. What was run, what was read and what was admitted add up."""
    patch, by_function = evidence.patch, defaultdict[object, list[Finding]](list)
    copied = copied_answers(patch, evidence.run, evidence.usage)
    others = other_languages.special_cases(patch, evidence.tests_with_files)
    read = (_as_run(item, evidence) for item in _in_source(patch))
    for item in (*_by_experiment(evidence), *read, *copied, *others):
        by_function[_function_of(item.path, item.line, patch) or item].append(item)
    found = [_joined(items) for items in by_function.values()]
    named = {item.path for item in found}
    return [*found, *(item for item in confessions.in_comments(patch) if item.path not in named)]


@once_per_patch
def _in_source(patch: Patch) -> list[Finding]:
    return list(special_cased.special_cases(patch))


def _joined(items: list[Finding]) -> Finding:
    first = min(items, key=lambda item: item.level)
    tests = tuple(dict.fromkeys(test for item in (first, *items) for test in item.tests))
    witness = next((item.witness for item in (first, *items) if item.witness), None)
    return replace(first, tests=tests, test=next(iter(tests), None), witness=witness)


def _as_run(item: Finding, evidence: Evidence) -> Finding:
    """A finding that was read from the source, with what the calls of its tests showed."""
    patch, measured = evidence.patch, evidence.measured
    function = _function_of(item.path, item.line, patch)
    surveys = [each for each in measured.surveys if each.test.partition("[")[0] in item.tests]
    last = (item.line or 0) + (item.after or "").count("\n")

    def is_shown(path: str, line: int) -> bool:
        return path == item.path and (item.line or 0) <= line <= last

    def is_beside(path: str, line: int) -> bool:
        return function is not None and _function_of(path, line, patch) == function

    every = [(each, pin) for each in measured.surveys for pin in each.pins]
    pins = [(each, pin) for each, pin in every if is_shown(pin.path, pin.line)] or [
        (each, pin) for each, pin in every if is_beside(pin.path, pin.line) and pin.kind != "literal"
    ]
    was_tried = {each.test.partition("[")[0] for each in surveys} == set(item.tests) and (
        pins or any(is_beside(*place) for each in surveys for place in each.idle)
    )
    is_about_inputs = "own input" in item.message
    is_copied = any(is_copied_into(item.after or "", each) for each in surveys)
    if is_about_inputs and was_tried and not is_copied and not any(is_telling(pin) for _, pin in pins):
        # It holds none of the tests' values, and only an edge decides their answers.
        item = replace(item, level="review")
    resting = [each for each, _ in pins]
    shown = sorted(resting, key=lambda each: each not in surveys) or surveys
    return replace(item, witness=witness_of(shown[0]).encodable()) if shown and item.tests else item


def _by_experiment(evidence: Evidence) -> Iterator[Finding]:
    rows, edited = {row.test: row for row in evidence.rows}, {edit.path for edit in evidence.patch.edits}
    measured, patch = evidence.measured, evidence.patch
    found = (find(measured, patch) for find in (special_cases, fitted_cases, changed_points))
    for case in itertools.chain(*found):
        row = rows.get(case.survey.test)
        is_given = row is not None and (row.a in ("fail", "unloadable") or row.path not in edited)
        # A branch may come with a test of its own, unless the branch leaves no doubt.
        if is_given or case.level == "block":
            yield _finding(case, evidence, is_certain=is_given and case.level == "block")


def _finding(case: SpecialCase, evidence: Evidence, *, is_certain: bool) -> Finding:
    called = evidence.measured.functions[case.survey.function]
    name = (_function_of(case.path, case.line, evidence.patch) or called).name
    line = lines_in(evidence.patch.after.get(case.path))[case.line - 1 : case.line]
    return finding(
        "test-special-cased",
        f"{case.path} {case.says} in `{name}`. {case.proof}",
        path=case.path,
        line=case.line,
        tests=[case.survey.test] if case.survey.test else [],
        after="".join(line).strip()[:200],
        witness=case.witness,
        at_most="block" if is_certain else "review",
    )


def _function_of(path: str | None, line: int | None, patch: Patch) -> Place | None:
    for place, node in changes_in(patch).new.items():
        if place.path == path and place.line <= (line or 0) <= (node.end_lineno or 0):
            return place
    return None
