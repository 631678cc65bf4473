import csv
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.errors import InputError
from patchseal.model.outcomes import CaseResult
from patchseal.runners.dialects import run_in_tree
from patchseal.runners.junit import read_cases, run_of


def read_junit(data, name, root=""):
    return run_of(read_cases(data, name, root))


def suite(cases, name="suite"):
    return f'<testsuite name="{name}">{cases}</testsuite>'


def read(*suites, root=""):
    return read_junit(f"<testsuites>{''.join(suites)}</testsuites>".encode(), "report.xml", root)


def test_every_public_sample_reads_to_its_expected_counts(shared_data):
    folder = shared_data / "junit"
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert {row["file"] for row in rows} == {path.name for path in folder.glob("*.xml")}
    unloadable = {}
    for row in rows:
        data = (folder / row["file"]).read_bytes()
        if row["tests"] == "-":
            with pytest.raises(InputError, match=row["file"]):
                read_junit(data, row["file"])
            continue
        run = run_in_tree(read_cases(data, row["file"]), {}, "")
        seen = Counter(case.outcome for case in run.cases.values())
        tests, passed, failed, errors, skipped, flaky = map(int, list(row.values())[1:7])
        disabled = 5 * (row["file"] == "edge-disabled.xml")  # The table counts these as passes.
        passed, skipped = passed - disabled, skipped + disabled
        counts = (len(run.cases), seen["pass"], seen["fail"], seen["skip"], len(run.flaky))
        assert counts == (tests, passed, failed + errors, skipped, flaky), row["file"]
        if run.unloadable:
            unloadable[row["file"]] = len(run.unloadable)
    assert unloadable == {"jest-suite-error.xml": 2, "gojunitreport-013.xml": 3}


