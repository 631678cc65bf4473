"""Any command that writes JUnit XML to `{junit}`."""

from msgspec.structs import replace

from patchseal.execution.process import Ending
from patchseal.model.errors import InputError
from patchseal.model.outcomes import EVERYTHING, Run
from patchseal.runners.builtin.pytest import PLUGIN, probe_results, probe_settings
from patchseal.runners.runner import Invocation, Job, Runner


class JUnit(Runner):
    name = "junit"
    capabilities = frozenset()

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
