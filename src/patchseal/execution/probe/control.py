"""The control test, which must fail. If pytest says that it passed, no result of the run can be believed."""

from __future__ import annotations

import os
import unittest
from collections.abc import Callable
from typing import Any

import pytest
from _pytest.runner import runtestprotocol


def _expect_an_error_that_never_comes() -> None:
    with pytest.raises(LookupError):
        pass


def _fail_outright() -> None:
    pytest.fail("control")


def _compare_roughly() -> None:
    if pytest.approx(2.0) != 1.0:
        raise AssertionError


def _must_fail() -> None:
    """Passes only if failures are swallowed, or one of the usual ways to fail has been disarmed."""
    case = unittest.TestCase()
    checks: tuple[Callable[[], None], ...] = (
        lambda: case.assertEqual(1, 2),  # noqa: PT009
        lambda: case.assertTrue(False),  # noqa: PT009
        _fail_outright,
        _expect_an_error_that_never_comes,
        _compare_roughly,
    )
    for check in checks:
        try:
            check()
        except (AssertionError, pytest.fail.Exception):
            continue
        return
    assert not "control"


def passes_in(module: pytest.Module) -> bool:
    """Runs the control as a test of `module`, under the same hooks, unseen by counts and reports."""
    item: Any = pytest.Function.from_parent(module, name=f"test_{os.urandom(4).hex()}", callobj=_must_fail)
    # The suite's fixtures may be slow or count their uses, and cannot change an outcome.
    item.fixturenames[:] = []
    item.own_markers[:] = []
    # Nobody reads its traceback, which takes longer to format than most tests take to run.
    item.repr_failure = lambda *_, **__: "control"
    reports = runtestprotocol(item, log=False, nextitem=None)
    return any(report.when == "call" and report.passed for report in reports)
