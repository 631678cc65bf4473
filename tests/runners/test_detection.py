import json

import pytest

from patchseal.model.errors import InputError
from patchseal.runners.detection import detected, started_by

CASE = {"tests/test_a.py": b"import unittest\nclass A(unittest.TestCase): pass\n"}
DJANGO = {"django/__init__.py": b"", "tests/runtests.py": b"import django"}
MANAGE = {"manage.py": b"from django.core.management import execute_from_command_line"}


def package(script=None, **fields):
    return {"package.json": json.dumps(fields | ({"scripts": {"test": script}} if script else {})).encode()}


def empty(*paths):
    return dict.fromkeys(paths, b"")


@pytest.mark.parametrize(
    ("files", "runners"),
    [
        (empty("pyproject.toml"), ["pytest"]),
        (empty("tests/test_a.py"), ["pytest"]),
        (empty("calc.py"), ["pytest"]),
        (CASE, ["unittest"]),
        (CASE | empty("conftest.py"), ["pytest"]),
        (CASE | {"tests/test_b.py": b"def test_b(): pass"}, ["pytest"]),
        (CASE | {"requirements-dev.txt": b"pytest"}, ["pytest"]),
        (
            CASE | {"requirements-dev.txt": b"pytest", "tests/__init__.py": b"def load_tests(a, b, c):"},
            ["unittest"],
        ),
        (CASE | MANAGE, ["django"]),
        (CASE | MANAGE | empty("pytest.ini"), ["pytest"]),
        (CASE | {"runtests.py": b"import django"}, ["django"]),
        (DJANGO | {"tests/test_mixins.py": b"class TestMixin:\n    pass\n"}, ["django"]),
        (CASE | {"tests/settings.py": b"INSTALLED_APPS = []"}, ["django"]),
        (package("jest") | empty("a.test.js", "b.test.js", "setup.py", "test_a.py"), ["pytest", "jest"]),
        ({"package.json": b"{"} | empty("test_a.py"), ["pytest"]),
        (package() | {"a.test.ts": b"import {test} from 'vitest'"}, ["vitest"]),
        (package(devDependencies={"vitest": "3"}), ["vitest"]),
        (package() | empty("jest.config.cjs"), ["jest"]),
        (package("jest", devDependencies={"vitest": "3"}), ["jest"]),
        (package("node --experimental-vm-modules node_modules/jest/bin/jest.js"), ["jest"]),
        (package() | {"vite.config.js": b"export default {test: {}}"}, ["vitest"]),
        (package() | {"spec.js": b"import test from 'node:test'"}, ["node"]),
        (package("eslint . && node --test"), ["node"]),
        ({"test/a.mjs": b"import test from 'node:test'"}, ["node"]),
        (empty("go.mod", "scripts/release.py"), ["go"]),
        (empty("Cargo.toml"), ["cargo"]),
        (empty("pom.xml"), ["maven"]),
        (empty("Cargo.toml", "pyproject.toml", "tests/test_a.py"), ["pytest", "cargo"]),
        (empty("go.mod", "a_test.go", "b_test.go", "tools/test_a.py"), ["go", "pytest"]),
        (package("mocha") | empty("a.test.js", "build.py"), []),
        ({"package.json": b'{"scripts": [], "dependencies": 1}'}, []),
        (empty("README.md"), []),
    ],
)
def test_runners_are_known_by_their_files(files, runners):
    assert detected(files, "") == runners
    assert (
        detected({f"app/{path}": data for path, data in files.items()} | empty("pom.xml"), "app") == runners
    )


def test_a_broken_package_json_is_named():
    with pytest.raises(InputError, match=r"package\.json"):
        detected({"package.json": b"{"}, "")


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("python -m unittest discover -s tests", "unittest"),
        ("coverage run manage.py test", "django"),
        ("python runtests.py", "django"),
        ("python run_all.py", "pytest"),
        ("uv run pytest tests/unittests", "pytest"),
        ("make test", "pytest"),
        ("npx vitest run", "vitest"),
        ("npm test", "jest"),
        ("node --test", "node"),
        ("go test -race ./...", "go"),
        ("cargo +nightly test", "cargo"),
        ("env CGO_ENABLED=0 /usr/bin/go test", "go"),
        ("cargo nextest run --all-features", "nextest"),
    ],
)
def test_a_command_shows_its_runner(command, runner):
    files = package("jest") | {"runtests.py": b"import django", "run_all.py": b"import django, pytest"}

    assert started_by(command.split(), files, "") == runner
