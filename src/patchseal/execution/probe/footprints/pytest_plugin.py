"""Tells the recorder where pytest's files, fixtures and tests begin and end. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import inspect
import os
from collections.abc import Callable, Generator
from typing import Any

import pytest
from _pytest.assertion import rewrite

from . import marks
from .recorder import Recorder, mark_tree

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
    def pytest_sessionfinish(self) -> None:
        self.recorder.save()


def _instrument_rewritten_modules(recorder: Recorder, module: Any) -> None:
    """pytest compiles test modules itself, and keeps their bytecode in files of its own."""
    rewrite_asserts, read, write = module.rewrite_asserts, module._read_pyc, module._write_pyc

    def rewriting(tree: Any, source: bytes, file: Any = None, *more: Any, **options: Any) -> None:
        # First, since each assertion becomes many statements.
        with contextlib.suppress(RecursionError):
            mark_tree(tree, source, file or "<")
        rewrite_asserts(tree, source, file, *more, **options)

    def own_cache(cache: Any) -> Any:
        """None for a file with watched lines, whose bytecode serves this run alone."""
        folder = cache.parent.parent if cache.parent.name == "__pycache__" else None
        path = folder and recorder.source_path(f"{folder}{os.sep}{cache.name.partition('.')[0]}.py")
        if folder and not path:
            return cache
        return (
            None if not path or recorder.watched(path) else cache.with_suffix(f".{recorder.bytecode_tag}.pyc")
        )

    def reading(source: Any, cache: Any, *more: Any) -> Any:
        return read(source, own, *more) if (own := own_cache(cache)) else None

    def writing(*arguments: Any) -> Any:
        return write(*arguments[:-1], own) if (own := own_cache(arguments[-1])) else False

    module.rewrite_asserts, module._read_pyc, module._write_pyc = rewriting, reading, writing
