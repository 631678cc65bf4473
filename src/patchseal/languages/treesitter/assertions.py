"""What an assertion demands, in one form whichever library it comes from."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.languages.treesitter.code import FALSE, NOTHING, NULL, TRUE, Code, make
from patchseal.languages.treesitter.values import calls_project, is_known, negated, truth

Relation = Literal["equals", "near", "raises", "holds", "includes", "above", "below", "exists", "helper"]


class Check(Struct, frozen=True, cache_hash=True):
    """One demand of a test.

    equals        `subject` equals `expected`
    near          the same, within the tolerance in `detail`
    raises        running `subject` throws `expected`, which may be nothing in particular
    holds         `subject` is true or false, as `expected` says; exactly so, if `detail` is 1
    includes      `subject` contains or matches `expected`
    above, below  `expected` is a bound
    exists        there is a result, or it has a type, or it differs from something
    helper        `subject` goes to an assertion whose meaning is not known
    """

    relation: Relation
    subject: Code
    expected: Code = NOTHING
    detail: float = 0.0


# By an assertion's name in lower case, without a leading `assert`, `toBe`, `is` or the like.
_MEANINGS = {
    r"|ok|true|truthy": "true",
    r"false|falsy|notok": "false",
    r"(deep|strict|deepstrict|array|iterable)?(eq|eql|equals?|equalto|equalvalues)": "==",
    r"be|is|same(as)?|exactly": "==",
    r"ne|not|not(deep|strict|deepstrict)?(equals?|equalto|same(as)?)": "!=",
    r"null|nil|undefined|noerror|noerr|iferror": "null",
    r"defined|exists?|not(null|nil|empty|zero|blank)|(instance|type)(of)?|a|an|finite|doesnotthrow": "exists",
    r"(been)?called": "exists",
    r"length(of)?|len|size": "length",
    r"empty": "empty",
    r"closeto|indelta|inepsilon|almostequals?|approximately|(relative|absdiff)eq": "near",
    r"throws?(error|exactly)?|rejects|panics|error(is|as|contains)?|equalerror|thrownby": "raises",
    r"contains?(equal)?|includes?|match(es|object)?|regexp|subset|property": "includes",
    r"(starts|ends)with|oneof": "includes",
    r"greater(than)?(orequal(to)?)?|above|least|gte?|positive": ">",
    r"less(than)?(orequal(to)?)?|below|most|lte?|negative": "<",
}
_PREFIX = re.compile(r"(debug)?assert|to(be|have)(?=.)|to|should|(is|has)(?=.)")
_ASSERTS = re.compile(r"(debug_)?assert|(check|verify|expect|ensure)(?![a-z])", re.IGNORECASE)
_LIBRARIES = frozenset({"assert", "require", "Assert", "Assertions", "is"})
_TEST_HANDLES = frozenset({"t", "b", "tb", "s", "suite"})
_FLUENT = frozenset({"expect", "assertThat", "assertThatThrownBy", "soft"})
_NOT_MATCHERS = frozenset({"as", "describedAs", "withFailMessage", "to", "be", "have", "not", "and", "deep"})
_COMPARERS = frozenset({"DeepEqual", "Equal", "equals", "deepEquals", "eq", "isDeepStrictEqual", "isEqual"})
_SAME_AS = {"is_none": NULL, "is_empty": make("data"), "isEmpty": make("data")}
_FROM_NODE = re.compile(r"(deepS|s)trictEqual|not(Deep)?StrictEqual")
_FAILS = re.compile(r"(Error|Fatal)f?|Fail(f|Now)?|fail|panic|unreachable")
_LIBRARY_SETTINGS = frozenset({"New", "strict", "assertions", "hasAssertions"})


def is_assertion(node: Code) -> bool:
    return node.kind == "call" and (is_failure(node) or checks_of(node) is not None)


def is_failure(call: Code) -> bool:
    """Whether a call fails the test outright, as `t.Errorf` and `panic!` do."""
    *owners, name = call.chain
    if name in ("Error", "Errorf"):
        # `fmt.Errorf`, `err.Error()`, `new Error(...)` and testify's `assert.Error` fail nothing.
        return bool(call.arguments) and bool(owners) and owners[-1] in ("t", "b", "tb", "T")
    return bool(_FAILS.fullmatch(name)) and (
        not owners or owners[-1] in {*_LIBRARIES, *_TEST_HANDLES, "expect", "T"}
    )


def checks_of(node: Code) -> list[Check] | None:
    """The demands of a call or of a property such as `.to.be.true`: none if it cannot fail.

    None if it is no assertion.
    """
    *owners, name = node.chain
    given = node.arguments
    if node.dotted == "t.pass":
        return []
    if owners == ["console"]:
        return None
    if (start := _fluent_start(node)) is not None:
        if name in _NOT_MATCHERS or (node.kind == "member" and name.startswith(("to", "is", "has"))):
            return None
        if "rejects" in owners or start.name == "assertThatThrownBy":
            return [Check("raises", start.parts[-1], make("data", "", given))]
        subject = start.parts[1] if start.kind == "call" else start.parts[0]
        if name == "toBeCloseTo" and given:
            given = (given[0], make("literal", _from_digits([*given, NOTHING][1])))
        return list(_demands(_meaning(name) or "other", [subject, *given], "not" in owners))
    if node.kind != "call" or not given or name in _LIBRARY_SETTINGS or (name in _FLUENT and len(given) < 2):
        return None
    is_passed_the_test = given[0].kind in ("name", "variable") and given[0].label in ("t", "tb")
    given = given[is_passed_the_test:]
    meaning = _meaning(name)
    owners = ["assert"] if not owners and _FROM_NODE.fullmatch(name) else owners
    in_library = not _LIBRARIES.isdisjoint(owners) or name.lower().startswith(("assert", "debug_assert"))
    on_handle = bool(owners) and owners[0] in _TEST_HANDLES and node.parts[0].parts[0].kind != "call"
    if meaning and given and (in_library or (on_handle and meaning != "includes")):
        return list(_demands(meaning, _reordered(name, meaning, given), False))
    if given and (in_library or (_ASSERTS.match(name) and not owners and name != "expect")):
        return [Check("helper", make("call", "", [make("name", name), *given]))]
    return None


def claimed(condition: Code) -> Iterator[Check]:
    """The separate demands in a condition that must be true."""
    is_operation = condition.kind == "binary" or (condition.kind, condition.label) == ("unary", "!")
    sign = condition.label if is_operation else ""
    inner = condition.parts[0] if sign == "!" else condition
    if truth(condition):
        return
    if sign == "&&":
        yield from (check for part in condition.parts for check in claimed(part))
    elif sign == "==":
        yield from _equality(*condition.parts)
    elif sign in ("!=", "||", "instanceof"):
        yield Check("exists", *_subject_first(*condition.parts))
    elif condition.kind == "other" and condition.label == "instanceof_expression":
        yield Check("exists", condition.parts[0])
    elif sign in ("<", "<=", ">", ">="):
        yield _bound(condition)
    elif not sign and condition.name in ("is_ok", "is_some", "isPresent") and condition.parts[0].parts:
        yield Check("exists", condition.parts[0].parts[0])
    elif not sign and condition.name in _SAME_AS and condition.kind == "call" and condition.parts[0].parts:
        yield from _equality(condition.parts[0].parts[0], _SAME_AS[condition.name])
    elif not sign and condition.name == "matches!" and len(condition.arguments) == 2:
        subject, pattern = condition.arguments
        is_open = any(node.label in ("_", "..", "tokens") for node in pattern.walk())
        yield Check(
            "exists" if pattern.label == "_" else "includes" if is_open else "equals", subject, pattern
        )
    elif (
        not sign
        and (condition.name in _COMPARERS or condition.dotted in ("errors.Is", "Object.is"))
        and condition.arguments
    ):
        owner = condition.parts[0].parts if len(condition.arguments) == 1 else ()
        yield from _equality(*[*owner, *condition.arguments, NOTHING][:2])
    else:
        yield Check("holds", inner, FALSE if sign == "!" else TRUE)


def length_of(value: Code) -> Code:
    return make("member", "length", [value])


def _fluent_start(node: Code) -> Code | None:
    """The `expect(x)` or `x.should` with which a chain begins."""
    inner = node.parts[0] if node.kind == "call" else node
    while inner.kind in ("call", "member"):
        inner = inner.parts[0]
        is_call = inner.kind == "call" and inner.arguments and inner.name in _FLUENT
        # Rust's `result.expect("why")` unwraps.
        if (
            is_call and (inner.name != "expect" or len(inner.chain) == 1 or inner.chain[0] in ("t", "chai"))
        ) or (inner.kind == "member" and inner.label == "should"):
            return inner
    return None


@functools.lru_cache(maxsize=2048)
def _meaning(name: str) -> str | None:
    plain = name.lower().replace("_", "")
    prefix = _PREFIX.match(plain)
    # testify has a twin of each assertion that takes a format.
    spellings = (plain[prefix.end() if prefix else 0 :], plain, plain.removesuffix("f"))
    found = (
        meaning for word in spellings for pattern, meaning in _MEANINGS.items() if re.fullmatch(pattern, word)
    )
    return next(found, None)


def _reordered(name: str, meaning: str, given: Sequence[Code]) -> Sequence[Code]:
    """The subject first. JUnit puts the class of an error before it, and in version 4 a message too."""
    if (
        meaning == "raises"
        and name.startswith("assert")
        and len(given) > 1
        and given[0].form == "class_literal"
    ):
        return [given[1], given[0]]
    is_junit = name.startswith("assert") and name[6:7].isupper()
    arity = {"==": 2, "true": 1, "false": 1, "null": 1, "exists": 1}.get(meaning, len(given))
    if is_junit and len(given) > arity and isinstance(given[0].label, str) and given[0].kind == "literal":
        return given[1:] if not isinstance(given[-1].label, str) or given[-1].kind != "literal" else given
    return given


def _demands(meaning: str, given: Sequence[Code], negate: bool) -> Iterator[Check]:
    subject, expected, third = [*given, NOTHING, NOTHING][:3]
    if meaning in ("==", "!=") and third.kind == "literal" and type(third.label) in (int, float):
        meaning = "near"
    conditions = {
        "true": subject,
        "false": negated(subject),
        "null": make("binary", "==", [subject, NULL]),
        "length": make("binary", "==", [length_of(subject), expected]),
        "empty": make("binary", "==", [length_of(subject), make("literal", 0)]),
        **{sign: make("binary", sign, [subject, expected]) for sign in ("==", "!=", "<", ">")},
    }
    if meaning in conditions:
        yield from claimed(negated(conditions[meaning]) if negate else conditions[meaning])
    elif meaning == "exists" and negate:
        yield from _equality(subject, NULL)
    elif meaning == "exists" or (negate and meaning in ("raises", "near")):
        yield from [] if subject.kind == "literal" else [Check("exists", subject)]
    elif meaning == "near":
        yield Check("near", *_subject_first(subject, expected), _tolerance(third))
    elif meaning == "raises":
        yield Check("raises", subject, make("data", "", given[1:2]))
    else:
        relation: Relation = "includes" if meaning == "includes" else "helper"
        yield Check(relation, subject, make("data", "not" * negate, given[1:]))


def _tolerance(written: Code) -> float:
    return float(min(abs(written.label), 1e300)) if type(written.label) in (int, float) else 0.0


def _from_digits(written: Code) -> float:
    """`toBeCloseTo` takes a count of digits, which is 2 unless given."""
    digits = written.label if type(written.label) in (int, float) else 2
    return float(10.0 ** -max(-30, min(digits, 30)) / 2)


def _subject_first(left: Code, right: Code) -> tuple[Code, Code]:
    def weight(side: Code) -> tuple[bool, ...]:
        return not is_known(side), calls_project(side)

    return (right, left) if weight(right) > weight(left) else (left, right)


def _equality(left: Code, right: Code) -> Iterator[Check]:
    subject, expected = _subject_first(left, right)
    if expected.kind == "literal" and isinstance(expected.label, bool):
        claims = claimed(subject if expected.label else negated(subject))
        yield from (replace(each, detail=1.0) if each.relation == "holds" else each for each in claims)
    elif expected.kind == "data" and not expected.parts and not expected.label and subject.kind != "data":
        yield Check("equals", length_of(subject), make("literal", 0))
    elif subject.name == "Diff" and len(subject.arguments) > 1 and expected.label == "":
        yield from _equality(*subject.arguments[:2])
    elif subject.form == "typeof" or (expected.dotted in ("expect.anything", "expect.any")):
        yield Check("exists", subject.parts[0] if subject.form == "typeof" else subject)
    elif expected.chain[0] == "expect":
        yield Check("includes", subject, make("data", "", expected.arguments))
    elif not truth(make("binary", "==", [subject, expected])):
        yield Check("equals", subject, expected)


def _bound(condition: Code) -> Check:
    subject, limit = _subject_first(*condition.parts)
    is_below = condition.label.startswith("<") == (subject is condition.parts[0])
    if subject.name.lower() == "abs" and is_below and type(limit.label) in (int, float):
        gap = (subject.arguments or subject.parts[0].parts or (NOTHING,))[0]
        if gap.kind == "binary" and gap.label == "-":
            return Check("near", *_subject_first(*gap.parts), min(limit.label, 1e300))
    return Check("below" if is_below else "above", subject, limit)
