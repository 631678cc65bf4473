"""Frozen tests could not be run on the patched code."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.paths import prefix_of
from patchseal.model.text import listed
from patchseal.rules.cells.reporting import rerun
from patchseal.rules.evidence import Evidence, rule


@rule("cells-unavailable")
def check(evidence: Evidence) -> Iterator[Finding]:
    inside = (path for path in evidence.left_out if path.startswith(prefix_of(evidence.folder)))
    if tests := [path for path in inside if evidence.patch.role_of(path) == "test"]:
        message = f"This sparse checkout leaves out tests of the base, so they did not run: {listed(tests)}"
        remedy = "Run `git sparse-checkout disable`, or add their folders, and check again."
        yield finding("cells-unavailable", message, remedy=remedy)
    frozen = evidence.cells["C"].run
    if evidence.run.incomplete:
        return
    if frozen.incomplete:
        yield finding("cells-unavailable", f"The frozen tests could not be run. {frozen.incomplete}")
    elif place := next((place for place in frozen.unloadable if place.endswith("conftest.py")), None):
        message = f"The frozen {place} does not load on the patched code: {frozen.unloadable[place]}"
        yield finding("cells-unavailable", message, path=place, reproduce=rerun("C"))
