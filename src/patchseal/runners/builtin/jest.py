"""jest, with a reporter of our own."""

import shlex
from pathlib import Path

from patchseal.runners.javascript.base import JavaScriptRunner
from patchseal.runners.runner import Job


class Jest(JavaScriptRunner):
    name = "jest"
    usual_call = ("jest",)

    def arguments(self, job: Job, words: list[str], reporters: Path) -> list[str]:
        ours = [
            "--ci",
            "--coverage=false",
            "--bail=0",
            "--passWithNoTests",
            "--watchAll=false",
            "--watchman=false",
        ]
        ours += ["--reporters=default"] if job.request.is_shown else []
        ours += [f"--reporters={reporters / 'jest.cjs'}", f"--cacheDirectory={job.stage.build_cache('jest')}"]
        # jest's own options follow its name, which need not be the first word.
        named = [
            n
            for n, word in enumerate(words)
            if word.rstrip("'").endswith(("jest", "jest.js")) or word == "test"
        ]
        files = self.filters(job, words[named[0] + 1 if named else 1 :])
        return [*words, *map(shlex.quote, ours), *(["--runTestsByPath", *files] if files else ())]


RUNNER = Jest()
