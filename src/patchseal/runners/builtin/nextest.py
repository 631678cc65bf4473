"""cargo-nextest, with the doctests that it leaves to `cargo test`."""

from patchseal.execution.process import Ending
from patchseal.model.outcomes import Run
from patchseal.runners.builtin.cargo import Cargo
from patchseal.runners.runner import Job, Runner


class Nextest(Runner):
    name = "nextest"
    capabilities = Cargo.capabilities

    def run(self, job: Job) -> tuple[Run, Ending]:
        from patchseal.runners.cargo.nextest import NextestRun

        job.require("cargo-nextest")
        run, ending = NextestRun(job).run()
        return run.narrowed(job.request.selection), ending


RUNNER = Nextest()
