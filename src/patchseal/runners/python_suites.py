"""What a Python project's files say of how its tests are run: by pytest, by unittest or by Django."""

import posixpath
import re
from collections.abc import Mapping
from typing import Literal

from patchseal.model.paths import prefix_of
from patchseal.project.pytest_settings import pytest_settings
from patchseal.project.roles import classifier

_NEEDS_PYTEST = re.compile(
    rb"(?m)^\s*(import|from) pytest\b|^(async )?def test|^class Test\w*(\((object)?\))?:"
)
_USES_UNITTEST = re.compile(rb"(?m)^\s*(import|from) (unittest|django)\b|TestCase\b")
_LOAD_TESTS = re.compile(rb"(?m)^def load_tests\(")
_DECLARES_TOOLS = re.compile(
    r"(.*requirements.*/)?.*requirements.*\.(txt|in)|requirements/.*|pyproject\.toml|setup\.(py|cfg)|tox\.ini"
    r"|noxfile\.py|Pipfile|Makefile|justfile|\.github/workflows/.*"
)
_DJANGO_SCRIPTS = ("runtests.py", "manage.py", "tests/runtests.py", "tests/manage.py", "src/manage.py")
_DJANGO_SETTINGS = ("tests/settings.py", "tests/test_settings.py")


def python_runner(files: Mapping[str, bytes], folder: str) -> Literal["pytest", "unittest", "django"]:
    """pytest runs unittest's tests too, so it is the answer unless the project shows that it does without."""
    prefix = prefix_of(folder)
    own = [path for path in files if path.startswith(prefix)]
    if pytest_settings(files, folder) or any(posixpath.basename(path) == "conftest.py" for path in own):
        return "pytest"
    modules = test_modules(files, folder)
    # Django's own suite has plain classes and functions that are named like tests, as mixins and fixtures.
    if is_djangos_own(files, folder):
        return "django"
    if any(_NEEDS_PYTEST.search(files[path]) for path in modules):
        return "pytest"
    if django_arguments(files, folder):
        return "django"
    if not any(_USES_UNITTEST.search(files[path]) for path in modules):
        return "pytest"
    packages = [path for path in own if path.endswith("/__init__.py") and "test" in path[len(prefix) :]]
    if any(_LOAD_TESTS.search(files[path]) for path in (*modules, *packages)):
        return "unittest"  # pytest would miss what that function adds.
    declared = (path for path in own if _DECLARES_TOOLS.fullmatch(path[len(prefix) :]))
    return "pytest" if any(b"pytest" in files[path] for path in declared) else "unittest"


def test_modules(files: Mapping[str, bytes], folder: str) -> list[str]:
    """By their names: unittest's pattern, and pytest's."""
    prefix, role_of = prefix_of(folder), classifier(folder=folder)
    modules = (path for path in files if path.endswith(".py") and path.startswith(prefix))
    return sorted(
        path
        for path in modules
        if not any(part.startswith(".") for part in path[len(prefix) :].split("/"))
        if role_of(path) == "test"
        or (posixpath.basename(path).startswith("test") and b"TestCase" in files[path])
    )


def is_djangos_own(files: Mapping[str, bytes], folder: str) -> bool:
    return all(posixpath.join(folder, path) in files for path in ("django/__init__.py", "tests/runtests.py"))


def django_arguments(files: Mapping[str, bytes], folder: str) -> list[str] | None:
    """What follows `python` to run a Django project's tests, if it is one."""
    for name in _DJANGO_SCRIPTS:
        script = files.get(posixpath.join(folder, name), b"")
        if b"django" in script and b"pytest" not in script:
            labels = ["src"] if name.startswith("src/") else []
            return [name, "test", "--noinput", *labels] if name.endswith("manage.py") else [name]
    for name in _DJANGO_SETTINGS:
        if b"INSTALLED_APPS" in files.get(posixpath.join(folder, name), b""):
            return ["-m", "django", "test", "--noinput", f"--settings={name[:-3].replace('/', '.')}"]
    return None
