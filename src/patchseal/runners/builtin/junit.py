"""Any command that writes JUnit XML to `{junit}`."""

import posixpath

from msgspec.structs import replace

from patchseal.execution.process import Ending
from patchseal.model.errors import InputError
from patchseal.model.outcomes import EVERYTHING, Run
from patchseal.model.verdict import Capability
from patchseal.runners.builtin.pytest import PLUGIN, probe_results, probe_settings
from patchseal.runners.runner import CommandRunner, Invocation, Job


class JUnit(CommandRunner):
    name = "junit"
    capabilities = frozenset[Capability]()

    def run(self, job: Job) -> tuple[Run, Ending]:
        run, ending = super().run(job)
        if any(path.endswith("_test.go") for path in run.unloadable):
            return self._without_broken_go_tests(job, run, ending), ending
        return run, ending

    def _without_broken_go_tests(self, job: Job, run: Run, ending: Ending) -> Run:
        """One file that does not compile would take its whole package with it."""
        from patchseal.runners.go.report import errors_in
        from patchseal.runners.pruning import Pruner
        from patchseal.tree.files import remove

        pruner, folder = Pruner(job), job.stage.project.folder
        while True:
            errors = [
                (posixpath.normpath(posixpath.join(folder, e.file)), e.line, e.message)
                for e in errors_in(ending.printed)
                if e.has_column
            ]
            if not all(path in run.unloadable for path, _, _ in errors) or not pruner.prune(errors):
                return replace(run, unloadable=run.unloadable | pruner.unloadable)
            remove(job.report)
            run, ending = super().run(job)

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


def _from_junit(job: Job, ending: Ending) -> Run:
    """`{junit}` may have become one file, or a folder of them."""
    from patchseal.runners.dialects import run_in_tree
    from patchseal.runners.junit import read_cases
    from patchseal.runners.junit_xml import MAX_BYTES
    from patchseal.tree.files import read_file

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
