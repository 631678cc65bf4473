"""Notes what the changed functions decide during a call, and can force one decision the other way."""

from __future__ import annotations

import builtins
from collections.abc import Collection
from typing import Any, NamedTuple

from ..arguments import CONTAINERS, SCALARS

_MOST_MATCHES = 4
MOST_ROWS = 300
_MOST_PAIRS = 12


class Site(NamedTuple):
    """One decision in the source.

    equal:    a value against a constant, or against each of a constant's members or keys.
    part:     a constant looked for in a value, such as a prefix.
    literal:  a constant that spells out one of the tests' inputs, wherever else it is used.
    branch:   the whole condition of an `if`.
    other:    any other comparison.
    """

    id: str
    path: str
    line: int
    kind: str
    subject: str
    """The source of what is compared with the constant."""
    literals: tuple[Any, ...]


class Trace:
    """What one call decided, by the id of each site. Only a detailed trace has constants and `sites`."""

    def __init__(self, forced: Collection[str] = (), is_detailed: bool = False) -> None:
        self.forced = forced
        self.is_detailed = is_detailed
        self.sites: dict[str, Site] = {}
        self.reached: set[tuple[str, int]] = set()
        self.taken: set[tuple[str, bool]] = set()
        self.matches: dict[str, list[Any]] = {}
        """The constants that were matched."""
        self.offered: dict[str, list[Any]] = {}
        """The constants that could have been."""
        self.spelled: dict[str, Any] = {}
        """The value of each `literal` that was used."""
        self.compared: dict[str, list[tuple[Any, Any]]] = {}
        """A few of the values that were seen, each with one that it was compared with."""
        self.turns: set[int] = set()
        """Which block was entered after which, and how near each comparison was to turning."""
        self.last_block = 0
        self.gaps: dict[str, Any] = {}
        """By how much the two sides of the first numeric comparison there differed."""


