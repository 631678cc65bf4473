"""Working out what can be known without a run: `"py" + "test"`, `cases[:0]`, `x or True`.

Only the pure operations listed here are ever applied, and only to small literals.
"""

import base64
import binascii
import codecs
import json
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from patchseal.languages.python.symbolic.terms import (
    CONTAINERS,
    FALSE,
    NONE,
    TRUE,
    Term,
    const,
    make,
    of_value,
    op,
    value_of,
)

_MOST = 4096
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add, "Sub": operator.sub, "Mult": operator.mul, "Div": operator.truediv,
    "FloorDiv": operator.floordiv, "Mod": operator.mod, "Pow": operator.pow, "LShift": operator.lshift,
    "RShift": operator.rshift, "BitOr": operator.or_, "BitAnd": operator.and_, "BitXor": operator.xor,
    "USub": operator.neg, "UAdd": operator.pos, "Invert": operator.invert, "Eq": operator.eq,
    "NotEq": operator.ne, "Lt": operator.lt, "LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge,
    "In": lambda item, whole: item in whole, "NotIn": lambda item, whole: item not in whole,
    "Is": lambda a, b: type(a) is type(b) and a == b, "IsNot": lambda a, b: type(a) is not type(b) or a != b,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        function.__name__: function
        for function in (abs, all, any, bool, chr, dict, float, frozenset, int, len, list, max, min, ord)
    },
    **{function.__name__: function for function in (repr, set, sorted, str, sum, tuple)},
    "range": lambda *bounds: list(range(*bounds)[: _MOST + 1]),
    "reversed": lambda items: list(reversed(items)),
    "bytes": lambda items: bytes(list(items)),
    "bytes.fromhex": bytes.fromhex,
    "base64.b64decode": base64.b64decode,
    "base64.b32decode": base64.b32decode,
    "base64.b85decode": base64.b85decode,
    "base64.urlsafe_b64decode": base64.urlsafe_b64decode,
    "binascii.unhexlify": binascii.unhexlify,
    "codecs.decode": lambda text, name: codecs.decode(text, {"rot13": "rot13", "rot_13": "rot13"}[name]),
    "json.loads": json.loads,
}
_TEXT_METHODS = frozenset(
    {"join", "lower", "upper", "title", "strip", "lstrip", "rstrip", "split", "splitlines", "replace"}
    | {"startswith", "endswith", "count", "swapcase", "casefold"}
)
_OPERATOR_FUNCTIONS = {"eq": "Eq", "ne": "NotEq", "is_": "Is", "is_not": "IsNot", "lt": "Lt", "le": "LtE"}
_OPPOSITES = {"Eq": "NotEq", "Is": "IsNot", "In": "NotIn", "Lt": "GtE", "Gt": "LtE"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_FAILURES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError)

ANYTHING = make("outside", "unittest.mock.ANY")


def _computed(function: Callable[..., Any], operands: Sequence[Term]) -> Term | None:
    if not all(operand.literal for operand in operands):
        return None
    try:
        result = function(*map(value_of, operands))
    except _FAILURES:
        return None
    size = result.bit_length() if isinstance(result, int) else operator.length_hint(result)
    return of_value(result) if size <= _MOST else None


def _may_explode(name: str, operands: Sequence[Term]) -> bool:
    numbers = [abs(value) for operand in operands if (value := operand.number) is not None]
    if name in ("Pow", "LShift"):
        return len(numbers) < 2 or numbers[1] > 256
    if name == "Mult":
        return len(numbers) < 2 and (not numbers or numbers[0] > 256)
    return name == "Mod" and bool(re.search(r"\d{3}|\*", str(operands[0].label))) and len(numbers) < 2


def operate(name: str, *operands: Term) -> Term:
    if name == "Not":
        return negated(operands[0])
    if name == "getitem":
        return _item(*operands)
    if name in ("And", "Or"):
        return _connected(name, operands)
    if name == "Add" and operands[0].kind == operands[1].kind and operands[0].kind in ("list", "tuple"):
        return make(operands[0].kind, None, operands[0].parts + operands[1].parts)
    if name in _OPERATORS and not _may_explode(name, operands):
        return _computed(_OPERATORS[name], operands) or op(name, *operands)
    return op(name, *operands)


def _connected(name: str, operands: Sequence[Term]) -> Term:
    deciding = name == "Or"
    kept = [term for term in operands[:-1] if truth(term) is not (not deciding)] + [operands[-1]]
    return kept[0] if len(kept) == 1 or truth(kept[0]) is deciding else op(name, *kept)


def _item(whole: Term, index: Term) -> Term:
    if whole.kind == "dict" and index.literal:
        found = [pair.parts[1] for pair in whole.parts if pair.parts[0] == index]
        return found[-1] if found else op("getitem", whole, index)
    key = index.label
    if index.is_op("slice") and all(part.kind == "const" for part in index.parts):
        key = slice(*(part.label for part in index.parts))
    elif index.kind != "const":
        return op("getitem", whole, index)
    try:
        if whole.kind == "const":
            return const(whole.label[key])
        if whole.kind in ("list", "tuple"):
            return make(whole.kind, None, whole.parts[key]) if isinstance(key, slice) else whole.parts[key]
    except _FAILURES:
        pass
    return op("getitem", whole, index)


