"""One run of a suite on a stage, whatever the runner: build, start, read, and check how it ended."""

import logging
import os
import re
from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.execution.process import Ending
from patchseal.execution.stage import Stage
from patchseal.model.config import SuiteConfig
from patchseal.model.outcomes import Run
from patchseal.model.text import encodable
from patchseal.runners.endings import Problem, build_problem, contradiction, unfinished
from patchseal.runners.runner import Invocation, Job, Runner, RunRequest

log = logging.getLogger("patchseal")

_UNKNOWN_OPTIONS = re.compile(r"error: unrecognized arguments: ([^|]+)")
_NO_ROOM = re.compile(r"(?i)no space left on device|quota exceeded|disk is full|ENOSPC")
_AMPLE_ROOM_BYTES = 256 << 20


def run_suite(
    runner: Runner, stage: Stage, config: SuiteConfig, files: Mapping[str, bytes], request: RunRequest
) -> tuple[Run, bytes]:
    """The run, and the end of what it printed, which is for people only."""
    job = Job(stage, config, files, request, stage.scratch / f"{os.urandom(8).hex()}.xml")
    if config.build:
        job.require(config.build[0], "build")
        built = job.start(Invocation(list(config.build)))
        if built.status != 0:
            failed = build_problem(built, request.timeout)
            return Run(incomplete=failed.seen, remedy=failed.remedy), built.output
    if request.watched is not None:
        stage.record_footprints(request.watched)
    run, ending = runner.run(job)
    log.debug("%s, %.2f s: %s", request.label, ending.seconds, request.reason)
    run = replace(_with_real_paths(run, files), footprints=stage.footprints())
    if problem := _problem(run, ending, request, runner):
        run = replace(run, incomplete=problem.seen, remedy=problem.remedy)
    if _speaks_of_a_full_disk(run):
        # The test may have freed what it wrote. With ample room, the error is one that it made up.
        stage.refuse_full_disks(_AMPLE_ROOM_BYTES)
    return replace(run, seconds=ending.seconds), ending.output


def unknown_options(run: Run) -> str | None:
    """The options that pytest refused, if that is why the run is incomplete."""
    unknown = _UNKNOWN_OPTIONS.search(run.incomplete or "")
    return unknown[1].strip() if unknown else None


def _problem(run: Run, ending: Ending, request: RunRequest, runner: Runner) -> Problem | None:
    problem = unfinished(run, ending, request.timeout)
    if problem or not request.exit_status_counts or (run.forged and ending.status):
        return problem
    return contradiction(run, ending, found_no_tests=runner.found_no_tests(run, ending))


def _with_real_paths(run: Run, files: Mapping[str, bytes]) -> Run:
    """A name that is not UTF-8 stays escaped in a test's id, but its path must be the tree's own."""
    real = {encodable(path): path for path in files if not path.isascii() and encodable(path) != path}
    if not real:
        return run
    return replace(
        run,
        cases={
            test: replace(case, path=real.get(case.path or "", case.path)) for test, case in run.cases.items()
        },
        unloadable={real.get(path, path): error for path, error in run.unloadable.items()},
        skipped_files=tuple(real.get(path, path) for path in run.skipped_files),
        imported={name: real.get(path, path) for name, path in run.imported.items()},
    )


def _speaks_of_a_full_disk(run: Run) -> bool:
    failures = (case.detail for case in run.cases.values() if case.outcome == "fail")
    return any(map(_NO_ROOM.search, [*failures, *run.unloadable.values(), run.incomplete or ""]))
