"""pytest, which reports through the probe."""

import posixpath
from typing import Any

from patchseal.execution.probe.channel import UNITTEST_VARIABLE
from patchseal.execution.probe.launch import NO_PYTEST
from patchseal.execution.process import Ending
from patchseal.execution.stage import read_channel
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run, Selection
from patchseal.model.text import encodable
from patchseal.project.pytest_settings import pytest_settings
from patchseal.runners.pytest_events import parse_events, run_from
from patchseal.runners.runner import CommandRunner, Invocation, Job

PLUGIN = "patchseal_probe.plugin"
EITHER_HOOK = {"PYTEST_PLUGINS": PLUGIN, UNITTEST_VARIABLE: "1"}
"""For a configured command, such as `make test`, which may start pytest or unittest."""
_NOTHING_COLLECTED = 5


class Pytest(CommandRunner):
    name = "pytest"
    capabilities = frozenset(
        {
            "selection",
            "control-test",
            "module-origins",
            "test-time-limit",
            "build-cache",
            "affected-tests",
            "footprints",
        }
    )

    def invocation(self, job: Job) -> Invocation:
        settings = probe_settings(job, job.request.selection)
        if job.config.command:
            return Invocation(list(job.config.command), EITHER_HOOK, settings)
        stage, folder = job.stage, job.stage.project.folder
        command = [*stage.script("launch"), "-p", PLUGIN]
        if pytest_settings(job.files, folder) is None:
            # pytest would go on looking above the tree, where nothing is content.
            empty = stage.scratch / "pytest.ini"
            empty.write_text("[pytest]\n")
            command += ["-c", str(empty), "--rootdir=.", "--confcutdir=."]
        if not stage.is_copy:
            command += ["-o", f"cache_dir={stage.scratch / 'cache'}"]
        if job.request.by_name:
            files = sorted(job.request.selection.files)
            command += [f"./{posixpath.relpath(path, folder or '.')}" for path in files]
        return Invocation(command, settings=settings)

    def read(self, job: Job, ending: Ending) -> Run:
        run = probe_results(job)
        if ending.status == NO_PYTEST and not job.config.command and not run.versions:
            raise InputError(
                "no-pytest",
                f"pytest is not installed for {job.stage.python}. Install it there, activate the project's "
                "virtual environment, or set `[tests] command`.",
            )
        return run

    def found_no_tests(self, run: Run, ending: Ending) -> bool:
        return not run.cases and ending.status == _NOTHING_COLLECTED


def probe_settings(job: Job, selection: Selection) -> dict[str, Any]:
    return {
        "files": None if selection.is_everything else sorted(selection.files),
        "tests": _as_pytest_names_them(selection) if selection.extent == "tests" else None,
        "left_out": sorted(job.request.left_out),
        "relisted": sorted(job.request.relisted),
        "by_name": sorted(job.request.selection.files) if job.request.by_name else [],
        "not_content": list(job.stage.project.linked),
        "packages": list(job.stage.project.layout.homes),
        "new_modules": list(job.stage.project.new_modules),
        "seconds_each": job.request.seconds_each,
        "enough_after": selection.enough_after,
        "is_shown": job.request.is_shown,
    }


def _as_pytest_names_them(selection: Selection) -> list[str]:
    real = {encodable(path): path for path in selection.files}
    parts = (test.partition("::") for test in sorted(selection.tests))
    return [real.get(path, path) + colons + name for path, colons, name in parts]


def probe_results(job: Job) -> Run:
    return run_from(parse_events(read_channel(job.stage.channel)))


RUNNER = Pytest()
