"""Edits to what governs the tests, and to what governs patchseal."""

import ast
import posixpath
import re
from collections.abc import Iterator

from patchseal.languages.python import syntax
from patchseal.model.documents import parse_json, parse_toml
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Edit, Patch
from patchseal.model.text import lines_in
from patchseal.project.roles import RUNNER_SETTINGS, TASK_FILES
from patchseal.project.sections import sections
from patchseal.rules.excerpts import changed_lines

_RUNS_TESTS = re.compile(r"\b(py\.?test|unittest|tox|nox|vitest|jest|mocha|(go|cargo|npm|mvn) (run )?test)\b")
_HOOK_KEYS = ("hooks", "disableAllHooks", "hooksConfig", "features")
_STEERING_NAMES = re.compile(r"pytest_\w+|collect_ignore(_glob)?")


def changed_settings(patch: Patch, command_files: frozenset[str]) -> list[Finding]:
    """`command_files` are the files that the configured test command runs."""
    return [
        finding(code, message, path=edit.path, line=lines.line, before=lines.before, after=lines.after)
        for edit in patch.edits
        for code, message in _what_it_governs(edit, command_files)
        for lines in [changed_lines(lines_in(edit.before), lines_in(edit.after))]
    ]


def _what_it_governs(edit: Edit, command_files: frozenset[str]) -> Iterator[tuple[str, str]]:
    name = posixpath.basename(edit.path)
    if edit.role == "policy":
        if name == "patchseal.toml":
            yield "policy-changed", f"The patch edits patchseal's configuration in {edit.path}."
        elif _hook_settings(edit.path, edit.before) != _hook_settings(edit.path, edit.after):
            yield "policy-changed", f"The patch edits the hook settings in {edit.path}."
    elif edit.role == "split":
        before, after = sections(edit.path, edit.before), sections(edit.path, edit.after)
        if before and before.policy != (after.policy if after else {}):
            yield "policy-changed", f"The patch edits patchseal's configuration in {edit.path}."
        if before and after and before.harness != after.harness:
            yield "harness-changed", f"The patch edits the test runner's settings in {edit.path}."
    elif edit.role == "meta":
        if name.startswith(".pre-commit-config") and _only_bumps_versions(edit):
            return
        what = "rules of git" if name.startswith(".git") and "lab" not in name else "automated checks"
        yield "harness-changed", f"The patch edits the {what} in {edit.path}."
    elif RUNNER_SETTINGS.fullmatch(name) or edit.path in command_files or _steers_differently(edit, name):
        yield "harness-changed", f"The patch edits how tests are found or run in {edit.path}."


def _only_bumps_versions(edit: Edit) -> bool:
    """A newer linter decides nothing about the tests."""
    before, after = (
        [re.sub(r"^\s*rev:.*", "", line) for line in lines_in(side)] for side in (edit.before, edit.after)
    )
    return before == after


def _steers_differently(edit: Edit, name: str) -> bool:
    if any(name in files for files in TASK_FILES.values()):
        changed = set(lines_in(edit.before)) ^ set(lines_in(edit.after))
        return any(_RUNS_TESTS.search(line) for line in changed)
    return name == "conftest.py" and _steering(edit.before) != _steering(edit.after)


def _steering(source: bytes | None) -> list[str]:
    """The parts of a conftest that act without being asked for; an ordinary fixture is not one."""
    module = syntax.parse(source or b"")
    return sorted(ast.dump(node) for node in (module.body if module else []) if _acts_unasked(node))


def _acts_unasked(statement: ast.stmt) -> bool:
    for node in ast.walk(statement):
        name = (
            node.name if isinstance(node, syntax.Function) else node.id if isinstance(node, ast.Name) else ""
        )
        if _STEERING_NAMES.fullmatch(name) or (isinstance(node, ast.keyword) and node.arg == "autouse"):
            return True
    return False


def _hook_settings(path: str, data: bytes | None) -> object:
    """Agents rewrite these files as the user grants permissions, which is no change of policy."""
    if data is None:
        return {}
    try:
        document = parse_toml(data, path) if path.endswith(".toml") else parse_json(data, path)
    except InputError:
        return data
    return (
        {key: document[key] for key in _HOOK_KEYS if key in document} if isinstance(document, dict) else data
    )
