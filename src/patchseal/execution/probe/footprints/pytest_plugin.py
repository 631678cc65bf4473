"""Tells the recorder where pytest's files, fixtures and tests begin and end. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Generator
from types import CodeType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from . import marks
from .loading import instrumented
from .recorder import Recorder

Wrapper = Generator[None, Any, None]


class FootprintPlugin:
    def __init__(self, recorder: Recorder, id_of: Callable[[pytest.Item], str]) -> None:
        self.recorder = recorder
        self.id_of = id_of
        self.shared: dict[str, dict[str, str]] = {}
        """For each fixture's name, the mark of each shared fixture so named, by where it is visible."""
        self.requested: list[str] = []
        # A pytest whose rewriting has changed leaves test modules without marks, so they count as a whole.
        with contextlib.suppress(AttributeError):
            _instrument_rewritten_modules(recorder, rewrite)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        file = collector.getparent(pytest.File)  # type: ignore[type-abstract]
        # In pytest 7 a package is a file, and collects all that is in its folder.
        if file is None or isinstance(file, pytest.Package):
            yield
            return
        scope = marks.COLLECTED + self.recorder.relative(str(file.path))
        self.recorder.enter(scope)
        yield
        self.recorder.leave(scope)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        scope = f"{marks.SHARED}fixture {fixturedef.argname} of {fixturedef.baseid or 'the session'}"
        self.shared.setdefault(fixturedef.argname, {})[fixturedef.baseid] = scope
        # Finalizers run last to first, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: self.recorder.leave(scope))
        self.recorder.enter(scope)
        outcome = yield
        self.recorder.leave(scope)
        if not outcome.excinfo and self.is_the_projects(fixturedef.func):
            self.recorder.leftovers.share(scope, outcome.get_result())
        fixturedef.addfinalizer(lambda: self.recorder.enter(scope))
        fixturedef.addfinalizer(lambda: self.recorder.leftovers.unshare(scope))

    def is_the_projects(self, function: Any) -> bool:
        code = getattr(inspect.unwrap(function), "__code__", None)
        return bool(code and self.recorder.source_path(code.co_filename))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        # Only the request knows of fixtures that were asked for by name while the test ran.
        if self.shared:
            requests = (getattr(item, "_request", None), getattr(item, "fixture_request", None), item)
            self.requested = [name for each in requests for name in getattr(each, "fixturenames", ())]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.requested = []
        self.recorder.begin_test()
        yield
        also = [
            scope
            for name in self.requested
            for place, scope in self.shared.get(name, {}).items()
            if place == "." or item.nodeid.startswith(place)
        ]
        if item.get_closest_marker("always_run"):
            also.append(marks.ALWAYS)
        self.recorder.end_test(self.id_of(item), also)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        measuring = session.config.pluginmanager.get_plugin("_cov")
        if measuring and measuring.options.cov_fail_under:
            self.recorder.note_for_all(marks.COVERAGE_FLOOR)
        self.recorder.save()


def _instrument_rewritten_modules(recorder: Recorder, module: Any) -> None:
    """pytest compiles test modules itself. For those of the project, our cache takes the place of its own."""
    compile_plainly, rewrite_asserts = module._rewrite_test, module.rewrite_asserts
    read, write = module._read_pyc, module._write_pyc

    def compiling(file: Any, config: pytest.Config) -> Any:
        def rewrite(tree: Any, source: bytes) -> None:
            from .placing import speed_up

            speed_up(module)
            rewrite_asserts(tree, source, str(file), config)

        path = recorder.source_path(str(file))
        rewriter = (pytest.__version__, config.getini("enable_assertion_pass_hook"))
        code = instrumented(recorder, str(file), path, rewrite, rewriter) if path else None
        return (None, code) if code else compile_plainly(file, config)

    def reading(file: Any, *more: Any) -> Any:
        return None if recorder.source_path(str(file)) else read(file, *more)

    def writing(state: Any, code: CodeType, *more: Any) -> Any:
        return False if recorder.source_path(code.co_filename) else write(state, code, *more)

    module._rewrite_test, module._read_pyc, module._write_pyc = compiling, reading, writing
