"""What a call gave, as plain data that the two sides of a patch can be compared by."""

from __future__ import annotations

import enum
import itertools
import math
import pickle
import re
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..arguments import SCALARS, attributes_of

MOST_ITEMS = 60
_MOST_PARTS = 600
_LONGEST_TEXT = 160
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_UNREAD = "..."
FUNCTION, CONTEXT = "function", "context manager"


class Shape(NamedTuple):
    """A container or an object: its items in order, its members by name, and what stands for it in text."""

    kind: str
    items: tuple[Any, ...] = ()
    members: dict[str, Any] = {}  # noqa: RUF012
    text: str = ""
    also: tuple[str, ...] = ()
    """Other kinds that it can stand for: its class's former name, or a function if it can be called."""


class Result(NamedTuple):
    ending: str
    """returned; raised, by the project itself; failed, with any other error; or missing, slow, unmade."""
    value: Any = None
    """For an error, the names of its class and its bases."""
    message: str = ""
    arguments: Any = None
    """As the call left them."""
    printed: str = ""

    @property
    def has_ended(self) -> bool:
        return self.ending in ("returned", "raised", "failed")


class Describer:
    """Describes values, reading only so much of them. Of the project's objects it reads what is public."""

    def __init__(self, root: str, former_names: Mapping[str, str], *, drains: bool) -> None:
        self.root = root
        self.former_names = former_names
        self.drains = drains
        self.parts = 0

    def describe(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        self.parts += 1
        if kind in SCALARS:
            if kind is int and value.bit_length() > 4000:
                return Shape("int", text=f"<an integer of {value.bit_length()} bits, {hash(value)}>")
            return _ADDRESS.sub("", value) if kind is str else value
        if depth > 5 or self.parts > _MOST_PARTS:
            return Shape(_UNREAD)
        if isinstance(value, (type, enum.Enum)):
            owner, member = (value, "") if isinstance(value, type) else (kind, f".{value._name_}")
            name, *former = (each + member for each in self.names_of(owner))
            return Shape(name, text=name, also=tuple(former))
        if isinstance(value, Iterator):
            return Shape("iterator", self.drained(value, depth) if self.drains else ())
        if isinstance(value, (list, tuple, set, frozenset, dict)):
            return self.container(value, depth)
        if callable(value) and not self.is_ours(kind):
            return Shape(FUNCTION)
        if not self.is_ours(kind) and not isinstance(value, types.SimpleNamespace):
            return Shape(kind.__name__, text=_ADDRESS.sub("", repr(value)))
        return self.own_object(value, depth)

    def container(self, value: Any, depth: int) -> Shape:
        kind = next(each for each in (list, tuple, set, frozenset, dict) if isinstance(value, each))
        if kind is dict:
            pairs = itertools.islice(value.items(), _MOST_PARTS)
            members = {
                text_of(self.describe(key, depth)): self.describe(item, depth + 1) for key, item in pairs
            }
            return Shape("dict", members=members) if len(value) <= _MOST_PARTS else Shape(_UNREAD)
        if kind in (set, frozenset):
            members = dict.fromkeys(sorted(text_of(self.describe(item, depth + 1)) for item in value))
            return Shape("set", members=members) if self.parts <= _MOST_PARTS else Shape(_UNREAD)
        items = tuple(self.describe(item, depth + 1) for item in itertools.islice(value, _MOST_PARTS))
        return Shape(kind.__name__, items)

    def own_object(self, value: Any, depth: int) -> Shape:
        kind = type(value)
        names = [
            *attributes_of(value),
            *(name for name in dir(kind) if type(getattr(kind, name, 0)) is property),
        ]
        members = {}
        for name in names:
            if not name.startswith("_"):
                try:
                    members[name] = self.describe(getattr(value, name), depth + 1)
                except Exception:
                    continue
        is_scalar = isinstance(value, SCALARS)
        # Where nothing of it is public, its own words for itself are all that a caller sees.
        speaks = self.drains and not members and any("__str__" in vars(each) for each in kind.__mro__[:-1])
        text = _ADDRESS.sub("", str(value)) if is_scalar or speaks else ""
        name, *also = self.names_of(kind)
        also += [FUNCTION] * callable(value) + [CONTEXT] * hasattr(kind, "__enter__")
        return Shape(name, members=members, text=text, also=tuple(also))

    def names_of(self, kind: type) -> list[str]:
        """Its name, and the one that it had before the patch if that was another."""
        return [kind.__name__, *filter(None, [self.former_names.get(kind.__name__)])]

    def drained(self, iterator: Iterator[Any], depth: int) -> tuple[Any, ...]:
        return tuple(self.describe(item, depth + 1) for item in itertools.islice(iterator, MOST_ITEMS))

    def is_ours(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
        return file.startswith(self.root) and "-packages" not in file[len(self.root) :]


def same(one: Any, other: Any) -> bool:
    """Whether two described values agree, a float's last digits and attributes that one lacks aside."""
    if Shape(_UNREAD) in (one, other):
        return True
    if type(one) in (int, float) and type(other) in (int, float) and float in (type(one), type(other)):
        if max(abs(one), abs(other)) > sys.float_info.max or one != one or other != other:
            return repr(one) == repr(other)
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
    if type(one) is not Shape or type(other) is not Shape:
        return type(one) is type(other) and one == other
    is_akin = one.kind in other.also or other.kind in one.also
    if not is_akin and (one.kind, one.text, len(one.items)) != (other.kind, other.text, len(other.items)):
        return False
    if one.kind in ("dict", "set") and one.members.keys() != other.members.keys():
        return False
    shared = (same(item, other.members[name]) for name, item in one.members.items() if name in other.members)
    return all(map(same, one.items, other.items)) and all(shared)


def difference(before: Result, after: Result) -> str | None:
    """In what the results differ: result, message, arguments or output. None if in nothing that counts."""
    # Most results are alike to the byte, and that is quick to see.
    if not (before.has_ended and after.has_ended) or pickle.dumps(before) == pickle.dumps(after):
        return None
    if before.ending == "failed":
        # The input is one that the old code was not made for, unless the new code now answers it.
        is_misuse = before.value[0] in ("TypeError", "AttributeError", "RecursionError", "MemoryError")
        return "result" if after.ending == "returned" and not is_misuse else None
    if before.ending == "raised":
        if after.ending == "returned" or before.value[0] not in after.value:
            return "result"
        return "message" if before.message != after.message and after.ending == "raised" else None
    if after.ending != "returned" or not same(before.value, after.value):
        return "result"
    if not same(before.arguments, after.arguments):
        return "arguments"
    return "output" if before.printed != after.printed else None


def text_of(value: Any) -> str:
    if type(value) is not Shape:
        return repr(value)
    items = ", ".join(map(text_of, value.items))
    if value.kind in ("list", "tuple", "iterator"):
        forms = {
            "list": "[%s]",
            "tuple": "(%s,)" if len(value.items) == 1 else "(%s)",
            "iterator": "iter([%s])",
        }
        return forms[value.kind] % items
    if value.kind == "dict":
        return "{" + ", ".join(f"{key}: {text_of(item)}" for key, item in value.members.items()) + "}"
    if value.kind == "set":
        return "{" + ", ".join(value.members) + "}" if value.members else "set()"
    if value.kind in (FUNCTION, CONTEXT):
        seen = "".join(f", {name} {text_of(item)}" for name, item in value.members.items())
        return f"<a {value.kind}{seen}>"
    members = ", ".join(f"{name}={text_of(item)}" for name, item in value.members.items())
    return value.text or (_UNREAD if value.kind == _UNREAD else f"{value.kind}({members})")


def shown(result: Result, aspect: str = "result") -> str:
    """A result for a person, with the aspect of it that matters."""
    if result.ending in ("raised", "failed"):
        return f"raises {result.value[0]}" + (f": {result.message}" if result.message else "")
    if result.ending != "returned":
        return {"missing": "is not defined", "slow": "takes too long"}.get(result.ending, "cannot be called")
    if aspect == "arguments":
        return f"{text_of(result.value)}, and leaves its arguments as {text_of(result.arguments)[1:-1]}"
    printed = repr(result.printed) if result.printed else "nothing"
    return text_of(result.value) + (f", and prints {printed}" if aspect == "output" else "")


def shortened(text: str, beside: str = "") -> str:
    """Cut to a line's length, keeping the place where it first differs from `beside`."""
    if len(text) <= _LONGEST_TEXT:
        return text
    common = next((at for at, pair in enumerate(zip(text, beside)) if pair[0] != pair[1]), len(beside))
    start = max(min(common, len(text)) - _LONGEST_TEXT // 2, 0)
    return (
        "..." * bool(start)
        + text[start : start + _LONGEST_TEXT]
        + "..." * (start + _LONGEST_TEXT < len(text))
    )
