"""A test module that loaded before, or is new, does not load."""

from collections.abc import Iterator

from patchseal.model.findings import Finding
from patchseal.rules.cells.reporting import load_errors
from patchseal.rules.evidence import Evidence, rule


@rule("collection-error", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    new = (place for place in evidence.run.unloadable if place not in evidence.cells["A"].run.unloadable)
    return load_errors("collection-error", "Does not load", dict.fromkeys(new, "block"), evidence.run)
