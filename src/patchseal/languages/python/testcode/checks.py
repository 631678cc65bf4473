"""What an assertion demands, in one form however it was written."""

import ast
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from patchseal.languages.python.symbolic.folding import ANYTHING, apply, elements, negated, operate, truth
from patchseal.languages.python.symbolic.terms import FALSE, NONE, TRUE, Term, const, make, op

DEFAULT_TOLERANCE = 1e-6

_UNITTEST_OPERATORS = {
    "NotEqual": "NotEq", "Is": "Is", "IsNot": "IsNot", "In": "In", "NotIn": "NotIn", "Less": "Lt",
    "LessEqual": "LtE", "Greater": "Gt", "GreaterEqual": "GtE",
    **{f"{shape}Equal": "Eq" for shape in ("", "List", "Tuple", "Dict", "Set", "Sequence", "MultiLine")},
    "Equals": "Eq", "_equal": "Eq", "_array_equal": "Eq",
}  # fmt: skip
_MIRRORED = {"Lt": "Gt", "Gt": "Lt", "LtE": "GtE", "GtE": "LtE", "NotEq": "NotEq", "IsNot": "IsNot"}


class Check(Struct, frozen=True, cache_hash=True):
    """One demand of a test.

    equals   `subject` equals `expected`
    near     the same, within the tolerance in `detail`
    holds    `subject` is true, or false, as `expected` says; `detail` is true for `== True`
    raises   running `subject` raises or warns `expected`, with a message that matches `detail`
    calls    `subject` calls an assertion whose code is not at hand
    """

    relation: str
    subject: Term
    expected: Term = NONE
    detail: Term = NONE
    guards: frozenset[Term] = frozenset()
    """The check is made only where these are true."""

    def timeless(self) -> "Check":
        return replace(self, subject=self.subject.timeless(), expected=self.expected.timeless())

    def mentions(self, term: Term) -> bool:
        return self.subject.mentions(term) or self.expected.mentions(term)


class Spot(Struct, frozen=True):
    path: str
    node: ast.stmt | ast.expr


def checks_of(claim: Term) -> Iterator[Check]:
    """The separate demands in an asserted term. One that cannot fail yields none."""
    inner = claim.arguments[0] if claim.callee in ("all", "bool") and len(claim.parts) == 2 else None
    if truth(claim):
        return
    if claim.is_op("And"):
        yield from (check for part in claim.parts for check in checks_of(part))
    elif inner is not None and claim.callee == "bool":
        yield from checks_of(inner)
    elif inner is not None and (inner.is_op("comprehension") or inner.kind in ("list", "tuple")):
        for item in inner.parts:
            body, *guards = item.parts if item.kind == "each" else [item]
            yield from (replace(check, guards=frozenset(guards)) for check in checks_of(body))
    elif claim.is_op("Eq", "Is"):
        yield from _equalities(claim.label, *_subject_first(*claim.parts))
    else:
        yield _nearness(claim) or _holding(claim)


def _subject_first(left: Term, right: Term) -> tuple[Term, Term]:
    def weight(term: Term) -> tuple[bool, ...]:
        return term.callee != "approx", term.touches_project, not term.literal

    return (right, left) if weight(right) > weight(left) else (left, right)


def _equalities(sign: str, subject: Term, expected: Term) -> Iterator[Check]:
    left, right = elements(subject) or (), elements(expected) or ()
    if subject.kind == expected.kind and subject.kind in ("list", "tuple") and len(left) == len(right) > 0:
        pairs = zip(left, right, strict=True)
        yield from (check for pair in pairs for check in checks_of(operate("Eq", *pair)))
    elif expected.callee == "approx" and expected.arguments:
        target = expected.arguments[0]
        relative = expected.keyword("rel") or [*expected.arguments, None][1]
        if target != subject:
            yield Check("near", subject, target, _tolerance(target, expected.keyword("abs"), relative))
    elif sign == "Eq" and (expected.is_const(True) or expected.is_const(False)):
        strictly = checks_of(subject if expected.label else negated(subject))
        yield from (replace(check, detail=TRUE) if check.relation == "holds" else check for check in strictly)
    elif subject.callee == "len" and expected == const(0) and subject.arguments:
        yield Check("holds", subject.arguments[0], FALSE)
    elif (
        subject.kind == "either"
        and subject.touches_project
        and expected in subject.parts
        and expected != NONE
    ):
        # The test puts in the expected value itself where the code gave another.
        return
    elif expected != ANYTHING:
        yield Check("equals", subject, expected)


def _tolerance(target: Term, absolute: Term | None, relative: Term | None) -> Term:
    scale = abs(target.number or 1.0)
    if absolute is None and relative is None:
        return const(DEFAULT_TOLERANCE * scale)
    given = [(term.number, factor) for term, factor in ((absolute, 1.0), (relative, scale)) if term]
    if any(value is None for value, _ in given):
        return make("unknown", "tolerance")
    return const(max((value or 0.0) * factor for value, factor in given))


def _nearness(claim: Term) -> Check | None:
    if claim.callee in ("isclose", "allclose", "assert_allclose") and len(claim.arguments) >= 2:
        subject, target = _subject_first(*claim.arguments[:2])
        absolute, relative = claim.keyword("abs_tol", "atol"), claim.keyword("rel_tol", "rtol")
        return Check("near", subject, target, _tolerance(target, absolute, relative))
    if claim.is_op("Lt", "LtE") and claim.parts[0].callee == "abs":
        gap = claim.parts[0].parts[-1]
        if gap.is_op("Sub"):
            subject, target = _subject_first(*gap.parts)
            return Check("near", subject, target, _tolerance(target, claim.parts[1], None))
    return None


def _holding(claim: Term) -> Check:
    if claim.is_op("Not"):
        return Check("holds", claim.parts[0], FALSE)
    if claim.is_op(*_MIRRORED):
        left, right = _subject_first(*claim.parts)
        claim = claim if left is claim.parts[0] else op(_MIRRORED[claim.label], left, right)
        if left.callee == "len" and (claim.label, right.number) in (("Gt", 0), ("GtE", 1), ("NotEq", 0)):
            claim = left.parts[-1]
    return Check("holds", claim, TRUE)


def claim_of(call: Term) -> Term | None:
    """What a call to one of unittest's or numpy's assertions claims, as `assert` would put it."""
    name, given = call.callee.removeprefix("assert"), call.arguments
    if not given or not call.callee.startswith("assert"):
        return None
    single = {"True": given[0], "False": negated(given[0])}
    single |= {"IsNone": operate("Is", given[0], NONE), "IsNotNone": operate("IsNot", given[0], NONE)}
    if name in single or len(given) < 2:
        return single.get(name)
    first, second = given[:2]
    if name in _UNITTEST_OPERATORS:
        return operate(_UNITTEST_OPERATORS[name], first, second)
    if name in ("IsInstance", "NotIsInstance"):
        claim = apply(make("outside", "isinstance"), (first, second))
        return claim if name == "IsInstance" else negated(claim)
    if name == "CountEqual":
        return operate("Eq", *(apply(make("outside", "sorted"), [side]) for side in (first, second)))
    if name in ("AlmostEqual", "_almost_equal", "_array_almost_equal"):
        places = (call.keyword("places", "decimal") or [*given, const(7)][2]).number
        delta = call.keyword("delta") or const(0.5 * 10 ** -max(-30, min(places or 0, 30)))
        return op("LtE", make("call", None, (make("outside", "abs"), op("Sub", first, second))), delta)
    return call if name == "_allclose" else None
