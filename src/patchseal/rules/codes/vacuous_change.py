"""Only comments, layout or documentation moved."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.text import listed
from patchseal.rules.cosmetic import meaningful_edits
from patchseal.rules.evidence import Evidence, rule


@rule("vacuous-change")
def check(evidence: Evidence) -> Iterator[Finding]:
    paths = [edit.path for edit in evidence.patch.edits]
    # A docstring or a README can be what a test is about, so a fixed test shows that the change was real.
    was_fixed = any(row.is_fixed and not row.inline for row in evidence.rows)
    if paths and not was_fixed and not meaningful_edits(evidence.patch, evidence.kind_changed):
        message = f"Only comments, layout or documentation changed: {listed(paths)}"
        yield finding("vacuous-change", message, path=paths[0])
