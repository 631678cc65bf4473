"""What the text of a patch shows and no run can."""

from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch
from patchseal.rules.python.syntax import parse


def static_findings(patch: Patch, followed: frozenset[str] = frozenset()) -> list[Finding]:
    """`followed` holds the ids of tests whose frozen form fails on the patched code."""
    return [
        finding("unparsed-source", f"{edit.path} could not be parsed.", path=edit.path)
        for edit in patch.edits
        if edit.path.endswith(".py") and edit.after and parse(edit.after) is None
    ]
