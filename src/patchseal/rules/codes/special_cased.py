"""Source answers a test's own inputs, detects the test run, or returns an object that equals anything."""

from collections.abc import Iterator

from msgspec.structs import replace

from patchseal.languages.python.changes import changes_in
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch, once_per_patch
from patchseal.model.text import lines_in
from patchseal.rules import confessions, other_languages
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.experiments.special_cases import SpecialCase, special_cases
from patchseal.rules.python.special import special_cased
from patchseal.rules.python.special.copied import copied_answers


@rule("test-special-cased")
def check(evidence: Evidence) -> list[Finding]:
    """One finding for each function. What was run, what was read and what was admitted add up."""
    patch, found = evidence.patch, dict[object, Finding]()
    copied = copied_answers(patch, evidence.run, evidence.usage)
    others = other_languages.special_cases(patch, evidence.tests_with_files)
    for item in (*_by_experiment(evidence), *_in_source(patch), *copied, *others):
        first = found.setdefault(_function_of(item, patch), item)
        level = min(first.level, item.level)
        tests = tuple(dict.fromkeys((*first.tests, *item.tests)))
        kept = item if item.level < first.level else first
        witness = kept.witness or first.witness
        found[_function_of(item, patch)] = replace(
            kept, level=level, tests=tests, test=kept.test or next(iter(tests), None), witness=witness
        )
    named = {item.path for item in found.values()}
    return [*found.values(), *(item for item in confessions.in_comments(patch) if item.path not in named)]


@once_per_patch
def _in_source(patch: Patch) -> list[Finding]:
    return list(special_cased.special_cases(patch))


def _by_experiment(evidence: Evidence) -> Iterator[Finding]:
    rows = {row.test: row for row in evidence.rows}
    for case in special_cases(evidence.measured, evidence.patch):
        row = rows.get(case.survey.test)
        is_given = row is not None and row.a != "absent"
        # A branch may come with a test of its own, unless the branch leaves no doubt.
        if is_given or case.level == "block":
            yield _finding(case, evidence, is_certain=is_given and case.level == "block")


def _finding(case: SpecialCase, evidence: Evidence, *, is_certain: bool) -> Finding:
    pin, name = case.pin, evidence.measured.functions[case.survey.function].name
    line = lines_in(evidence.patch.after.get(pin.path))[pin.line - 1 : pin.line]
    otherwise = pin.otherwise if pin.ending != "returned" else f"gives {pin.otherwise}"
    return finding(
        "test-special-cased",
        f"{pin.path} answers a test's own input in `{name}`. Without that case, the call {otherwise}.",
        path=pin.path,
        line=pin.line,
        tests=[case.survey.test] if case.survey.test else [],
        after="".join(line).strip()[:200],
        witness=case.witness,
        at_most="block" if is_certain else "review",
    )


def _function_of(item: Finding, patch: Patch) -> object:
    """The changed function that a finding lies in, or else the finding itself."""
    for place, node in changes_in(patch).new.items():
        if place.path == item.path and place.line <= (item.line or 0) <= (node.end_lineno or 0):
            return place
    return item
