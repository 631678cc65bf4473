"""What vitest, jest and `node --test` share: the call from `npm test`, our reporter, and its reading."""

import abc
import os
import posixpath
import re
import shlex
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchseal.execution.probe.channel import TIMED_OUT
from patchseal.execution.process import Ending
from patchseal.execution.stage import read_channel
from patchseal.model.config import SuiteConfig
from patchseal.model.errors import InputError
from patchseal.model.outcomes import CaseResult, Observation, Run
from patchseal.runners.javascript import script
from patchseal.runners.javascript.events import parse_events, run_from
from patchseal.runners.runner import Invocation, Job, Runner
from patchseal.tree.files import remove

_NPX = ("npx", "--offline", "--no", "--")
_EXPANDS = re.compile(r"[^'\"]*[*?].*|[^']*\$.*")
# Ours take their place. A coverage floor says nothing of any test.
_REPLACED = re.compile(
    r"--(reporters?|outputFile(\.\w+)?|test-reporter(-destination)?|bail|cacheDirectory|coverage[.A-Z][\w.]*)"
)
_DROPPED = re.compile(
    r"--(no-)?(watch|watchAll|watchman|ui|run|ci|coverage|collectCoverage|passWithNoTests|onlyChanged|json)(=.*)?"
    r"|-b|--experimental-test-coverage|--test-coverage-.*=.*"
)
_TAKES_A_VALUE = re.compile(
    r"-[crw]|--(config|root|rootDir|dir|project|pool|env|environment|mode|maxWorkers)"
)
_NO_TESTS = b"No tests found"
"""jest says so without starting any reporter."""
_SECONDS_TO_START = 10


class JavaScriptRunner(Runner):
    name: script.Name
    capabilities = frozenset(
        {"selection", "control-test", "module-origins", "test-time-limit", "build-cache", "affected-tests"}
    )
    usual_call: tuple[str, ...]

    @abc.abstractmethod
    def arguments(self, job: Job, words: list[str], reporters: Path) -> list[str]:
        """The whole command as shell words, from those of the project's own call."""

    def completed(self, config: SuiteConfig, files: Mapping[str, bytes], folder: str) -> SuiteConfig:
        build = script.call_for(config.command, files, folder, self.name).build
        if config.build or not build:
            return config
        return replace(config, build=tuple(_as_command([*(_NPX if build[0] == "tsc" else ()), *build])))

    def run(self, job: Job) -> tuple[Run, Ending]:
        """The script is that of the tree which is run, so an edit to it is an edit to the harness."""
        first, *others = script.calls_for(job.config.command, job.files, job.stage.project.folder, self.name)
        run, ending = self._run_once(job, first)
        for call in others:
            left = job.request.timeout - ending.seconds
            if run.incomplete or ending.status is None or left <= 0:
                return run, ending if run.incomplete else replace(ending, status=None)
            remove(job.stage.channel)
            remove(_reporters_of(job).parent)
            later, end = self._run_once(replace(job, request=replace(job.request, timeout=left)), call)
            status = None if end.status is None else ending.status or end.status
            run = _joined(run, later)
            ending = Ending(status, ending.output + end.output, ending.seconds + end.seconds)
        return run, ending

    def _invocation(self, job: Job, call: script.Call) -> Invocation:
        own = [shlex.quote(word) for word in job.config.command or ()] or self.usual_call
        words = _without_replaced(call.words or own)
        # No runner transforms what lies in a node_modules.
        reporters = _reporters_of(job)
        shutil.copytree(Path(__file__).with_name("reporters"), reporters)
        words = self.arguments(job, [self._program(job, words[0]), *words[1:]], reporters)
        command = _as_command([*(["env", *call.variables] if call.variables else ()), *words])
        return Invocation(command, settings={})

    def _run_once(self, job: Job, call: script.Call) -> tuple[Run, Ending]:
        each = job.request.seconds_each
        try:
            watch = _Watch(job.stage.channel, each + _SECONDS_TO_START).tick if each else None
            ending = job.start(self._invocation(job, call), on_tick=watch)
        except _Stalled:
            # A loop that never yields is beyond the runner's own time limit.
            run = self._read(job)
            reported = {*run.unloadable, *(case.path for case in run.cases.values())}
            hung = {
                path: CaseResult("fail", path, None, TIMED_OUT)
                for path in job.request.selection.files - reported
            }
            cases = run.cases | {f"{path}::{posixpath.basename(path)}": case for path, case in hung.items()}
            return replace(run, cases=cases, incomplete=None), Ending(1, b"", each or 0)
        if ending.status == 0 and not job.stage.channel.exists() and _NO_TESTS in ending.output:
            return Run(), ending
        return self.narrowed(self._read(job), job), ending

    def narrowed(self, run: Run, job: Job) -> Run:
        return run.narrowed(job.request.selection)

    def _read(self, job: Job) -> Run:
        files = (job.stage.channel, _reporters_of(job) / "notes")
        events, notes = (parse_events(read_channel(file)) for file in files)
        run = run_from(events, notes, str(job.stage.root), job.files, scripts_are_tests=self.name == "node")
        root = job.stage.project.workspace.root
        installed = (os.path.join(root, file) for file in run.imported if "/node_modules/" in f"/{file}")
        return replace(run, libraries=frozenset(installed))

    def filters(self, job: Job, options: Sequence[str]) -> list[str]:
        """The selected files. None if `options` has filters of its own, which more of them would widen."""
        pairs = zip(["", *options], options, strict=False)
        own = [word for before, word in pairs if word[:1] != "-" and not _TAKES_A_VALUE.fullmatch(before)]
        if own and not job.request.by_name:
            return []
        return [shlex.quote(f"{job.stage.root}/{path}") for path in sorted(job.request.selection.files)]

    def _program(self, job: Job, word: str) -> str:
        """As npm would find it."""
        stage = job.stage
        root = stage.project.workspace.root
        if "/" in word or word == "node":
            job.require(shlex.split(word)[0])
            return word
        for place in (root / stage.project.folder / "_").parents:
            program = place / "node_modules/.bin" / word
            in_copy = stage.tree / program.relative_to(root) if place.is_relative_to(root) else program
            if os.path.exists(program) or os.path.exists(in_copy):
                return shlex.quote(
                    str(stage.root / program.relative_to(root) if place.is_relative_to(root) else program)
                )
        if not stage.can_start(word):
            raise InputError(
                "no-test-command", f"{word} is not in node_modules. Install the project's packages."
            )
        return word


