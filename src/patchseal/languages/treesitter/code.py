"""The tree that every grammar is translated to, so that each rule is written once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

Kind = Literal[
    "name", "literal", "member", "index", "call", "binary", "unary", "data", "pair", "function", "marked",
    "module", "block", "if", "loop", "try", "catch", "bind", "assign", "exit", "other", "item", "variable",
    "held",
]  # fmt: skip
_MAX_SIZE = 2000


class Lines(Struct, frozen=True, eq=False):
    """Where a node is written. All are equal, so that layout never tells two nodes apart."""

    first: int = 0
    last: int = 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lines)

    def __hash__(self) -> int:
        return 0


class Code(Struct, frozen=True, cache_hash=True):
    """A node. Comments, types, brackets and the spelling of literals are gone from it.

    | kind          | label                          | parts                                     |
    | name, literal | the name or the value          |                                           |
    | member        | the member's name              | the owner                                 |
    | index         |                                | the owner, the key                        |
    | call          |                                | the function, then the arguments          |
    | binary, unary | the operator                   | the operands                              |
    | data          | the type, if it is named       | the items of a list, the pairs of a record |
    | pair          |                                | the key, the value                        |
    | function      | its name, if it has one        | the parameters as data, the body          |
    | marked        |                                | attributes or annotations, then the item  |
    | module        | a Rust module or a Java class  | the body                                  |
    | block         |                                | the statements                            |
    | if            |                                | the condition and both arms               |
    | loop          |                                | the variable, its source, the body        |
    | try, catch    | for `catch`, the type caught   | the body, then each catch and the finally |
    | bind, assign  |                                | the target, the value                     |
    | exit          | return, throw, break, continue | the value                                 |
    | other         | the grammar's name for it      | its children                              |

    `flow` adds `item`, an element of its one part; `variable`, a value that only a run could tell; and
    `held`, its one part after other code had the chance to change it.
    """

    kind: Kind
    label: Any = ""
    parts: tuple[Code, ...] = ()
    lines: Lines = Lines()
    size: int = 1

    @property
    def name(self) -> str:
        """`c` for `a.b.c` and for `a.b.c(...)`."""
        if self.kind == "call":
            return self.parts[0].name
        return self.label if self.kind in ("name", "member") else ""

    @property
    def form(self) -> str:
        """The operator, or the grammar's name for it. Unlike a label, it is never a word of the program's."""
        return self.label if self.kind in ("binary", "unary", "other") else ""

    @property
    def chain(self) -> list[str]:
        """`["a", "b", "c"]` for `a(1).b.c(2)`. A root that is no name is an empty string."""
        if self.kind == "call":
            return self.parts[0].chain
        return [*self.parts[0].chain, self.label] if self.kind == "member" else [self.name]

    @property
    def dotted(self) -> str:
        return ".".join(self.chain)

    @property
    def arguments(self) -> tuple[Code, ...]:
        return self.parts[1:] if self.kind == "call" else ()

    @property
    def literals(self) -> list[Any]:
        """The constant values in it. The name of a record's field is none."""
        if self.kind == "literal":
            return [self.label]
        is_field = self.kind == "pair" and self.parts[0].kind == "name"
        return [value for part in self.parts[is_field:] for value in part.literals]

    @property
    def strings(self) -> list[str]:
        return [value for value in self.literals if isinstance(value, str)]

    def walk(self) -> Iterator[Code]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.parts)

    def contains(self, inner: Code) -> bool:
        return self == inner if self.size <= inner.size else any(part.contains(inner) for part in self.parts)

    def moved_to(self, lines: Lines) -> Code:
        return make(self.kind, self.label, (part.moved_to(lines) for part in self.parts), lines)

    def with_parts(self, parts: Iterable[Code]) -> Code:
        """Keeps values small: a name that is used twice in each of 50 steps would otherwise fill memory."""
        made = make(self.kind, self.label, parts, self.lines)
        return made if made.size <= _MAX_SIZE else Code("variable", hash(made), (), self.lines)


def make(kind: Kind, label: Any = "", parts: Iterable[Code] = (), lines: Lines | None = None) -> Code:
    parts = tuple(parts)
    return Code(kind, label, parts, lines or Lines(), 1 + sum(part.size for part in parts))


NOTHING = Code("block")
NULL, TRUE, FALSE = Code("literal", None), Code("literal", True), Code("literal", False)
