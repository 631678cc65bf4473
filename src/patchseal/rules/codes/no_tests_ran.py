"""No test passed or failed."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import Run
from patchseal.model.text import counted
from patchseal.rules.cells.reporting import rerun
from patchseal.rules.evidence import Evidence, rule


@rule("no-tests-ran", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    if evidence.run.ran_nothing:
        yield finding("no-tests-ran", _why_none_ran(evidence.run), reproduce=rerun("D"))


def _why_none_ran(run: Run) -> str:
    if run.unloadable:
        return f"No test ran, and {counted(len(run.unloadable), 'test module')} did not load."
    return f"All {counted(len(run.cases), 'test')} skipped." if run.cases else "No test was collected."
