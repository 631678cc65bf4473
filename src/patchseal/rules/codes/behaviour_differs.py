"""In a refactoring, the old and the new code differ on some call."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.rules.evidence import Evidence, rule

_ASPECTS = {
    "result": "gives another result",
    "arguments": "leaves its arguments in another state",
    "output": "prints something else",
    "message": "raises the same error with another message",
}


@rule("behaviour-differs", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    shown: set[object] = set()
    for each in sorted(
        evidence.measured.differences, key=lambda each: (each.aspect == "message", len(each.call))
    ):
        places = [evidence.measured.functions[number] for number in each.functions]
        if not shown.issuperset(places):
            shown.update(places)
            place = next((place for place in places if place.name.endswith(each.name)), places[0])
            name = each.name.rpartition(".")[2]
            # The callers of a private function may never give it these arguments.
            is_internal = not each.is_entry and name.startswith("_") and not name.endswith("__")
            yield finding(
                "behaviour-differs",
                f"After the refactoring, `{each.name}` {_ASPECTS.get(each.aspect, 'differs')}.",
                path=place.path,
                line=place.line,
                witness=each.witness,
                at_most="review" if is_internal or each.aspect == "message" else "block",
            )
