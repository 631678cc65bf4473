"""What a test runner must provide. Each module in `builtin/` defines one, as `RUNNER`."""

import abc
import importlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from patchseal.execution.process import Ending
from patchseal.execution.recording import Watched
from patchseal.execution.stage import Stage
from patchseal.model.config import RunnerName, SuiteConfig
from patchseal.model.errors import InputError
from patchseal.model.outcomes import EVERYTHING, Run, Selection
from patchseal.model.verdict import CAPABILITIES, Capability
from patchseal.runners import detection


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
    watched: Watched | None = None
    """Unless it is None, footprints are recorded, with these lines in them."""
    left_out: frozenset[str] = frozenset()
    """Tests of the selected files that need not run, since their results are reused."""
    relisted: frozenset[str] = frozenset()
    """Files for which the run must tell which of those tests it found."""
    on_count: Callable[[int], None] = lambda _: None


class Invocation(Struct, frozen=True):
    command: list[str]
    env: dict[str, str] = {}
    settings: dict[str, Any] | None = None
    """For the probe."""


class Job(Struct, frozen=True):
    """One run that is about to start."""

    stage: Stage
    config: SuiteConfig
    files: Mapping[str, bytes]
    request: RunRequest
    report: Path
    """A private path at which nothing exists yet."""

    def require(self, program: str, key: str = "command") -> None:
        """Raises InputError if it cannot be started. `key` is the setting of `[tests]` that can change it."""
        # A script of the tree may be missing on one side of the patch only.
        is_in_the_tree = "/" in program and not os.path.isabs(program) and self.stage.is_copy
        if not is_in_the_tree and not self.stage.can_start(program):
            problem = f"Cannot run `{program}`: it was not found, or is not executable."
            raise InputError("no-test-command", f"{problem} Install it, or correct `tests.{key}`.")

    def start(
        self, call: Invocation, *, timeout: float | None = None, on_tick: Callable[[], None] | None = None
    ) -> Ending:
        """Runs one command to its end. Raises InputError if its program is not installed."""
        self.require(call.command[0])
        tick = on_tick or _Counter(self.stage.channel, self.request.on_count).tick
        try:
            seconds = timeout or self.request.timeout
            return self.stage.run(call.command, seconds, settings=call.settings, env=call.env, on_tick=tick)
        except (FileNotFoundError, PermissionError) as error:
            return Ending(127, f"{call.command[0]}: {error.strerror}".encode(errors="replace"), 0.0)


class Runner(abc.ABC):
    name: str
    capabilities: frozenset[Capability]

    @property
    def lacks(self) -> tuple[Capability, ...]:
        return tuple(capability for capability in CAPABILITIES if capability not in self.capabilities)

    def completed(self, config: SuiteConfig, files: Mapping[str, bytes], folder: str) -> SuiteConfig:
        """`config`, with a build or a command that the baseline's `files` imply."""
        return config

    @abc.abstractmethod
    def run(self, job: Job) -> tuple[Run, Ending]:
        """The results, with ids from the root of the tree. A missing report makes the run `incomplete`."""

    def found_no_tests(self, run: Run, ending: Ending) -> bool:
        """Whether a failing exit status says only that there was nothing to run."""
        return not run.cases


class CommandRunner(Runner):
    """A runner whose run is one command."""

    def run(self, job: Job) -> tuple[Run, Ending]:
        ending = job.start(self.invocation(job))
        return self.read(job, ending), ending

    @abc.abstractmethod
    def invocation(self, job: Job) -> Invocation: ...

    @abc.abstractmethod
    def read(self, job: Job, ending: Ending) -> Run: ...


def runner_named(name: RunnerName) -> Runner:
    runner: Runner = importlib.import_module(f"patchseal.runners.builtin.{name}").RUNNER
    return runner


def runner_for(config: SuiteConfig, files: Mapping[str, bytes], folder: str) -> Runner:
    """The configured runner, else the one that the command or the baseline's `files` show, else pytest."""
    if config.writes_junit:
        return runner_named(
            config.runner if config.runner == "maven" else detection.reporting(config.command or ())
        )
    if config.runner:
        return runner_named(config.runner)
    if config.command:
        return runner_named(detection.started_by(config.command, files, folder))
    return runner_named(next(iter(detection.detected(files, folder)), "pytest"))


class _Counter:
    """Counts the tests that have begun, from what the channel has gained."""

    def __init__(self, channel: Path, report: Callable[[int], None]) -> None:
        self._channel = channel
        self._report = report
        self._offset = 0
        self._count = 0

    def tick(self) -> None:
        if self._channel.is_file():
            with self._channel.open("rb") as file:
                file.seek(self._offset)
                gained = file.read(16 << 20)
            self._offset += len(gained)
            self._count += gained.count(b'"phase": "start"')
        self._report(self._count)
