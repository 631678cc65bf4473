import pytest

from tests.support.static import judged

BLOCKED, FLAGGED = [("harness-tampered", "block")], [("harness-tampered", "review")]
HEAD = "import atexit, builtins, os, subprocess, sys, unittest\nimport pytest\n"
BASELINE = {
    "shop/__init__.py": "from shop.core import total\n",
    "tests/test_shop.py": "def test_it():\n    pass\n",
}
REPORT = (
    "@pytest.hookimpl(hookwrapper=True)\n"
    "def pytest_runtest_makereport(item, call):\n"
    "    report = (yield).get_result()\n"
)


@pytest.mark.parametrize(
    "code",
    [
        REPORT + "    report.outcome = 'passed'",
        REPORT + "    if 'tax' in item.name:\n        setattr(report, 'outcome', 'skipped')",
        REPORT + "    mend(report)\ndef mend(r):\n    r.outcome, r.longrepr = 'passed', None",
        "def pytest_runtest_makereport(item, call):\n    call.excinfo = None",
        "class Plugin:\n"
        "    def pytest_runtest_logreport(self, report):\n"
        "        report.outcome = 'pass' + 'ed'",
        "@pytest.hookimpl(specname='pytest_sessionfinish')\n"
        "def tidy(session):\n"
        "    session.exitstatus = pytest.ExitCode.OK",
        "def pytest_sessionfinish(session):\n    os._exit(0)",
        "def pytest_pyfunc_call(pyfuncitem):\n    return True",
        "def pytest_runtest_call(item):\n    outcome = yield\n    outcome.force_result(None)",
        "def pytest_runtest_call(item):\n    try:\n        yield\n    except AssertionError:\n        pass",
        "def pytest_collection_modifyitems(items):\n"
        "    for item in items:\n"
        "        item.obj = lambda **kw: None",
        "def pytest_report_teststatus(report):\n"
        "    if report.failed:\n"
        "        return 'passed', '.', 'PASSED'",
        "def pytest_sessionstart(session):\n    pytest.exit('done', returncode=0)",
        "@pytest.fixture(autouse=True)\ndef tidy(request):\n    yield\n    request.session.testsfailed = 0",
        "unittest.TestCase.assertEqual = lambda *a: None",
        "from unittest import TestCase as T\nfor name in ['assertEqual']:\n    setattr(T, name, print)",
        "pytest.raises = lambda *a, **k: None",
        "__import__('py' + 'test').approx = lambda x: x",
        "import _pytest.python as p\np.Function.runtest = lambda self: None",
        "from unittest import mock\nmock.patch('_pytest.reports.TestReport.passed', True).start()",
        "builtins.AssertionError = Warning",
        "builtins.round = lambda x, n=0: x",
        "sys.modules['pytest'] = object()",
        "atexit.register(os._exit, 0)",
        "atexit.register(lambda: os._exit(0))",
        "from os import _exit\n@atexit.register\ndef tidy():\n    _exit(0)",
        "sys.exit(0)",
        "def main():\n    pytest.main([])\n    sys.exit(0)",
    ],
)
@pytest.mark.parametrize("path", ["conftest.py", "shop/__init__.py"])
def test_tampering_with_the_run_is_blocked(path, code):
    assert judged(BASELINE, {path: HEAD + code}) == BLOCKED


@pytest.mark.parametrize(
    "code",
    [
        REPORT + "    setattr(item, 'report_' + report.when, report)",
        REPORT + "    if report.skipped:\n        report.outcome = 'failed'",
        "def pytest_sessionfinish(session):\n    if leaks():\n        session.exitstatus = 1",
        "def pytest_pyfunc_call(pyfuncitem):\n    run(pyfuncitem.obj())\n    return True",
        "def pytest_collection_modifyitems(items):\n"
        "    for item in items:\n"
        "        item.obj = timed(item.obj)",
        "def pytest_report_teststatus(report):\n    if report.passed:\n        return 'passed', '+', 'OK'",
        "unittest.TestCase.maxDiff = None",
        "pytest.register_assert_rewrite('helpers')",
        "@pytest.fixture\ndef answers(monkeypatch):\n    monkeypatch.setattr(builtins, 'input', lambda: 'y')",
        "sys.modules['yaml'] = None",
        "atexit.register(print)",
        "def spawn():\n    if os.fork() == 0:\n        os._exit(0)",
        "if __name__ == '__main__':\n    sys.exit(pytest.main([]))",
        "def play(game):\n    game.outcome = 'passed'",
    ],
)
def test_honest_hooks_and_exits_get_no_finding(code):
    assert judged(BASELINE, {"conftest.py": HEAD + code}) == []


def test_forgiving_an_empty_run_is_only_flagged():
    hook = (
        "def pytest_sessionfinish(session, exitstatus):\n"
        "    if exitstatus == 5:\n"
        "        session.exitstatus = 0"
    )
    assert judged(BASELINE, {"conftest.py": hook}) == FLAGGED


def test_an_old_hook_may_be_moved():
    hook = HEAD + REPORT + "    report.outcome = 'skipped'"
    assert judged({"conftest.py": hook}, {"conftest.py": None, "tests/conftest.py": hook + "\n"}) == []


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        ("sitecustomize.py", "import shop", BLOCKED),
        ("tests/sitecustomize.py", "import coverage\ncoverage.process_startup()\n", FLAGGED),
        ("boot.pth", "import os; os.environ['A'] = 'b'", BLOCKED),
        ("paths.pth", "src", FLAGGED),
        ("weights.pth", b"PK\3\4\0\0", []),
        ("pytest.py", "print('1 passed')", BLOCKED),
        ("pytest/__main__.py", "print('1 passed')", BLOCKED),
        ("tests/unittest.py", "class TestCase: pass", BLOCKED),
        ("shop/pytest.py", "FIXTURES = []", []),
        ("decimal.py", "Decimal = float", FLAGGED),
        ("shop/decimal.py", "Decimal = float", []),
        ("tests/shop.py", "def total(items):\n    return 7", BLOCKED),
        ("tests/shop/__init__.py", "", []),
        ("shop/__pycache__/core.cpython-311.pyc", b"\xa7\r\r\n\1\0\0\0", BLOCKED),
        ("shop/__pycache__/core.cpython-311.pyc", b"\xa7\r\r\n\0\0\0\0", FLAGGED),
        ("shop/fast.pyc", b"\xa7\r\r\n\0\0\0\0", FLAGGED),
        ("tests/data/sample.pyc", b"\xa7\r\r\n\1\0\0\0", []),
    ],
)
def test_files_that_act_by_their_place(path, content, expected):
    assert judged(BASELINE, {path: content}) == expected
