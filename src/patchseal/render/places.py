"""Where a forge should show a finding."""

from patchseal.model.findings import Finding
from patchseal.model.verdict import Verdict


def place_in_repository(item: Finding, verdict: Verdict) -> tuple[str, int]:
    """A forge hides what has no place, so such a finding goes on the first file that the patch touched."""
    if item.path and not item.path.startswith("/") and ".." not in item.path.split("/"):
        return item.path, max(item.line or 1, 1)
    changes = verdict.changes
    return next(iter((*changes.modified, *changes.added, *changes.removed)), "."), 1
