"""Records each test's id and outcome from inside pytest. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sys
import time
from collections.abc import Generator, Iterable
from typing import Any

import pytest

from . import calls, control
from .channel import TIMED_OUT, Channel, take_settings
from .footprints.recorder import lead
from .garbage import Collector
from .origins import loaded_modules
from .relocate import is_inside
from .tracebacks import trace_of

Wrapper = Generator[None, Any, None]

_REMARKS = frozenset({"wasxfail", "patchseal_retried", "patchseal_trace"})


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Wrapper:
    settings = take_settings()
    recorder = Recorder(settings) if settings else None
    if recorder:
        recorder.register(early_config)
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if recorder and hasattr(error, "path"):
        cause = getattr(error, "cause", None) or getattr(error, "excinfo", [None, error])[1]
        detail = f"{type(cause).__name__}: {cause}"
        recorder.channel.send("unloadable", path=recorder.relative(getattr(error, "path", "")), detail=detail)
        recorder.channel.send("finished", aborted=True)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    settings = getattr(config, "workerinput", {}).pop("patchseal", None)
    if settings:
        Recorder(settings, is_worker=True).register(config)


class Recorder:
    """Under xdist the workers tell what they collected and imported, and the controller the results."""

    def __init__(self, settings: dict[str, Any], is_worker: bool = False) -> None:
        self.collector = Collector()
        self.settings = settings
        self.is_worker = is_worker
        self.root: str = settings["root"]
        self.files = None if settings["files"] is None else set(settings["files"])
        self.tests = None if settings["tests"] is None else set(settings["tests"])
        self.left_out = set(settings["left_out"])
        self.channel = Channel(settings["channel"])
        self.module_in_folder: dict[str, pytest.Module] = {}
        self.paths: dict[Any, str] = {}
        self.calls = calls.install(settings)
        self.failed_call: tuple[pytest.Item, Any] | None = None
        self.began = os.stat(__file__).st_ctime
        if not is_worker:
            self.channel.send("began", python=sys.version.split()[0], pytest=pytest.__version__)

    def register(self, config: pytest.Config) -> None:
        config.pluginmanager.register(self, "patchseal-recorder")
        if footprints := lead():
            from .footprints.pytest_plugin import FootprintPlugin

            config.pluginmanager.register(FootprintPlugin(footprints, self.id_of), "patchseal-footprints")

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "always_run: patchseal never reuses this test's result")

    def relative(self, path: Any) -> str:
        if path not in self.paths:
            full = os.path.abspath(path)
            self.paths[path] = full[len(self.root) + 1 :] if is_inside(full, self.root) else full
        return self.paths[path]

    def id_of(self, item: pytest.Item) -> str:
        return "::".join([self.relative(item.path), *item.nodeid.split("::", 1)[1:]])

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.option.stepwise = False
        # Starting workers costs more than a handful of tests.
        is_small = self.tests is not None or (self.files is not None and len(self.files) <= 1)
        if is_small and getattr(config.option, "numprocesses", None):
            config.option.numprocesses, config.option.dist = 0, "no"
        # A part of the suite cannot reach pytest-cov's floor.
        if self.files is not None and (measuring := config.pluginmanager.get_plugin("_cov")):
            measuring.options.cov_fail_under = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """A command that names its own files must run these all the same."""
        named = [os.path.join(self.root, path) for path in self.settings.get("by_name", ())]
        named = [path for path in named if os.path.isfile(path)]
        given = session.config.args
        if named and self.files is not None:
            given[:] = named
        else:
            places = [os.path.abspath(word) for word in given]
            given += [path for path in named if not any(is_inside(f"{path}/", place) for place in places)]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["patchseal"] = self.settings

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = self.relative(collection_path)
        if path in self.settings["not_content"]:
            return True
        # pytest 7 needs a package's `__init__.py` to reach the files beside it.
        unselected = self.files is not None and path not in self.files and not path.endswith("__init__.py")
        return True if unselected and not collection_path.is_dir() else None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report.failed:
            path, printed = self.relative(collector.path), str(report.longrepr).replace(self.root + "/", "")
            detail = _last_error_line(report)
            self.channel.send("unloadable", path=path, detail=detail, traceback=printed[-8000:])
        elif report.skipped:
            self.channel.send("skipped-file", path=self.relative(collector.path))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        found = list(items)
        yield
        kept = {id(item) for item in items}
        dropped = [self.id_of(item) for item in found if id(item) not in kept]
        self.channel.send("deselected", ids=dropped)
        if self.files is not None:
            items[:] = [item for item in items if self.relative(item.path) in self.files]
        if self.tests is not None:
            items[:] = [item for item in items if self.id_of(item) in self.tests]
        if self.left_out:
            named = [(self.id_of(item), item) for item in items]
            items[:] = [item for test, item in named if test not in self.left_out]
            relisted = (each for each in named if self.relative(each[1].path) in self.settings["relisted"])
            self.tell_lines(each for each in relisted if each[0] in self.left_out)

    def tell_lines(self, left_out: Iterable[tuple[str, pytest.Item]]) -> None:
        """A reused result of a test in an edited file needs its new line. A function's cases share one."""
        firsts: dict[str, pytest.Item] = {}
        lines = {test: firsts.setdefault(test.partition("[")[0], item).location[1] for test, item in left_out}
        self.channel.send("left-out", lines={test: _from_one(line) for test, line in lines.items()})

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tests = []
        for item in session.items:
            path = self.relative(item.path)
            tests.append([item.nodeid, self.id_of(item), path, _from_one(item.location[1])])
            module = item.getparent(pytest.Module)
            if module is not None and isinstance(item, pytest.Function):
                self.module_in_folder.setdefault(os.path.dirname(path), module)
        self.channel.send("collected", tests=tests)
        # pytest fails at its very end when it saves the id of a file whose name is not UTF-8.
        if hasattr(session.config, "cache") and re.search("[\udc80-\udcff]", "".join(self.paths.values())):
            session.config.cache.set = lambda *_: None  # type: ignore[method-assign]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> Wrapper:
        if self.calls:
            self.calls.begin(self.id_of(item))
        seconds = self.settings["seconds_each"]
        if seconds:
            signal.signal(signal.SIGALRM, lambda *_: pytest.fail(TIMED_OUT, pytrace=False))
            signal.setitimer(signal.ITIMER_REAL, seconds, 1)
        yield
        if seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
        if nextitem and nextitem.path != item.path and self.has_seen_enough(item.session):
            rest = item.session.items[item.session.items.index(nextitem) :]
            self.channel.send("enough", ids=sorted({self.relative(each.path) for each in rest}))
            item.session.shouldstop = "patchseal has seen enough"

    def has_seen_enough(self, session: pytest.Session) -> bool:
        seconds = self.settings["enough_after"]
        if seconds is None or self.is_worker or not session.testsfailed:
            return False
        return bool(time.monotonic() - self.loop_began > seconds)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        outcome = yield
        if not outcome.excinfo:
            # Innermost, so this is what happened before any other wrapper had its say.
            report = outcome.get_result()
            report.patchseal_failed = report.failed and call.excinfo is not None
            if report.patchseal_failed:
                report.patchseal_trace = trace_of(call.excinfo.tb, self.relative)
                self.failed_call = (item, report) if call.when == "call" else None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        outcome = yield
        # pytest-retry calls a failed test again, and amends the first report. A TestCase keeps its errors.
        has_passed = not outcome.excinfo and not getattr(item, "_excinfo", None)
        if has_passed and self.failed_call and self.failed_call[0] is item:
            report, self.failed_call = self.failed_call[1], None
            report.patchseal_failed, report.patchseal_retried = False, True

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self.is_worker:
            self.channel.send_step(nodeid, "start", "")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        rewritten = report.passed and getattr(report, "patchseal_failed", False)
        if self.is_worker or (report.passed and report.when == "setup" and not rewritten):
            return
        outcome = "rewritten" if rewritten else report.outcome
        if outcome == "passed" and _REMARKS.isdisjoint(vars(report)):
            self.channel.send_step(report.nodeid, report.when, outcome)
            return
        if outcome == "passed":
            detail = "xpassed" if hasattr(report, "wasxfail") else ""
        else:
            detail = "xfailed" if hasattr(report, "wasxfail") else _first_error_line(report)
        if getattr(report, "patchseal_retried", False):
            self.channel.send("test", node=report.nodeid, phase=report.when, outcome="rerun")
        told = {"outcome": outcome, "detail": detail, "trace": getattr(report, "patchseal_trace", ())}
        self.channel.send("test", node=report.nodeid, phase=report.when, **told)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        self.collector.before_tests()
        self.loop_began = time.monotonic()
        if not self.settings["is_shown"]:
            # A JUnit report has only the printed traceback to say where a test failed.
            session.config.option.tbstyle = (
                "short" if getattr(session.config.option, "xmlpath", "") else "line"
            )
        outcome = yield
        if outcome.excinfo or session.config.option.collectonly:
            return
        # A conftest's hooks reach only the tests below it, so each folder gets a control.
        for module in self.module_in_folder.values():
            # A plugin that cannot cope with the control has not made it pass.
            with contextlib.suppress(Exception):
                if control.passes_in(module):
                    self.channel.send("control-passed", path=self.relative(module.path))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self.tell_imports(session.config)
        if not self.is_worker:
            self.channel.send("finished", aborted=False, status=int(exitstatus))

    def pytest_unconfigure(self) -> None:
        self.channel.close()
        self.collector.after_tests()

    def tell_imports(self, config: pytest.Config) -> None:
        """Where the project's modules came from, and which files beyond the tree were loaded."""
        plugins = [plugin for plugin in config.pluginmanager.get_plugins() if isinstance(plugin, type(sys))]
        self.channel.send("imported", **loaded_modules(self.settings, self.began, self.relative, plugins))


def _from_one(line: int | None) -> int | None:
    return None if line is None else line + 1


def _first_error_line(report: pytest.TestReport) -> str:
    shown = report.longrepr
    if isinstance(shown, tuple):
        return str(shown[2])[:300]
    for _, lines in getattr(shown, "reprlocation_lines", ()):
        # A doctest's failure follows the numbered lines of its source.
        return " ".join(" ".join(line for line in lines if not re.match(r"[\d?]{3}", line)).split())[:300]
    message = getattr(getattr(shown, "reprcrash", None), "message", None)
    message = message or getattr(shown, "errorstring", None) or str(shown or "")
    return message.strip().partition("\n")[0][:300]


def _last_error_line(report: pytest.CollectReport) -> str:
    lines = str(report.longrepr).strip().splitlines() or [""]
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return (marked[-1] if marked else lines[0])[:300]
