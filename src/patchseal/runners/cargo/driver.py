"""One run of a Rust suite: `cargo test`, again without what does not compile, and singly after a crash."""

import json
import os
import posixpath
import re
from collections import Counter

import msgspec

from patchseal.execution.probe.channel import TIMED_OUT
from patchseal.execution.process import Ending
from patchseal.model.errors import InputError
from patchseal.model.outcomes import CaseResult, Run
from patchseal.project import rust_tests
from patchseal.runners.cargo.report import Binary, BuildError, Report, Result, Target, read_report
from patchseal.runners.cargo.workspace import Metadata, Workspace, kind_of, options_for
from patchseal.runners.commands import Commands, OutOfTime
from patchseal.runners.pruning import Pruner
from patchseal.runners.runner import Job

# The first two would hide or respell the line that names each test program.
_VARIABLES = {"CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false", "CARGO_TERM_COLOR": "never"}
_OUR_OPTIONS = ("--no-fail-fast", "--message-format=json")
_CHOOSES_TARGETS = re.compile(r"--(lib|doc|all-targets|(bin|test|example|bench)(s|es)?)(=.*)?")
_HIDES_NAMES = re.compile(r"-q|--quiet|-v+|--verbose|--no-?capture|--show-output|--no-fail-fast")
_CONTROL = "patchseal_control_"
_CONTROL_TESTS = "".join(
    f"#[test] #[allow(warnings)] #[should_panic] fn {_CONTROL}{number}() {{ {check}; }} "
    for number, check in enumerate(("assert!(false)", "assert_eq!(1, 2)", "assert_ne!(1, 1)"))
).encode()
_SECONDS_TO_START = 3


