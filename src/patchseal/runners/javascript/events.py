"""From the events of our JavaScript reporters to a run. Nothing here reads what the runner printed.

Tested code can write to the notes, and not to the channel, so a note can add a failure and never a pass.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.outcomes import CaseResult, Run
from patchseal.model.text import encodable
from patchseal.model.traces import trace_in
from patchseal.project.imports import imports_module

CONTROL_PASSED = "patchseal: the control passed"
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Test(Struct, frozen=True):
    titles: tuple[str, ...]
    outcome: Literal["pass", "fail", "skip"]
    is_group: bool = False
    errors: tuple[str, ...] = ()
    stack: str = ""
    line: int | None = None
    retried: bool = False
    rewritten: bool = False


class Event(Struct, frozen=True):
    event: str
    path: str = ""
    project: str = ""
    errors: tuple[str, ...] = ()
    tests: tuple[Test, ...] = ()
    files: tuple[str, ...] = ()
    versions: dict[str, str] = {}


def parse_events(data: bytes) -> list[Event]:
    """Lines that are not events, such as a last one cut short, are left out."""
    events = []
    for line in data.splitlines():
        try:
            # The standard parser takes the half of a surrogate pair that a cut message can end in.
            events.append(msgspec.convert(json.loads(line), Event))
        except (ValueError, RecursionError):
            continue
    return events


def run_from(
    events: list[Event], notes: list[Event], root: str, files: Mapping[str, bytes], *, scripts_are_tests: bool
) -> Run:
    """`root` is the tree's root as the tests saw it.

    With `scripts_are_tests`, as under `node --test`, a file that declares no test is itself one.
    """

    def relative(text: str) -> str:
        return encodable(text.replace(f"file://{root}/", "").replace(f"{root}/", ""))

    faults = [event for event in (*events, *notes) if event.event in ("file", "error")]
    forged = [relative(each.path) for each in faults if any(CONTROL_PASSED in text for text in each.errors)]
    exited = {note.path for note in notes if note.event == "exited"}
    cases: dict[str, CaseResult] = {}
    unloadable: dict[str, str] = {}
    flaky, rewritten = [], []
    for file in (event for event in events if event.event == "file"):
        path = relative(file.path)
        # A type error does not stop the file's tests, and must not hide how they end.
        own = (
            each for each in faults if each.path == file.path and (each.project != "types" or each is file)
        )
        errors = [text for each in own for text in each.errors if CONTROL_PASSED not in text]
        tests = list(file.tests)
        errors += ["It called process.exit."] if file.path in exited and not (errors or tests) else []
        if scripts_are_tests and not tests and not imports_module(path, files.get(path, b""), "node:test"):
            tests = [Test((posixpath.basename(path),), "pass")]
        if errors and not tests:
            unloadable[path] = _first_line(relative(errors[0]))
        for test_id, test in _named(_with_group_failures(tests, errors), path, file.project, relative):
            detail = _first_line(relative(test.errors[0])) if test.errors and test.outcome == "fail" else ""
            trace = trace_in(relative(_COLOUR.sub("", test.stack))) if detail else ()
            cases[test_id] = CaseResult(test.outcome, path, test.line, detail, trace)
            flaky += [test_id] if test.retried and test.outcome == "pass" else []
            rewritten += [test_id] if test.rewritten else []
    loaded = {relative(file) for event in (*events, *notes) for file in event.files}
    return Run(
        cases=cases,
        unloadable=unloadable,
        flaky=tuple(flaky),
        incomplete=_incomplete(events, relative),
        forged=_forged(forged, rewritten),
        imported={file: file for file in sorted(loaded) if "/node_modules/patchseal/" not in file},
        versions=next((event.versions for event in events if event.event == "began"), {}),
    )


def _with_group_failures(tests: list[Test], file_errors: list[str]) -> Iterator[Test]:
    """A failed hook counts against the tests that it governs. A group with no member stands for itself."""
    failed = {test.titles: test.errors for test in tests if test.is_group and test.outcome == "fail"}
    failed = {titles: errors for titles, errors in failed.items() if errors}
    failed |= {(): tuple(file_errors)} if file_errors else {}
    holders = {test.titles[:length] for test in tests for length in range(len(test.titles))}
    # vitest calls the tests behind a failed `beforeAll` skipped.
    ran = {
        t.titles[:n] for t in tests if not t.is_group and t.outcome != "skip" for n in range(len(t.titles))
    }
    for test in tests:
        if test.is_group and (test.titles in holders or test.titles not in failed):
            continue
        group = next((test.titles[:n] for n in range(len(test.titles)) if test.titles[:n] in failed), None)
        if group is None or (test.outcome == "skip" and group in ran):
            yield test
        else:
            yield replace(test, outcome="fail", errors=failed[group])


def _named(
    tests: Iterable[Test], path: str, project: str, relative: Callable[[str], str]
) -> Iterator[tuple[str, Test]]:
    """Tests with the same titles are numbered in the order in which they are written."""
    seen: Counter[str] = Counter()
    for test in tests:
        name = relative(" > ".join(filter(None, [project and f"[{project}]", *test.titles])))
        seen[name] += 1
        yield f"{path}::{name}" + (f" #{seen[name]}" if seen[name] > 1 else ""), test


def _incomplete(events: list[Event], relative: Callable[[str], str]) -> str | None:
    kinds = Counter(event.event for event in events)
    if not kinds["began"]:
        return "The test command ended with no report"
    if kinds["finished"] < kinds["began"]:
        return "The runner stopped before its end"
    with_tests = {event.path for event in events if event.event == "file"}
    strays = [event for event in events if event.event == "error" and event.path not in with_tests]
    said = next((text for stray in strays for text in stray.errors), "")
    return f"An error arose outside every test: {_first_line(relative(said))}" if strays else None


def _first_line(message: str) -> str:
    """jest puts the values that differ on lines of their own."""
    lines = [line.strip() for line in _COLOUR.sub("", message).splitlines() if line.strip()]
    values = [line for line in lines[1:4] if line.startswith(("Expected", "Received"))]
    return " ".join([*lines[:1], *values])[:300]


def _forged(controls: list[str], rewritten: list[str]) -> str | None:
    if controls:
        return f"A control test that must fail passed beside the tests of {controls[0]}"
    return f"{rewritten[0]} failed, and a hook reported it as passed" if rewritten else None
