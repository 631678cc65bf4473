"""One run of a suite on a stage, whatever the runner: build, start, read, and check how it ended."""

import logging
import os
import re
from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.execution.process import Ending, how_it_ended
from patchseal.execution.stage import Stage
from patchseal.model.config import SuiteConfig
from patchseal.model.outcomes import Run
from patchseal.runners.runner import Invocation, Job, Runner, RunRequest

log = logging.getLogger("patchseal")

_UNKNOWN_OPTIONS = re.compile(r"error: unrecognized arguments: ([^|]+)")
_BUILD_ERROR = re.compile(
    r"^\[ERROR\] (?:/|Failed to execute goal|Plugin ).*|^error(?:\[E\d+\])?: .*\n *--> .*", re.M
)


def run_suite(
    runner: Runner, stage: Stage, config: SuiteConfig, files: Mapping[str, bytes], request: RunRequest
) -> tuple[Run, bytes]:
    """The run, and the end of what it printed, which is for people only."""
    job = Job(stage, config, files, request, stage.scratch / f"{os.urandom(8).hex()}.xml")
    if config.build:
        job.require(config.build[0], "build")
        built = job.start(Invocation(list(config.build)))
        if built.status != 0:
            problem = f"The build {_how_it_ended(built, request)}{_end_of_output(built)}"
            return Run(incomplete=problem), built.output
    if request.watched is not None:
        stage.record_footprints(request.watched)
    run, ending = runner.run(job)
    log.debug("%s, %.2f s: %s", request.label, ending.seconds, request.reason)
    run = replace(run, footprints=stage.footprints())
    return replace(
        run, incomplete=_problem(run, ending, request, runner), seconds=ending.seconds
    ), ending.output


def unknown_options(run: Run) -> str | None:
    """The options that pytest refused, if that is why the run is incomplete."""
    unknown = _UNKNOWN_OPTIONS.search(run.incomplete or "")
    return unknown[1].strip() if unknown else None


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
