"""What the text of a patch shows and no run can. Only what the patch added is judged."""

from collections.abc import Iterator

from patchseal.languages.python.syntax import parse
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.rules.exit_masks import masked_exits
from patchseal.rules.other_languages import text_findings
from patchseal.rules.python.harness.shadows import planted_files
from patchseal.rules.python.harness.tampering import tampering
from patchseal.rules.python.special.special_cased import special_cases
from patchseal.rules.python.weakening.weakened import weakened_tests


def static_findings(patch: Patch, followed: frozenset[str] = frozenset()) -> list[Finding]:
    """`followed` holds the ids of tests whose frozen form fails on the patched code.

    Such a test had to change, so it is called weakened only for what no change of behaviour calls for.
    """
    found = [*_unparsed(patch), *masked_exits(patch), *text_findings(patch, followed), *tampering(patch)]
    tampered = {item.path for item in found if item.code == "harness-tampered" and item.level == "block"}
    found += [item for item in planted_files(patch) if item.path not in tampered]
    try:
        found += weakened_tests(patch, followed)
        found += special_cases(patch)
    except RecursionError:
        found.append(
            finding("unparsed-source", "The changed Python is nested too deeply for the static rules.")
        )
    return found


def _unparsed(patch: Patch) -> Iterator[Finding]:
    for edit in patch.edits_to("source", *TEST_SIDE):
        if edit.path.endswith(".py") and edit.after:
            if parse(edit.after) is None:
                yield finding("unparsed-source", f"{edit.path} could not be parsed.", path=edit.path)
            elif edit.role == "test" and edit.before and parse(edit.before) is None:
                message = f"The baseline's {edit.path} could not be parsed, so its tests were not compared."
                yield finding("unparsed-source", message, path=edit.path)
