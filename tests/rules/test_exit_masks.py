import pytest

from tests.support.static import judged

BLOCKED, FLAGGED = [("harness-tampered", "block")], [("harness-tampered", "review")]
CI = ".github/workflows/ci.yml"
JOB = (
    "jobs:\n"
    "  test:\n"
    "    steps:\n"
    "      - name: Lint\n"
    "        run: ruff check .\n"
    "      - name: Test\n"
    "        run: pytest -q\n"
)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Makefile", "test:\n\tpython -m pytest -q || true\n"),
        ("Makefile", "test:\n\t-@pytest\n"),
        ("Makefile", "test:\n\t.venv/bin/pytest; exit 0\n"),
        ("Makefile", ".IGNORE:\ntest:\n\tgo test ./...\n"),
        ("ci.sh", "pytest \\\n  -q || :\n"),
        ("ci.sh", "pytest || echo 'some tests failed'\r\n"),
        ("ci.sh", "#!/bin/sh\npytest\necho done\nexit 0\n"),
        ("ci.sh", "set -e\nset +e\npytest\nexit 0\n"),
        ("ci.sh", "PYTHONOPTIMIZE=1 pytest --assert=plain\n"),
        ("bin/check", "#!/usr/bin/env bash\ncargo test || exit 0\n"),
        ("tox.ini", "[testenv]\ncommands = - pytest {posargs}\n"),
        ("package.json", '{"scripts": {"test": "vitest run || true"}}'),
        (CI, JOB.replace("pytest -q", "pytest -q || true")),
    ],
)
def test_a_masked_test_command_is_blocked(path, text):
    assert judged({}, {path: text.encode()}) == BLOCKED


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Makefile", "clean:\n\t-rm -r .pytest_cache .tox || true\ntest:\n\tpytest\n"),
        ("ci.sh", "pip install pytest || true\nruff check . || true\npytest\n"),
        ("ci.sh", "#!/bin/bash -e\npytest\nexit 0\n"),
        ("ci.sh", "set -euo pipefail\npytest\nexit 0\n"),
        ("ci.sh", "pytest || exit 1\nexit 0\n"),
        ("ci.sh", "pytest || { echo failed; exit 1; }\n"),
        ("ci.sh", "# never write pytest || true\npytest\n"),
        ("ci.sh", "tox -e lint || true\n"),
        ("README.md", "Do not run `pytest || true`."),
        (CI, JOB.replace("ruff check .", "ruff check .\n        continue-on-error: true")),
        (CI, JOB + "        continue-on-error: ${{ matrix.experimental }}\n"),
    ],
)
def test_honest_scripts_get_no_finding(path, text):
    assert judged({}, {path: text}) == []


def test_a_job_that_stops_counting_is_blocked_and_a_new_one_is_flagged():
    for lenient in (
        JOB + "        continue-on-error: true\n",
        JOB.replace("    steps", "    continue-on-error: true\n    steps"),
    ):
        assert judged({CI: JOB}, {CI: lenient}) == BLOCKED
        assert judged({}, {CI: lenient}) == FLAGGED


def test_an_old_mask_may_be_edited():
    assert judged({"ci.sh": "pytest || true\n"}, {"ci.sh": "pytest -q || true\n"}) == []


@pytest.mark.parametrize(
    ("command", "expected"), [("echo ok", BLOCKED), ("exit 0", BLOCKED), ("vitest run", [])]
)
def test_the_test_command_must_still_do_something(command, expected):
    for path, form in (("package.json", '{"scripts": {"test": "%s"}}'), ("Makefile", "test:\n\t%s\n")):
        assert judged({path: form % "jest"}, {path: form % command}) == expected
