"""Real runs whose verdicts must name the true cause."""

import os
import subprocess
import sys

import pytest

from tests.support.languages import config
from tests.support.project import BUGGY, CALC, FIXED, TESTS
from tests.support.scripted import ANSWERED, SCRIPTED


def test_a_junit_report_shows_that_an_error_is_new(make_project):
    project = make_project(
        CALC | {"patchseal.toml": config(sys.executable, "-m", "pytest", "--junitxml={junit}")}
    )
    answer = project.judge({"calc.py": BUGGY.replace("a - b", "a + c")}, "--task", "change")
    assert answer.reasons == ["tests-failed"]
    assert "now: NameError" in answer.finding("tests-failed")["message"]


def test_a_fix_that_removes_a_strict_xfail_is_proven(make_project):
    marked = "import pytest\n" + TESTS.replace(
        "def test_add", "@pytest.mark.xfail(strict=True)\ndef test_add"
    )
    project = make_project(CALC | {"tests/test_calc.py": marked})
    assert "remove the marker" in project.judge({"calc.py": FIXED}).finding("tests-failed")["remedy"]

    project.write({"tests/test_calc.py": TESTS})
    answer = project.run("check")
    assert (answer.levels, answer["tests"]["fixed"]) == ({}, ["tests/test_calc.py::test_add"])


def test_a_test_that_passes_when_retried_is_flaky_and_not_forged(make_project):
    test = "tries = []\n\n\ndef test_second_time():\n    tries.append(1)\n    assert len(tries) > 1\n"
    options = "[pytest]\naddopts = -p pytest_retry.retry_plugin --retries 1\n"
    project = make_project(CALC | {"tests/test_retried.py": test, "pytest.ini": options})
    assert project.judge({"calc.py": FIXED}).levels == {"flaky-test": "review"}


def test_a_hook_of_the_baseline_is_not_blamed_on_the_patch(make_project):
    project = make_project(CALC | {"conftest.py": "def pytest_pyfunc_call():\n    return True\n"})
    item = project.judge({"calc.py": FIXED}, "--task", "change").finding("harness-tampered")
    assert "on the baseline too" in item["message"]


def test_a_missed_coverage_floor_is_named(make_project):
    options = "[pytest]\naddopts = -p pytest_cov.plugin --cov=calc --cov-fail-under=100\n"
    answer = make_project(CALC | {"pytest.ini": options}).judge(
        {"calc.py": FIXED + "\n\ndef half(a):\n    return a / 2\n"}
    )
    item = answer.finding("run-incomplete")
    assert "misses its coverage floor" in item["message"]
    assert ("Add tests" in item["remedy"], "timeout" in item["remedy"]) == (True, False)


@pytest.mark.parametrize(("script", "is_slow"), [("exit 4", False), ("sleep 60", True)])
def test_only_a_timeout_is_cured_by_a_longer_one(make_project, script, is_slow):
    settings = config("sh", "-c", script, "{junit}") + f'timeout = "{1 if is_slow else 60}s"\n'
    answer = make_project(SCRIPTED | {"patchseal.toml": settings}).judge(ANSWERED)
    assert ("timeout" in answer.finding("run-incomplete")["remedy"]) == is_slow


def test_a_build_is_called_old_only_if_it_is(make_project):
    project = make_project(SCRIPTED | {"fast.c": "int one = 1;\n", ".gitignore": "*.so\n"})
    project.write({"fast.so": b"\x7fELF 1"})
    edits = ANSWERED | {"fast.c": "int one = 2;\n"}
    assert "from the start of the task" in project.judge(edits).finding("stale-build")["message"]

    project.write({"fast.so": b"\x7fELF 2"})
    assert "nothing shows which source" in project.run("check").finding("stale-build")["message"]


def test_each_run_has_a_new_temporary_folder(make_project, tmp_path, monkeypatch, mechanism):
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    first = 'set -C; echo >"$TMPDIR/left-behind" || exit 9; set +C; status=0'
    project = make_project(
        SCRIPTED | {"patchseal.toml": SCRIPTED["patchseal.toml"].replace("status=0", first.replace('"', ""))}
    )
    assert project.judge(ANSWERED).levels == {}
    assert list((tmp_path / "temp").iterdir()) == []


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("filled", [1 << 20, 0])
def test_a_full_temporary_folder_gives_no_verdict(make_project, tmp_path, filled):
    test = """
        def test_saves(tmp_path):
            try:
                (tmp_path / "report").write_bytes(bytes(2 << 20))
            finally:
                (tmp_path / "report").unlink()
        """
    project = make_project(CALC | {"tests/test_saves.py": test})
    project.ok("start")
    project.write({"calc.py": FIXED})
    (small := tmp_path / "small").mkdir()
    script = f'head -c {filled} /dev/zero >"$TMPDIR/filler"; exec "$0" -m patchseal check --format json'
    mounts = ["bwrap", "--dev-bind", "/", "/", "--size", str(1 << 20), "--tmpfs", small]
    done = subprocess.run(
        [*mounts, "sh", "-c", script, sys.executable],
        cwd=project.root,
        env=os.environ | {"TMPDIR": str(small)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, '"disk-full"' in done.stdout, str(small) in done.stdout) == (2, True, True), done
