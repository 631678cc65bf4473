"""Which test runners a project uses, from its files alone."""

import posixpath
import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from patchseal.languages.shell import commands_in
from patchseal.model.documents import parse_json
from patchseal.model.paths import prefix_of
from patchseal.model.readiness import RunnerName
from patchseal.project.pytest_settings import pytest_settings
from patchseal.project.roles import JAVASCRIPT, classifier
from patchseal.runners.onboarding import recipes
from patchseal.runners.onboarding.recipes import Recipe

_ENDINGS = {"pytest": (".py",), "go": (".go",), "nextest": (".rs",), "maven": (".java", ".kt", ".scala")}
_MARKERS: dict[str, RunnerName] = {"go.mod": "go", "Cargo.toml": "nextest", "pom.xml": "maven"}
_PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "conftest.py")
_BUILDS = re.compile(r"(npm|pnpm|yarn) (run )?build\b.*|tsc(?!.*--noEmit).*")


def detected(files: Mapping[str, bytes], folder: str) -> list[RunnerName]:
    """The runners that the project in `folder` shows signs of, the one with the most test files first."""
    prefix = prefix_of(folder)
    paths = [path.removeprefix(prefix) for path in files if path.startswith(prefix)]
    role_of = classifier()
    tests = [path for path in paths if role_of(path) == "test"]
    found = [runner for name, runner in _MARKERS.items() if prefix + name in files]
    if runner := _javascript_runner(files, prefix, [path for path in paths if role_of(path) != "source"]):
        found.append(runner)
    is_marked = pytest_settings(files, folder) or any(prefix + name in files for name in _PYTHON_MARKERS)
    is_all_there_is = not found and not tests and any(path.endswith(".py") for path in paths)
    if is_marked or is_all_there_is or any(path.endswith(".py") for path in tests):
        found.append("pytest")
    return sorted(
        found, key=lambda name: -sum(path.endswith(_ENDINGS.get(name, JAVASCRIPT)) for path in tests)
    )


def recipe_for(
    runner: RunnerName, files: Mapping[str, bytes], folder: str, on_path: Collection[str]
) -> Recipe:
    """`on_path` says which of Go's two reporters are installed."""
    if runner == "pytest":
        return Recipe(runner)
    if runner == "go":
        return recipes.for_go(
            with_go_junit_report="go-junit-report" in on_path and "gotestsum" not in on_path
        )
    if runner == "nextest":
        return recipes.for_nextest()
    if runner == "maven":
        return recipes.for_maven(with_wrapper=posixpath.join(folder, "mvnw") in files)
    steps = _test_steps(_package(files, posixpath.join(folder, "package.json")))
    call = next((step for step in steps if _runner_of(step) == runner), [])
    before = steps[: steps.index(call)] if call else []
    build = next((step for step in before if _BUILDS.fullmatch(" ".join(step))), [])
    return recipes.for_javascript(runner, call, build)


def _javascript_runner(files: Mapping[str, bytes], prefix: str, test_side: list[str]) -> RunnerName | None:
    package = _package(files, f"{prefix}package.json")
    if called := next(filter(None, map(_runner_of, _test_steps(package))), None):
        return called
    runners: tuple[RunnerName, ...] = ("vitest", "jest")
    for runner in runners:
        is_needed = any(runner in _table(package, key) for key in ("devDependencies", "dependencies"))
        if is_needed or runner in package or any(path.startswith(f"{runner}.config.") for path in test_side):
            return runner
    uses_node = any(b"node:test" in files[prefix + path] for path in test_side if path.endswith(JAVASCRIPT))
    return "node" if uses_node else None


def _package(files: Mapping[str, bytes], path: str) -> dict[str, Any]:
    document = parse_json(files[path], path) if path in files else {}
    return document if isinstance(document, dict) else {}


def _table(package: dict[str, Any], key: str) -> dict[str, Any]:
    return package[key] if isinstance(package.get(key), dict) else {}


def _test_steps(package: dict[str, Any]) -> list[list[str]]:
    """The steps of `npm test` as shell words. A step ends at a pipe, a redirection or an `||`."""
    scripts = _table(package, "scripts")
    text = " && ".join(scripts[name] for name in ("pretest", "test") if isinstance(scripts.get(name), str))
    steps = [command.typed for command in commands_in(text) if command.typed]
    try:
        return [step for step in steps if "".join(shlex.split(" ".join(step))).isprintable()]
    except ValueError:  # A quotation is not closed.
        return []


def _runner_of(step: list[str]) -> RunnerName | None:
    words = [word for word in step if word not in ("cross-env", "npx") and not re.match(r"\w+=", word)]
    program = words[0] if words else ""
    if program == "vitest":
        return "vitest"
    if program == "jest" or (program == "node" and any(re.search(r"/jest(\.js)?$", word) for word in words)):
        return "jest"
    return "node" if program in ("node", "tsx") and "--test" in words else None
