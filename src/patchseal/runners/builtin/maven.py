"""Maven, through Surefire's JUnit reports."""

import posixpath
from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.execution.process import Ending
from patchseal.model.config import SuiteConfig
from patchseal.model.outcomes import Run
from patchseal.runners.builtin.junit import JUnit
from patchseal.runners.junit_commands import maven
from patchseal.runners.runner import Job


class Maven(JUnit):
    name = "maven"

    def completed(self, config: SuiteConfig, files: Mapping[str, bytes], folder: str) -> SuiteConfig:
        program = "./mvnw" if posixpath.join(folder, "mvnw") in files else "mvn"
        return replace(config, command=config.command or maven(program))

    def run(self, job: Job) -> tuple[Run, Ending]:
        if job.config.command == maven("mvn"):
            job.require("mvn")
        return super().run(job)


RUNNER = Maven()
