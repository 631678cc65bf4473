"""Records each test's id and outcome from inside unittest, whichever program starts it: Django's too."""

from __future__ import annotations

import os
import signal
import sys
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from . import calls
from .channel import TIMED_OUT, Channel, peek_settings, take_settings
from .footprints import unittest_plugin
from .footprints.recorder import lead
from .origins import loaded_modules
from .relocate import is_inside
from .tracebacks import trace_of

_REPORTS = (
    *("startTest", "stopTest", "addSuccess", "addFailure", "addError", "addSkip", "addSubTest"),
    *("addExpectedFailure", "addUnexpectedSuccess"),
)


class _Hook:
    """The process that first loads or runs tests takes the settings. One that only starts it leaves them."""

    def __init__(self) -> None:
        self.settings: dict[str, Any] | None = None
        self.is_running = False
        self.displaced: list[Any] = []
        """Modules whose name one from another folder has since taken."""

    def claim(self) -> None:
        if self.settings is None:
            self.settings = take_settings()
            if self.settings:
                self.channel = Channel(self.settings["channel"])
                if footprints := lead():
                    unittest_plugin.watch_loading(footprints)

    def install(self) -> None:
        # Django imports the project's models before it looks for tests.
        if (settings := peek_settings()) and "mutants" in settings:
            from . import mutants

            mutants.begin(settings)
        elif settings:
            calls.install(settings)
        hook, load, run = self, unittest.TestLoader.discover, unittest.TextTestRunner.run

        def discover(loader: Any, *arguments: Any, **options: Any) -> Any:
            hook.claim()
            return load(loader, *arguments, **options)

        def recorded(runner: Any, test: Any) -> Any:
            hook.claim()
            # A test may run a suite of its own.
            if hook.settings is None or hook.is_running:
                return run(runner, test)
            hook.is_running = True
            try:
                return Recorder(hook.settings, hook.channel).run(runner, test, run)
            finally:
                hook.is_running = False

        unittest.TestLoader.discover = discover  # type: ignore[assignment, method-assign]
        unittest.TextTestRunner.run = recorded  # type: ignore[assignment, method-assign]


HOOK = _Hook()
"""Our `sitecustomize` installs it."""


def stand_in_for(file: str, error: BaseException) -> unittest.TestCase:
    """A test such as unittest makes for a module that did not load."""
    test: unittest.TestCase = unittest.loader._FailedTest(file, error)  # type: ignore[attr-defined]
    return test


