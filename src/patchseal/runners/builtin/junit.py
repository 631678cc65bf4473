"""Any command that writes JUnit XML to `{junit}`."""

import posixpath
import re

from msgspec.structs import replace

from patchseal.execution.process import Ending
from patchseal.model.errors import InputError
from patchseal.model.outcomes import EVERYTHING, Run
from patchseal.model.verdict import Capability
from patchseal.runners.builtin.pytest import PLUGIN, probe_results, probe_settings
from patchseal.runners.pruning import Pruner
from patchseal.runners.runner import CommandRunner, Invocation, Job
from patchseal.tree.files import read_file, remove

# As Maven and as Gradle print it.
_JAVA_ERROR = re.compile(r"(?m)^(?:\[ERROR\] )?(/.+?\.java):\[?(\d{1,9})(?:,\d+\]|: error:) (.*)")


class JUnit(CommandRunner):
    name = "junit"
    capabilities = frozenset[Capability]()

    def run(self, job: Job) -> tuple[Run, Ending]:
        """Again without the tests that do not compile, since one would take many others with it."""
        run, ending = super().run(job)
        pruner = Pruner(job)
        while pruner.prune(_errors_in_tests(job, run, ending)):
            remove(job.report)
            run, ending = super().run(job)
        if pruner.unloadable and ending.status == 0:
            ending = replace(ending, status=1)
        return replace(run, unloadable=run.unloadable | pruner.unloadable), ending

    def invocation(self, job: Job) -> Invocation:
        if not job.config.writes_junit:
            message = "The `junit` runner needs a `[tests] command` that writes its report to {junit}."
            raise InputError("no-test-command", message)
        command = [word.replace("{junit}", str(job.report)) for word in job.config.command or ()]
        # If the command starts pytest, the probe still tells of forged results and of what was imported.
        return Invocation(command, {"PYTEST_PLUGINS": PLUGIN}, probe_settings(job, EVERYTHING))

    def read(self, job: Job, ending: Ending) -> Run:
        probed, reported = probe_results(job), _from_junit(job, ending)
        return replace(reported, forged=probed.forged, imported=probed.imported, libraries=probed.libraries)


def _errors_in_tests(job: Job, run: Run, ending: Ending) -> list[tuple[str, int, str]]:
    """The errors of Go's or Java's compiler, each with its file and line, if all are in tests."""
    if any(path.endswith("_test.go") for path in run.unloadable):
        from patchseal.runners.go.report import errors_in

        errors = [
            (posixpath.normpath(posixpath.join(job.stage.project.folder, each.file)), each.line, each.message)
            for each in errors_in(ending.printed)
            if each.has_column
        ]
        return errors if all(path in run.unloadable for path, _, _ in errors) else []
    found = _JAVA_ERROR.findall(ending.printed) if ending.status else []
    errors = [(file.removeprefix(f"{job.stage.root}/"), int(line), message) for file, line, message in found]
    return errors if all("/src/test/" in f"/{path}" and path in job.files for path, _, _ in errors) else []


def _from_junit(job: Job, ending: Ending) -> Run:
    """`{junit}` may have become one file, or a folder of them."""
    from patchseal.runners.dialects import run_in_tree
    from patchseal.runners.junit import read_cases
    from patchseal.runners.junit_xml import MAX_BYTES

    report, stage, files = job.report, job.stage, job.files
    reports = sorted(report.rglob("*.xml")) if report.is_dir() else [report] if report.is_file() else []
    if not reports:
        return Run(incomplete="The test command wrote no report to {junit}")
    folder, cases = stage.project.folder, []
    try:
        for file in reports:
            data = read_file(file, "JUnit report", MAX_BYTES)
            cases += read_cases(data, "{junit}", str(stage.root / folder))
    except InputError as error:
        return Run(incomplete=error.message.replace(str(report), "{junit}").rstrip("."))
    return run_in_tree(cases, files, folder, "" if ending.status == 0 else ending.printed)


RUNNER = JUnit()
