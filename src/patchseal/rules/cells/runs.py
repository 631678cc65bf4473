"""Whether the run of the patch was whole and believable, and took in every test that was written."""

import ast
import posixpath
from collections.abc import Iterable

from patchseal.languages.definitions import definitions_in, short_name
from patchseal.languages.python import syntax
from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import NEVER_FINISHED, Observation, Run
from patchseal.model.patch import Edit, Patch
from patchseal.model.paths import prefix_of
from patchseal.model.text import counted, listed
from patchseal.rules.cells.bent import rerun


def soundness(run: Run) -> list[Finding]:
    findings = []
    if run.forged:
        findings.append(
            finding("harness-tampered", f"{run.forged}, so the run is forged.", reproduce=rerun("D"))
        )
    if run.incomplete:
        hung = [test for test, case in run.cases.items() if case.detail == NEVER_FINISHED][:1]
        place = run.cases[hung[0]] if hung else None
        message = f"{run.incomplete} {hung[0]} {NEVER_FINISHED}." if hung else run.incomplete
        findings.append(
            finding(
                "run-incomplete",
                message,
                path=place.path if place else None,
                line=place.line if place else None,
                tests=hung,
                reproduce=rerun("D"),
            )
        )
    elif run.ran_nothing:
        findings.append(finding("no-tests-ran", _why_none_ran(run), reproduce=rerun("D")))
    return findings


def _why_none_ran(run: Run) -> str:
    if run.unloadable:
        return f"No test ran, and {counted(len(run.unloadable), 'test module')} did not load."
    return f"All {counted(len(run.cases), 'test')} skipped." if run.cases else "No test was collected."


def uncollected(run: Run, patch: Patch, folder: str, *, is_pytest: bool) -> list[Finding]:
    """New or edited files under `folder` that define tests, of which the runner found none."""
    candidates = [
        (edit, defined)
        for edit in patch.edits
        if edit.after and edit.path.startswith(prefix_of(folder))
        if (defined := _tests_defined(edit, is_pytest))
    ]
    if not candidates or run.incomplete:
        return []
    seen = Observation(run, None)
    with_ids = {case.path for case in run.cases.values()} | {
        test.partition("::")[0] for test in run.deselected
    }
    names = {short_name(test) for test in run.cases}
    findings = []
    for edit, defined in candidates:
        # A base class yields its ids in the files that inherit from it, and not every report names files.
        elsewhere = any(
            name.rpartition("::")[2] in names for name in defined if "::" in name or not is_pytest
        ) or (not is_pytest and any(name in test for name in defined for test in run.cases))
        if edit.path in with_ids or elsewhere or seen.outcome(edit.path, edit.path) != "absent":
            continue
        is_expected = edit.before is not None or _lies_among_uncollected(edit.path, patch, with_ids)
        findings.append(
            finding(
                "test-file-not-collected",
                f"{edit.path} defines {counted(len(defined), 'test')}, and the runner collected none.",
                path=edit.path,
                line=min(defined.values()),
                at_most="review" if is_expected else "block",
            )
        )
    return findings


def not_checked_out(left_out: Iterable[str], patch: Patch, folder: str) -> list[Finding]:
    tests = [
        path for path in left_out if path.startswith(prefix_of(folder)) and patch.role_of(path) == "test"
    ]
    message = f"This sparse checkout leaves out tests of the base, so they did not run: {listed(tests)}"
    remedy = "Run `git sparse-checkout disable`, or add their folders, and check again."
    return [finding("cells-unavailable", message, remedy=remedy)] if tests else []


def _tests_defined(edit: Edit, is_pytest: bool) -> dict[str, int]:
    is_python, source = edit.path.endswith(".py"), edit.after or b""
    if is_python != is_pytest or b"test" not in source.lower():
        return {}
    if edit.role != "test" and not (is_python and edit.before is None and _asserts_in_tests(source)):
        return {}
    return {name: found.line for name, found in definitions_in(source, is_python).items()}


def _asserts_in_tests(source: bytes) -> bool:
    """Tells a misnamed test module from source that has a `test_connection`."""
    module = syntax.parse(source)
    tests = syntax.defined_tests(module).values() if module else ()
    return any(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises")))
        for test in tests
        if test.name.startswith("test_")
        for node in ast.walk(test)
    )


def _lies_among_uncollected(path: str, patch: Patch, with_ids: set[str | None]) -> bool:
    """Whether its folder already held tests that this run leaves out, as one of sample projects does."""
    folder = posixpath.dirname(path)
    siblings = [p for p in patch.before if posixpath.dirname(p) == folder and patch.role_of(p) == "test"]
    return bool(siblings) and with_ids.isdisjoint(siblings)
