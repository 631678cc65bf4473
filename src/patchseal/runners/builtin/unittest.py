"""unittest, which reports through the probe."""

import json

from patchseal.execution.process import Ending
from patchseal.model.outcomes import Run
from patchseal.runners.builtin.pytest import EITHER_HOOK, Pytest, probe_results, probe_settings
from patchseal.runners.python_suites import test_modules
from patchseal.runners.runner import CommandRunner, Invocation, Job


class Unittest(CommandRunner):
    name = "unittest"
    capabilities = Pytest.capabilities

    def invocation(self, job: Job) -> Invocation:
        modules = test_modules(job.files, job.stage.project.folder)
        command = list(job.config.command or self.usual_command(job, modules))
        settings = probe_settings(job, job.request.selection) | {"modules": modules}
        # Where Django would choose how many processes to use, one keeps each test within the probe's sight.
        return Invocation(command, EITHER_HOOK | {"DJANGO_TEST_PROCESSES": "1"}, settings)

    def usual_command(self, job: Job, modules: list[str]) -> list[str]:
        selection = job.request.selection
        # Any module's `load_tests` may add the doctests of a file that is not a test module itself.
        if not selection.is_everything and (job.request.by_name or selection.files.issubset(modules)):
            modules = sorted(path for path in selection.files if path.endswith(".py"))
        listing = job.stage.scratch / "modules.json"
        listing.write_text(json.dumps([f"{job.stage.root}/{path}" for path in modules]))
        return [*job.stage.script("unittest_launch"), str(listing)]

    def read(self, job: Job, ending: Ending) -> Run:
        return probe_results(job)


RUNNER = Unittest()
