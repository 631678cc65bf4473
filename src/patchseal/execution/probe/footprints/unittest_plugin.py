"""Tells the recorder where unittest's modules, shared fixtures and tests begin and end. Django's too.

What these hooks do not see, such as a suite that runs its tests in its own way, counts for the whole run.
"""

from __future__ import annotations

import contextlib
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from . import marks
from .recorder import Recorder


def watch_loading(recorder: Recorder) -> None:
    load = unittest.TestLoader.loadTestsFromModule

    def loading(loader: Any, module: Any, *more: Any, **options: Any) -> Any:
        path = recorder.source_path(getattr(module, "__file__", None) or "<")
        # A `load_tests` function may add the tests of any file.
        if path is None or hasattr(module, "load_tests"):
            return load(loader, module, *more, **options)
        with _inside(recorder, marks.COLLECTED + path):
            return load(loader, module, *more, **options)

    unittest.TestLoader.loadTestsFromModule = loading  # type: ignore[assignment, method-assign]


class Tests:
    """A test lasts from its module's set-up to that of the next test, since Django works around `run`."""

    def __init__(self, recorder: Recorder, place_of: Callable[[Any], tuple[str, str, int | None]]) -> None:
        self.recorder = recorder
        self.place_of = place_of
        self.running: Any = None

    def watch(self, result: Any) -> Any:
        """Only the suites that report to `result` are watched: a test may run a suite of its own."""
        suite: Any = unittest.TestSuite
        tear_down, set_up_module = suite._tearDownPreviousClass, suite._handleModuleFixture
        set_up, tear_down_module = suite._handleClassSetUp, suite._handleModuleTearDown

        def scope(kind: str, test_class: Any, given: Any) -> contextlib.AbstractContextManager[None]:
            if given is not result or test_class is None:
                return contextlib.nullcontext()
            return _inside(self.recorder, _scopes_of(test_class)[kind])

        def ending_class(each: Any, test: Any, given: Any) -> None:
            with scope("class", getattr(given, "_previousTestClass", None), given):
                tear_down(each, test, given)

        def ending_module(each: Any, given: Any) -> None:
            with scope("module", getattr(given, "_previousTestClass", None), given):
                tear_down_module(each, given)

        def beginning_module(each: Any, test: Any, given: Any) -> None:
            if given is result:
                self.begin(test)
            with scope("module", type(test), given):
                set_up_module(each, test, given)

        def beginning_class(each: Any, test: Any, given: Any) -> None:
            with scope("class", type(test), given):
                set_up(each, test, given)

        suite._tearDownPreviousClass, suite._handleModuleFixture = ending_class, beginning_module
        suite._handleClassSetUp, suite._handleModuleTearDown = beginning_class, ending_module
        return result

    def begin(self, test: Any) -> None:
        self.end()
        if isinstance(test, unittest.TestCase) and type(test).__module__ != "unittest.loader":
            self.running = test
            self.recorder.begin_test()

    def started(self, test: Any) -> None:
        if test is not self.running:
            self.end()

    def end(self) -> None:
        test, self.running = self.running, None
        if test is not None:
            self.recorder.end_test(self.place_of(test)[0], _scopes_of(type(test)).values())

    def finish(self) -> None:
        self.end()
        self.recorder.save()


def _scopes_of(test_class: type) -> dict[str, str]:
    module = f"{marks.SHARED}the set-up of {test_class.__module__}"
    return {"module": module, "class": f"{module}.{test_class.__qualname__}"}


@contextlib.contextmanager
def _inside(recorder: Recorder, scope: str) -> Iterator[None]:
    recorder.enter(scope)
    try:
        yield
    finally:
        recorder.leave(scope)
