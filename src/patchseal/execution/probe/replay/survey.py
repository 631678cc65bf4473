"""For each call whose result the patch changed: the constants that it rests on, and what its neighbours give.

This only measures. `rules.experiments.special_cases` says what the measures mean.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..arguments import CONTAINERS, Call, Member
from .decisions import Site, Trace, spells
from .neighbours import near, neighbours, places, telling_inputs, value_at
from .points import Row, points
from .results import Result, Shape, shortened, shown
from .seeds import Seed, Sides, agree, varied
from .values import short_source_of
from .worker import Answer, Job

_MOST_SEEDS = 10
_NEIGHBOURS = 36
_NEIGHBOURS_TO_SHOW = 3
_MOST_PINS = 8
_MOST_ROWS = 40
_LARGEST_CODE = 255
_EDGES: tuple[Any, ...] = (0, 1, -1, 2, None, "", b"", (), [], {})
"""These show least, so they come last."""


def survey(changed: Sequence[Seed], seeds: Sequence[Seed], sides: Sides) -> Iterator[dict[str, Any]]:
    traces = [seed.after.trace for seed in seeds]
    # A call that the old code cannot make, such as one of a new function, shows no change of behaviour.
    for seed in varied(sorted(changed, key=lambda each: not each.before.result.has_ended), _MOST_SEEDS):
        job, result = seed.job(seed.recorded.call), seed.after.result
        pins = [*_matched(seed.after.trace), *_spelled(seed)]
        pins = sorted(pins, key=lambda pin: pin[1] in _EDGES)[:_MOST_PINS]
        forced = sides.new.run([job._replace(forced={site.id}) for site, _ in pins], apart=True)
        ended = [(*pin, answer.result) for pin, answer in zip(pins, forced) if answer.result.has_ended]
        decisive = [row for row in ended if not agree(row[2], result)]
        # An edge that keeps the code from failing needs few neighbours to explain it.
        is_open = any(value not in _EDGES or forced.ending == "returned" for _, value, forced in decisive)
        branches = _branches(seed.after.trace) if type(result.value) in (int, float) else []
        count = _NEIGHBOURS if is_open or branches else _NEIGHBOURS_TO_SHOW
        nearby = neighbours(job.call, count, near, into_state=True)
        jobs = [seed.job(call, is_detailed=True) for _, call in nearby]
        after = sides.new.run(jobs)
        before = sides.old.run([each._replace(is_detailed=False) for each in jobs])
        kept = [_kept(site, value, jobs, after, sides) for site, value, _ in decisive]
        nearby_answers = [each for each in after if each.result.has_ended]
        numbers = {path: number for number, path in enumerate(dict.fromkeys(path for path, _ in nearby))}
        yield {
            **_outcome(job.call, seed.before.result, result),
            "test": seed.recorded.test,
            "function": seed.recorded.function,
            "reaches": sorted(seed.reaches),
            "is_entry": seed.recorded.is_entry,
            "value": _answer(result.value) if result.ending == "returned" else None,
            "inputs": [_plain(value) for _, value in places(job.call, into_state=True)][:_MOST_ROWS],
            "pins": [_pin(*row, traces, after) for row in decisive],
            "varied": [_plain(value_at(job.call, path)) for path in numbers],
            "forks": list(_forks(branches, job, nearby_answers, sides)),
            "points": [_point(*each) for each in points(seed, sides)],
            "idle": [(row[0].path, row[0].line) for row in ended if agree(row[2], result)],
            "neighbours": [
                {
                    **_outcome(call, before[index].result, after[index].result),
                    "place": numbers[path],
                    "keeps": [each[index] for each in kept],
                }
                for index, (path, call) in enumerate(nearby)
                if after[index].result.has_ended
            ],
        }


def _outcome(call: Call, before: Result, after: Result) -> dict[str, Any]:
    aspect = "arguments" if before[:2] == after[:2] and before.arguments != after.arguments else "result"
    old, new = shown(before, aspect), shown(after, aspect)
    return {
        "call": short_source_of(call),
        "before": shortened(old, new),
        "after": shortened(new, old),
        "ending_before": before.ending,
        "ending": after.ending,
    }


def _point(value: Any, rows: Sequence[Row]) -> dict[str, Any]:
    return {
        "value": _plain(value),
        "tried": len(rows),
        "others": [_plain(row.value) for row in rows[:_MOST_PINS]],
        "nearby": [_outcome(*row[1:]) for row in rows[:_MOST_PINS]],
    }


def _matched(trace: Trace) -> Iterator[tuple[Site, Any]]:
    """Each constant that the call matched. A word or a small number met in a loop over the input is not."""
    for site in trace.sites.values():
        matches = trace.matches.get(site.id, ())
        is_loop = (site.id, False) in trace.taken and len(trace.offered.get(site.id, ())) < 2
        is_large = any(type(each) in (int, float) and abs(each) > _LARGEST_CODE for each in matches)
        if site.kind == "equal" and len(matches) == 1 and (is_large or not is_loop):
            yield site, matches[0]
        elif site.kind == "part" and (site.id, True) in trace.taken and (site.id, False) not in trace.taken:
            yield site, site.literals[0] if len(site.literals) == 1 else site.literals


def _branches(trace: Trace) -> list[tuple[Site, bool]]:
    """Each condition that went only one way during the call, with that way."""
    ways = ((site, (site.id, True) in trace.taken) for site in trace.sites.values() if site.kind == "branch")
    return [(site, way) for site, way in ways if (site.id, not way) not in trace.taken][:_MOST_ROWS]


def _forks(
    branches: Sequence[tuple[Site, bool]], job: Job, nearby: Sequence[Answer], sides: Sides
) -> Iterator[dict[str, Any]]:
    """Those at which some neighbour goes the other way, with what the call gives if it does so too."""
    traces = [answer.trace.taken for answer in nearby]
    left = [(site, way) for site, way in branches if any((site.id, not way) in each for each in traces)]
    forced = sides.new.run([job._replace(forced={site.id}) for site, _ in left[:_MOST_PINS]])
    for (site, way), (result, *_) in zip(left, forced):
        yield {
            "path": site.path,
            "line": site.line,
            "condition": site.subject[:200],
            "otherwise": _answer(result.value) if result.ending == "returned" else None,
            "follows": [(site.id, way) in each or (site.id, not way) not in each for each in traces],
        }


def _spelled(seed: Seed) -> Iterator[tuple[Site, Any]]:
    """Each constant that spells out one of the call's values, with that value."""
    trace, inputs = seed.after.trace, telling_inputs(seed.recorded.call)
    for site, constant in trace.spelled.items():
        yield from [(trace.sites[site], value) for value in inputs if spells(constant, value)][:1]