class CargoRun:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._commands = Commands(job)
        self._pruner = Pruner(job)
        words = [word for word in job.config.command or ("cargo", "test") if not _HIDES_NAMES.fullmatch(word)]
        split = words.index("--") if "--" in words else len(words)
        self._start, self._for_libtest = words[:split], words[split + 1 :]
        if "test" not in self._start or not any("cargo" in word for word in self._start):
            raise InputError(
                "no-test-command", "Under the `cargo` runner, `[tests] command` must be a `cargo test`."
            )
        if job.request.by_name:
            self._start = _without_targets(self._start)
        self._env = _VARIABLES | _build_cache_variables(job)
        self._cases: dict[str, CaseResult] = {}
        self._manifests: set[str] = set()
        self._flaky: tuple[str, ...] = ()
        self._is_broken = False

    def run(self) -> tuple[Run, Ending]:
        try:
            problem = self._run()
        except OutOfTime:
            problem = None
        controls = {test: case for test, case in self._cases.items() if _CONTROL in test}
        passed = [case.path for case in controls.values() if case.outcome == "fail"]
        run = Run(
            cases={test: case for test, case in self._cases.items() if test not in controls},
            unloadable=self._pruner.unloadable,
            flaky=self._flaky,
            incomplete=problem,
            forged=f"A control test that must fail passed beside the tests of {passed[0]}"
            if passed
            else None,
            imported={path: path for path in self._manifests},
        )
        return run, self._commands.ending

    def _run(self) -> str | None:
        """Gives the reason if the run is incomplete."""
        job = self._job
        described = self._commands.capture(["cargo", "metadata", "--no-deps", "--format-version=1", "-q"])
        try:
            metadata = msgspec.json.decode(described.strip().rpartition(b"\n")[2], type=Metadata)
        except msgspec.DecodeError:
            self._commands.show(described.decode(errors="replace"))
            return "cargo could not read the workspace"
        self._workspace = Workspace(metadata, str(job.stage.root), job.stage.project.folder, job.files)
        if self._workspace.is_whole and not job.config.command:
            self._start.append("--workspace")
        self._add_controls()
        for options in self._calls():
            if (problem := self._call(options)) or self._is_broken:
                return problem
        return None

    def _call(self, options: list[str]) -> str | None:
        one_by_one = self._job.request.seconds_each is not None and options != ["--doc"]
        report = self._compiled(options, ["--list"] if one_by_one else [])
        if not report.is_built:
            return self._not_built(report)
        for binary in report.binaries:
            self._take(binary)
            if binary.target and (binary.listed or not binary.ran_to_its_end):
                self._run_singly(binary, binary.target)
            elif not binary.ran_to_its_end:
                return f"The doctests of {binary.doctests_of} stopped before their end"
        return None

    def _calls(self) -> list[list[str]]:
        """The options that choose targets, for each call of cargo. It runs doctests only by themselves."""
        workspace, selection = self._workspace, self._job.request.selection
        documented = [["--doc"]] if any(target.doctest for target in workspace.targets) else []
        if selection.is_everything or any(map(_CHOOSES_TARGETS.fullmatch, self._start)):
            return [[]]
        targets = {target for path in selection.files for target in workspace.targets_holding(path)}
        if any(target.required_features for target in targets):
            return [[]]
        options = [word for words in sorted(set(map(options_for, targets))) for word in words]
        sources = (path for path in selection.files if "/tests/" not in f"/{path}")
        has_examples = any(rust_tests.may_hold_doctests(self._job.files.get(path, b"")) for path in sources)
        return ([options] if options else []) + (documented if has_examples else [])

    def _cargo(self, options: list[str], for_libtest: list[str], seconds: float | None = None) -> Report:
        arguments = [*self._for_libtest, *for_libtest]
        command = [*self._start, *_OUR_OPTIONS, *options, *(["--", *arguments] if arguments else [])]
        report = read_report(self._commands.capture(command, self._env, seconds))
        self._commands.show(report.text)
        self._manifests |= {self._workspace.relative(path) for path in report.manifests}
        return report

    def _compiled(self, options: list[str], for_libtest: list[str]) -> Report:
        while True:
            report = self._cargo(options, for_libtest)
            places = [(self._workspace.from_workspace(e.file), e.line, e.message) for e in report.errors]
            in_tests = all(map(self._is_in_a_test, report.errors))
            if report.is_built or not in_tests or not self._pruner.prune(places):
                return report

    def _is_in_a_test(self, error: BuildError) -> bool:
        path = self._workspace.from_workspace(error.file)
        if path not in self._job.files:
            return False
        return (
            kind_of(error.target) == "test"
            or rust_tests.is_test_module(path, self._job.files)
            or rust_tests.is_in_a_test(self._pruner.source(path), error.line)
        )

    def _not_built(self, report: Report) -> str | None:
        self._is_broken = True
        if not report.errors:
            return "The build failed"
        files = self._job.files
        error = next((e for e in report.errors if not self._is_in_a_test(e)), report.errors[0])
        path = self._workspace.from_workspace(error.file)
        crates = {posixpath.dirname(self._workspace.relative(t.src_path)) for t in self._workspace.targets}
        within = tuple(f"{folder}/" if folder else "" for folder in crates)
        held = [p for p in files if p.endswith(".rs") and p.startswith(within)]
        for each in [p for p in held if rust_tests.may_hold_tests(files[p])] or [path]:
            self._pruner.unloadable[each] = f"{path}:{error.line}: {error.message}"[:300]
        return None

    def _take(self, binary: Binary) -> None:
        target = binary.target
        if target is None:
            seen: Counter[tuple[str, str]] = Counter()
            # Lines move with every edit, so the examples of one item are told apart by their order.
            for (path, item, line), name in sorted((self._workspace.doctest(n), n) for n in binary.results):
                seen[path, item] += 1
                number = f" #{seen[path, item]}" if seen[path, item] > 1 else ""
                test = f"{path}::{item or 'module'} (doctest){number}"
                self._cases[test] = CaseResult(
                    binary.results[name].outcome, path, line, binary.results[name].detail
                )
        elif binary.uses_libtest:
            for name, result in binary.results.items():
                self._record(target, name, result)
        elif not binary.listed and not binary.last_output.endswith("benchmarks"):
            # With `harness = false`, the program is one test.
            self._record(
                target, "main", Result("fail", binary.last_output) if binary.has_failed else Result("pass")
            )

    def _record(self, target: Target, name: str, result: Result) -> None:
        test, path = self._workspace.place_of(target, name)
        line = rust_tests.line_of(self._job.files.get(path, b""), name) if result.outcome == "fail" else None
        self._cases[test] = CaseResult(result.outcome, path, line, result.detail, result.trace)

    def _run_singly(self, binary: Binary, target: Target) -> None:
        """A test that crashes or hangs takes its whole program with it, so each gets a process of its own."""
        options, request = list(options_for(target)), self._job.request
        listed = binary.listed or [
            name
            for each in self._cargo(options, ["--list"]).binaries
            if each.target == target
            for name in each.listed
        ]
        limit = request.seconds_each and request.seconds_each + _SECONDS_TO_START
        for name in listed:
            if name in binary.results or not request.selection.includes(
                self._workspace.place_of(target, name)[1]
            ):
                continue
            own = [
                each
                for each in self._cargo(options, ["--exact", name], limit).binaries
                if each.target == target
            ]
            result = own[0].results.get(name) if own and own[0].ran_to_its_end else None
            ended = f"It ended the test program: {own[0].last_output}" if own else "It did not start"
            self._record(
                target,
                name,
                result or Result("fail", TIMED_OUT if self._commands.last_status is None else ended),
            )

    def _add_controls(self) -> None:
        """The standard assertions can be disarmed only by a macro of the same name."""
        job = self._job
        if not job.stage.is_copy:
            return
        sources = {path: job.files[path] for path in job.files if path.endswith(".rs")}
        if any(map(rust_tests.redefines_assertions, sources.values())):
            for path, source in sources.items():
                if (guarded := rust_tests.with_tests_added(source, _CONTROL_TESTS)) != source:
                    self._pruner.write(path, guarded)


def _without_targets(words: list[str]) -> list[str]:
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not _CHOOSES_TARGETS.fullmatch(word) and before not in ("--bin", "--test", "--example", "--bench")
    ]


def _build_cache_variables(job: Job) -> dict[str, str]:
    """Cargo rebuilds what is newer than its last build, and a copy dates each file when it writes it."""
    stage = job.stage
    if not stage.is_copy:
        return {}
    cache = stage.build_cache("cargo")
    record, ignored = cache / "ignored-files.json", stage.project.ignored_digests
    try:
        earlier = json.loads(record.read_bytes())
    except (OSError, ValueError):
        earlier = {}
    for path in (path for path in ignored if earlier.get(path) != ignored[path]):
        # An ignored file is dated long ago instead, so a change to one would go unseen.
        if os.path.lexists(stage.tree / path):
            os.utime(stage.tree / path, follow_symlinks=False)
    record.write_text(json.dumps(ignored))
    return {"CARGO_TARGET_DIR": str(cache / "target")}
