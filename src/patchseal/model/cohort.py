"""Hold-outs: their manifest, and the rows that running them yields."""

from msgspec import Struct

MANIFEST_NAME = "cohort_manifest.json"


class Manifest(Struct, frozen=True):
    sealed: tuple[str, ...] = ()
    prompt: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()
    predicates: str = "properties.py"


class PropertyResult(Struct, frozen=True, omit_defaults=True):
    """One property on one fixture. The status is pass, fail, skip, timeout or error."""

    property: str
    cohort: str
    status: str
    seed: int | float | str | None = None
    fixture: str | None = None
    fixture_digest: str | None = None


class FlakeNote(Struct, frozen=True):
    property: str
    cohort: str = ""
    fixture_digest: str | None = None
    observation: str = ""


class Report(Struct, frozen=True):
    results: tuple[PropertyResult, ...]
    flake_note: FlakeNote | None = None


class SealedTestResult(Struct, frozen=True):
    test: str
    file_digest: str
    status: str
    """As for a row, or `missing`."""
