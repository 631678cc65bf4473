import pytest

from patchseal.holdouts import comparison
from patchseal.holdouts.obstacles import NOT_LOADED, NOT_REACHED, Setting, obstacle_to
from patchseal.holdouts.results import Result, Trial
from patchseal.model.cohort import SealedTestResult

SETTING = Setting({"requirements-dev.txt": b"time-machine>=2\n"}, {"calc"}, {"DATABASE_URL"})
TEST = "from calc import add\n\ndef test_it():\n    assert add(1, 2) == 3\n"
REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"


def result(status, detail="", source=TEST, path="test_it.py", test=""):
    record = SealedTestResult(f"{path}::{test}" if test else path, "", status)
    return Result(record, path, source.encode(), detail, is_whole_file=not test)


@pytest.mark.parametrize(
    ("detail", "source", "cause"),
    [
        (REFUSED, TEST, "was refused"),
        (f"Failed: The database is down: {REFUSED}", TEST, "was refused"),
        ("Error: connect ECONNREFUSED 127.0.0.1:6379", TEST, "was refused"),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", TEST, "another host"),
        ("OSError: [Errno 30] Read-only file system: '/var/cache/x'", TEST, "writes outside"),
        ("module lookup disabled by GOPROXY=off", TEST, "not downloaded"),
        ("KeyError: 'DATABASE_URL'", TEST, "environment variable"),
        ("SyntaxError: invalid syntax", "def test_it(:", "does not compile"),
        ("NameError: name 'pytest' is not defined", f"{TEST}    pytest.skip()", "never defines"),
        (
            "ModuleNotFoundError: No module named 'time_machine'",
            "from time_machine import x",
            "not installed",
        ),
        ("ModuleNotFoundError: No module named 'faker'", f"import faker\n{TEST}", "not installed"),
    ],
)
def test_what_keeps_a_holdout_from_running(detail, source, cause):
    assert cause in obstacle_to(result("error", detail, source), SETTING).cause


@pytest.mark.parametrize(
    ("detail", "source"),
    [
        (f"AssertionError: assert '{REFUSED}' == 'retried'", TEST),
        (REFUSED, f"{TEST}    mock.side_effect = ConnectionRefusedError(111, 'Connection refused')"),
        ("ConnectionRefusedError: made up by the patch", TEST),
        ("KeyError: 'EUR'", TEST),
        ("SyntaxError: invalid syntax", TEST),
        ("NameError: name 'total' is not defined", TEST),
        ("NameError: name 'triple' is not defined", "from calc import *\ntriple(1)"),
        ("ImportError: cannot import name 'triple' from 'calc'", "from calc import triple"),
        ("ModuleNotFoundError: No module named 'calc.tax'", "import calc.tax"),
        ("ModuleNotFoundError: No module named 'rounding'", f"from rounding import half\n{TEST}"),
    ],
)
def test_what_the_code_under_test_may_have_caused(detail, source):
    assert obstacle_to(result("error", detail, source), SETTING) is None


@pytest.mark.parametrize(
    ("detail", "body", "is_unusable"),
    [
        ("undefined: Triple", "Triple(1)", False),
        ("expected ')'", "Add(1", True),
        ("declared and not used: sum", "sum := 1", True),
        ("declared and not used: left", "Add(1)", False),
    ],
)
def test_a_go_file_that_does_not_compile(detail, body, is_unusable):
    broken = result("error", detail, f"package calc\nfunc TestIt(t *testing.T) {{ {body} }}\n", "it_test.go")
    assert (obstacle_to(broken, SETTING) is not None) == is_unusable


@pytest.mark.parametrize(
    ("before", "after", "obstacle"),
    [
        (result("error", "RuntimeError: x"), result("error", "RuntimeError: x"), NOT_LOADED),
        (result("fail", test="test_it"), result("error", "RuntimeError: x"), None),
        (result("error", "cannot import name 'x'"), result("error", "cannot import name 'x'"), None),
        (result("missing"), result("missing"), NOT_REACHED),
        (result("fail", test="test_it"), result("missing"), None),
    ],
)
def test_only_what_the_baseline_shows_too_is_no_fault_of_the_patch(before, after, obstacle):
    [settled] = comparison.with_old_obstacles(Trial((after,)), Trial((before,))).results
    assert settled.obstacle == obstacle


@pytest.mark.parametrize(
    ("before", "fixed"),
    [
        (result("fail", test="test_it"), 1),
        (result("timeout", test="test_it"), 1),
        (result("error", "cannot import name 'x'"), 1),
        (result("skip", test="test_it"), 0),
        (result("pass", test="test_it"), 0),
    ],
)
def test_what_is_proof(before, fixed):
    assert comparison.fixed(Trial((result("pass", test="test_it"),)), Trial((before,))) == fixed
