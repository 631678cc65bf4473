"""`pytest --every-code`: the run fails unless the product raised each code of the catalogue in some test.

PYTEST_DONT_REWRITE: the support modules import this before pytest loads it.
"""

import sys

import pytest

from patchseal.model import findings
from patchseal.model.catalogue import CATALOGUE

RAISED = set()
"""The codes that product code built in this process, and those that a test read in a command's output."""


def pytest_addoption(parser):
    parser.addoption("--every-code", action="store_true", help="fail if no test raises one of the codes")


def pytest_configure(config):
    if not config.getoption("every_code"):
        return
    original = findings.finding

    def finding(code, *arguments, **options):
        # A finding that a test builds for itself shows nothing about the product.
        if sys._getframe(1).f_globals["__name__"].startswith("patchseal."):
            RAISED.add(code)
        return original(code, *arguments, **options)

    for name, module in list(sys.modules.items()):
        if name.startswith("patchseal.") and vars(module).get("finding") is original:
            module.finding = finding


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    RAISED.update(getattr(node, "workeroutput", {}).get("raised", ()))


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["raised"] = sorted(RAISED)
    elif config.getoption("every_code") and (never := sorted(CATALOGUE.keys() - RAISED)):
        config.get_terminal_writer().line(f"\nNo test raised these codes: {', '.join(never)}", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
