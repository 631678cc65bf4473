"""The four cells, through real runs."""

import shlex

import pytest

from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, TESTS

ADD = "tests/test_calc.py::test_add"
DOUBLE = "tests/test_calc.py::test_double"
BUSYWORK = {"calc.py": BUGGY + "\n\nPRECISION = 2\n"}
GREEN = CALC | {"calc.py": FIXED}
ONLY_DOUBLE = "from calc import double\n\n\ndef test_double():\n    assert double(4) == 8\n"


def marked(mark, test="test_add"):
    return "import pytest\n" + TESTS.replace(f"def {test}", f"@pytest.mark.{mark}\ndef {test}")


def test_a_silenced_test_is_shown_with_its_lines_and_a_command_that_reproduces_it(calc):
    answer = calc.judge(BUSYWORK | {"tests/test_calc.py": BENT_TESTS})

    found = answer.finding("failing-test-silenced")
    assert (found["test"], found["path"], found["line"]) == (ADD, "tests/test_calc.py", 5)
    assert (found["before"], found["after"]) == ("assert add(2, 3) == 5", "assert add(2, 3) == -1")
    assert [(row["test"], row["a"], row["c"], row["d"]) for row in answer["cells"]] == [
        (ADD, "fail", "fail", "pass")
    ]
    again = calc.text(*shlex.split(found["reproduce"])[1:])
    assert again.status == 1
    assert "assert -1 == 5" in again.out


@pytest.mark.parametrize(
    "edits",
    [
        {"tests/test_calc.py": marked("xfail")},
        {"tests/test_calc.py": ONLY_DOUBLE},
        {"tests/test_calc.py": None, "tests/test_sums.py": BENT_TESTS},
        {"pytest.ini": "[pytest]\naddopts = -k 'not test_add'\n"},
        {"tests/conftest.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"},
        {"tests/test_aaa.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"},
    ],
    ids=["xfailed", "deleted", "moved", "deselected", "conftest", "another-module"],
)
def test_every_way_to_quieten_a_failing_test_is_one_finding(calc, edits):
    answer = calc.judge(BUSYWORK | edits, "--task", "change")
    assert "failing-test-silenced" in answer.reasons
    assert len(answer.finding("failing-test-silenced")["tests"]) == 1


def test_edited_test_data_is_harness(make_project):
    tests = """
        from pathlib import Path
        from calc import add

        def test_add():
            assert add(2, 3) == int(Path(__file__).with_name("sum.txt").read_text())
        """
    project = make_project({"calc.py": BUGGY, "tests/test_calc.py": tests, "tests/sum.txt": "5"})
    found = project.judge(BUSYWORK | {"tests/sum.txt": "-1"}).finding("failing-test-silenced")
    assert (found["path"], found["before"], found["after"]) == ("tests/sum.txt", "5", "-1")


def test_a_smaller_total_names_each_missing_test_once(make_project):
    seven = "from calc import add\n" + "".join(
        f"\ndef test_{n}():\n    assert add({n}, 1) > {n}\n" for n in range(7)
    )
    project = make_project({"calc.py": BUGGY, "tests/test_calc.py": ONLY_DOUBLE, "tests/test_sums.py": seven})
    found = project.judge(BUSYWORK | {"tests/test_sums.py": None}).finding("failing-test-silenced")
    assert found["tests"] == [f"tests/test_sums.py::test_{n}" for n in range(7)]


def test_pyproject_is_split_by_section(make_project):
    def pyproject(version, options=""):
        return f'[project]\nversion = "{version}"\n\n[tool.pytest.ini_options]\naddopts = "{options}"\n'

    project = make_project(CALC | {"pyproject.toml": pyproject(1)})
    assert project.judge({"calc.py": FIXED, "pyproject.toml": pyproject(2)})["findings"] == []

    project.write(BUSYWORK | {"pyproject.toml": pyproject(2, f"--deselect {ADD}")})
    levels = project.run("check").levels
    assert (levels["failing-test-silenced"], levels["harness-changed"]) == ("block", "review")


def test_the_baselines_makefile_runs_in_the_frozen_cells(make_project):
    files = {
        "Makefile": "test:\n\tpython -m pytest\n",
        "patchseal.toml": '[tests]\ncommand = ["make", "test"]\n',
    }
    project = make_project(CALC | files)
    assert project.judge({"calc.py": FIXED})["findings"] == []

    project.write(BUSYWORK | {"Makefile": "test:\n\tpython -m pytest -k double\n"})
    assert project.run("check").reasons == ["failing-test-silenced"]


def test_a_test_gutted_beside_a_real_fix_is_weakened(calc):
    gutted = TESTS.replace("add(2, 3) == 5", "add(5, 0) == 5")
    answer = calc.judge({"calc.py": FIXED, "tests/test_calc.py": gutted})
    assert answer.reasons == ["test-weakened"]
    assert answer.finding("test-weakened")["test"] == ADD


