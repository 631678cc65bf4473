"""`go test -json`."""

from patchseal.execution.process import Ending
from patchseal.model.outcomes import Run
from patchseal.runners.runner import Job, Runner


class Go(Runner):
    name = "go"
    capabilities = frozenset(
        {"selection", "control-test", "module-origins", "test-time-limit", "build-cache", "affected-tests"}
    )

    def run(self, job: Job) -> tuple[Run, Ending]:
        from patchseal.runners.go.driver import GoRun

        run, ending = GoRun(job).run()
        return run.narrowed(job.request.selection), ending


RUNNER = Go()
