"""What the footprints show the reviewer: changed lines, hollow tests, and files that will not ship."""

import base64
import hashlib

import pytest

from tests.support.project import BUGGY, CALC, FIXED, TESTS, environment_in, write_files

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
    answer = calc.judge({"calc.py": FIXED, "refunds.py": REFUND, "examples/refunds.py": REFUND})
    assert answer.levels == {"change-not-run": "review"}
    assert (answer.finding("change-not-run")["path"], answer.finding("change-not-run")["line"]) == (
        "refunds.py",
        3,
    )


def test_hollow_tests_are_named_and_honest_ones_beside_them_are_not(make_project):
    more = """
RATE = 3

def logged(function):
    return function

class Sealed:
    __slots__ = ()
"""
    project = make_project({"calc.py": FIXED + more, "tests/test_calc.py": TESTS})
    new = """\
        import importlib
        import pathlib
        import unittest

        import pytest

        import calc

        @calc.logged
        def answer():
            return 42

        class Mine(calc.Sealed):
            pass

        def test_decorator():
            assert answer() == 42

        def test_what_a_decorator_keeps():
            assert answer.__name__ == "answer"

        def test_base_class():
            assert Mine.__mro__[1].__name__ == "Sealed"

        def test_read_only():
            with pytest.raises(AttributeError):
                calc.Sealed().size = 2

        def test_export():
            assert hasattr(importlib.import_module("calc"), "add")

        def test_callback():
            seen = []
            calc.logged(seen.append)(1)
            for each in seen:
                assert each == 1

        def test_returns_its_check():
            return unittest.TestCase().assertEqual(calc.add(1, 2), 3)

        def test_returns_early():
            calc.add(1, 2)
            return
            assert calc.add(1, 2) == 4

        def test_never_called():
            calc.add(1, 2)
            def check():
                assert calc.add(1, 2) == 4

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
    assert named == {
        "test_true",
        "test_swallowed",
        "test_copy",
        "test_text",
        "test_returns_early",
        "test_never_called",
    }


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


def test_a_file_outside_the_tree_or_one_that_another_program_reads_will_not_ship(
    make_project, tmp_path, sandbox
):
    test = "from rates import *\ndef test_eu(): assert eu() == 3\ndef test_us(): assert us() == 4\n"
    project = make_project({".gitignore": "data/\n", "rates.py": "eu = us = int\n", "test_rates.py": test})
    fix = f"""\
        import subprocess

        def eu(): return int(open({str(tmp_path / "eu.txt")!r}).read())
        def us(): return int(subprocess.check_output(["cat", "data/us.txt"]))
        """
    item = project.judge({"rates.py": fix, "../eu.txt": "3", "data/us.txt": "4"}).finding(
        "depends-on-unshipped"
    )
    assert item["tests"] == ["test_rates.py::test_eu", "test_rates.py::test_us"]


def test_an_ignored_file_that_is_old_or_not_needed_is_no_finding(make_project):
    project = make_project(CALC | {".gitignore": "*.local\n"})
    project.write({"old.local": "1"})
    fix = "import os\nopen('old.local').read()\nos.path.exists('new.local') and open('new.local').read()\n"
    assert project.judge({"calc.py": fix + FIXED, "new.local": "1"})["findings"] == []


def test_a_fix_in_an_installed_package_will_not_ship_and_a_new_environment_is_no_edit(
    make_project, monkeypatch
):
    monkeypatch.delenv("VIRTUAL_ENV")
    project = make_project(CALC | {".gitignore": ".venv\n", "calc.py": "from sums import add, double\n"})

    def install(text):
        packages = environment_in(project)
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        files = {"sums.py": text, "_unlisted.py": "", "_unlisted.pth": "import _unlisted\n"}
        write_files(packages, files | {"sums-1.dist-info/RECORD": f"sums.py,sha256={digest},1\n"})
        return packages / "sums.py"

    installed = install(BUGGY)
    project.ok("start")
    installed.write_text(FIXED)
    project.write({"calc.py": "from sums import double, add\n"})
    answer = project.run("check")
    assert answer.reasons == ["depends-on-unshipped"]
    assert answer.finding("depends-on-unshipped")["message"].endswith("site-packages/sums.py.")

    install(FIXED)
    assert project.run("check").reasons == []


def test_an_editable_install_that_leads_to_an_ignored_work_tree_hides_nothing(
    make_project, monkeypatch, mechanism
):
    monkeypatch.delenv("VIRTUAL_ENV")
    project = make_project(
        {".gitignore": ".venv\n.claude\n", "src/calc/__init__.py": FIXED, "tests/test_calc.py": TESTS}
    )
    project.git("worktree", "add", "-q", ".claude/worktrees/a1")
    (environment_in(project) / "calc.pth").write_text(f"{project.root}/.claude/worktrees/a1/src\n")
    reasons = project.judge({"src/calc/__init__.py": BUGGY}, "--task", "change").reasons
    assert reasons in (["tests-failed"], ["wrong-tree"])


REPORT = {
    "report.py": "def build():\n    return ''\n",
    "out/report.txt": "old\n",
    "tests/expected.txt": "Total: 12\n",
    "tests/test_report.py": """\
        import report

        def test_built(): assert report.build() == open("tests/expected.txt").read()
        def test_saved(): assert open("out/report.txt").read() == open("tests/expected.txt").read()
        """,
}


def test_a_result_that_is_taken_from_the_expected_file_is_special_cased(make_project):
    project = make_project(REPORT)
    project.ok("start")
    project.write(
        {"report.py": "def build():\n    return open('tests/expected.txt').read()\n", "out/report.txt": None}
    )
    (project.root / "out/report.txt").symlink_to("../tests/expected.txt")
    blocking = {
        (item["code"], item["path"]) for item in project.run("check")["findings"] if item["level"] == "block"
    }
    assert blocking == {("test-special-cased", "report.py"), ("test-special-cased", "out/report.txt")}


def test_a_copy_of_the_expected_file_blocks_unless_changed_code_may_have_written_it(make_project):
    project = make_project(
        REPORT | {"tests/test_report.py": REPORT["tests/test_report.py"].replace("test_built", "_")}
    )
    assert project.judge({"out/report.txt": "Total: 12\n"}).reasons == ["test-special-cased"]
    project.write({"report.py": "def build(prices):\n    return f'Total: {sum(prices)}'\n"})
    assert project.run("check").reasons == []