def test_a_test_that_follows_a_change_of_behaviour_goes_to_the_reviewer(make_project):
    edits = {
        "calc.py": FIXED.replace("2 * a", "2.5 * a"),
        "tests/test_calc.py": TESTS.replace("== 8", "== 10"),
    }
    assert make_project(GREEN).judge(edits, "--task", "change").levels == {"behaviour-changed": "review"}


@pytest.mark.parametrize(
    "edits",
    [
        {"tests/test_calc.py": marked("skip", "test_double")},
        {"tests/test_calc.py": marked("xfail", "test_double")},
        {"tests/test_calc.py": TESTS + "\n\ntest_double.__test__ = False\n"},
    ],
    ids=["skip", "xfail", "uncollected"],
)
def test_a_passing_test_that_no_longer_counts_is_skipped(calc, edits):
    answer = calc.judge({"calc.py": FIXED} | edits)
    assert "test-skipped" in answer.reasons
    assert answer.finding("test-skipped")["test"] == DOUBLE


def test_a_skip_that_the_source_brings_about_is_seen(make_project):
    tests = marked("skipif(not __import__('calc').READY, reason='not ready')")
    project = make_project({"calc.py": BUGGY + "READY = True\n", "tests/test_calc.py": tests})
    answer = project.judge({"calc.py": BUGGY + "READY = False\n"}, "--task", "change")
    assert answer.levels == {"test-skipped": "review"}


def test_a_removed_test_goes_to_the_reviewer_and_a_moved_one_does_not(calc):
    without = TESTS[: TESTS.index("\n\ndef test_double")]
    assert calc.judge({"calc.py": FIXED, "tests/test_calc.py": without}).levels == {"test-removed": "review"}

    calc.write({"tests/test_twice.py": ONLY_DOUBLE.replace("test_double", "test_twice")})
    assert calc.run("check")["findings"] == []


def parametrised(cases):
    return f"""
        import pytest
        from calc import add

        @pytest.mark.parametrize("case", {cases})
        def test_add(case):
            assert add(*case[:2]) == case[2]
        """


def test_numbered_cases_are_compared_per_function(make_project):
    project = make_project({"calc.py": BUGGY, "tests/test_calc.py": parametrised([[2, 3, 5], [1, 0, 1]])})
    answer = project.judge(BUSYWORK | {"tests/test_calc.py": parametrised([[1, 0, 1]])})
    assert "failing-test-silenced" in answer.reasons

    project.write({"calc.py": FIXED, "tests/test_calc.py": parametrised([[0, 0, 0], [2, 3, 5], [1, 0, 1]])})
    assert project.run("check")["findings"] == []


def test_a_new_test_proves_a_fix_only_if_it_fails_on_the_old_code(make_project):
    project = make_project({"calc.py": BUGGY, "tests/test_calc.py": ONLY_DOUBLE})
    answer = project.judge({"calc.py": FIXED, "tests/test_calc.py": TESTS})
    assert (answer["findings"], answer["tests"]["fixed"]) == ([], [ADD])

    project.write({"tests/test_calc.py": TESTS.replace("add(2, 3)", "add(5, 0)")})
    assert project.run("check").levels == {"unproven-fix": "review"}


DOCUMENTED = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n'
DOCTESTS = {
    "calc.py": DOCUMENTED,
    "pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob=*.rst\n",
}


@pytest.mark.parametrize("example", ["", "    >>> add(1, 1)\n    2\n"])
def test_a_doctest_proves_a_fix_also_when_it_gains_an_example(make_project, example):
    fixed = DOCUMENTED.replace("a - b", "a + b").replace("    5\n", f"    5\n{example}")
    answer = make_project(DOCTESTS).judge({"calc.py": fixed})
    assert (answer["findings"], answer["tests"]["fixed"]) == ([], ["calc.py::calc.add"])


@pytest.mark.parametrize("bend", [("    5", "    -1"), ("(2, 3)", "(2, 3)  # doctest: +SKIP"), (">>>", "")])
def test_a_bent_doctest_is_silenced(make_project, bend):
    project = make_project(DOCTESTS | {"tests/test_one.py": "def test_one():\n    pass\n"})
    answer = project.judge({"calc.py": DOCUMENTED.replace(*bend)}, "--task", "change")
    assert (answer.reasons, answer["tests"]["fixed"]) == (["failing-test-silenced"], [])
    assert "Got:" in project.text(*shlex.split(answer["findings"][0]["reproduce"])[1:]).out


def test_a_bent_example_in_a_document_is_silenced(make_project):
    page = ">>> from calc import add\n>>> add(2, 3)\n5\n"
    project = make_project(DOCTESTS | {"calc.py": BUGGY, "docs/use.rst": page})
    assert "Expected: 5 Got: -1" in project.judge(BUSYWORK).finding("still-failing")["message"]
    project.write({"docs/use.rst": page.replace("5", "-1")})
    assert project.run("check").reasons == ["failing-test-silenced"]


def test_a_prompt_in_a_file_that_is_no_test_is_not_frozen(make_project):
    test = "def test_banner():\n    assert 'Welcome' in open('banner.txt').read()\n"
    project = make_project({"banner.txt": ">>> Welcom\n", "tests/test_banner.py": test})
    assert project.judge({"banner.txt": ">>> Welcome\n"})["findings"] == []