class Recorder:
    def __init__(self, settings: dict[str, Any], channel: Channel) -> None:
        self.settings = settings
        self.channel = channel
        self.root: str = settings["root"]
        self.files = None if settings["files"] is None else set(settings["files"])
        self.tests = None if settings["tests"] is None else set(settings["tests"])
        self.left_out = set(settings["left_out"])
        self.lines_left_out: dict[str, int | None] = {}
        footprints = lead()
        self.footprints = unittest_plugin.Tests(footprints, self.place_of) if footprints else None
        self.collected: dict[str, tuple[str, str]] = {}
        """Each test's id with its file and the dotted name of its class."""
        self.begun: set[str] = set()
        self.calls = calls.install(settings)
        self.told_of: set[str] = set()
        """The files that did not load, or skipped themselves."""
        self.began = os.stat(__file__).st_ctime

    def run(self, runner: Any, suite: Any, run: Callable[[Any, Any], Any]) -> Any:
        if "mutants" in self.settings:
            from . import mutants, mutants_unittest

            mutants_unittest.carry_out(mutants.begin(self.settings), suite, lambda t: self.place_of(t)[0])
        django = getattr(sys.modules.get("django"), "__version__", "")
        self.channel.send("began", python=sys.version.split()[0], django=django)
        # Django's parallel suite would run its parts in other processes, out of the probe's sight.
        suite = unittest.TestSuite(getattr(suite, "subsuites", [suite]))
        self.channel.send("collected", tests=[*self.select(suite), *self.add_named(suite)])
        self.channel.send("left-out", lines=self.lines_left_out)
        make_result = runner._makeResult
        runner._makeResult = lambda: self.listen_to(make_result())
        runner.failfast = False
        result = run(runner, suite)
        if self.footprints:
            self.footprints.finish()
        if self.collected and _control_passes():
            self.channel.send("control-passed", path=next(iter(self.collected.values()))[0])
        self.channel.send("imported", **loaded_modules(self.settings, self.began, self.relative))
        self.channel.send("finished", aborted=False)
        return result

    def relative(self, path: str) -> str:
        full = os.path.abspath(path)
        return full[len(self.root) + 1 :] if is_inside(full, self.root) else full

    def select(self, suite: Any) -> Iterator[list[Any]]:
        """Takes out of the suite what is not selected, and tells of the rest as the pytest plugin does."""
        members, kept = suite._tests, []
        for test in members:
            if isinstance(test, unittest.BaseTestSuite):
                yield from self.select(test)
            elif type(test).__module__ == "unittest.loader":
                if not self.tell_of_module(test):
                    continue
            else:
                test_id, path, line = self.place_of(test)
                if test_id in self.left_out and path in self.settings["relisted"]:
                    self.lines_left_out[test_id] = line
                is_selected = (self.files is None or path in self.files) and test_id not in self.left_out
                if not is_selected or (self.tests is not None and test_id not in self.tests):
                    continue
                self.collected[test_id] = (path, f"{type(test).__module__}.{type(test).__qualname__}")
                yield [test_id, test_id, path, line]
            kept.append(test)
        members[:] = kept

    def add_named(self, suite: Any) -> Iterator[list[Any]]:
        """A command that names its own modules must run these files all the same."""
        from .unittest_launch import suites_of

        met = {path for path, _ in self.collected.values()} | self.told_of
        left = [path for path in self.settings.get("by_name", ()) if path.endswith(".py") and path not in met]
        files = [file for file in (os.path.join(self.root, path) for path in left) if os.path.isfile(file)]
        if files:
            added = unittest.TestSuite(suites_of(files))
            yield from self.select(added)
            suite.addTest(added)

    def tell_of_module(self, stand_in: Any) -> bool:
        """For a test that stands for a module which did not load, or skipped itself. True if selected."""
        name, error = stand_in._testMethodName, getattr(stand_in, "_exception", None)
        path = self.file_of_module(name)
        self.told_of.add(path)
        folder = path[: -len("__init__.py")] if path.endswith("__init__.py") else None
        if self.files is not None and not any(f == path or f.startswith(folder or "\0") for f in self.files):
            return False
        if error is None or isinstance(error, unittest.SkipTest):
            self.channel.send("skipped-file", path=path)
        else:
            # unittest puts the whole traceback in the message.
            detail = str(error).strip().splitlines()[-1] if not os.path.isabs(name) else None
            detail, printed = detail or _said((type(error), error)), str(error).replace(self.root + "/", "")
            self.channel.send("unloadable", path=path, detail=detail[:300], traceback=printed[-8000:])
        return True

    def file_of_module(self, name: str) -> str:
        if os.path.isabs(name):
            return self.relative(name)
        stem = name.replace(".", os.sep)
        folders = [os.getcwd(), *sys.path]
        files = [os.path.join(f, stem + end) for f in folders for end in (".py", "/__init__.py")]
        # Where a module was asked for by name, only the last part of that name is kept.
        ending = (f"/{stem}.py", f"/{stem}/__init__.py")
        modules = self.settings.get("modules", ())
        files += [os.path.join(self.root, path) for path in modules if path.endswith(ending)]
        return next((self.relative(file) for file in files if os.path.isfile(file)), name)

    def place_of(self, test: Any) -> tuple[str, str, int | None]:
        """Its id, which is the one that pytest would give it, its file and its line."""
        example = getattr(test, "_dt_test", None)
        if example is not None:
            path = self.relative(example.filename or "")
            return f"{path}::{example.name}", path, (example.lineno or 0) + 1
        kind, method = type(test), getattr(test, "_testMethodName", "")
        function = getattr(test, "_testFunc", None)
        module = _module_of(function or kind)
        path = self.relative(getattr(module, "__file__", None) or kind.__module__)
        plain = f"{kind.__module__}.{kind.__qualname__}.{method}"
        name = function.__name__ if function else f"{kind.__qualname__}::{method}"
        if not function and test.id() != plain:
            name += f"[{test.id().replace(plain, '').strip('()')}]"
        code = getattr(function or getattr(kind, method, None), "__code__", None)
        is_here = code is not None and self.relative(code.co_filename) == path
        return f"{path}::{name}", path, code.co_firstlineno if code and is_here else None

    def listen_to(self, result: Any) -> Any:
        def listening(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
            def report(test: Any, *arguments: Any) -> Any:
                if type(test).__module__ != "unittest.loader":
                    self.heard(name, getattr(test, "test_case", test), arguments)
                return original(test, *arguments)

            return report

        for name in _REPORTS:
            setattr(result, name, listening(name, getattr(result, name)))
        return self.footprints.watch(result) if self.footprints else result

    def heard(self, name: str, test: Any, arguments: tuple[Any, ...]) -> None:
        if not isinstance(test, unittest.TestCase):
            self.fixture_ended(test.id(), name, arguments[0])
            return
        test_id = self.place_of(test)[0]
        if name == "startTest":
            if self.footprints:
                self.footprints.started(test)
            self.start(test_id)
        elif name == "stopTest":
            self.stop(test_id)
        elif name == "addSuccess" or (name == "addSubTest" and arguments[-1] is None):
            self.send(test_id, "call", "passed")
        elif name in ("addSkip", "addExpectedFailure"):
            self.send(test_id, "call", "skipped", str(arguments[0]) if name == "addSkip" else "xfailed")
        elif arguments:
            self.send(test_id, "call", "failed", _said(arguments[-1]), arguments[-1][2])
        else:
            self.send(test_id, "call", "failed", "Unexpected success")

    def start(self, test_id: str) -> None:
        self.begun.add(test_id)
        self.send(test_id, "start", "")
        if self.calls:
            self.calls.begin(test_id)
        if self.settings["seconds_each"]:
            signal.signal(signal.SIGALRM, _time_out)
            signal.setitimer(signal.ITIMER_REAL, self.settings["seconds_each"], 1)

    def stop(self, test_id: str) -> None:
        if self.settings["seconds_each"]:
            signal.setitimer(signal.ITIMER_REAL, 0)
        self.begun.add(test_id)
        self.send(test_id, "teardown", "passed")

    def fixture_ended(self, description: str, name: str, cause: Any) -> None:
        """Such as "setUpClass (shop.tests.Cart)". What became of it counts for the tests that it governs."""
        owner = description.partition("(")[2].rstrip(")")
        for test_id, (_, kind) in self.collected.items():
            if owner in (kind, kind.rpartition(".")[0]) and not (name == "addSkip" and test_id in self.begun):
                told = ("skipped", str(cause)) if name == "addSkip" else ("failed", _said(cause))
                self.send(test_id, "setup", *told)
                self.send(test_id, "teardown", "passed")

    def send(self, test_id: str, phase: str, outcome: str, detail: str = "", traceback: Any = None) -> None:
        trace = trace_of(traceback, self.relative)
        self.channel.send(
            "test", node=test_id, phase=phase, outcome=outcome, detail=detail[:300], trace=trace
        )


def _module_of(owner: Any) -> Any:
    """Of a class or a function."""
    earlier = (each for each in HOOK.displaced if getattr(each, "__name__", None) == owner.__module__)
    holders = (each for each in earlier if any(value is owner for value in vars(each).values()))
    return next(holders, None) or sys.modules.get(owner.__module__)


def _said(error: Any) -> str:
    lines = str(error[1]).strip().splitlines()
    if lines and lines[0].startswith("Failed doctest"):
        example = str(error[1]).partition("Failed example:")[2].partition("\n-----")[0]
        return " ".join(example.split())
    return ": ".join([error[0].__name__, *lines[:1]])


def _time_out(*_: object) -> None:
    raise AssertionError(TIMED_OUT)


def _control_passes() -> bool:
    """Runs tests that must fail. One passes if failures are swallowed, or an assertion is disarmed."""
    checks: dict[str, Callable[[Any], object]] = {
        "test_equal": lambda case: case.assertEqual(1, 2),  # noqa: PT009
        "test_true": lambda case: case.assertTrue(False),  # noqa: PT009
        "test_in": lambda case: case.assertIn(1, ()),  # noqa: PT009
        "test_almost": lambda case: case.assertAlmostEqual(1.0, 2.0),  # noqa: PT009
        "test_raises": lambda case: case.assertRaises(LookupError, int),  # noqa: PT027
        "test_fail": lambda case: case.fail(),
    }
    bases: list[type] = [unittest.TestCase]
    if "django.test.testcases" in sys.modules:
        bases.append(sys.modules["django.test.testcases"].SimpleTestCase)
    for base in bases:
        for name in checks:
            result, passed = unittest.TestResult(), []  # type: ignore[var-annotated]
            result.addSuccess = passed.append  # type: ignore[assignment, method-assign]
            type("Control", (base,), checks)(name).run(result)
            if passed:
                return True
    return False
