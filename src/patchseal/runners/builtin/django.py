"""Django's test command, or a script that calls it. It runs unittest, which reports through the probe."""

import posixpath
from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.model.config import SuiteConfig
from patchseal.model.errors import InputError
from patchseal.runners.builtin.unittest import Unittest
from patchseal.runners.python_suites import django_arguments, is_djangos_own
from patchseal.runners.runner import Invocation, Job


class Django(Unittest):
    name = "django"

    def completed(self, config: SuiteConfig, files: Mapping[str, bytes], folder: str) -> SuiteConfig:
        """As a command, so that the script which it names is frozen with the harness."""
        arguments = None if config.command else django_arguments(files, folder)
        return replace(config, command=("python", *arguments)) if arguments else config

    def invocation(self, job: Job) -> Invocation:
        if not job.config.command:
            problem = "Found no manage.py or runtests.py that starts Django's tests."
            raise InputError("no-test-command", f"{problem} Set `[tests] command`.")
        call = super().invocation(job)
        call = replace(call, command=[*call.command, *_labels(job)])
        if call.command[0] == "python" and job.stage.python:
            return replace(call, command=[job.stage.python, *call.command[1:]])
        return call


def _labels(job: Job) -> list[str]:
    """Django's own script sets up the models of every test package, unless it is told which to run."""
    folder, selection = job.stage.project.folder, job.request.selection
    command, tests = job.config.command or (), posixpath.join(folder, "tests/")
    if (
        selection.is_everything
        or not is_djangos_own(job.files, folder)
        or not any("runtests.py" in w for w in command[:2])
    ):
        return []
    modules = (path.removeprefix(tests) for path in selection.files if path.startswith(tests))
    return sorted(path.removesuffix(".py").replace("/", ".") for path in modules if path.endswith(".py"))


RUNNER = Django()