class Tracer:
    """`functions` has the path and line of each changed function. `given` has the tests' inputs."""

    def __init__(self, functions: Collection[tuple[str, int]], given: Collection[Any]) -> None:
        self.functions = functions
        self.given = given
        self.trace = Trace()
        self.sites: list[tuple[Site, str]] = []
        self.entries: list[tuple[str, int]] = []
        self.operands: list[list[Any]] = []
        vars(builtins).update(
            __patchseal_enter__=self.enter,
            __patchseal_operand__=self.operand,
            __patchseal_decide__=self.decide,
            __patchseal_branch__=self.branch,
            __patchseal_key__=self.key,
            __patchseal_literal__=self.literal,
        )

    def add(self, site: Site, form: str) -> int:
        self.sites.append((site, form))
        self.operands += [[None], [None]]
        return len(self.sites) - 1

    def enter(self, number: int) -> None:
        self.trace.reached.add(self.entries[number])

    def branch(self, number: int, condition: Any) -> bool:
        site, trace, outcome = self.sites[number][0], self.trace, bool(condition)
        if trace.is_detailed:
            trace.sites[site.id] = site
        trace.taken.add((site.id, outcome))
        if outcome:
            trace.turns.add(hash((trace.last_block, number)))
            trace.last_block = number
        return outcome != (site.id in trace.forced)

    def operand(self, slot: int, value: Any) -> Any:
        self.operands[slot][0] = value
        return value

    def key(self, number: int, key: Any) -> Any:
        table = self.operands[2 * number + 1][0]
        if not isinstance(table, dict) or not _is_plain(key) or type(key) in (list, dict, set):
            return key
        self.operands[2 * number][0] = key
        is_there = dict.__contains__(table, key)
        return key if self.decide(number, is_there) == is_there else object()

    def literal(self, number: int, value: Any) -> Any:
        """Forced, it is a value far from the one written."""
        site, trace, kind = self.sites[number][0], self.trace, type(value)
        if kind not in (int, float, str, bytes):
            return value
        if trace.is_detailed:
            trace.sites[site.id], trace.spelled[site.id] = site, value
        if site.id not in trace.forced:
            return value
        return value * 2 + (1009 if kind in (int, float) else "\0" if kind is str else b"\0")

    def is_given(self, value: Any) -> bool:
        return any(spells(value, each) for each in self.given)

    def decide(self, number: int, value: Any) -> Any:
        site, form = self.sites[number]
        if type(value) not in SCALARS and type(value).__name__ != "Match":
            return value
        trace, outcome = self.trace, bool(value) != form.startswith("not")
        subject, constant = self.operands[2 * number][0], self.operands[2 * number + 1][0]
        if type(subject) in (int, float) and type(constant) in (int, float):
            try:
                gap = subject - constant
            except OverflowError:
                gap = 0
            trace.gaps.setdefault(site.id, gap)
            if gap in (-1, 0, 1):
                trace.turns.add(hash((number, gap + 1, 0)))
        if trace.is_detailed:
            trace.sites[site.id] = site
            self.note_comparison(site, form, subject, site.literals if form == "case" else constant)
            if site.kind == "equal":
                self.note_constants(
                    site, form, subject, site.literals if form == "case" else constant, outcome
                )
        trace.taken.add((site.id, outcome))
        return (not value) if outcome and site.id in trace.forced else value

    def note_comparison(self, site: Site, form: str, subject: Any, other: Any) -> None:
        pairs = self.trace.compared.setdefault(site.id, [])
        if type(subject) not in (str, int, float) or len(pairs) >= _MOST_PAIRS:
            return
        if site.kind == "part":
            wanted = [subject + other] if type(subject) is type(other) is str else []
        elif type(other) in (*CONTAINERS, dict) or (type(other) is str and form.endswith("in")):
            wanted = [each for each, _ in zip(other, range(_MOST_PAIRS // 2))]
        else:
            wanted = [other]
        plain = (each for each in wanted if type(each) in (str, int, float))
        pairs += [(subject, each) for each in plain if (subject, each) not in pairs]

    def note_constants(self, site: Site, form: str, subject: Any, constant: Any, is_match: bool) -> None:
        offered, is_member = self.trace.offered.setdefault(site.id, []), form.endswith("in")
        if not is_member and len(offered) < MOST_ROWS and _is_plain(constant) and constant not in offered:
            offered.append(constant)
        elif is_member and not offered and isinstance(constant, (*CONTAINERS, dict, str, range)):
            offered += [row for row, _ in zip(constant, range(MOST_ROWS)) if _is_plain(row)]
        matches = self.trace.matches.setdefault(site.id, [])
        if is_match and len(matches) < _MOST_MATCHES:
            matched = subject if is_member else constant
            matched = matched if _is_plain(matched) else site.literals
            if matched not in matches:
                matches.append(matched)


def is_telling(value: Any) -> bool:
    """Whether it is a number or a text, and not one that any code may hold."""
    if type(value) in (int, float):
        return abs(value) < 1e100 and abs(value) not in (0, 0.5, 1, 2)
    return type(value) in (str, bytes) and len(value) > 1


def spells(constant: Any, given: Any) -> bool:
    """Whether a constant is the value, or a bound right beside it."""
    if type(given) not in (int, float) or type(constant) not in (int, float):
        return type(constant) is type(given) and constant == given
    reach = 1 if type(given) is int else min(0.01, abs(given) / 100)
    return bool(is_telling(constant) and abs(abs(given) - abs(constant)) <= reach)


def _is_plain(value: Any, depth: int = 0) -> bool:
    if type(value) in (*CONTAINERS, dict):
        parts = [*value, *value.values()] if type(value) is dict else value
        return depth < 4 and len(value) <= MOST_ROWS and all(_is_plain(part, depth + 1) for part in parts)
    return type(value) in SCALARS or type(value).__module__ in ("decimal", "datetime", "fractions")
