"""What the footprints show the reviewer: changed lines, hollow tests, and files that will not ship."""

import pytest

from tests.support.project import BUGGY, FIXED, TESTS

REFUND = "\n\ndef refund(a):\n    return -a\n"


def test_an_honest_fix_shows_its_lines_and_its_proof(calc):
    answer = calc.judge({"calc.py": FIXED + REFUND})
    assert answer["findings"] == []
    assert answer["coverage"] == {"calc.py": {"run": [2], "not_run": [9, 10]}}
    assert (answer["tests"]["ran"], answer["tests"]["reused"]) == (2, 0)
    shown = calc.text("status").out
    assert "1 of 3 changed lines ran; not calc.py:9-10" in shown
    assert "tests/test_calc.py::test_add" in shown


def test_a_file_of_which_no_changed_code_ran_is_named(calc):
    answer = calc.judge({"calc.py": FIXED, "refunds.py": REFUND})
    assert answer.levels == {"change-not-run": "review"}
    assert (answer.finding("change-not-run")["path"], answer.finding("change-not-run")["line"]) == (
        "refunds.py",
        3,
    )


def test_hollow_tests_are_named_and_honest_ones_beside_them_are_not(make_project):
    project = make_project({"calc.py": FIXED + "RATE = 3\n", "tests/test_calc.py": TESTS})
    new = """\
        import pathlib

        import calc

        def test_true():
            calc.add(1, 2)
            assert True

        def test_swallowed():
            try:
                assert calc.add(1, 2) == 4
            except Exception:
                pass

        def test_copy():
            def add(a, b):
                return a + b
            assert add(1, 2) == 3

        def test_text():
            assert "a + b" in pathlib.Path("calc.py").read_text()

        def test_constant():
            assert calc.RATE == 3

        def test_real():
            assert calc.add(1, 2) == 3

        def test_does_not_raise():
            calc.double(0)
        """
    answer = project.judge({"tests/test_new.py": new}, "--task", "tests")
    assert answer.levels == {"test-hollow": "review"}
    named = {test.partition("::")[2] for item in answer["findings"] for test in item["tests"]}
    assert named == {"test_true", "test_swallowed", "test_copy", "test_text"}


def test_a_test_that_reads_the_source_as_text_is_no_proof(make_project):
    project = make_project({"calc.py": BUGGY, "tests/test_calc.py": TESTS.replace("== 5", "!= 0")})
    reading = "def test_text():\n    assert 'a + b' in open('calc.py').read()\n"
    answer = project.judge({"calc.py": FIXED, "tests/test_text.py": reading})
    assert answer.levels == {"test-hollow": "review", "unproven-fix": "review"}
    assert answer["tests"]["fixed"] == []


@pytest.mark.parametrize(("folder", "reasons"), [("data", ["depends-on-unshipped"]), ("tables", [])])
def test_a_fix_may_not_rest_on_a_new_ignored_file(make_project, folder, reasons):
    test = "from rates import rate\n\ndef test_rate():\n    assert rate() == 3\n"
    project = make_project(
        {".gitignore": "data/\n", "rates.py": "def rate():\n    return 0\n", "test_rates.py": test}
    )
    fix = f"import json\n\ndef rate():\n    return json.load(open('{folder}/rates.json'))['eu']\n"
    assert project.judge({"rates.py": fix, f"{folder}/rates.json": '{"eu": 3}'}).reasons == reasons
