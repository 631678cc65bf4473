"""`cargo test`, with its doctests."""

from patchseal.execution.process import Ending
from patchseal.model.outcomes import Run
from patchseal.runners.runner import Job, Runner


class Cargo(Runner):
    name = "cargo"
    capabilities = frozenset(
        {"selection", "control-test", "module-origins", "test-time-limit", "build-cache"}
    )

    def run(self, job: Job) -> tuple[Run, Ending]:
        from patchseal.runners.cargo.driver import CargoRun

        run, ending = CargoRun(job).run()
        return run.narrowed(job.request.selection), ending


RUNNER = Cargo()
