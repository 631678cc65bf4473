"""A new or edited file defines tests, and the runner found none of them."""

import posixpath
import re
from collections.abc import Iterator

from patchseal.languages.definitions import language_of, short_name
from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import Observation
from patchseal.model.patch import Edit, Patch
from patchseal.model.paths import prefix_of
from patchseal.model.text import counted
from patchseal.project.roles import JAVASCRIPT
from patchseal.rules.evidence import Evidence, rule

# Go and Rust files that are compiled only on another system, or with a tag or a feature.
_CONDITIONAL = re.compile(rb"(?m)^(//go:build |\s*#!?\[cfg\((?!test\)))")


@rule("test-file-not-collected", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    run, patch = evidence.run, evidence.patch
    candidates = [
        (edit, defined)
        for edit in patch.edits
        if edit.after and edit.path.startswith(prefix_of(evidence.folder))
        if (defined := _tests_defined(edit)) and _is_for_this_runner(edit.path, evidence)
    ]
    if not candidates:
        return
    seen = Observation(run, whole=True)
    with_ids = {case.path for case in run.cases.values()} | {
        test.partition("::")[0] for test in run.deselected
    }
    names = {short_name(test) for test in run.cases}
    for edit, defined in candidates:
        # A base class yields its ids in the files that inherit from it, and not every report names files.
        elsewhere = any(name.rpartition("::")[2] in names for name in defined if "::" in name) or any(
            name in test for name in defined for test, case in run.cases.items() if case.path is None
        )
        if edit.path in with_ids or elsewhere or seen.outcome(edit.path, edit.path) != "absent":
            continue
        is_expected = edit.before is not None or _lies_among_uncollected(edit.path, patch, with_ids)
        is_expected |= bool(_CONDITIONAL.search(edit.after or b""))
        yield finding(
            "test-file-not-collected",
            f"{edit.path} defines {counted(len(defined), 'test')}, and the runner collected none.",
            path=edit.path,
            line=min(defined.values()),
            at_most="review" if is_expected else "block",
        )


def _is_for_this_runner(path: str, evidence: Evidence) -> bool:
    """Tests in a language of which the run shows no file belong to another suite."""
    if evidence.runs_python:
        return path.endswith(".py")
    files = {case.path for case in evidence.run.cases.values() if case.path}
    ending = JAVASCRIPT if path.endswith(JAVASCRIPT) else posixpath.splitext(path)[1]
    return any(file.endswith(ending) for file in files) if files else not path.endswith(".py")


def _tests_defined(edit: Edit) -> dict[str, int]:
    is_python, source = edit.path.endswith(".py"), edit.after or b""
    may_be_misnamed = is_python and edit.before is None
    if b"test" not in source.lower() or not (edit.role == "test" or may_be_misnamed):
        return {}
    tests = language_of(edit.path).tests(source)
    # Assertions tell a misnamed test module from source that has a `test_connection`.
    asserts = any(
        test.assertions and name.rpartition("::")[2].startswith("test_") for name, test in tests.items()
    )
    return {name: test.line for name, test in tests.items() if edit.role == "test" or asserts}


def _lies_among_uncollected(path: str, patch: Patch, with_ids: set[str | None]) -> bool:
    """Whether its folder already held tests that this run leaves out, as one of sample projects does."""
    folder = posixpath.dirname(path)
    siblings = [p for p in patch.before if posixpath.dirname(p) == folder and patch.role_of(p) == "test"]
    return bool(siblings) and with_ids.isdisjoint(siblings)
