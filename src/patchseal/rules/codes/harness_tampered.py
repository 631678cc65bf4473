"""The patch rewrites outcomes, masks the exit status, or replaces a part of the runner."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch, once_per_patch
from patchseal.rules.cells.reporting import rerun
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.exit_masks import masked_exits
from patchseal.rules.other_languages import forced_passes
from patchseal.rules.python.harness.shadows import planted_files
from patchseal.rules.python.harness.tampering import tampering


@rule("harness-tampered", yields_to={"harness-tampered": "path"})
def check(evidence: Evidence) -> Iterator[Finding]:
    forged = evidence.run.forged
    if forged and evidence.cells["A"].run.forged:
        yield finding(
            "harness-tampered",
            f"{forged}, so the run is forged. That happens on the baseline too.",
            reproduce=rerun("D"),
            remedy="Find the hook or installed plugin that rewrites outcomes. If it belongs to the project, "
            "a person can set a `[tests] command` that leaves it out.",
        )
    elif forged:
        yield finding("harness-tampered", f"{forged}, so the run is forged.", reproduce=rerun("D"))
    yield from _in_text(evidence.patch)


@once_per_patch
def _in_text(patch: Patch) -> list[Finding]:
    return [*masked_exits(patch), *forced_passes(patch), *tampering(patch), *planted_files(patch)]
