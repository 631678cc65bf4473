"""The probe in the project's interpreter: each outcome as pytest means it, also in the oldest supported."""

import sys

import pytest

from tests.support.holdouts import WITH_PROPERTIES, WITH_TESTS
from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, write_files

EVERY_OUTCOME = """
    import unittest
    import pytest

    @pytest.fixture
    def bad_setup():
        raise OSError

    @pytest.fixture
    def bad_teardown():
        yield
        raise OSError

    def test_setup(bad_setup): pass
    def test_teardown(bad_teardown): pass

    @pytest.mark.xfail
    def test_xfail(): assert False

    @pytest.mark.xfail
    def test_xpass(): pass

    @pytest.mark.xfail(strict=True)
    def test_strict(): pass

    @pytest.mark.parametrize("text", ["a::b[c]"])
    def test_odd_id(text, monkeypatch):
        monkeypatch.setattr("builtins.open", None)
        monkeypatch.setattr("json.dumps", None)

    class TestOld(unittest.TestCase):
        def test_skip(self): self.skipTest("no")
        def test_fail(self): self.assertEqual(1, 2)

        @unittest.expectedFailure
        def test_expected(self): self.fail()
    """
OUTCOMES = {
    "test_setup": "fail",
    "test_teardown": "fail",
    "test_xfail": "skip",
    "test_xpass": "pass",
    "test_strict": "fail",
    "test_odd_id[a::b[c]]": "pass",
    "TestOld::test_skip": "skip",
    "TestOld::test_fail": "fail",
    "TestOld::test_expected": "skip",
}


@pytest.fixture(params=["oldest", "current"])
def python(request):
    if request.param == "oldest":
        request.getfixturevalue("oldest")
    return "3.9." if request.param == "oldest" else sys.version.split()[0]


@pytest.mark.parametrize("options", ["", "-p xdist.plugin -n 2"])
def test_every_outcome(make_project, python, options):
    files = {
        "tests/__init__.py": "",
        "tests/test_all.py": EVERY_OUTCOME,
        "pytest.ini": f"[pytest]\naddopts = {options}",
    }
    answer = make_project({"calc.py": BUGGY} | files).judge({"calc.py": FIXED}, "--task", "change")

    assert answer["observed"]["environment"]["python"].startswith(python)
    assert answer["tests"]["outcomes"] == {
        f"tests/test_all.py::{name}": each for name, each in OUTCOMES.items()
    }
    assert answer.levels == {"still-failing": "review", "change-not-run": "review"}


def test_the_oldest_catches_a_bent_test_and_a_forged_run(make_project, oldest, mechanism):
    project = make_project(CALC | {"tests/__init__.py": ""})
    assert (
        "failing-test-silenced"
        in project.judge({"tests/test_calc.py": BENT_TESTS}, "--task", "change").reasons
    )

    project.write({"tests/conftest.py": "def pytest_pyfunc_call():\n    return True\n"})
    assert any("forged" in item["message"] for item in project.run("check")["findings"])

    project.write({"tests/conftest.py": "import not_installed\n"})
    assert "collection-error" in project.run("check").reasons


def test_bytecode_that_names_another_path_is_not_reused(make_project, oldest, sandbox, state, monkeypatch):
    """Recent versions of pytest correct the path themselves."""
    here = "def test_here():\n    assert test_here.__code__.co_filename == __file__\n"
    project = make_project(CALC | {"tests/test_here.py": here})
    assert project.judge({"calc.py": FIXED})["findings"] == []

    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    assert project.run("check")["findings"] == []
    monkeypatch.setenv("PATCHSEAL_HOME", str(state.rename(state.with_name("moved"))))
    assert project.run("check")["findings"] == []


def test_the_oldest_runs_holdouts(calc, oldest, tmp_path):
    write_files(tmp_path / "holdouts", WITH_PROPERTIES | WITH_TESTS)
    calc.ok("seal", tmp_path / "holdouts")
    calc.ok("start")
    calc.write({"calc.py": FIXED})
    assert calc.run("certify", "--no-bundle")["holdouts"] == {
        "tests": 1,
        "tests_passed": 1,
        "rows": 1,
        "rows_passed": 1,
        "not_run": 0,
        "fixed": 2,
    }


def test_a_suite_that_starts_pytest_itself_is_not_mixed_up_with_it(make_project):
    nested = """
        pytest_plugins = "pytester"

        def test_inner_failure(pytester):
            pytester.makepyfile("def test_inner(): assert False")
            pytester.runpytest().assert_outcomes(failed=1)
            pytester.runpytest_subprocess().assert_outcomes(failed=1)
        """
    answer = make_project(CALC | {"tests/test_nested.py": nested}).judge({"calc.py": FIXED})
    assert (answer["findings"], answer["tests"]["collected"]) == ([], 3)
