"""One run under cargo-nextest. `cargo test` builds and lists the tests for it, and runs the doctests."""

import json
import os
import re

from msgspec.structs import replace

from patchseal.execution.probe.channel import TIMED_OUT
from patchseal.model.errors import InputError
from patchseal.model.outcomes import CaseResult
from patchseal.runners.cargo.driver import CargoRun
from patchseal.runners.cargo.report import Result
from patchseal.runners.junit import read_cases, run_of
from patchseal.runners.junit_xml import MAX_BYTES
from patchseal.runners.runner import Job
from patchseal.tree.files import read_file

_BUILD_OPTION = re.compile(
    r"--(all-features|no-default-features|release|workspace|all|locked|offline|frozen)"
)
_TAKES_A_VALUE = re.compile(r"-[pF]|--(package|exclude|features|target)")
_NO_TESTS_TO_RUN = 4


class NextestRun(CargoRun):
    def __init__(self, job: Job) -> None:
        words = [] if job.config.writes_junit else list(job.config.command or ())
        self._own = words[words.index("run") + 1 :] if "run" in words else ["--workspace"]
        """What follows `cargo nextest run`."""
        for_cargo = [
            word
            for before, word in zip(["", *self._own], self._own, strict=False)
            if _BUILD_OPTION.fullmatch(word)
            or _TAKES_A_VALUE.fullmatch(word.partition("=")[0])
            or _TAKES_A_VALUE.fullmatch(before)
        ]
        command = ("cargo", "test", *for_cargo) if "run" in words else None
        super().__init__(replace(job, config=replace(job.config, command=command)))

    def _calls(self) -> list[list[str]]:
        calls = super()._calls()
        has_doctests = any(target.doctest for target in self._workspace.targets)
        return [[], ["--doc"]] if calls == [[]] and has_doctests else calls

    def _call(self, options: list[str]) -> str | None:
        if options == ["--doc"]:
            return super()._call(options)
        report = self._compiled(options or ["--tests"], ["--list"])
        if not report.is_built:
            return self._not_built(report)
        listed = [(each.target, name) for each in report.binaries if each.target for name in each.listed]
        try:
            results = self._nextest(options)
        except InputError as error:
            return f"cargo-nextest left no report that can be read ({error.code})"
        for target, name in listed:
            # Its report leaves out the tests that are ignored.
            case = results.pop(self._workspace.place_of(target, name)[0], CaseResult("skip"))
            detail = (
                TIMED_OUT if case.outcome == "fail" and case.detail in ("", "test timeout") else case.detail
            )
            self._record(target, name, Result(case.outcome, detail, case.trace))
        self._cases |= results
        return None

    def _nextest(self, options: list[str]) -> dict[str, CaseResult]:
        job, own = self._job, self._own
        named = [word for before, word in zip(["", *own], own, strict=False) if before in ("--profile", "-P")]
        profile, report = named[0] if named else "patchseal", job.stage.scratch / os.urandom(8).hex()
        settings = f"[profile.{json.dumps(profile)}]\njunit.path = {json.dumps(str(report))}\n"
        if each := job.request.seconds_each:
            settings += f'slow-timeout = {{ period = "{each * 1000:.0f}ms", terminate-after = 1 }}\n'
        report.with_suffix(".toml").write_text(settings)
        if not self._workspace.is_whole and not job.config.command:
            own = []
        command = ["cargo", "nextest", "run", *options, "--tool-config-file", f"patchseal:{report}.toml"]
        command += [] if named else ["--profile", profile]
        command += [word for word in ("--no-fail-fast",) if word not in own]
        printed = self._commands.capture([*command, *own], self._env)
        self._commands.show(printed.decode(errors="replace"))
        if self._commands.last_status == _NO_TESTS_TO_RUN:
            self._commands.forget_status()
            return {}
        run = run_of(read_cases(read_file(report, "JUnit report", MAX_BYTES), "the report"))
        self._flaky += run.flaky
        return dict(run.cases)
