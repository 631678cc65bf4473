"""Whether the hold-outs stayed secret: from the bundle, from the prompt's fixtures, from the workspace."""

import io
import itertools
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from patchseal.holdouts.holdouts import Holdouts
from patchseal.model.findings import Finding, finding
from patchseal.model.leaks import Leak, Scan, Secret
from patchseal.model.text import encodable, listed
from patchseal.project.roles import SPLIT_FILES, classifier

Sources = Iterable[tuple[str, BinaryIO]]

_CODE_SUFFIXES = (".py", ".js", ".ts", ".mjs", ".go")
_SUPPORT_SUFFIXES = (*_CODE_SUFFIXES, ".ini", ".toml", ".cfg", ".md", ".rst")


def secrets_of(holdouts: Holdouts, baseline: Mapping[str, bytes] | None = None) -> list[Secret]:
    """Fixtures, tests and their data. Predicates, helpers and copies of the project's data are not."""
    secrets = [_fixture(name, data) for name, data in holdouts.fixtures.items()]
    secrets += [Secret(encodable(name), holdouts.files[name], "code") for name in holdouts.tests]
    role_of, taken = classifier(), {*holdouts.fixtures, *holdouts.tests, holdouts.manifest_name}
    for name, data in holdouts.files.items():
        is_support = name.endswith(_SUPPORT_SUFFIXES) or posixpath.basename(name) in SPLIT_FILES
        is_data = name not in taken and not is_support and role_of(name) in ("source", "harness")
        if is_data and (baseline or {}).get(name) != data:
            secrets.append(Secret(encodable(name), data, "fixture"))
    return secrets


def search_bundle(
    secrets: list[Secret], holdouts: Holdouts, files: Mapping[str, Path], baseline: Iterable[bytes] = ()
) -> tuple[Scan, list[Finding]]:
    """What the bundle's `files` hold, by the names to report, and the findings on overlapping cohorts."""
    from patchseal.leaks.scanner import Scanner, overlapping

    def sources() -> Iterator[tuple[str, BinaryIO]]:
        for name, path in files.items():
            with path.open("rb") as stream:
                yield encodable(name), stream

    scanner = Scanner(secrets)
    overlaps = leak_findings("cohort-overlap", overlapping(_apart(holdouts), holdouts.prompt, scanner))
    if not files:
        return Scan(), overlaps
    scanner.subtract(itertools.chain(holdouts.prompt.values(), baseline))
    return scanner.scan(sources()), overlaps


def scan_workspace(
    secrets: list[Secret], holdouts: Holdouts, files: Callable[[], Sources], baseline: Mapping[str, bytes]
) -> Scan:
    from patchseal.leaks.exposure import exposed

    return exposed(secrets, files, holdouts.prompt.values(), baseline)


def overlap_findings(holdouts: Holdouts) -> list[Finding]:
    from patchseal.leaks.scanner import overlapping

    return leak_findings("cohort-overlap", overlapping(_apart(holdouts), holdouts.prompt))


def _apart(holdouts: Holdouts) -> list[Secret]:
    """A fixture that is in both cohorts whole has its own code."""
    facts = holdouts.facts
    shown = {known.content_key for known in facts.prompt.values()}
    return [
        _fixture(n, data) for n, data in holdouts.fixtures.items() if facts.sealed[n].content_key not in shown
    ]


def _fixture(name: str, data: bytes) -> Secret:
    """A manifest may list a test module, which honest code resembles more than it does data."""
    return Secret(encodable(name), data, "code" if name.endswith(_CODE_SUFFIXES) else "fixture")


def unrecognisable(holdouts: Holdouts) -> tuple[str, ...]:
    from patchseal.leaks.scanner import Scanner

    fixtures = [_fixture(name, data) for name, data in holdouts.fixtures.items()]
    return Scanner(fixtures, holdouts.prompt.values()).unrecognisable() if fixtures else ()


def leak_findings(code: str, leaks: Iterable[Leak]) -> list[Finding]:
    """One finding a hold-out. It says where and how, and quotes nothing."""
    by_fixture: dict[str, list[Leak]] = {}
    for leak in leaks:
        by_fixture.setdefault(leak.fixture, []).append(leak)
    return [
        finding(
            code,
            f"{fixture} is in {listed([f'{leak.source}:{leak.line} ({leak.via})' for leak in found])}.",
            path=found[0].source,
            line=found[0].line,
        )
        for fixture, found in by_fixture.items()
    ]


def as_source(name: str, data: bytes) -> tuple[str, BinaryIO]:
    return name, io.BytesIO(data)


def public_parts(holdouts: Holdouts, baseline: Mapping[str, bytes]) -> dict[str, list[str]]:
    """For each hold-out, the files of the baseline that have some of its text already."""
    from patchseal.leaks.exposure import already_public

    return already_public(secrets_of(holdouts, baseline), baseline)