def _joined(one: Run, two: Run) -> Run:
    """A test that both calls ran has failed if either saw it fail, and is skipped only if both skipped it."""
    gravity = ("skip", "pass", "fail")
    cases = {
        test: max(case, one.cases.get(test, case), key=lambda each: gravity.index(each.outcome))
        for test, case in two.cases.items()
    }
    both = Observation(one).joined(Observation(replace(two, cases=cases))).run
    return replace(both, flaky=one.flaky + two.flaky, versions=one.versions)


def _reporters_of(job: Job) -> Path:
    return job.stage.scratch / "node_modules" / "patchseal"


def _without_replaced(words: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not _REPLACED.fullmatch(word.partition("=")[0]) and not _DROPPED.fullmatch(word)
        if word.startswith("-") or not _REPLACED.fullmatch(before)
    ]


def _as_command(words: Sequence[str]) -> list[str]:
    """Through a shell only where a word has a pattern or a variable for it to expand."""
    line = " ".join(words)
    return ["sh", "-c", line] if any(map(_EXPANDS.fullmatch, words)) else shlex.split(line)


class _Stalled(Exception):
    pass


class _Watch:
    """Ends a run whose reporter has begun, and has since been silent for too long."""

    def __init__(self, channel: Path, seconds: float) -> None:
        self._channel = channel
        self._seconds = seconds
        self._size = 0
        self._grew = time.monotonic()

    def tick(self) -> None:
        size = self._channel.stat().st_size if self._channel.exists() else 0
        if size != self._size or not size:
            self._size, self._grew = size, time.monotonic()
        elif time.monotonic() - self._grew > self._seconds:
            raise _Stalled
