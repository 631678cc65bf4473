"""vitest, with a reporter of our own."""

import shlex
from pathlib import Path

from patchseal.runners.javascript.base import JavaScriptRunner
from patchseal.runners.runner import Job


class Vitest(JavaScriptRunner):
    name = "vitest"
    usual_call = ("vitest",)

    def arguments(self, job: Job, words: list[str], reporters: Path) -> list[str]:
        program, *options = words
        options = options[1:] if options[:1] in (["run"], ["watch"], ["dev"]) else options
        ours = ["--coverage.enabled=false", "--bail=0", "--passWithNoTests"]
        ours += ["--reporter=default"] if job.request.is_shown else []
        ours.append(shlex.quote(f"--reporter={reporters / 'vitest.mjs'}"))
        return [program, "run", *self.filters(job, options), *options, *ours]


RUNNER = Vitest()
