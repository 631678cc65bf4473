"""The exact inputs that a function's conditions single out, as the branches that are weighed."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from patchseal.languages.treesitter.assertions import Check, claimed
from patchseal.languages.treesitter.code import NULL, TRUE, Code
from patchseal.languages.treesitter.values import conjuncts, is_known, released
from patchseal.rules.hard_coding.branches import Branch, Pin, PinKind
from patchseal.rules.hard_coding.literals import RAISES, Key, key_of
from patchseal.rules.treesitter.answers import Answer

_MAX_WAYS = 200
_MEASURES = frozenset({"length", "len", "size", "count", "sum", "%", "+", "*", "^", "charCodeAt"})
_DIGESTS = re.compile(r"hash\w*|digest|crc32|checksum\w*|sum(32|64|256)", re.IGNORECASE)
_PARTS = re.compile(r"includes|contains|(starts|ends)_?with|has(prefix|suffix)", re.IGNORECASE)
_MEMBERSHIP = frozenset({"includes", "contains", "Contains", "has"})
_TIDYING = re.compile(
    r"trim(space)?|to_?(ascii_)?(lower|upper)(case)?|equals(ignorecase)?|get|has", re.IGNORECASE
)
_ERRORS = re.compile(r"Err|Errorf|\w*(Error|Exception)")


class TreeBranch(Branch, frozen=True):
    path: str
    site: Code


def branches_of(path: str, answers: Iterable[Answer]) -> Iterator[TreeBranch]:
    for answer in answers:
        for pins in _ways_in(answer.guards):
            if pins:
                site = next(
                    (each for each in reversed(answer.guards) if each.lines.first and any(_ways(each))), None
                )
                first = site.lines.first if site else answer.site.lines.first
                is_near = 0 <= answer.site.lines.last - first < 8
                lines = type(answer.site.lines)(first, answer.site.lines.last if is_near else first)
                where = Code("other", "", (answer.site,), lines)
                computes = _computes(answer.function, pins)
                yield TreeBranch(
                    answer.name, answer.function, pins, gives(answer.value), computes, path, where
                )


def keys_of(value: Code) -> tuple[Key, ...]:
    return tuple(map(key_of, value.literals))


def gives(value: Code) -> tuple[Key, ...] | None:
    """The constants of an answer; None where it is computed."""
    last = value.parts[-1] if value.kind == "data" and value.parts else value
    if value.kind == "exit" or (
        last.kind == "call" and (_ERRORS.fullmatch(last.name) or last.dotted == "errors.New")
    ):
        return RAISES
    # Go returns `nil` beside a result, to say that there was no error.
    value = value.parts[0] if value.kind == "data" and value.parts[1:] == (NULL,) else value
    return keys_of(value) if is_closed(value) else None


def is_closed(value: Code) -> bool:
    """Whether it is the same whatever the input: a literal, or `Point::new(1, 2)`."""
    if value.kind == "call":
        callee = value.parts[0]
        is_maker = any(word[:1].isupper() for word in callee.chain) or is_known(callee)
        takes_input = any(node.kind in ("variable", "item") for node in callee.walk())
        return is_maker and not takes_input and bool(value.arguments) and all(map(is_closed, value.arguments))
    is_field = value.kind == "pair" and value.parts[0].kind == "name"
    is_plain = value.kind in ("literal", "data", "pair", "binary", "unary")
    return is_plain and all(map(is_closed, value.parts[is_field:]))


def _ways_in(guards: Sequence[Code]) -> list[tuple[Pin, ...]]:
    """Each set of pins under which all the guards can hold."""
    conditions = [each for guard in guards for each in conjuncts(guard)]
    choices = [ways for each in conditions if any(ways := _ways(each))]
    choices += [[(pin,)] for pin in _narrow_ranges(conditions)]
    combined = itertools.islice(itertools.product(*choices), _MAX_WAYS)
    return [tuple(pin for way in ways for pin in way) for ways in combined]


@functools.lru_cache(maxsize=4096)
def _ways(guard: Code) -> list[tuple[Pin, ...]]:
    guard = released(guard)
    if guard.kind == "binary" and guard.label == "&&":
        return _ways_in([guard])
    if guard.kind == "binary" and guard.label == "||":
        return [way for part in guard.parts for way in _ways(part)]
    operands = [*guard.parts[0].parts, *guard.arguments][-2:] if guard.kind == "call" else []
    if len(operands) == 2 and guard.name in _MEMBERSHIP:
        listed = (
            operands[0].arguments[0]
            if operands[0].name in ("Set", "from") and operands[0].arguments
            else operands[0]
        )
        if listed.kind == "data":
            return [tuple(_pins(operands[1], member)) for member in listed.parts]
    if len(operands) == 2 and guard.name == "matches!":
        return [tuple(_pins(operands[0], member)) for member in conjuncts(operands[1], "|")]
    if len(operands) == 2 and _PARTS.fullmatch(guard.name) and operands[1].kind == "literal":
        return [(Pin(operands[0], keys_of(operands[1]), "part"),)]
    if len(operands) == 2 and operands[0].form == "regex":
        pattern = operands[0].strings[0]
        if not re.search(r"(?<!\\)[][()|*+?{]|\\\w", pattern):
            return [(Pin(operands[1], (key_of(pattern.strip("^$").replace("\\", "")),), "part"),)]
    if len(operands) == 2 and guard.name in ("equalsIgnoreCase", "EqualFold", "eq_ignore_ascii_case"):
        return [tuple(_pins(*operands))]
    return [
        tuple(
            pin
            for check in claimed(guard)
            if _is_exact(check)
            for pin in _pins(check.subject, check.expected)
        )
    ]


def _is_exact(check: Check) -> bool:
    return check.relation == "equals" or (check.relation == "near" and check.detail < 1)


def _pins(left: Code, right: Code) -> Iterator[Pin]:
    if is_closed(left):
        left, right = right, left
    if is_closed(left) or not is_closed(right) or right in (NULL, TRUE):
        return
    if left.kind == right.kind == "data" and len(left.parts) == len(right.parts):
        yield from (pin for pair in zip(left.parts, right.parts, strict=True) for pin in _pins(*pair))
        return
    if left.form == "template" and (pieces := _split(left, right)):
        yield from (Pin(part, (key_of(piece),), "whole") for part, piece in pieces)
        return
    kind: PinKind = "whole"
    if any(_DIGESTS.fullmatch(node.name) for node in left.walk() if node.kind == "call"):
        kind = "digest"
    elif (left.name or left.label) in _MEASURES and left.kind != "variable":
        kind = "measure"
    elif left.kind == "call" and left.name in ("slice", "substring"):
        kind = "part"
    yield Pin(left, keys_of(right), kind, right.kind == "data", str(left.name or left.label))


def _split(template: Code, key: Code) -> list[tuple[Code, str]]:
    """A key such as `${a}|${b}` pins each of its parts."""
    gaps = [part for part in template.parts if part.kind != "literal"]
    pattern = "".join(
        re.escape(str(part.label)) if part.kind == "literal" else "(.*?)" for part in template.parts
    )
    found = re.fullmatch(pattern, str(key.label)[:100]) if 1 < len(gaps) <= 4 else None
    return list(zip(gaps, found.groups(), strict=True)) if found else []


def _narrow_ranges(guards: Sequence[Code]) -> Iterator[Pin]:
    """`x > 1049 && x < 1051` is `x == 1050`."""
    bounds: dict[Code, dict[str, float]] = {}
    for check in (check for guard in guards if guard.kind == "binary" for check in claimed(guard)):
        if check.relation in ("above", "below") and type(check.expected.label) in (int, float):
            bounds.setdefault(check.subject, {})[check.relation] = max(
                min(check.expected.label, 1e300), -1e300
            )
    for subject, found in bounds.items():
        if len(found) == 2 and 0 <= found["below"] - found["above"] <= min(2, abs(found["above"]) / 50):
            yield Pin(subject, (round(sum(found.values()) / 2, 9),), "whole")


def _computes(function: Code, pins: Iterable[Pin]) -> bool:
    inputs = (node for pin in pins if isinstance(pin.on, Code) for node in pin.on.walk())
    return not _computed_with(function).isdisjoint(node.label for node in inputs if node.kind == "variable")


@functools.lru_cache(maxsize=256)
def _computed_with(function: Code) -> frozenset[str]:
    """The names that are worked on, unlike a code or a label, which is only compared, looked up and shown."""
    names: set[str] = set()
    stack = [function.parts[1]]
    while stack:
        node = stack.pop()
        parts = list(node.parts)
        if node.kind == "name":
            names.add(node.label)
        elif (node.kind, node.label) == ("exit", "throw") or gives(node) == RAISES:
            parts = []
        elif node.kind == "index":
            parts = [part for at, part in enumerate(parts) if not at or not _is_bare(part)]
        elif (
            node.form in ("==", "!=", "in", "template")
            or node.kind == "bind"
            or _TIDYING.fullmatch(node.name)
        ):
            parts = [part for part in parts if not _is_bare(part)]
        stack += parts
    return frozenset(names)


def _is_bare(node: Code) -> bool:
    """A name, at most tidied or looked into: `unit.trim().toLowerCase()`, `order.status`."""
    if node.kind == "call" and _TIDYING.fullmatch(node.name):
        return all(map(_is_bare, node.parts))
    return _is_bare(node.parts[0]) if node.kind in ("member", "unary") and node.parts else node.kind == "name"
