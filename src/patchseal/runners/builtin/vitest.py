"""vitest, with a reporter of our own."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from patchseal.model.outcomes import Run
from patchseal.runners.javascript.base import JavaScriptRunner
from patchseal.runners.runner import Job

# vitest starts the compiler only for such files. Without them, an old type error would not show in a part.
_TESTS_OF_TYPES = (".test-d.", ".spec-d.")


class Vitest(JavaScriptRunner):
    name = "vitest"
    usual_call = ("vitest",)

    def arguments(self, job: Job, words: list[str], reporters: Path) -> list[str]:
        program, *options = words
        options = options[1:] if options[:1] in (["run"], ["watch"], ["dev"]) else options
        ours = ["--coverage.enabled=false", "--bail=0", "--passWithNoTests"]
        ours += ["--reporter=default"] if job.request.is_shown else []
        ours.append(shlex.quote(f"--reporter={reporters / 'vitest.mjs'}"))
        filters = self.filters(job, options)
        if filters and not job.request.by_name:
            filters += _TESTS_OF_TYPES
        return [program, "run", *filters, *options, *ours]

    def narrowed(self, run: Run, job: Job) -> Run:
        """What the compiler found stays, since it decides the exit status too."""
        asked = super().narrowed(run, job)
        if job.request.by_name:
            return asked
        cases = {
            test: case
            for test, case in run.cases.items()
            if any(part in (case.path or "") for part in _TESTS_OF_TYPES)
        }
        errors = {path: said for path, said in run.unloadable.items() if said.startswith("TypeCheckError")}
        return replace(asked, cases=asked.cases | cases, unloadable=asked.unloadable | errors)


RUNNER = Vitest()
