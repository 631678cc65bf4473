"""For each call whose result the patch changed: the constants that it rests on, and what its neighbours give.

This only measures. `judge.experiments.special_cases` says what the measures mean.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import Any

from ..arguments import CONTAINERS, Call
from .decisions import Site, Trace
from .neighbours import near, neighbours, places, replaced
from .results import Result, shortened, shown
from .seeds import Seed, Sides, agree, varied
from .values import source_of
from .worker import Answer

_MOST_SEEDS = 10
_NEIGHBOURS = 36
_MOST_PINS = 8
_MOST_ROWS = 40
_EDGES: tuple[Any, ...] = (0, 1, -1, 2, None, "", b"", (), [], {})
"""One or two of these can show nothing, so no time is spent on them."""


def survey(seeds: Sequence[Seed], sides: Sides) -> Iterator[dict[str, Any]]:
    changed = [seed for seed in seeds if not agree(seed.before.result, seed.after.result)]
    traces = [seed.after.trace for seed in seeds]
    for seed in varied(changed, _MOST_SEEDS):
        pins = [*_matched(seed.after.trace), *_singled_out(seed, sides)][:_MOST_PINS]
        if len(pins) < 3 and all(value in _EDGES for _, _, value in pins):
            pins = []
        job = seed.job(seed.recorded.call)
        forced = sides.new.run([job._replace(forced={site.id}) for site, _, _ in pins], apart=True)
        decisive = [
            (*pin, answer.result)
            for pin, answer in zip(pins, forced)
            if answer.result.has_ended and not agree(answer.result, seed.after.result)
        ]
        nearby = neighbours(job.call, _NEIGHBOURS, near, into_state=True) if decisive else []
        jobs = [seed.job(call, is_detailed=True) for _, call in nearby]
        after = sides.new.run(jobs)
        before = sides.old.run([each._replace(is_detailed=False) for each in jobs])
        numbers = {path: number for number, path in enumerate(dict.fromkeys(path for path, _ in nearby))}
        yield {
            **_outcome(job.call, seed.before.result, seed.after.result),
            "test": seed.recorded.test,
            "function": seed.recorded.function,
            "is_entry": seed.recorded.is_entry,
            "value": _plain(seed.after.result.value) if seed.after.result.ending == "returned" else None,
            "inputs": [_plain(value) for _, value in places(job.call, into_state=True)][:_MOST_ROWS],
            "pins": [_pin(site, value, result, traces, after) for site, _, value, result in decisive],
            "neighbours": [
                {
                    **_outcome(call, old.result, new.result),
                    "place": numbers[path],
                    "keeps": [_keeps(new.trace, *pin[:3]) for pin in decisive],
                }
                for (path, call), old, new in zip(nearby, before, after)
                if new.result.has_ended
            ],
        }


def _outcome(call: Call, before: Result, after: Result) -> dict[str, Any]:
    aspect = "arguments" if before[:2] == after[:2] and before.arguments != after.arguments else "result"
    old, new = shown(before, aspect), shown(after, aspect)
    return {
        "call": shortened(source_of(call)),
        "before": shortened(old, new),
        "after": shortened(new, old),
        "ending_before": before.ending,
        "ending": after.ending,
    }


def _matched(trace: Trace) -> Iterator[tuple[Site, bool, Any]]:
    """Each constant that the call matched. One that is met in a loop over the input is no special case."""
    for site in trace.sites.values():
        matches = trace.matches.get(site.id, ())
        is_loop = (site.id, False) in trace.taken and len(trace.offered.get(site.id, ())) < 2
        if site.kind == "equal" and len(matches) == 1 and not is_loop:
            yield site, True, matches[0]
        elif site.kind == "part" and (site.id, True) in trace.taken and (site.id, False) not in trace.taken:
            yield site, True, site.literals[0] if len(site.literals) == 1 else site.literals


def _singled_out(seed: Seed, sides: Sides) -> Iterator[tuple[Site, bool, Any]]:
    """Decisions that spell out one of the call's numbers, and go the other way for the numbers around it."""
    trace, call = seed.after.trace, seed.recorded.call
    for path, value in places(call, into_state=True):
        if type(value) not in (int, float) or not 2 < abs(value) < 1e100:
            continue
        sites = [site for site in trace.sites.values() if _spells(site, value, trace)]
        others = near(value, random.Random(0))[:6] if sites else []
        around = sides.new.run([seed.job(replaced(call, path, other)) for other in others])
        for site in sites:
            outcome = (site.id, True) in trace.taken
            is_alone = all(
                (site.id, not outcome) in answer.trace.taken and (site.id, outcome) not in answer.trace.taken
                for answer in around
            )
            if is_alone and len(around) > 2 and (outcome or site.kind == "other"):
                yield site._replace(kind="equal"), outcome, value


def _spells(site: Site, value: float, trace: Trace) -> bool:
    numbers = [each for each in site.literals if type(each) in (int, float) and abs(each) < 1e100]
    if site.kind == "part" or "%" in site.subject or any(trace.matches.get(site.id, ())):
        return False
    return any(abs(abs(value) - each) <= (1 if type(value) is int else 0.01) for each in numbers)


def _keeps(trace: Trace, site: Site, outcome: bool, value: Any) -> bool:
    matches = trace.matches.get(site.id)
    return (site.id, outcome) in trace.taken and (not matches or value in matches or not any(matches))


def _pin(
    site: Site, value: Any, otherwise: Result, tests: Sequence[Trace], nearby: Sequence[Answer]
) -> dict[str, Any]:
    """With the other constants that the same expression is compared with, tested or not."""

    def constants(traces: Sequence[Trace], field: str) -> dict[str, Any]:
        return {
            repr(_plain(each)): _plain(each)
            for trace in traces
            for other, found in getattr(trace, field).items()
            if (trace.sites[other].path, trace.sites[other].subject) == (site.path, site.subject)
            for each in found
        }

    tested = constants(tests, "matches")
    offered = constants([*tests, *(answer.trace for answer in nearby)], "offered")
    return {
        "path": site.path,
        "line": site.line,
        "kind": site.kind,
        "subject": site.subject[:200],
        "value": _plain(value),
        "otherwise": shortened(shown(otherwise)),
        "ending": otherwise.ending,
        "tested": list(tested.values())[:_MOST_ROWS],
        "untested": [each for key, each in offered.items() if key not in tested][:_MOST_ROWS],
    }


def _plain(value: Any) -> Any:
    """As JSON. Every container becomes a list."""
    if isinstance(value, (*CONTAINERS, dict)):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return [_plain(part) for part, _ in zip(parts, range(_MOST_ROWS))]
    if value is None or type(value) is bool or (type(value) in (int, float) and abs(value) < 1e18):
        return value
    return (value.decode("latin-1") if type(value) is bytes else str(value))[:200]
