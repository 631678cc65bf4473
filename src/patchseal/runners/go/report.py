"""What one `go test -json` printed, by package. Before Go 1.24 build errors lie between the events."""

import re
from collections import defaultdict
from typing import Literal

import msgspec
from msgspec import Struct, field

_NOT_BUILT = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]", re.MULTILINE)
_ERROR = re.compile(r"^[ \t]*+(?:vet: )?((\S+\.go):(\d{1,9})(:\d+)?: .*)", re.MULTILINE)
_FRAMING = re.compile(r"\s*(=== |--- (PASS|FAIL|SKIP)|$)")
_CRASH = ("panic: ", "fatal error: ", "exit status ", "signal: ")
_MOST_LINES_KEPT = 20
MUST_FAIL = "PatchsealMustFail"
"""Our control test, whose failure is no news."""


class _Event(Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


class Test(Struct):
    outcome: Literal["pass", "fail", "skip"] | None = None
    """None for one that began and never finished."""
    said: list[str] = field(default_factory=list)
    has_failed: bool = False
    """With `-count`, an earlier attempt may have."""


class Package(Struct):
    tests: dict[str, Test] = field(default_factory=dict)
    said: list[str] = field(default_factory=list)
    """Outside any test."""
    crash: str = ""
    ran_to_its_end: bool = False
    has_failed: bool = False


class BuildError(Struct, frozen=True):
    file: str
    """As Go wrote it: from the folder where it ran."""
    line: int
    message: str
    has_column: bool
    """A line that a test logs has none."""


class Report(Struct, frozen=True):
    packages: dict[str, Package]
    not_built: frozenset[str]
    errors: tuple[BuildError, ...]
    text: str
    """For people: all but the output of tests that did not fail."""


def read_report(data: bytes) -> Report:
    packages: dict[str, Package] = defaultdict(Package)
    building, decoder = [], msgspec.json.Decoder(_Event)
    for line in data.splitlines():
        try:
            event = decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            building.append(line.decode(errors="replace"))
            continue
        if event.action == "build-output" or (not event.test and _NOT_BUILT.match(event.output)):
            building.append(event.output.rstrip("\n"))
        elif event.package:
            _add(packages[event.package], event)
    built = "\n".join(building)
    errors = errors_in(built)
    shown = [built, *(line for name, package in packages.items() for line in _shown(name, package))]
    return Report(
        dict(packages), frozenset(_NOT_BUILT.findall(built)), errors, "\n".join(shown).strip() + "\n"
    )


def errors_in(output: str) -> tuple[BuildError, ...]:
    return tuple(
        BuildError(each[2], int(each[3]), each[1], bool(each[4])) for each in _ERROR.finditer(output)
    )


def _add(package: Package, event: _Event) -> None:
    if event.action == "output":
        _add_output(package, event.test, event.output)
    elif not event.test:
        package.has_failed |= event.action == "fail"
    elif event.action == "run":
        package.tests.setdefault(event.test, Test()).outcome = None
    elif event.action in ("pass", "fail", "skip") and (test := package.tests.get(event.test)):
        test.has_failed |= event.action == "fail"
        test.outcome = "fail" if test.has_failed else "pass" if event.action == "pass" else "skip"


def _add_output(package: Package, test: str, output: str) -> None:
    if not test and output in ("PASS\n", "FAIL\n"):
        package.ran_to_its_end = True
        return
    if not package.crash and output.startswith(_CRASH):
        package.crash = output.strip()
    said = package.tests[test].said if test in package.tests else package.said
    if len(said) < _MOST_LINES_KEPT and not _FRAMING.match(output):
        said.append(output.strip())


def _shown(name: str, package: Package) -> list[str]:
    failed = {key: test for key, test in package.tests.items() if test.outcome in ("fail", None)}
    failed.pop(MUST_FAIL, None)
    lines = [line for key, test in failed.items() for line in (f"--- FAIL: {name}::{key}", *test.said)]
    return lines + package.said