def elements(term: Term) -> Sequence[Term] | None:
    """What a loop over the term would see, where that is known."""
    if term.kind == "dict":
        return [pair.parts[0] for pair in term.parts]
    if term.kind == "const" and isinstance(term.label, str | bytes):
        return [const(item) for item in term.label]
    known = term.kind in CONTAINERS and not any(part.is_op("star") for part in term.parts)
    return term.parts if known else None


def apply(function: Term, given: Sequence[Term]) -> Term:
    """A call, or its result."""
    result = None
    if not any(term.kind == "keyword" for term in given):
        if function.kind == "outside":
            result = _outside_result(function.label, given)
        elif function.kind == "attr":
            result = _method_result(function.parts[0], function.label, given)
    elif function.kind == "outside" and function.label == "dict" and all(t.kind == "keyword" for t in given):
        result = make("dict", None, (make("pair", None, (const(t.label), t.parts[0])) for t in given))
    return result or make("call", None, (function, *given))


def _outside_result(name: str, given: Sequence[Term]) -> Term | None:
    module, _, last = name.rpartition(".")
    if module == "operator" and last in _OPERATOR_FUNCTIONS and len(given) == 2:
        return operate(_OPERATOR_FUNCTIONS[last], *given)
    columns = [column for term in given if (column := elements(term)) is not None]
    if given and len(columns) == len(given):
        if name == "enumerate":
            name, columns = "zip", [[const(index) for index in range(len(columns[0]))], columns[0]]
        if name == "zip":
            return make("list", None, (make("tuple", None, row) for row in zip(*columns, strict=False)))
        if name in ("list", "tuple"):
            return make(name, None, columns[0])
    return _computed(_FUNCTIONS[name], given) if name in _FUNCTIONS else None


def _method_result(owner: Term, name: str, given: Sequence[Term]) -> Term | None:
    if owner.kind == "dict" and name in ("items", "keys", "values"):
        if name == "items":
            return make("list", None, (make("tuple", None, pair.parts) for pair in owner.parts))
        return make("list", None, (pair.parts[0 if name == "keys" else 1] for pair in owner.parts))
    if owner.kind == "dict" and name == "get" and given and given[0].literal and owner.literal:
        found = _item(owner, given[0])
        return found if found.literal else [*given, NONE][1]
    if owner.kind == "const" and name in ("encode", "decode"):
        return _computed(lambda text: getattr(text, name)(), [owner])
    if owner.kind == "const" and name in _TEXT_METHODS:
        return _computed(lambda text, *rest: getattr(text, name)(*rest), [owner, *given])
    return None


def substitute(term: Term, old: Term, new: Term) -> Term:
    if term == old:
        return new
    if term.size <= old.size:
        return term
    parts = [substitute(part, old, new) for part in term.parts]
    if term.kind == "call":
        return apply(parts[0], parts[1:])
    return operate(term.label, *parts) if term.kind == "op" else make(term.kind, term.label, parts)


def negated(term: Term) -> Term:
    if (known := truth(term)) is not None:
        return FALSE if known else TRUE
    if term.is_op("Not"):
        return term.parts[0]
    if term.is_op(*_OPPOSITES):
        return op(_OPPOSITES[term.label], *term.parts)
    if term.is_op("And", "Or"):
        return op("Or" if term.label == "And" else "And", *map(negated, term.parts))
    return op("Not", term)


def truth(term: Term) -> bool | None:
    """Whether the term is true whatever the code under test does; None if that depends."""
    if term.kind == "const":
        return bool(term.label)
    if term.kind in CONTAINERS:
        return None if elements(term) is None else bool(term.parts)
    if term.kind in ("function", "class"):
        return True
    if term.kind == "outside" and term.name == "TYPE_CHECKING":
        return False
    if term.callee == "isinstance" and [kind.name for kind in term.arguments[1:]] == ["object"]:
        return True
    if term.is_op("And", "Or"):
        return _connected_truth(term)
    return _compared_truth(term.label, *term.parts) if term.is_op(*_OPPOSITES) else None


def _connected_truth(term: Term) -> bool | None:
    deciding = term.label == "Or"
    known = [truth(part) for part in term.parts]
    opposed = any(
        op("Not", part) in term.parts or (part.is_op(*_OPPOSITES) and negated(part) in term.parts)
        for part in term.parts[:8]
    )
    if deciding in known or opposed:
        return bool(deciding)
    return None if None in known else not deciding


def _compared_truth(name: str, left: Term, right: Term) -> bool | None:
    if name in ("In", "NotIn"):
        inside = (right.kind in CONTAINERS and left in right.parts) or left == const("")
        return name == "In" if inside else None
    # Two calls that are spelled alike may be a test of `__eq__`, or of a cache.
    same = left is right or (left == right and not left.touches_project)
    if same or (name in ("Eq", "NotEq") and ANYTHING in (left, right)):
        return name in ("Eq", "Is", "LtE", "GtE")
    bound = right.number
    if left.callee in ("len", "abs") and bound is not None and bound <= 0:
        if name in ("GtE", "Lt"):
            return name == "GtE"
        return name in ("Gt", "NotEq") if bound < 0 else None
    return None
