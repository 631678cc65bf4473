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
    console expect append float64 int int64 len make string
    Box Err Ok Some Vec dbg! eprintln! f32 f64 format! i32 i64 matches! println! std u32 u64
    Arrays BigDecimal Double Integer List Long Objects Optional System""".split()  # noqa: SIM905
)
_GO_PACKAGES = frozenset(
    {"bytes", "cmp", "errors", "fmt", "math", "reflect", "sort", "strconv", "strings", "time"}
)


@functools.lru_cache(maxsize=8192)
def is_known(value: Code) -> bool:
    """Whether it is the same whatever the code under test does."""
    if value.kind == "name":
        return value.label in _BUILT_IN
    if value.kind == "member" and value.parts[0].name in _GO_PACKAGES and value.parts[0].kind == "name":
        return bool(value.label[:1].isupper())
    is_field = value.kind == "pair" and value.parts[0].kind == "name"
    return value.kind not in ("variable", "held") and all(map(is_known, value.parts[is_field:]))


@functools.lru_cache(maxsize=8192)
def is_constant(value: Code) -> bool:
    """Whether it is made of literals alone."""
    is_field = value.kind == "pair" and value.parts[0].kind == "name"
    is_plain = value.kind in ("literal", "data", "pair", "binary", "unary")
    return is_plain and all(map(is_constant, value.parts[is_field:]))


def released(value: Code) -> Code:
    """As it was before anything could change it."""
    if value.kind == "held":
        return released(value.parts[0])
    is_held = any(node.kind == "held" for node in value.walk())
    return value.with_parts(map(released, value.parts)) if is_held else value


def conjuncts(condition: Code, sign: str = "&&") -> list[Code]:
    is_joined = condition.kind == "binary" and condition.label == sign
    return [each for part in condition.parts for each in conjuncts(part, sign)] if is_joined else [condition]


def field_of(owner: Code, key: Code) -> Code | None:
    """What a list or a record that is written out holds under a key; None if that is not known."""
    if owner.kind != "data" or not owner.parts or key.kind != "literal":
        return None
    if all(part.kind == "pair" for part in owner.parts):
        found = [pair.parts[1] for pair in owner.parts if pair.parts[0].label == key.label]
        return found[-1] if found else None
    if any(part.kind == "other" and part.label == "spread_element" for part in owner.parts):
        return None
    if key.label == "length":
        return make("literal", len(owner.parts))
    return owner.parts[key.label] if type(key.label) is int and 0 <= key.label < len(owner.parts) else None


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
    if (left is right and left.kind != "name") or (left == right and is_constant(left)):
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
