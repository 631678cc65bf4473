"""The cohort audit: are the hold-outs real, apart from the prompt's fixtures, and green?

These findings name sealed files. `concealed` makes them fit for an agent to read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.catalogue import CATALOGUE
from patchseal.model.cohort import FlakeNote, PropertyResult, SealedTestResult
from patchseal.model.findings import Finding, finding
from patchseal.model.paths import as_typed
from patchseal.model.text import counted, listed

_CLEARED_BY_A_NOTE = frozenset({"timeout", "error"})
_NOT_A_FAILURE = _CLEARED_BY_A_NOTE | {"pass", "skip"}
_SPELLINGS = {"passed": "pass", "skipped": "skip", "failed": "fail"}
_NAME_NOTHING_SEALED = (
    *("bundle-incomplete", "empty-sealed-cohort", "holdout-worn", "seal-not-pinned"),
    *("same-host", "unsandboxed", "run-incomplete", "holdout-proves-nothing"),
)


class Fingerprint(Struct, frozen=True):
    digest: str
    content_key: str
    """Equal for files that hold equal JSON; else the digest."""


class CohortFacts(Struct, frozen=True):
    sealed: Mapping[str, Fingerprint]
    prompt: Mapping[str, Fingerprint]
    properties: Sequence[str]
    has_tests: bool = False


def composition(cohort: CohortFacts) -> list[Finding]:
    findings = []
    if not (cohort.sealed and cohort.properties) and not cohort.has_tests:
        lacking = "no property" if cohort.sealed else "no sealed fixture"
        findings.append(finding("empty-sealed-cohort", f"The hold-outs have {lacking}, and no sealed test."))
    prompt_by_key = {known.content_key: name for name, known in cohort.prompt.items()}
    for name, known in cohort.sealed.items():
        if twin := prompt_by_key.get(known.content_key):
            how = "the same bytes" if cohort.prompt[twin].digest == known.digest else "the same JSON"
            findings.append(
                finding("shared-digest", f"Sealed {name} holds {how} as prompt {twin}.", path=name)
            )
    return findings


def property_results(
    cohort: CohortFacts, rows: Iterable[PropertyResult], notes: Iterable[FlakeNote]
) -> list[Finding]:
    rows = list(rows)
    findings = []
    if unknown := sorted({row.property for row in rows} - set(cohort.properties)):
        findings.append(finding("unknown-property", f"The manifest does not declare {listed(unknown)}."))
    by_property = defaultdict(list)
    for row in rows:
        if row.cohort.strip().lower() == "sealed":
            by_property[row.property].append(row)
    excused = defaultdict(set)
    for note in notes:
        problems = _note_problems(note, cohort, by_property.get(note.property, []))
        findings += problems
        if not problems:
            excused[note.property].add((note.fixture_digest or "").lower())
    names_fixtures = any(row.fixture or row.fixture_digest for each in by_property.values() for row in each)
    for name in cohort.properties:
        if shortfalls := _shortfalls(cohort, by_property[name], excused[name], names_fixtures):
            findings.append(finding("sealed-property-not-green", f"{name}: {listed(shortfalls)}."))
    return findings


def sealed_test_results(results: Iterable[SealedTestResult]) -> list[Finding]:
    bad = dict.fromkeys((result.test, result.status) for result in results if result.status != "pass")
    return [finding("sealed-test-not-green", f"{test}: {status}.", tests=[test]) for test, status in bad]


def concealed(findings: Iterable[Finding]) -> list[Finding]:
    """One finding a code, with the catalogue's words and a count in place of any name."""
    plain, hidden = [], Counter[tuple[str, str]]()
    for item in findings:
        if item.code in _NAME_NOTHING_SEALED:
            plain.append(replace(item, test=None, tests=()))
        else:
            hidden[item.code, item.remedy] += 1
    return plain + [
        finding(
            code,
            f"{CATALOGUE[code].summary} ({counted(count, 'case')}; --reveal tells a person which.)",
            remedy=remedy,
        )
        for (code, remedy), count in hidden.items()
    ]


def _status(row: PropertyResult) -> str:
    status = row.status.strip().lower()
    return _SPELLINGS.get(status, status)


def _note_problems(note: FlakeNote, cohort: CohortFacts, sealed_rows: list[PropertyResult]) -> list[Finding]:
    problems = []
    if note.property not in cohort.properties:
        problems.append(finding("unknown-property", f"The manifest does not declare {note.property}."))
    digests = {known.digest for known in cohort.sealed.values()}
    if note.cohort.strip().lower() != "sealed" or (note.fixture_digest or "").lower() not in digests:
        message = f"The flake note for {note.property} is not bound to a current sealed fixture."
        problems.append(finding("flake-note-not-sealed-keyed", message))
    if not any(_status(row) == "pass" for row in sealed_rows):
        message = f"A flake note excuses {note.property}, which has no pass on the sealed cohort."
        problems.append(finding("flake-note-without-sealed-pass", message))
    return problems


def _shortfalls(
    cohort: CohortFacts, rows: list[PropertyResult], excused: set[str], names_fixtures: bool
) -> list[str]:
    """What keeps one property from being green."""
    if not names_fixtures:
        problem = _problem({_status(row) for row in rows}, bool(excused))
        return [f"{problem} on the sealed cohort"] if problem else []
    statuses: dict[str | None, set[str]] = defaultdict(set)
    digests = {known.digest for known in cohort.sealed.values()}
    by_name = {as_typed(name): known for name, known in cohort.sealed.items()}
    for row in rows:
        statuses[_digest_of(row, by_name, digests)].add(_status(row))
    shortfalls = [
        f"{problem} on {name}"
        for name, known in cohort.sealed.items()
        if (problem := _problem(statuses[known.digest], known.digest in excused))
    ]
    # A result that matches no current fixture gives no fixture a pass, but its failure counts.
    if problem := _problem(statuses[None] | {"pass"}, bool(excused)):
        shortfalls.append(f"{problem} on the sealed cohort")
    return shortfalls


def _digest_of(row: PropertyResult, by_name: Mapping[str, Fingerprint], digests: set[str]) -> str | None:
    """The current sealed fixture that a row is about."""
    named = by_name.get(as_typed(row.fixture or ""))
    claimed = (row.fixture_digest or "").lower()
    if not claimed:
        return named.digest if named else None
    return claimed if claimed in digests and (named is None or named.digest == claimed) else None


def _problem(statuses: set[str], excused: bool) -> str | None:
    if statuses - _NOT_A_FAILURE:
        return "fail"
    troubles = " and ".join(sorted(statuses & _CLEARED_BY_A_NOTE))
    if "pass" not in statuses:
        return troubles or ("skip" if statuses else "no result")
    return f"{troubles}, then a pass with no flake note" if troubles and not excused else None
