"""What an expression stands for once its variables are filled in. Equal terms mean the same thing."""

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
    parts: tuple["Term", ...]
    size: int
    height: int
    literal: bool
    touches_project: bool


def make(kind: str, label: Any = None, parts: Iterable[Term] = ()) -> Term:
    parts = tuple(parts)
    size, height, literal, touches = 1, 0, kind in ("const", "pair", *CONTAINERS), kind == "project"
    for part in parts:
        size += part.size
        height = max(height, part.height)
        literal = literal and part.literal
        touches = touches or part.touches_project
    if size > _MAX_SIZE or height >= _MAX_HEIGHT:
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


def subterms(term: Term) -> Iterator[Term]:
    stack = [term]
    while stack:
        current = stack.pop()
        yield current
        stack.extend(reversed(current.parts))


def mentions(term: Term, inner: Term) -> bool:
    if term.size <= inner.size:
        return term == inner
    return any(mentions(part, inner) for part in term.parts)


def constants(term: Term) -> list[Any]:
    return [part.label for part in subterms(term) if part.kind == "const"]


def strings(term: Term) -> list[str]:
    return [value for value in constants(term) if isinstance(value, str)]


def is_op(term: Term, *names: str) -> bool:
    return term.kind == "op" and term.label in names


def is_const(term: Term, value: object) -> bool:
    """Unlike `==`, tells True from 1."""
    return term.kind == "const" and term.label is value


def number(term: Term | None) -> float | None:
    if term is not None and term.kind == "const" and type(term.label) in (int, float):
        return float(term.label) if abs(term.label) < 1e300 else None
    return None


def name_of(term: Term) -> str:
    """The last part of the name that a term goes by, or nothing."""
    if term.kind in ("project", "outside", "attr"):
        return str(term.label).rpartition(".")[2]
    return str(term.label.name) if term.kind in ("function", "class") else ""


def callee(term: Term) -> str:
    return name_of(term.parts[0]) if term.kind == "call" else ""


def arguments(call: Term) -> list[Term]:
    return [part for part in call.parts[1:] if part.kind != "keyword"]


def keyword(call: Term, *names: str) -> Term | None:
    return next(
        (part.parts[0] for part in call.parts if part.kind == "keyword" and part.label in names), None
    )


def timeless(term: Term) -> Term:
    """The term without the steps that its objects went through."""
    if term.kind == "after":
        return timeless(term.parts[0])
    if term.literal or not term.parts:
        return term
    return make(term.kind, term.label, map(timeless, term.parts))
