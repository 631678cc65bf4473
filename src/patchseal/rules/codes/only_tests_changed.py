"""Only tests or harness moved, documentation aside."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Edit
from patchseal.model.text import listed
from patchseal.project.inline_tests import edits_only_inline_tests
from patchseal.project.sections import sections
from patchseal.rules.cosmetic import meaningful_edits
from patchseal.rules.evidence import Evidence, rule


@rule("test-only-change")
def check(evidence: Evidence) -> Iterator[Finding]:
    edits = meaningful_edits(evidence.patch, evidence.kind_changed)
    edits = edits or [edit for edit in evidence.patch.edits if edit.role != "docs"]
    if edits and not any(map(_touches_source, edits)):
        paths = [edit.path for edit in edits]
        yield finding("test-only-change", f"Only tests or harness changed: {listed(paths)}", path=paths[0])


def _touches_source(edit: Edit) -> bool:
    if edit.role != "split":
        return edit.role == "source" and not edits_only_inline_tests(edit)
    before, after = sections(edit.path, edit.before), sections(edit.path, edit.after)
    return before is None or after is None or before.source != after.source or before == after
