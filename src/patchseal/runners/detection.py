"""Which test runners a project uses, from its files alone, and which one a command starts."""

import itertools
import posixpath
import re
from collections.abc import Mapping, Sequence

from patchseal.model.config import RunnerName
from patchseal.model.errors import InputError
from patchseal.model.paths import prefix_of
from patchseal.project.imports import imports_module
from patchseal.project.pytest_settings import pytest_settings
from patchseal.project.roles import JAVASCRIPT, classifier
from patchseal.project.sections import sections
from patchseal.runners.javascript import script
from patchseal.runners.junit_commands import NEXTEST
from patchseal.runners.python_suites import python_runner, test_modules

PYTHON_RUNNERS = ("pytest", "unittest", "django")
SCRIPT_RUNNERS = ("vitest", "jest", "node")
_ENDINGS = dict.fromkeys(PYTHON_RUNNERS, (".py",)) | {"go": (".go",), "cargo": (".rs",)}
_ENDINGS |= {"maven": (".java", ".kt", ".scala")}  # type: ignore[dict-item]
_MARKERS: dict[str, RunnerName] = {"go.mod": "go", "Cargo.toml": "cargo", "pom.xml": "maven"}
_COMMANDS: dict[tuple[str, str], RunnerName] = {
    ("go", "test"): "go",
    ("cargo", "test"): "cargo",
    ("cargo", "nextest"): "nextest",
}
_PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "conftest.py", "manage.py", "requirements.txt")
_NAMED_AS_A_TEST = re.compile(r"(test|spec)[^/]*$")
_IMPORTS: dict[RunnerName, str] = {"vitest": "vitest", "jest": "@jest/globals", "node": "node:test"}


def detected(files: Mapping[str, bytes], folder: str) -> list[RunnerName]:
    """The runners that the project in `folder` shows signs of, the likeliest first.

    That is the one with the most test files, unless this is a Python project with tests of its own.

    Raises:
        InputError: Only package.json could tell, and it is not JSON.
    """
    prefix, role_of = prefix_of(folder), classifier(folder=folder)
    paths = [path for path in files if path.startswith(prefix)]
    tests = [path for path in paths if role_of(path) == "test"]
    found = [runner for name, runner in _MARKERS.items() if prefix + name in files]
    is_marked = pytest_settings(files, folder) or any(prefix + name in files for name in _PYTHON_MARKERS)
    has_python_tests = any(path.endswith(".py") for path in tests) or test_modules(files, folder)
    if is_marked or has_python_tests:
        found.append(python_runner(files, folder))
    try:
        scripts = [path for path in paths if path.endswith(JAVASCRIPT)]
        suspects = [p for p in scripts if role_of(p) != "source" or _NAMED_AS_A_TEST.search(p)]
        found += filter(None, [_javascript_runner(files, folder, suspects)])
    except InputError:
        if not found:
            raise
    if not found and not tests and any(path.endswith(".py") for path in paths):
        return ["pytest"]

    def rank(name: RunnerName) -> tuple[bool, int, bool]:
        count = sum(path.endswith(_ENDINGS.get(name, JAVASCRIPT)) for path in tests)
        is_python = name in PYTHON_RUNNERS
        return bool(is_python and is_marked and has_python_tests), count, is_python == bool(has_python_tests)

    return sorted(found, key=rank, reverse=True)


def started_by(command: Sequence[str], files: Mapping[str, bytes], folder: str) -> RunnerName:
    """For a command that writes no JUnit report. One that shows nothing is taken to start pytest."""
    line = " ".join(command)
    if re.search(r"\bpy\.?test\b", line):
        return "pytest"
    # `env` may come before the program, and a toolchain after it.
    words = [posixpath.basename(word) for word in command if not word.startswith("+")]
    if compiled := next((_COMMANDS[pair] for pair in itertools.pairwise(words) if pair in _COMMANDS), None):
        return compiled
    if runner := script.call_for(command, files, folder).runner:
        return runner
    if re.search(r"\bmanage\.py test\b|\bdjango(-admin)? test\b", line):
        return "django"
    scripts = [files.get(posixpath.normpath(posixpath.join(folder, word)), b"") for word in command]
    if any(b"pytest" in text for text in scripts):
        return "pytest"
    if any(b"django" in text for text in scripts):
        return "django"
    return "unittest" if "unittest" in line or any(b"unittest" in text for text in scripts) else "pytest"


def reporting(command: Sequence[str]) -> RunnerName:
    """For a command that writes JUnit XML. The first release wrote one for cargo-nextest."""
    return "nextest" if tuple(command) == NEXTEST else "junit"


def _javascript_runner(files: Mapping[str, bytes], folder: str, test_side: list[str]) -> RunnerName | None:
    package = script.package_in(files, folder)
    if called := script.call_for(None, files, folder).runner:
        return called
    runners: tuple[RunnerName, ...] = ("vitest", "jest")
    for runner in runners:
        is_needed = any(runner in script.table(package, key) for key in ("devDependencies", "dependencies"))
        settings = (f"{prefix_of(folder)}{runner}.{kind}." for kind in ("config", "workspace"))
        if is_needed or runner in package or any(p.startswith(name) for name in settings for p in test_side):
            return runner
    vite = (sections(p, files[p]) for p in test_side if p.startswith(f"{prefix_of(folder)}vite.config."))
    if any(parts and b"test" in parts.harness.get("tests", ()) for parts in vite):
        return "vitest"
    for runner, module in _IMPORTS.items():
        if (runner == "node" or f"{prefix_of(folder)}package.json" in files) and any(
            imports_module(path, files[path], module) for path in test_side
        ):
            return runner
    return None