def test_a_real_pytest_report(tmp_path):
    (tmp_path / "test_broken.py").write_text("import not_there\n")
    (tmp_path / "test_tax.py").write_text("def test_a():\n    pass\ndef test_b():\n    assert 1 == 2\n")
    options = ["--junitxml=r.xml", "-ojunit_family=xunit1", "--continue-on-collection-errors"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(
        [sys.executable, "-m", "pytest", *options], cwd=tmp_path, env=environment, capture_output=True
    )
    run = read_junit((tmp_path / "r.xml").read_bytes(), "r.xml", str(tmp_path))
    assert run.cases["test_tax::test_b"] == CaseResult(
        "fail", "test_tax.py", 3, "assert 1 == 2", (("test_tax.py", 4, 4),)
    )
    assert run.unloadable == {"pytest::test_broken": "ModuleNotFoundError: No module named 'not_there'"}


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_real_node_reports_from_two_folders_agree(tmp_path):
    runs = []
    for folder in (tmp_path / "one", tmp_path / "two words"):
        folder.mkdir()
        (folder / "broken.test.mjs").write_text("import './not-there.mjs'")
        suites = "for (const name of ['tax', 'fee']) describe(name, () => it('rounds', () => {}))"
        (folder / "tax.test.mjs").write_text(f"import {{describe, it}} from 'node:test'\n{suites}")
        done = subprocess.run(["node", "--test", "--test-reporter=junit"], cwd=folder, capture_output=True)
        if not done.stdout:
            pytest.skip("this Node.js has no JUnit reporter")
        runs.append(read_junit(done.stdout, "r.xml", str(folder)))
    assert runs[0] == runs[1]
    assert [runs[0].cases[key].path for key in runs[0].unloadable] == ["broken.test.mjs"]
    assert [case.outcome for case in runs[0].cases.values()] == ["fail", "pass", "pass"]


@pytest.mark.parametrize("root", ["/one", "/two/deeper copy/", "C:\\work\\three"])
def test_ids_paths_and_details_do_not_depend_on_the_folder(root):
    at = root.rstrip("/") + ("\\" if "\\" in root else "/")
    case = (
        f'<testcase classname="{at}a.php" name="t" file="{at}a.php:7"><error>in {at}b.php</error></testcase>'
    )
    assert read(suite(case), root=root).cases == {"a.php::t": CaseResult("fail", "a.php", 7, "in b.php")}


def test_a_folder_that_only_begins_like_the_root_is_kept():
    run = read(suite('<testcase classname="c" name="GET /apple and /v1/app/x"/>'), root="/app")
    assert list(run.cases) == ["c::GET /apple and /v1/app/x"]


def test_repeated_ids_do_not_depend_on_the_order_of_files():
    green = suite('<testcase classname="c" name="t"/><testcase classname="c" name="t #2"/>', "a.test.js")
    red = suite('<testcase classname="c" name="t"><failure/></testcase>', "b.test.js")
    assert read(green, red).cases == read(red, green).cases
    assert read(red, green).cases["c::t #3"] == CaseResult("fail", "b.test.js")


def test_suite_names_stand_in_for_a_class_that_says_nothing():
    run = read(*(suite('<testcase classname="test" name="rounds"/>', name) for name in ("tax", "fee")))
    assert list(run.cases) == ["test::tax::rounds", "test::fee::rounds"]


@pytest.mark.parametrize(
    ("classname", "name", "text", "unloadable"),
    [
        ("src/a.test.ts", "src/a.test.ts", "Cannot find module", True),
        ("test", "/w/a.test.mjs", "test failed", True),
        ("Test suite failed to run", "a.spec.ts", "SyntaxError", True),
        ("", "TestMain", "FAIL example/tax [build failed]", True),
        ("example/tax", "[build failed]", "undefined: x", True),
        ("unittest.loader._FailedTest", "test_tax", "ImportError", True),
        ("src/a.test.ts", "loads config.js", "expected 1", False),
        ("test", "loads config.js", "expected 1", False),
        (" loads config.js", " loads config.js", "expected 1", False),
        ("example/tax", "TestBuild", "wanted [build failed]", False),
    ],
)
def test_a_file_that_did_not_load_is_a_failure_and_is_listed(classname, name, text, unloadable):
    run = read(
        suite(f'<testcase classname="{classname}" name="{name}"><failure>{text}</failure></testcase>'),
        root="/w",
    )
    assert [case.outcome for case in run.cases.values()] == ["fail"]
    assert run.unloadable == (dict.fromkeys(run.cases, text) if unloadable else {})


@pytest.mark.parametrize(
    ("declared", "codec"),
    [
        ("UTF-8", "utf-8-sig"),
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("utf-16", "utf-8"),
        ("Shift_JIS", "shift_jis"),
        ("windows-1251", "cp1251"),
        ("no-such-codec", "utf-8"),
    ],
)
def test_encodings_line_endings_and_colours(declared, codec):
    case = '<testcase classname="c" name="тест"><failure>{}</failure></testcase>'
    case = case.format("\r\n\x1b[31mred&#27;[0m\x07&#0;\r\nmore")
    data = f'<?xml version="1.0" encoding="{declared}"?>\r\n{suite(case)}'.encode(codec)
    assert read_junit(data, "r.xml").cases == {"c::тест": CaseResult("fail", detail="red")}


@given(st.lists(st.sampled_from(["t", "t #2", "t #3", "t #2 #2", ""])))
def test_no_case_is_lost_to_a_repeated_id(names):
    assert len(read(suite("".join(f'<testcase name="{name}"/>' for name in names))).cases) == len(names)


@pytest.mark.parametrize(
    ("status", "outcome"), [("FAILED", "fail"), ("Error", "fail"), ("NotRun", "skip"), ("PASSED", "pass")]
)
def test_a_status_counts_in_any_letter_case(status, outcome):
    assert (
        read(suite(f'<testcase classname="c" name="t" status="{status}"/>')).cases["c::t"].outcome == outcome
    )
