"""What the rules find in the text of a patch, beside a run that raises nothing."""

from patchseal.rules.evidence import findings_from
from tests.support.cells import cells_of, evidence_of
from tests.support.patches import patch_of

_CODES = ("test-weakened", "test-special-cased", "harness-tampered", "unparsed-source")


def static_findings(patch, followed=()):
    """`followed` are tests whose frozen form fails on the patched code."""
    cells = cells_of({"test_other": "FFPP"} | dict.fromkeys(followed, "PFFP"))
    return [item for item in findings_from(evidence_of(patch, cells)) if item.code in _CODES]


def judged(before, changes, followed=()):
    """The code and the highest level of each static finding."""
    return [(item.code, item.level) for item in static_findings(patch_of(before, changes), followed)]
