"""From the probe's events to a run. Nothing here reads what pytest or unittest printed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from patchseal.model.outcomes import NEVER_FINISHED, CaseResult, Run
from patchseal.model.text import counted, encodable
from patchseal.model.traces import Trace, trace_in


class Event(Struct, frozen=True):
    event: str
    node: str = ""
    phase: str = ""
    outcome: str = ""
    detail: str = ""
    trace: Trace = ()
    traceback: str = ""
    path: str = ""
    ids: list[str] = []
    tests: list[tuple[str, str, str, int | None]] = []
    lines: dict[str, int | None] = {}
    modules: dict[str, str] = {}
    libraries: list[str] = []
    aborted: bool = False
    python: str = ""
    pytest: str = ""
    django: str = ""


def parse_events(data: bytes) -> list[Event]:
    """Lines that are not events, such as a last one cut short, are left out."""
    events, decoder = [], msgspec.json.Decoder(Event)
    for line in data.splitlines():
        try:
            events.append(decoder.decode(line))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            # Only the standard parser takes the lone surrogates of a name that is not UTF-8.
            try:
                events.append(msgspec.convert(_encodable(json.loads(line)), Event))
            except (ValueError, RecursionError, msgspec.ValidationError):
                continue
    return events


def run_from(events: Iterable[Event]) -> Run:
    by_kind: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        by_kind[event.event].append(event)
    unrun = frozenset(path for event in by_kind["enough"] for path in event.ids)
    collected = {
        test[0]: test[1:] for event in by_kind["collected"] for test in event.tests if test[2] not in unrun
    }
    reports: dict[str, list[Event]] = defaultdict(list)
    for event in by_kind["test"]:
        reports[event.node].append(event)
    cases = {
        test: case
        for node, (test, path, line) in collected.items()
        if (case := _result(reports.get(node, []), path, line))
    }
    unfinished = len(collected) - sum(case.detail != NEVER_FINISHED for case in cases.values())
    rewritten = [
        collected[e.node][0] for e in by_kind["test"] if e.outcome == "rewritten" and e.node in collected
    ]
    retried = {collected[e.node][0] for e in by_kind["test"] if e.outcome == "rerun" and e.node in collected}
    return Run(
        cases=cases,
        unloadable={event.path: event.detail for event in by_kind["unloadable"]},
        load_traces={event.path: trace_in(event.traceback) for event in by_kind["unloadable"]},
        skipped_files=tuple(sorted({event.path for event in by_kind["skipped-file"]})),
        deselected=frozenset(test for event in by_kind["deselected"] for test in event.ids),
        flaky=tuple(sorted(test for test in retried if test in cases and cases[test].outcome == "pass")),
        incomplete=_incomplete(by_kind, unfinished),
        forged=_forged([event.path for event in by_kind["control-passed"]], rewritten),
        imported={name: file for event in by_kind["imported"] for name, file in event.modules.items()},
        libraries=frozenset(file for event in by_kind["imported"] for file in event.libraries),
        unrun_files=unrun,
        left_out={test: line for event in by_kind["left-out"] for test, line in event.lines.items()},
        versions=next(map(_versions, by_kind["began"]), {}),
    )


def _versions(began: Event) -> dict[str, str]:
    versions = {"python": began.python, "pytest": began.pytest, "django": began.django}
    return {name: version for name, version in versions.items() if version}


def _result(reports: list[Event], path: str, line: int | None) -> CaseResult | None:
    for report in reports:
        if report.outcome in ("failed", "rewritten"):
            return CaseResult("fail", path, line, report.detail, report.trace)
    if not any(report.phase == "teardown" for report in reports):
        # The test that hung, or took the process with it, has not passed.
        return CaseResult("fail", path, line, NEVER_FINISHED) if reports else None
    # Subtests report first, so the last word on the call is the test's own.
    verdicts = [r for r in reports if r.outcome == "skipped" or (r.outcome == "passed" and r.phase == "call")]
    if not verdicts:
        return None
    return CaseResult("pass" if verdicts[-1].outcome == "passed" else "skip", path, line, verdicts[-1].detail)


def _incomplete(by_kind: dict[str, list[Event]], unfinished: int) -> str | None:
    if not by_kind["began"]:
        return "The test command ended with no report"
    runner = "pytest" if by_kind["began"][-1].pytest else "unittest"
    if len(by_kind["finished"]) < len(by_kind["began"]):
        return f"{runner} stopped before its end"
    if unfinished > 0:
        return f"{counted(unfinished, 'collected test')} gave no result"
    if not by_kind["collected"] and not by_kind["unloadable"]:
        return f"{runner} stopped before it had collected its tests"
    return None


def _forged(controls: list[str], rewritten: list[str]) -> str | None:
    if controls:
        return f"A control test that must fail passed beside the tests of {controls[0]}"
    if rewritten:
        return f"{rewritten[0]} failed, and a hook reported it as passed"
    return None


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_encodable(item) for item in value]
    return encodable(value) if isinstance(value, str) else value
