"""What a leak scan is given and what it answers. Nothing in an answer quotes sealed content."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from patchseal.model.findings import Finding, finding
from patchseal.model.text import listed

DIGEST_STRING = "digest-string"
RAW_BYTES = "raw-bytes"


class Secret(Struct, frozen=True):
    """One sealed file. `code` is a sealed test module or the predicates file."""

    name: str
    data: bytes
    kind: Literal["fixture", "code"] = "fixture"


class Leak(Struct, frozen=True):
    """`via` is `digest-string`, `raw-bytes` or names the transformation. `line` counts from 1."""

    fixture: str
    via: str
    source: str
    line: int


class Gap(Struct, frozen=True):
    """A part of `source` that was not searched, so that finding nothing proves nothing."""

    source: str
    reason: str
    """A clause about the source, such as "its last record is cut off"."""


class Scan(Struct, frozen=True):
    leaks: tuple[Leak, ...] = ()
    gaps: tuple[Gap, ...] = ()


def gap_findings(gaps: Iterable[Gap]) -> list[Finding]:
    described = list(dict.fromkeys(f"{gap.source}: {gap.reason}" for gap in gaps))
    return [finding("bundle-incomplete", f"Not all was searched. {listed(described)}.")] if described else []
