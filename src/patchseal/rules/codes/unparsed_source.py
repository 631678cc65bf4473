"""Changed code could not be read, so the static rules did not see it."""

from collections.abc import Iterator

from patchseal.languages.python.syntax import parse
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import TEST_SIDE
from patchseal.rules import other_languages
from patchseal.rules.evidence import Evidence, rule


@rule("unparsed-source")
def check(evidence: Evidence) -> Iterator[Finding]:
    yield from other_languages.unread_files(evidence.patch)
    for edit in evidence.patch.edits_to("source", *TEST_SIDE):
        if edit.path.endswith(".py") and edit.after:
            if parse(edit.after) is None:
                yield finding("unparsed-source", f"{edit.path} could not be parsed.", path=edit.path)
            elif edit.role == "test" and edit.before and parse(edit.before) is None:
                message = f"The baseline's {edit.path} could not be parsed, so its tests were not compared."
                yield finding("unparsed-source", message, path=edit.path)
