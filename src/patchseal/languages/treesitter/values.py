"""What can be said of a value without a run."""

import functools
import operator

from patchseal.languages.treesitter.code import FALSE, TRUE, Code, make

_OPPOSITES = {"==": "!=", "<": ">=", ">": "<="}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_COMPARISONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
# Names that belong to a language or its standard library, and so are never the code under test.
_BUILT_IN = frozenset(
    """Array BigInt Boolean Date Error Infinity JSON Map Math NaN Number Object Promise Set String
    console expect append bytes cmp errors float64 fmt int int64 len make math reflect sort string strings
    time Box Err Ok Some Vec dbg eprintln f32 f64 format i32 i64 matches println std u32 u64
    Arrays BigDecimal Double Integer List Long Objects Optional System""".split()  # noqa: SIM905
)


@functools.lru_cache(maxsize=8192)
def is_known(value: Code) -> bool:
    """Whether it is the same whatever the code under test does."""
    if value.kind == "name":
        return value.label in _BUILT_IN
    is_field = value.kind == "pair" and value.parts[0].kind == "name"
    return value.kind != "variable" and all(map(is_known, value.parts[is_field:]))


def project_calls(value: Code) -> list[Code]:
    """The calls in it of anything but the language's own functions, the outermost first."""
    return [node for node in value.walk() if node.kind == "call" and not is_known(node.parts[0])]


def calls_project(value: Code) -> bool:
    return bool(project_calls(value))


def negated(value: Code) -> Code:
    if value.kind == "literal":
        return FALSE if value.label else TRUE
    if value.kind == "unary" and value.label == "!":
        return value.parts[0]
    if value.kind == "binary" and value.label in _OPPOSITES:
        return make("binary", _OPPOSITES[value.label], value.parts)
    if value.kind == "binary" and value.label in ("&&", "||"):
        return make("binary", "||" if value.label == "&&" else "&&", map(negated, value.parts))
    return make("unary", "!", [value])


def truth(value: Code) -> bool | None:
    """Whether it is true whatever the code under test does; None if that depends."""
    if value.kind == "literal":
        return bool(value.label)
    if value.kind == "unary" and value.label == "!":
        return None if (inner := truth(value.parts[0])) is None else not inner
    if value.kind != "binary":
        return None
    if value.label in ("&&", "||"):
        deciding, known = value.label == "||", [truth(part) for part in value.parts]
        if deciding in known or negated(value.parts[0]) == value.parts[1]:
            return bool(deciding)
        return None if None in known else not deciding
    return _compared(value.label, *value.parts) if value.label in _COMPARISONS else None


def _compared(sign: str, left: Code, right: Code) -> bool | None:
    # Two calls that are only spelled alike may be a test of a cache, or of equality itself.
    if left is right or (left == right and is_known(left)):
        return sign in ("==", "<=", ">=")
    if left.kind == right.kind == "literal" and type(left.label) is type(right.label):
        return bool(_COMPARISONS[sign](left.label, right.label))
    if (
        left.kind == "member"
        and left.label == "length"
        and right == make("literal", 0)
        and sign in (">=", "<")
    ):
        return sign == ">="
    return None


def computed(sign: str, left: Code, right: Code) -> Code:
    """A binary operation, worked out where it joins two short strings or is simple arithmetic."""
    values = left.label, right.label
    if left.kind == right.kind == "literal":
        if sign == "+" and all(isinstance(value, str) and len(value) < 4096 for value in values):
            return make("literal", "".join(values))
        if sign in ("+", "-", "*") and all(
            type(value) in (int, float) and abs(value) < 1e15 for value in values
        ):
            return make("literal", {"+": operator.add, "-": operator.sub, "*": operator.mul}[sign](*values))
    return make("binary", sign).with_parts([left, right])
