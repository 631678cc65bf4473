"""One run of a Go suite: `go test -json`, again without what does not compile, and on after a panic."""

import posixpath
import re

from patchseal.execution.probe.channel import TIMED_OUT
from patchseal.execution.process import Ending
from patchseal.model.outcomes import CaseResult, Run
from patchseal.model.paths import upwards
from patchseal.model.traces import Trace, trace_in
from patchseal.runners.commands import Commands, OutOfTime
from patchseal.runners.go.command import Command
from patchseal.runners.go.module import Module, is_built, unconstrained_package
from patchseal.runners.go.report import MUST_FAIL, Package, Report, read_report
from patchseal.runners.pruning import Pruner
from patchseal.runners.runner import Job

_CONTROL_FILE, _CONTROL = "patchseal_control_test.go", "TestPatchsealControl"
# The failing test runs apart from the package's own, so that it leaves the exit status to them.
_CONTROL_SOURCE = """package %s

import patchseal "testing"

func TestPatchsealControl(*patchseal.T) {
	every := func(string, string) (bool, error) { return true, nil }
	patchseal.RunTests(every, []patchseal.InternalTest{{Name: "PatchsealMustFail", F: (*patchseal.T).Fail}})
}
"""
_LOCAL_REPLACEMENT = re.compile(rb"=>\s*\"?[./]")
_ALL_EXCLUDED = "build constraints exclude all Go files"
_TIMED_OUT = "panic: test timed out"
_FILES_OF_LOCAL_MODULES = (
    "{{if .Module}}{{if or .Module.Main (and .Module.Replace (not .Module.Replace.Version))}}"
    "{{range .GoFiles}}{{$.Dir}}/{{.}}\n{{end}}{{end}}{{end}}"
)