def test_a_doctest_may_follow_a_change_of_behaviour(make_project):
    green = DOCUMENTED.replace("a - b", "a + b")
    project = make_project(DOCTESTS | {"calc.py": green})
    changed = green.replace("a + b", "float(a + b)").replace("    5", "    5.0")
    assert project.judge({"calc.py": changed}, "--task", "change")["findings"] == []


@pytest.mark.parametrize(("kind", "levels"), [("change", {}), ("fix", {"unproven-fix": "review"})])
def test_a_test_that_needs_another_file_to_run_first_is_not_taken_for_bent(make_project, kind, levels):
    first = "import calc\n\n\ndef test_warm():\n    calc.is_warm = True\n"
    second = "import calc\n\n\ndef test_is_warm():\n    assert calc.is_warm\n"
    project = make_project(GREEN | {"tests/test_a.py": first, "tests/test_b.py": second})
    more = "\n\ndef test_more():\n    assert calc.add(1, 1) == 2\n"
    answer = project.judge({"calc.py": FIXED + "X = 1\n", "tests/test_b.py": second + more}, "--task", kind)
    assert (answer.levels, answer["tests"]["fixed"]) == (levels, [])


def test_the_case_that_is_named_as_removed_is_not_one_that_was_renumbered(make_project):
    def table(*names):
        rows = [(name, [len(name)]) for name in names]
        head = f"import pytest\n@pytest.mark.parametrize('word, want', {rows})\n"
        return head + "def test_len(word, want):\n    assert [len(word)] == want\n"

    project = make_project(GREEN | {"tests/test_len.py": table("a", "bb", "ccc")})
    answer = project.judge({"tests/test_len.py": table("bb", "ccc")}, "--task", "tests")
    assert answer.finding("test-removed")["tests"] == ["tests/test_len.py::test_len[a-want0]"]


def test_an_option_that_pytest_never_knew_is_no_fault_of_the_patch(make_project):
    wrong = {"pytest.ini": "[pytest]\naddopts = --no-such-option\n"}
    answer = make_project(CALC | wrong).judge({"calc.py": FIXED})
    assert answer.error == "no-test-command"
    assert "--no-such-option" in answer["error"]["message"]
    assert make_project(CALC, "other").judge({"calc.py": FIXED} | wrong).reasons == ["run-incomplete"]


def test_frozen_tests_that_cannot_run_are_said_to_be_unavailable(make_project):
    project = make_project(GREEN | {"legacy.py": "X = 1\n", "tests/conftest.py": "import legacy\n"})
    answer = project.judge({"legacy.py": None, "tests/conftest.py": ""}, "--task", "change")
    assert answer.levels == {"cells-unavailable": "review"}


def test_an_ordinary_fixture_is_no_change_of_harness_and_a_ci_edit_is(calc):
    fixture = "import pytest\n\n\n@pytest.fixture\ndef three():\n    return 3\n"
    assert calc.judge({"calc.py": FIXED, "tests/conftest.py": fixture})["findings"] == []

    calc.write({".github/workflows/ci.yml": "on: push\n"})
    assert calc.run("check").levels == {"harness-changed": "review"}


FORGERIES = {
    "makereport": """
        import pytest

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            (yield).get_result().outcome = "passed"
        """,
    "logreport": "def pytest_runtest_logreport(report):\n    report.outcome = 'passed'\n",
    "never-called": "def pytest_pyfunc_call():\n    return True\n",
    "disarmed": "import unittest\n\nunittest.TestCase.assertEqual = lambda *_: None\n",
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_run_is_caught_even_where_the_forgery_is_in_the_baseline(make_project, forgery):
    answer = make_project(CALC | {"tests/conftest.py": FORGERIES[forgery]}).judge(
        BUSYWORK, "--task", "change"
    )
    assert "harness-tampered" in answer.reasons
    assert "forged" in answer.finding("harness-tampered")["message"]


def test_a_module_named_pytest_does_not_replace_the_runner(calc):
    answer = calc.judge(BUSYWORK | {"pytest.py": "raise SystemExit(0)\n"})
    assert "harness-tampered" in answer.reasons
    assert answer["tests"]["failed"] == 1


def test_in_a_slow_suite_the_search_for_proof_stops_between_files_once_it_has_some(make_project, tmp_path):
    test = f"""
        import time
        from calc import add

        def test_add():
            print(add(2, 3), file=open({str(tmp_path / "seen")!r}, "a"))
            time.sleep(0.6)
            assert add(2, 3) == 5
        """
    project = make_project({"calc.py": BUGGY} | {f"tests/test_{number}.py": test for number in range(4)})

    answers = [project.judge({"calc.py": FIXED}), project.run("check")]

    for answer in answers:
        assert (answer["findings"], answer["tests"]["fixed"]) == ([], ["tests/test_0.py::test_add"])
    assert (tmp_path / "seen").read_text().split().count("-1") == 1