def _kept(site: Site, value: Any, jobs: Sequence[Job], answers: Sequence[Answer], sides: Sides) -> list[bool]:
    """For each neighbour, whether it too rests on the constant."""
    if site.kind == "literal":
        forced = sides.new.run([job._replace(forced={site.id}, is_detailed=False) for job in jobs])
        return [not agree(one.result, other.result) for one, other in zip(answers, forced)]
    return [
        (site.id, True) in answer.trace.taken and value in (answer.trace.matches.get(site.id) or [value])
        for answer in answers
    ]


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


def _answer(value: Any) -> Any:
    """A described value as JSON."""
    if type(value) is not Shape:
        return _plain(value)
    parts = [*value.items, *value.members.values()][:_MOST_ROWS]
    return [_answer(part) for part in parts] if parts or not value.text else value.text[:200]


def _plain(value: Any) -> Any:
    """As JSON. Every container becomes a list."""
    value = value.name if type(value) is Member else value
    if isinstance(value, (*CONTAINERS, dict)):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return [_plain(part) for part, _ in zip(parts, range(_MOST_ROWS))]
    if value is None or type(value) is bool or (type(value) in (int, float) and abs(value) < 1e18):
        return value
    return (value.decode("latin-1") if type(value) is bytes else str(value))[:200]
