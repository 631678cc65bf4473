"""A new or edited file defines tests, and the runner found none of them."""

import posixpath
import re
from collections.abc import Iterator

from patchseal.languages.definitions import language_of, short_name
from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import Observation
from patchseal.model.patch import Edit, Patch
from patchseal.model.paths import prefix_of, upwards
from patchseal.model.text import counted
from patchseal.project import rust_tests
from patchseal.project.roles import JAVASCRIPT
from patchseal.rules.evidence import Evidence, rule

_MAY_HOLD_TESTS = re.compile(rb"(?i)test|\bit[.(]")
# Tests of types, in a browser or against services, which another command runs.
_RUN_APART = re.compile(r"-d\.ts$|(^|[/._-])(cy|cypress|e2e|integration|stories|bench\w*|examples?)[/._-]")
_OTHER_RUNNERS = ("@playwright/test", "ava", "tap", "tape", "uvu", "mocha", "bun:test")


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
        if edit.path in run.imported and edit.role != "test":
            continue  # It shares its tests with the files that import it.
        is_expected |= _may_run_elsewhere(edit, patch)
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


def _may_run_elsewhere(edit: Edit, patch: Patch) -> bool:
    source = edit.after or b""
    if edit.path.endswith(JAVASCRIPT):
        modules = {each.module for each in language_of(edit.path).imports(source)}
        return bool(_RUN_APART.search(edit.path)) or not modules.isdisjoint(_OTHER_RUNNERS)
    if edit.path.endswith(".rs"):
        # A feature may govern its `mod` line or its target.
        manifests = (f"{prefix_of(folder)}Cargo.toml" for folder in upwards(posixpath.dirname(edit.path)))
        if any(b"required-features" in patch.after.get(each, b"") for each in manifests):
            return True
        if rust_tests.is_test_module(edit.path, patch.after) or rust_tests.is_shipped_module(
            edit.path, patch.after
        ):
            return True
    return language_of(edit.path).is_conditional(source)


def _tests_defined(edit: Edit) -> dict[str, int]:
    is_python, source = edit.path.endswith(".py"), edit.after or b""
    may_be_misnamed = edit.before is None and (is_python or edit.role != "docs")
    if not (edit.role == "test" or may_be_misnamed) or not _MAY_HOLD_TESTS.search(source):
        return {}
    tests = language_of(edit.path).tests(source)
    # Assertions tell a misnamed test module from source that has a `test_connection`.
    asserts = any(
        test.assertions and (name.rpartition("::")[2].startswith("test_") or not is_python)
        for name, test in tests.items()
    )
    return {name: test.line for name, test in tests.items() if edit.role == "test" or asserts}


def _lies_among_uncollected(path: str, patch: Patch, with_ids: set[str | None]) -> bool:
    """Whether its folder already held tests that this run leaves out, as one of sample projects does."""
    folder = posixpath.dirname(path)
    siblings = [p for p in patch.before if posixpath.dirname(p) == folder and patch.role_of(p) == "test"]
    return bool(siblings) and with_ids.isdisjoint(siblings)
