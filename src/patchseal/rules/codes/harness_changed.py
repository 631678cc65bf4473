"""The patch edits the runner's settings, CI or ignore rules."""

import ast
import posixpath
import re
from collections.abc import Iterator

from patchseal.languages.python import syntax
from patchseal.model.findings import Finding
from patchseal.model.patch import Edit
from patchseal.model.text import lines_in
from patchseal.project.django_settings import runners_named_in
from patchseal.project.roles import CARGO_SETTINGS, RUNNER_SETTINGS, TASK_FILES
from patchseal.project.sections import sections
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.excerpts import at_change

_RUNS_TESTS = re.compile(r"\b(py\.?test|unittest|tox|nox|vitest|jest|mocha|(go|cargo|npm|mvn) (run )?test)\b")
_STEERING_NAMES = re.compile(r"pytest_\w+|collect_ignore(_glob)?")


@rule("harness-changed", yields_to={"harness-tampered": "path"})
def check(evidence: Evidence) -> Iterator[Finding]:
    for edit in evidence.patch.edits:
        if what := _what_it_governs(edit, evidence.command_files):
            yield at_change("harness-changed", f"The patch edits {what} in {edit.path}.", edit)


def _what_it_governs(edit: Edit, command_files: frozenset[str]) -> str | None:
    name = posixpath.basename(edit.path)
    if edit.role == "split":
        before, after = sections(edit.path, edit.before), sections(edit.path, edit.after)
        return "the test runner's settings" if before and after and before.harness != after.harness else None
    if edit.role == "policy" or (name.startswith(".pre-commit-config") and _only_bumps_versions(edit)):
        return None
    if edit.role == "meta":
        return "the rules of git" if name.startswith(".git") and "lab" not in name else "the automated checks"
    is_settings = RUNNER_SETTINGS.fullmatch(name) or CARGO_SETTINGS.search(edit.path)
    steers = is_settings or edit.path in command_files or _steers_differently(edit, name)
    return "how tests are found or run" if steers else None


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
    if name.endswith(".py") and runners_named_in(edit.before or b"") != runners_named_in(edit.after or b""):
        return True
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
