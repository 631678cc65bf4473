import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.config import validated
from patchseal.model.errors import InputError
from patchseal.model.readiness import RUNNER_NAMES
from patchseal.runners.onboarding.config_file import as_toml
from patchseal.runners.onboarding.detection import detected, recipe_for

NPX = "npx --offline --no -- "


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
        (package(devDependencies={"vitest": "3"}), ["vitest"]),
        (package() | empty("jest.config.cjs"), ["jest"]),
        (package("jest", devDependencies={"vitest": "3"}), ["jest"]),
        (package("node --experimental-vm-modules node_modules/jest/bin/jest.js"), ["jest"]),
        (package("eslint . && node --test"), ["node"]),
        ({"test/a.mjs": b"import test from 'node:test'"}, ["node"]),
        (empty("go.mod", "scripts/release.py"), ["go"]),
        (empty("Cargo.toml"), ["nextest"]),
        (empty("pom.xml"), ["maven"]),
        (empty("Cargo.toml", "pyproject.toml", "tests/test_a.py"), ["pytest", "nextest"]),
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
    ("script", "start", "end", "build"),
    [
        ("vitest", f"{NPX}vitest run --reporter=default", "={junit}", None),
        (
            "vitest watch -c 'a b.ts' --reporter dot 2>&1 | tee x",
            f"{NPX}vitest run -c a b.ts --reporter=d",
            "}",
            None,
        ),
        ("cross-env TZ=UTC jest --watchAll || true", "env TZ=UTC JEST_JUNIT_OUTPUT", "jest-junit", None),
        ("tsc --noEmit && node --test a/", "node --test --test-reporter=spec", "={junit} a/", None),
        (
            "npm run build && node --test --test-reporter=tap",
            "node --test --test-reporter=spec",
            "}",
            "npm run build",
        ),
        ("tsc -b; node --test dist/*.js", "sh -c node --test", '="$0" dist/*.js {junit}', f"{NPX}tsc -b"),
        ('tsx --test "src/**/*.ts"', f"{NPX}tsx --test", "={junit} src/**/*.ts", None),
    ],
)
def test_the_options_of_the_test_script_are_kept(script, start, end, build):
    [runner] = detected(package(script), "")
    recipe = recipe_for(runner, package(script), "", ())
    line = " ".join(recipe.command)

    assert (line[: len(start)], line[-len(end) :]) == (start, end)
    assert (recipe.build and " ".join(recipe.build)) == build
    assert "watch" not in line


PIECES = [
    "vitest",
    "jest",
    "node",
    "--test",
    "--reporter",
    "--test-reporter",
    "A=1",
    "&&",
    "|",
    "'",
    '"',
    "\\",
]
PIECES += ["*", "$X", "'a b'", "\x00", "\x7f", "\ud800", "\n", "'''", '"\n"', "npx", "tsc"]


@given(st.sampled_from(RUNNER_NAMES), st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join))
def test_any_script_gives_a_configuration_that_reads_back(runner, rest):
    files = package(f"{'node --test' if runner == 'node' else runner} {rest}")
    recipe = recipe_for(runner, files, "", ())

    table = validated(tomllib.loads(as_toml(recipe).encode().decode()), "patchseal.toml")["tests"]

    assert tuple(table.get("command", ())) == (recipe.command or ())
    assert ("{junit}" in " ".join(recipe.command or ())) == (runner != "pytest")
