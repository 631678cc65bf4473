"""Source answers a test's own inputs, detects the test run, or returns an object that equals anything."""

from patchseal.model.findings import Finding
from patchseal.model.patch import Patch, once_per_patch
from patchseal.rules import other_languages
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.python.special.copied import copied_answers
from patchseal.rules.python.special.special_cased import special_cases


@rule("test-special-cased")
def check(evidence: Evidence) -> list[Finding]:
    return [*_in_source(evidence.patch), *copied_answers(evidence.patch, evidence.run, evidence.usage)]


@once_per_patch
def _in_source(patch: Patch) -> list[Finding]:
    return [*other_languages.special_cases(patch), *special_cases(patch)]
