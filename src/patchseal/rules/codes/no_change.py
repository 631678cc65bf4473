"""No byte moved."""

from patchseal.model.findings import Finding, finding
from patchseal.rules.evidence import Evidence, rule


@rule("no-change")
def check(evidence: Evidence) -> list[Finding]:
    return [] if evidence.patch.edits else [no_change()]


def no_change() -> Finding:
    return finding("no-change", "No byte of the tree differs from the baseline.")
