"""One run of a suite on a stage, whatever the runner: build, start, read, and check how it ended."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchseal.execution.process import Ending, how_it_ended
from patchseal.execution.stage import Stage
from patchseal.model.config import SuiteConfig
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run
from patchseal.runners.runner import Job, Runner, RunRequest

log = logging.getLogger("patchseal")

_UNKNOWN_OPTIONS = re.compile(r"error: unrecognized arguments: ([^|]+)")
_BUILD_ERROR = re.compile(
    r"^\[ERROR\] (?:/|Failed to execute goal|Plugin ).*|^error(?:\[E\d+\])?: .*\n *--> .*", re.M
)


def run_suite(
    runner: Runner, stage: Stage, config: SuiteConfig, files: Mapping[str, bytes], request: RunRequest
) -> tuple[Run, bytes]:
    """The run, and the end of what it printed, which is for people only."""
    if config.build:
        built = _start(stage, config.build, "build", lambda: stage.run(config.build or (), request.timeout))
        if built.status != 0:
            problem = f"The build {_how_it_ended(built, request)}{_end_of_output(built)}"
            return Run(incomplete=problem), built.output
    job = Job(stage, config, files, request, stage.scratch / f"{os.urandom(8).hex()}.xml")
    call, tick = runner.invocation(job), _Counter(stage.channel, request.on_count).tick
    ending = _start(
        stage,
        call.command,
        "command",
        lambda: stage.run(call.command, request.timeout, settings=call.settings, env=call.env, on_tick=tick),
    )
    log.debug("%s, %.2f s: %s", request.label, ending.seconds, request.reason)
    run = runner.read(job, ending)
    return replace(
        run, incomplete=_problem(run, ending, request, runner), seconds=ending.seconds
    ), ending.output


def unknown_options(run: Run) -> str | None:
    """The options that pytest refused, if that is why the run is incomplete."""
    unknown = _UNKNOWN_OPTIONS.search(run.incomplete or "")
    return unknown[1].strip() if unknown else None


def _start(stage: Stage, command: Sequence[str], key: str, run: Callable[[], Ending]) -> Ending:
    problem = "it was not found, or is not executable"
    if stage.can_start(command[0]):
        try:
            return run()
        except (FileNotFoundError, PermissionError) as error:
            return Ending(127, str(error).encode(), 0.0)
    if "/" in command[0] and not os.path.isabs(command[0]) and stage.is_copy:
        # A script of the tree may be missing on one side of the patch only.
        return Ending(127, f"{command[0]}: {problem}".encode(), 0.0)
    raise InputError(
        "no-test-command", f"Cannot run `{command[0]}`: {problem}. Install it, or correct `tests.{key}`."
    )


def _problem(run: Run, ending: Ending, request: RunRequest, runner: Runner) -> str | None:
    if ending.status is None:
        return f"The tests {_how_it_ended(ending, request)}."
    if run.incomplete:
        return f"{run.incomplete}; it {_how_it_ended(ending, request)}{_end_of_output(ending)}"
    if not request.exit_status_counts:
        return None
    if run.unloadable or any(case.outcome == "fail" for case in run.cases.values()):
        return "Tests failed, yet the runner exited with status 0." if ending.status == 0 else None
    if ending.status != 0 and not runner.found_no_tests(run, ending):
        return f"No test failed, yet the runner {_how_it_ended(ending, request)}{_end_of_output(ending)}"
    return None


def _how_it_ended(ending: Ending, request: RunRequest) -> str:
    if ending.status is None:
        return f"did not end within {request.timeout:g} s"
    return how_it_ended(ending.status)


def _end_of_output(ending: Ending) -> str:
    # Maven and Cargo end on advice, well below the error itself.
    if error := _BUILD_ERROR.search(ending.printed):
        return f". Its first error: {' '.join(error[0].split())[:400]}"
    lines = [line.strip("=!_ ") for line in ending.printed[-2000:].splitlines()]
    said = " | ".join([line for line in lines if line][-4:])[-400:]
    return f". Its last output: {said}" if said else "."


class _Counter:
    """Counts the tests that have begun, from what the channel has gained."""

    def __init__(self, channel: Path, report: Callable[[int], None]) -> None:
        self._channel = channel
        self._report = report
        self._offset = 0
        self._count = 0

    def tick(self) -> None:
        if self._channel.exists():
            with self._channel.open("rb") as file:
                file.seek(self._offset)
                gained = file.read()
            self._offset += len(gained)
            self._count += gained.count(b'"phase": "start"')
        self._report(self._count)
