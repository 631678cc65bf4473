"""What an expression stands for once its variables are filled in. Equal terms mean the same thing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

CONTAINERS = ("list", "tuple", "set", "dict")
_MAX_SIZE = 6000
_MAX_HEIGHT = 40


class Term(Struct, frozen=True, cache_hash=True):
    """A node of a symbolic value. Build it with `make`, which keeps terms small enough to compare.

    const                       a constant, in `label`
    list, tuple, set, dict      a display; a dict's parts are `pair`s
    project, outside            a name from the project (its last part) or from elsewhere (dotted)
    call, keyword, attr, op     the usual; an `op` is labelled as in `ast`, or `getitem` or `slice`
    function, class, instance, module   something whose code is at hand, in `label`
    argument, state, item, either, unknown   values that only a run could tell
    after                       an object, and a step that may have changed it
    """

    kind: str
    label: Any
    parts: tuple[Term, ...]
    size: int
    height: int
    literal: bool
    touches_project: bool

    @property
    def name(self) -> str:
        """The last part of the name that a term goes by, or nothing."""
        if self.kind in ("project", "outside", "attr"):
            return str(self.label).rpartition(".")[2]
        return str(self.label.name) if self.kind in ("function", "class") else ""

    @property
    def callee(self) -> str:
        return self.parts[0].name if self.kind == "call" else ""

    @property
    def arguments(self) -> list[Term]:
        return [part for part in self.parts[1:] if part.kind != "keyword"]

    @property
    def constants(self) -> list[Any]:
        return [part.label for part in self.subterms() if part.kind == "const"]

    @property
    def strings(self) -> list[str]:
        return [value for value in self.constants if isinstance(value, str)]

    @property
    def number(self) -> float | None:
        if self.kind == "const" and type(self.label) in (int, float):
            return float(self.label) if abs(self.label) < 1e300 else None
        return None

    def keyword(self, *names: str) -> Term | None:
        return next(
            (part.parts[0] for part in self.parts if part.kind == "keyword" and part.label in names), None
        )

    def is_op(self, *names: str) -> bool:
        return self.kind == "op" and self.label in names

    def is_const(self, value: object) -> bool:
        """Unlike `==`, tells True from 1."""
        return self.kind == "const" and self.label is value

    def mentions(self, inner: Term) -> bool:
        if self.size <= inner.size:
            return self == inner
        return any(part.mentions(inner) for part in self.parts)

    def subterms(self) -> Iterator[Term]:
        stack = [self]
        while stack:
            current = stack.pop()
            yield current
            stack.extend(reversed(current.parts))

    def timeless(self) -> Term:
        """The term without the steps that its objects went through."""
        if self.kind == "after":
            return self.parts[0].timeless()
        if self.literal or not self.parts:
            return self
        return make(self.kind, self.label, (part.timeless() for part in self.parts))


def make(kind: str, label: Any = None, parts: Iterable[Term] = ()) -> Term:
    parts = tuple(parts)
    size, height, literal, touches = 1, 0, kind in ("const", "pair", *CONTAINERS), kind == "project"
    for part in parts:
        size += part.size
        height = max(height, part.height)
        literal = literal and part.literal
        touches = touches or part.touches_project
    # A pair that has grown too large is no pair any more.
    has_lost_a_pair = kind == "dict" and any(part.kind != "pair" for part in parts)
    if size > _MAX_SIZE or height >= _MAX_HEIGHT or has_lost_a_pair:
        return Term("unknown", hash((kind, parts)), (), 1, 1, False, touches)
    return Term(kind, label, parts, size, height + 1, literal, touches)


def const(value: object) -> Term:
    return make("const", value)


def op(name: str, *operands: Term) -> Term:
    return make("op", name, operands)


NONE, TRUE, FALSE = const(None), const(True), const(False)


def of_value(value: object) -> Term:
    if isinstance(value, dict):
        return make("dict", None, (make("pair", None, map(of_value, pair)) for pair in value.items()))
    if isinstance(value, set | frozenset):
        return make("set", None, map(of_value, sorted(value, key=repr)))
    if isinstance(value, list | tuple):
        return make(type(value).__name__, None, map(of_value, value))
    return const(value)


def value_of(term: Term) -> Any:
    """The Python value of a literal term. Raises TypeError for an unhashable key."""
    if term.kind == "const":
        return term.label
    values = [value_of(part) for part in term.parts]
    if term.kind == "dict":
        return dict(values)
    return {"list": list, "set": set}.get(term.kind, tuple)(values)
