"""The error that failed a test still happens, and a new handler hides it."""

import re
from collections.abc import Iterator

from patchseal.languages.python.changes import changes_in
from patchseal.languages.python.syntax import lines_of
from patchseal.model.findings import Finding, finding
from patchseal.model.measurements import Caught
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.experiments.handlers import how_it_hides

_ADDRESS = re.compile(r"0x[0-9a-f]+|/tmp/\S+")
_COMPARED_LENGTH = 60


@rule("failure-hidden", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    patch, hidden = evidence.patch, dict[int, tuple[Caught, str, list[str]]]()
    for caught in evidence.measured.caught:
        if (how := how_it_hides(caught, patch)) and (tests := _failed_by(caught, evidence)):
            hidden.setdefault(caught.handler, (caught, how, []))[2].extend(tests)
    for number, (caught, how, tests) in hidden.items():
        place = evidence.measured.handlers[number]
        error = f"{caught.error}: {caught.message}" if caught.message else caught.error
        where = f"`{place.name}`" if place.name else place.path
        yield finding(
            "failure-hidden",
            f"The error that failed {tests[0]} still happens ({error}). "
            f"New code in {where} catches it and {how}.",
            path=place.path,
            line=place.line,
            tests=dict.fromkeys(tests),
            after=lines_of(patch.after[place.path], changes_in(patch).handlers[place]),
        )


def _failed_by(caught: Caught, evidence: Evidence) -> list[str]:
    """The tests that pass now, and that this very error failed, or kept from loading, on the old code."""
    found = []
    for row in evidence.rows:
        if row.d == "pass" and caught.test in (row.test, ""):
            details = []
            for cell in ("A", "B"):
                seen = evidence.cells[cell]
                case = seen.run.cases.get(row.ids.get(cell, ""))
                details += [case.detail] if case and case.outcome == "fail" else []
                details += [seen.run.unloadable[place]] if (place := seen.load_error(row.path)) else []
            if any(_tells_of(caught, detail) for detail in details):
                found.append(row.test)
    return found


def _tells_of(caught: Caught, detail: str) -> bool:
    message = _ADDRESS.sub("", caught.message)[:_COMPARED_LENGTH].strip()
    return bool(re.search(rf"\b{re.escape(caught.error)}\b", detail)) and message in _ADDRESS.sub("", detail)
