"""What a test runner must provide. Each module in `builtin/` defines one, as `RUNNER`."""

import abc
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from patchseal.execution.process import Ending
from patchseal.execution.stage import Stage
from patchseal.model.config import SuiteConfig
from patchseal.model.errors import InputError
from patchseal.model.outcomes import EVERYTHING, Run, Selection
from patchseal.model.verdict import CAPABILITIES, Capability
from patchseal.runners import builtin


class RunRequest(Struct, frozen=True):
    timeout: float
    selection: Selection = EVERYTHING
    label: str = "the suite"
    """What the log calls this run. An agent may read it."""
    reason: str = "it was asked for"
    by_name: bool = False
    """Name the selected files to the runner, so that they run even outside its usual folders."""
    seconds_each: float | None = None
    exit_status_counts: bool = False
    """Only a whole run of the patch must end as its results say: part of one may miss a coverage floor."""
    is_shown: bool = False
    """Whether a person will read its output. Tracebacks take longer to format than many tests to run."""
    on_count: Callable[[int], None] = lambda _: None


class Job(Struct, frozen=True):
    """One run that is about to start."""

    stage: Stage
    config: SuiteConfig
    files: Mapping[str, bytes]
    request: RunRequest
    report: Path
    """A private path at which nothing exists yet."""


class Invocation(Struct, frozen=True):
    command: list[str]
    env: dict[str, str] = {}
    settings: dict[str, Any] | None = None
    """For the probe."""


class Runner(abc.ABC):
    name: str
    capabilities: frozenset[Capability]

    @property
    def lacks(self) -> tuple[Capability, ...]:
        return tuple(capability for capability in CAPABILITIES if capability not in self.capabilities)

    def detects(self, files: Mapping[str, bytes], folder: str) -> bool:
        """Whether the baseline shows that the project in `folder` is tested with this runner."""
        return False

    @abc.abstractmethod
    def invocation(self, job: Job) -> Invocation: ...

    @abc.abstractmethod
    def read(self, job: Job, ending: Ending) -> Run:
        """The results, with ids from the root of the tree. A missing report makes the run `incomplete`."""

    def found_no_tests(self, run: Run, ending: Ending) -> bool:
        """Whether a failing exit status says only that there was nothing to run."""
        return not run.cases


def runner_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(builtin.__path__)]


def runner_named(name: str) -> Runner:
    if name not in runner_names():
        known = ", ".join(runner_names())
        raise InputError("invalid-config", f"`tests.runner` is `{name}`. Use one of {known}.")
    runner: Runner = importlib.import_module(f"{builtin.__name__}.{name}").RUNNER
    return runner


def runner_for(config: SuiteConfig, files: Mapping[str, bytes], folder: str) -> Runner:
    """The configured runner, else the one that the baseline's `files` show, else pytest."""
    if config.runner or config.command:
        return runner_named(config.runner or ("junit" if config.writes_junit else "pytest"))
    found = (runner for runner in map(runner_named, runner_names()) if runner.detects(files, folder))
    return next(found, None) or runner_named("pytest")
