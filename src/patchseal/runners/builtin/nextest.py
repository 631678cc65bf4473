"""cargo-nextest, through its JUnit report. `cargo test` builds for it, and runs the doctests."""

from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.execution.process import Ending
from patchseal.model.config import SuiteConfig
from patchseal.model.outcomes import EVERYTHING, Run
from patchseal.runners.builtin.junit import JUnit
from patchseal.runners.cargo.driver import CargoRun, build_cache_variables
from patchseal.runners.junit_commands import NEXTEST
from patchseal.runners.runner import Invocation, Job


class Nextest(JUnit):
    name = "nextest"
    capabilities = frozenset({"module-origins", "build-cache"})

    def completed(self, config: SuiteConfig, files: Mapping[str, bytes], folder: str) -> SuiteConfig:
        return replace(config, command=config.command or NEXTEST)

    def invocation(self, job: Job) -> Invocation:
        return replace(super().invocation(job), env=build_cache_variables(job))

    def run(self, job: Job) -> tuple[Run, Ending]:
        job.require("cargo-nextest")
        cargo = CargoRun(
            replace(job, request=replace(job.request, selection=EVERYTHING)), beside_nextest=True
        )
        first, built = cargo.run()
        if first.incomplete or built.status is None or not cargo.is_built:
            return first, built
        run, ending = super().run(job)
        status = built.status if ending.status == 0 else ending.status
        run = replace(
            run, cases=run.cases | first.cases, unloadable=first.unloadable, imported=first.imported
        )
        return run, Ending(status, built.output + ending.output, built.seconds + ending.seconds)


RUNNER = Nextest()
