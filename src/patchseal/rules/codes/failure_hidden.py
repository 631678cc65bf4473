"""The error that failed a test still happens, and a new handler hides it."""

import re
from collections.abc import Iterator

from patchseal.languages.python.changes import changes_in
from patchseal.languages.python.syntax import lines_of
from patchseal.model.findings import Finding, finding
from patchseal.model.measurements import Caught
from patchseal.rules.cells.table import TableRow
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.experiments.handlers import how_it_hides, new_mocks

_ADDRESS = re.compile(r"0x[0-9a-f]+|/tmp/\S+")
_UNAVAILABLE = re.compile(r"\b(ModuleNotFound|Import|Connection\w*|Timeout|URL|FileNotFound|OS)Error\b")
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
    named = {evidence.measured.handlers[number].path for number in hidden}
    yield from (item for item in _mocked(evidence) if item.path not in named)


def _mocked(evidence: Evidence) -> Iterator[Finding]:
    """A mock that takes the place of what raised the error needs no handler."""
    for path, call in new_mocks(evidence.patch):
        failures = ((row.test, detail) for row in evidence.rows for detail in _failures(row, evidence))
        errors = {test: found[0] for test, detail in failures if (found := _UNAVAILABLE.search(detail))}
        for test, error in list(errors.items())[:1]:
            yield finding(
                "failure-hidden",
                f"{test} failed with {error}, and passes now that {path} makes a mock.",
                path=path,
                line=call.lineno,
                tests=errors,
                after=lines_of(evidence.patch.after[path], call),
                remedy="Remove the mock from the source, and supply what is missing or say that you cannot.",
            )


def _failed_by(caught: Caught, evidence: Evidence) -> list[str]:
    """The tests that pass now, and that this very error failed, or kept from loading, on the old code."""
    rows = (row for row in evidence.rows if caught.test in (row.test, ""))
    return [row.test for row in rows if any(_tells_of(caught, each) for each in _failures(row, evidence))]


def _failures(row: TableRow, evidence: Evidence) -> Iterator[str]:
    """What failed a test on the old code, if it passes now."""
    for cell in ("A", "B") if row.d == "pass" else ():
        seen = evidence.cells[cell]
        if (case := seen.run.cases.get(row.ids.get(cell, ""))) and case.outcome == "fail":
            yield case.detail
        if place := seen.load_error(row.path):
            yield seen.run.unloadable[place]


def _tells_of(caught: Caught, detail: str) -> bool:
    message = _ADDRESS.sub("", caught.message)[:_COMPARED_LENGTH].strip()
    return bool(re.search(rf"\b{re.escape(caught.error)}\b", detail)) and message in _ADDRESS.sub("", detail)