class GoRun:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._folder = job.stage.project.folder
        self._commands = Commands(job)
        self._pruner = Pruner(job)
        self._module = Module(job.files, self._folder)
        self._command = Command.of(job.config.command or ("go", "test", "./..."))
        self._patterns = list(self._command.patterns)
        # A go.work that is not content, above the tree or ignored, could put other code in the tree's place.
        self._is_workspace = any(posixpath.join(f, "go.work") in job.files for f in upwards(self._folder))
        self._env = {} if self._is_workspace else {"GOWORK": "off"}
        self._cases: dict[str, CaseResult] = {}
        self._controlled: set[str] = set()
        self._forged: str | None = None
        self._unvetted: set[str] = set()

    def run(self) -> tuple[Run, Ending]:
        imported: dict[str, str] = {}
        try:
            problem = self._run()
            if self._job.request.exit_status_counts and not problem:
                ignored = (path for path in self._job.stage.project.ignored_digests if path.endswith(".go"))
                imported = self._compiled_files() | {path: path for path in ignored if is_built(path)}
        except OutOfTime:
            problem = None
        unloadable = self._pruner.unloadable
        run = Run(self._cases, unloadable, incomplete=problem, forged=self._forged, imported=imported)
        return run, self._commands.ending

    def _run(self) -> str | None:
        """Gives the reason if the run is incomplete."""
        selection, module = self._job.request.selection, self._module
        packages = [name for name in module.own if any(map(selection.includes, module.test_files[name]))]
        self._add_controls(packages)
        patterns = self._patterns or ["."]
        if not selection.is_everything and (patterns == ["./..."] or self._job.request.by_name):
            # A package without tests is selected to see that it compiles.
            chosen = (module.package_of(path) for path in selection.files if module.is_own(path))
            patterns = sorted(filter(None, set(chosen)))
        # A package's files share one program, so only a rerun or a hold-out is worth running apart.
        names = None
        if selection.extent == "tests":
            names = sorted({test.partition("::")[2].partition("/")[0] for test in selection.tests})
        elif self._job.request.by_name and selection.files:
            names = [name for path in sorted(selection.files) for name in module.tests_in(path)]
        while patterns:
            report = self._go_test(patterns, names)
            if _ALL_EXCLUDED in report.text and patterns != ["./..."] == self._patterns:
                # Named by itself, a package for another system or tag is an error.
                self._commands.forget_status()
                report = self._go_test(["./..."], names)
            self._note_untested(report)
            for name, package in report.packages.items():
                if name not in report.not_built:
                    self._finish(name, package, names)
            broken = report.not_built or (packages if report.errors and not report.packages else ())
            if not (report.packages or broken or self._pruner.unloadable) and self._commands.last_status != 0:
                return "`go test` ran no package"
            patterns = [name for name in sorted(broken) if self._can_be_mended(name, report)]
        return None

    def _go_test(self, patterns: list[str], names: list[str] | None) -> Report:
        each = self._job.request.seconds_each
        options = ["-json", "-count=1", "-failfast=false", f"-timeout={each or 0:g}s"]
        options += ["-vet=off"] if self._unvetted.intersection(patterns) else []
        options += [] if names is None else [f"-run=^({'|'.join([*names, _CONTROL])})$"]
        report = read_report(self._commands.capture(self._command.words(options, patterns), self._env))
        self._commands.show(report.text)
        return report

    def _note_untested(self, report: Report) -> None:
        """Older versions of Go do not list a package without tests among those that were not built."""
        for error in report.errors:
            path = self._in_tree(error.file)
            package = self._module.package_of(path)
            if error.has_column and package and package not in self._module.test_files:
                self._pruner.unloadable.setdefault(path, error.message[:300])

    def _can_be_mended(self, package: str, report: Report) -> bool:
        """Takes out of its test files what does not compile. If that cannot help, they are all unloadable."""
        own = self._module.test_files.get(package, [])
        errors = [(self._in_tree(error.file), error.line, error.message) for error in report.errors]
        home = posixpath.dirname(own[0]) if own else None
        nearby = [error for error in errors if posixpath.dirname(error[0]) == home]
        if nearby and all(path in own for path, _, _ in nearby):
            if package not in self._unvetted:
                # What `go vet` objects to is reported as a failed build, and its tests can run all the same.
                self._unvetted.add(package)
                self._pruner.note(nearby)
                return True
            if self._pruner.prune(nearby):
                return True
        path, _, message = next(iter(nearby + errors), (package, 0, "the build failed"))
        for each in own or [path]:
            self._pruner.unloadable.setdefault(each, message[:300])
        return False

    def _finish(self, name: str, package: Package, wanted: list[str] | None) -> None:
        """A panic or a timeout ends the package's program, so the tests that it did not reach run again."""
        paths = self._module.test_files.get(name, [])
        self._record(name, package, is_last_word=self._commands.is_out_of_time)
        if package.ran_to_its_end or not paths:
            return
        if not package.tests:
            if package.has_failed:
                self._pruner.unloadable |= dict.fromkeys(paths, package.crash or "its program did not start")
            return
        waiting = wanted or [test for path in paths for test in self._module.tests_in(path)]
        while waiting := [test for test in waiting if f"{name}::{test}" not in self._cases]:
            # Of tests that ran side by side, any may have been the cause.
            begun = [test for test in waiting if test in package.tests]
            for names in [[test] for test in begun] or [waiting]:
                package = self._go_test([name], names).packages.get(name, Package())
                self._record(name, package, is_last_word=bool(begun))
            if not begun and (package.ran_to_its_end or package.tests.keys().isdisjoint(waiting)):
                return
            waiting = [test for test in waiting if test not in begun]

    def _record(self, name: str, package: Package, *, is_last_word: bool) -> None:
        """With `is_last_word`, a test that began and did not finish has failed."""
        own = {test: seen for test, seen in package.tests.items() if test not in (_CONTROL, MUST_FAIL)}
        for test, seen in own.items():
            if seen.outcome or is_last_word:
                detail = next(iter(seen.said), package.crash) if seen.outcome else package.crash
                detail = TIMED_OUT if detail.startswith(_TIMED_OUT) else detail
                outcome = seen.outcome or "fail"
                path, line = self._module.place_of(name, test, with_line=outcome != "pass")
                self._cases[f"{name}::{test}"] = CaseResult(
                    outcome, path, line, detail[:300] * (outcome != "pass"), self._trace_of(seen.said)
                )
        control = package.tests.get(MUST_FAIL)
        claims_success = package.ran_to_its_end or not package.has_failed
        has_passes = any(seen.outcome == "pass" for seen in own.values())
        if (
            name in self._controlled
            and claims_success
            and has_passes
            and not (control and control.has_failed)
        ):
            self._forged = f"A control test that must fail did not fail beside the tests of {name}"

    def _trace_of(self, said: list[str]) -> Trace:
        """Only a panic's stack names files by their whole path."""
        root = f"{self._job.stage.root}/"
        return trace_in("\n".join(line.removeprefix(root) for line in said if line.startswith(root)))

    def _add_controls(self, packages: list[str]) -> None:
        job = self._job
        flags = [*self._command.start, *job.stage.project.variables.get("GOFLAGS", "").split()]
        if not job.stage.is_copy or any(re.match(r"--?(test\.)?(run|skip)\b", word) for word in flags):
            return
        for name in packages:
            paths = self._module.test_files[name]
            if clause := next(filter(None, (unconstrained_package(job.files[path]) for path in paths)), None):
                control = posixpath.join(posixpath.dirname(paths[0]), _CONTROL_FILE)
                self._pruner.write(control, (_CONTROL_SOURCE % clause).encode())
                self._controlled.add(name)

    def _compiled_files(self) -> dict[str, str]:
        """Only a workspace or a `replace` can bring in code of the project from outside the copy."""
        files = self._job.files
        manifests = (posixpath.join(folder, "go.mod") for folder in upwards(self._folder))
        if not self._is_workspace and not any(
            _LOCAL_REPLACEMENT.search(files.get(m, b"")) for m in manifests
        ):
            return {}
        command = ["go", "list", "-e", "-deps", "-f", _FILES_OF_LOCAL_MODULES, "./..."]
        listed = self._commands.capture(command, self._env).decode(errors="replace").splitlines()
        return {self._in_tree(file): self._in_tree(file) for file in listed if file.startswith("/")}

    def _in_tree(self, file: str) -> str:
        root = self._job.stage.root
        return posixpath.normpath(posixpath.join(root, self._folder, file)).removeprefix(f"{root}/")
