"""The plugin through which pytest runs the tests of `mutants`. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from . import mutants
from .channel import take_settings


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    if settings := take_settings():
        early_config.pluginmanager.register(_Plugin(mutants.begin(settings)), "patchseal-mutants")
    yield


class _Plugin:
    def __init__(self, trial: mutants.Trial) -> None:
        self.trial = trial
        self.files = set(trial.settings["files"])
        self.items: dict[str, pytest.Item] = {}
        self.outcomes: set[str] = set()
        self.shares = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        config.option.tbstyle = "no"
        if getattr(config.option, "numprocesses", None):
            config.option.numprocesses, config.option.dist = 0, "no"

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = os.path.relpath(collection_path, self.trial.root)
        if collection_path.is_dir():
            return None if any(each.startswith(f"{path}/") for each in self.files) or path == "." else True
        return None if path in self.files or path.endswith("__init__.py") else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        for item in session.items:
            path, name = os.path.relpath(item.path, self.trial.root), item.nodeid.split("::", 1)[1:]
            self.items["::".join([path, *name])] = item
        self.trial.carry_out(list(self.items), self.run)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.outcomes.add(report.outcome)
        if report.when == "setup" and self.shares:
            self.trial.note_set_up()

    def run(self, tests: Sequence[str], on_end: mutants.OnEnd) -> None:
        items = [self.items[test] for test in tests]
        for test, item, following in zip(tests, items, [*items[1:], None]):
            # Nobody reads the traceback, which takes longer to format than most tests take to run.
            vars(item)["_repr_failure_py"] = lambda *_, **__: "failed"
            self.outcomes, self.shares = set(), _has_wide_fixture(item)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            on_end(test, self.outcomes == {"passed"}, self.shares)


def _has_wide_fixture(item: Any) -> bool:
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return any(each[-1].scope != "function" for each in definitions.values() if each)
