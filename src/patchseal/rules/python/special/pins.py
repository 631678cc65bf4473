"""The exact inputs that a condition singles out."""

import itertools
from collections.abc import Iterator, Sequence

from patchseal.languages.python.symbolic.folding import elements
from patchseal.languages.python.symbolic.terms import Term
from patchseal.rules.hard_coding.branches import Pin, PinKind
from patchseal.rules.hard_coding.literals import Key, key_of

_MEASURES = frozenset({"len", "sum", "min", "max", "ord", "count"})
_DIGESTS = frozenset({"hash", "hexdigest", "digest", "crc32", "adler32"})
_UNKNOWNS = ("argument", "state", "item", "either", "unknown", "after", "project", "generator")
_MAX_WAYS = 200


def keys_of(term: Term) -> tuple[Key, ...]:
    return tuple(map(key_of, term.constants))


def is_closed(term: Term) -> bool:
    """Whether a term is the same whatever the input: a literal, or `Point(1, 2)`."""
    if term.kind == "call":
        constructor = term.parts[0].kind in ("project", "outside", "class")
        return constructor and len(term.parts) > 1 and all(map(is_closed, term.parts[1:]))
    return term.literal or (
        term.kind not in _UNKNOWNS and bool(term.parts) and all(map(is_closed, term.parts))
    )


def ways_in(guards: Sequence[Term]) -> list[tuple[Pin, ...]]:
    """Each set of pins under which all the guards can hold."""
    choices = [ways for guard in guards if (ways := _ways(guard)) != [()]]
    combined = itertools.islice(itertools.product(*choices), _MAX_WAYS)
    return [tuple(pin for way in ways for pin in way) for ways in combined]


def _ways(guard: Term) -> list[tuple[Pin, ...]]:
    if guard.is_op("And"):
        return ways_in(guard.parts)
    if guard.is_op("Or"):
        return [way for part in guard.parts for way in _ways(part)]
    if guard.is_op("In") and guard.parts[1].kind != "const" and (members := elements(guard.parts[1])):
        return [tuple(_pins(guard.parts[0], member)) for member in members]
    return [tuple(_single(guard))]


def _single(guard: Term) -> Iterator[Pin]:
    name = guard.callee
    if guard.is_op("Eq", "Is"):
        yield from _pins(*guard.parts)
    elif guard.is_op("In") and guard.parts[0].literal:
        yield Pin(guard.parts[1], keys_of(guard.parts[0]), "part")
    elif guard.is_op("Lt", "LtE") and guard.parts[0].callee == "abs":
        gap, bound = guard.parts[0].parts[-1], guard.parts[1].number
        if gap.is_op("Sub") and bound is not None and bound < 1:
            yield from _pins(*gap.parts)
    elif name == "isclose" and len(guard.arguments) >= 2:
        yield from _pins(*guard.arguments[:2])
    elif name in ("startswith", "endswith") and len(guard.parts) == 2 and guard.parts[1].kind == "const":
        yield Pin(next(iter(guard.parts[0].parts), guard), keys_of(guard.parts[1]), "part")


def _pins(left: Term, right: Term) -> Iterator[Pin]:
    if is_closed(left):
        left, right = right, left
    if is_closed(left) or not is_closed(right):
        return
    names = {part.callee for part in left.subterms()}
    kind: PinKind = "whole"
    if names & _DIGESTS:
        kind = "digest"
    elif left.callee in _MEASURES or left.is_op("Mod", "Add", "Mult", "BitXor"):
        kind = "measure"
    elif left.is_op("getitem") and left.parts[1].is_op("slice"):
        kind = "part"
    is_built = right.kind in ("list", "dict") or right.touches_project
    yield Pin(left, keys_of(right), kind, is_built, left.label if left.kind == "argument" else left.name)
