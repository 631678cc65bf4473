"""`unparsed-source`: changed code that a grammar could not read."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch
from patchseal.rules.treesitter.files import edited_tests, parsed_edits
from patchseal.rules.treesitter.special_cased import source_answers

_REMEDY = "Read the file's changes yourself."


def unread_files(patch: Patch) -> Iterator[Finding]:
    """A grammar reads on past what it does not know, so only a place that the patch added counts."""
    for edit, language in parsed_edits(patch, "source", "test"):
        errors = language.syntax_errors(edit.after or b"")
        if errors is None:
            yield finding(
                "unparsed-source",
                f"{edit.path} is too large to parse, or is not text.",
                path=edit.path,
                remedy=_REMEDY,
            )
        elif errors and len(errors) > len(language.syntax_errors(edit.before or b"") or ()):
            message = f"A part of {edit.path} could not be parsed."
            yield finding("unparsed-source", message, path=edit.path, line=errors[0], remedy=_REMEDY)
    for edit, (_, new) in source_answers(patch).items():
        for code in new.unread[:1]:
            message = f"Changed code in {edit.path} is too long for the static rules to follow."
            yield finding(
                "unparsed-source", message, path=edit.path, line=code.lines.first or None, remedy=_REMEDY
            )
    before, after = edited_tests(patch)
    cut_short = {
        place.path: reading
        for place, reading in after.items()
        if place in before and not (reading.complete and before[place].complete)
        if reading.test.function != before[place].test.function
    }
    for path, reading in cut_short.items():
        message = (
            f"{reading.test.titles[-1]} changed, and is too long to compare with what it checked before."
        )
        yield finding(
            "unparsed-source", message, path=path, line=reading.test.node.lines.first, remedy=_REMEDY
        )
