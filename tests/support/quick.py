"""`pytest --quick`: only the tests that start no process.

Nothing is marked by hand. An audit hook skips a test at the moment when it, or a fixture, would start one.
"""

import sys

import pytest

_STARTS_A_PROCESS = frozenset(
    {"subprocess.Popen", "os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.system"}
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip each test that would start a process")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(_NoProcesses())


class _NoProcesses:
    def __init__(self):
        self._is_testing = False
        sys.addaudithook(self._audit)

    def _audit(self, event, arguments):
        # multiprocessing's `spawn` raises no event of its own, but first loads this module.
        is_spawn = event == "import" and arguments[0].startswith("multiprocessing.popen_")
        if self._is_testing and (event in _STARTS_A_PROCESS or is_spawn):
            pytest.skip("it starts a process")

    @pytest.hookimpl(wrapper=True)
    def _watched(self):
        self._is_testing = True
        try:
            return (yield)
        finally:
            self._is_testing = False

    pytest_runtest_setup = pytest_runtest_call = _watched
