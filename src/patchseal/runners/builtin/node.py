"""`node --test`, with a reporter of our own."""

import json
import shlex
from pathlib import Path

from patchseal.runners.javascript.base import JavaScriptRunner
from patchseal.runners.runner import Job


class Node(JavaScriptRunner):
    name = "node"
    usual_call = ("node", "--test")

    def arguments(self, job: Job, words: list[str], reporters: Path) -> list[str]:
        request = job.request
        files = [f"{job.stage.root}/{path}" for path in sorted(request.selection.files)]
        # Named to Node.js, a file would run even if the project's own call leaves it out.
        (reporters / "selected.json").write_text(
            json.dumps(None if request.selection.is_everything else files)
        )
        ours = [f"--require={reporters / 'node-setup.cjs'}"]
        for reporter in [(reporters / "node.mjs").as_uri(), *(["spec"] if request.is_shown else ())]:
            ours += [f"--test-reporter={reporter}", "--test-reporter-destination=stdout"]
        after = (
            words.index("--test") + 1 if "--test" in words else 1
        )  # What follows a file is taken for a file.
        named = map(shlex.quote, files if request.by_name else ())
        return [*words[:after], *map(shlex.quote, ours), *words[after:], *named]


RUNNER = Node()
