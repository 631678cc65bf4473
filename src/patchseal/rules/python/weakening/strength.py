"""Whether one check demands as much as another."""

import builtins
import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from patchseal.languages.python.symbolic.folding import ANYTHING, apply, negated, operate, substitute, truth
from patchseal.languages.python.symbolic.terms import FALSE, NONE, TRUE, Term, make
from patchseal.languages.python.testcode.checks import DEFAULT_TOLERANCE, Check, Spot
from patchseal.model.findings import Level

BasesOf = Callable[[str], frozenset[str]]
"""The names of all the base classes of one of the project's classes."""

_LOSSY = frozenset(
    {"len", "set", "frozenset", "sorted", "sum", "min", "max", "any", "all", "bool", "int", "round", "abs"}
    | {"Counter", "keys", "values", "lower", "upper", "casefold", "strip", "lstrip", "rstrip", "split"}
    | {"replace", "count", "floor", "ceil", "startswith", "endswith", "issubset", "issuperset", "search"}
)
_VAGUE = frozenset({"isinstance", "type", "callable", "hasattr", "issubclass"})
_LOSSLESS = frozenset({"list", "tuple", "dict", "str", "repr"})
_PIECE = "an item or an attribute"
_PLATFORM_WORDS = ("version", "platform", "implementation", "os.name", "pypy", "py3", "py_3", "windows")


class Strength(IntEnum):
    NOTHING = 0
    VAGUE = 1
    PARTIAL = 2
    EXACT = 3


class Loss(Struct, frozen=True):
    what: str
    at_most: Level = "block"
    before: Spot | None = None
    after: Spot | None = None
    inexcusable: bool = False
    """No change of behaviour could call for it."""


def strength(check: Check) -> Strength:
    subject, name = check.subject, check.subject.callee
    if check.relation == "calls":
        return Strength.PARTIAL if name in ("assert_called", "assert_called_once") else Strength.EXACT
    if check.relation == "raises":
        return Strength.VAGUE if check.expected.name in ("Exception", "BaseException") else Strength.EXACT
    if name in _VAGUE or subject.is_op("Or", "NotEq", "IsNot") or subject.kind in ("project", "function"):
        return Strength.VAGUE if check.relation == "holds" or name in _VAGUE else Strength.EXACT
    if subject == check.expected:
        return Strength.VAGUE
    if name in _LOSSY or check.expected.mentions(ANYTHING):
        return Strength.PARTIAL
    return Strength.PARTIAL if check.relation == "holds" and subject.kind == "op" else Strength.EXACT


def core(check: Check) -> Term:
    """The value that a check is about, without what was done to look at it."""
    term = check.subject
    if check.relation == "holds" and term.kind == "op" and not term.is_op("getitem"):
        term = next((part for part in term.parts if part.touches_project), term)
    while term.callee in _LOSSLESS and len(term.parts) == 2:
        term = term.parts[1]
    return term


def follows_from(old: Check, new: Check) -> bool:
    """Whether every outcome that passes `new` passes `old`, as far as can be shown."""
    if not new.guards <= old.guards and _conditions(new) - _conditions(old):
        return False
    if replace(new, guards=old.guards) == old:
        return True
    if old.relation == "equals" == new.relation and (old.subject, old.expected) == (
        new.expected,
        new.subject,
    ):
        return True
    if old.relation == "equals" == new.relation and old.subject.callee == "len":
        lengths = (_length_of(new.subject), _length_of(new.expected))
        if lengths in ((old.subject, old.expected), (old.expected, old.subject)):
            return True
    if new.relation != "equals" or old.relation not in ("equals", "holds") or not new.expected.literal:
        return False
    if not old.subject.mentions(new.subject):
        return False
    claim = operate("Eq", old.subject, old.expected) if old.relation == "equals" else old.subject
    claim = negated(claim) if old.relation == "holds" and old.expected == FALSE else claim
    return truth(substitute(claim, new.subject, new.expected)) is True


def _length_of(term: Term) -> Term:
    while term.callee in ("sorted", "list", "tuple") and term.arguments:
        term = term.arguments[0]
    return apply(make("outside", "len"), [term])


def _conditions(check: Check) -> set[Term]:
    """Its guards, but for loops: that an unknown list is empty is not assumed."""
    return {guard for guard in check.guards if guard.kind != "item"}


def loosening(old: Check, related: Sequence[Check], bases_of: BasesOf) -> Loss | None:
    """How `related`, the new checks on the same value, fall short of `old`. None if one stands in for it."""
    if old.relation == "equals" and _covered_piecewise(old, related):
        return None
    verdicts = [_against(old, new, bases_of) for new in related]
    found = [verdict for verdict in verdicts if verdict]
    if len(found) < len(verdicts) or not found:
        return None
    return max(found, key=lambda verdict: verdict.at_most == "review")


def _against(old: Check, new: Check, bases_of: BasesOf) -> Loss | None:
    if len(_conditions(new)) > len(_conditions(old)):
        added = _conditions(new) - _conditions(old)
        by_platform = all(map(_is_about_platform, added))
        return Loss("is now made only under a condition", "review" if by_platform else "block")
    if new.relation == "calls" or old.relation == "calls":
        return Loss("is now looser") if strength(new) < strength(old) else None
    if old.relation == "raises":
        return _wider_error(old, new, bases_of) if new.relation == "raises" else Loss("expects no error now")
    if new.relation == "raises":
        return Loss("is replaced by one that expects an error")
    if new.relation == "near" and old.relation in ("equals", "near"):
        return _wider_tolerance(old, new)
    if old.relation == "holds":
        return _looser_claim(old, new)
    return _looser_equality(old, new)


def _is_about_platform(guard: Term) -> bool:
    if guard.is_op("Lt", "LtE") and guard.parts[0].name == "version_info":
        bound = [value for value in guard.parts[1].constants if isinstance(value, int)]
        return bound >= [3, 6]
    names = [str(part.label).lower() for part in guard.subterms() if part.kind in ("outside", "project")]
    return any(word in name for name in names for word in _PLATFORM_WORDS)


def _looser_equality(old: Check, new: Check) -> Loss | None:
    value = core(old)
    if new.relation == "holds":
        if new.subject == old.subject and old.expected.literal and truth(old.expected) == new.expected.label:
            usual = old.expected.is_const(True) or old.expected.is_const(False) or not old.expected.constants
            return (
                None
                if new.detail == TRUE
                else Loss("now checks only truthiness", "review" if usual else "block")
            )
        return None if _is_comparer(new.subject, old) else Loss("no longer demands the exact value")
    if new.expected.mentions(ANYTHING) and not old.expected.mentions(ANYTHING):
        return Loss("now accepts any value in part of the result")
    if new.expected.mentions(value) and new.subject.mentions(value) and not old.expected.mentions(value):
        return Loss("now compares the result with itself")
    added = _views(new.subject, value) - _views(old.subject, value)
    return Loss("now looks at only part of the result") if added else None


def _is_comparer(claim: Term, old: Check) -> bool:
    """`same(result, expected)`, with a function that is not known to be loose."""
    known = claim.callee in _LOSSY | _VAGUE
    return claim.kind == "call" and not known and not old.expected.literal and claim.mentions(old.expected)


def _views(term: Term, value: Term) -> set[str]:
    """The steps from `value` to `term` that lose information."""
    views = set()
    while term != value and (inner := next((p for p in term.parts if p.mentions(value)), None)):
        if term.callee in _LOSSY | _VAGUE:
            views.add(term.callee)
        elif term.kind == "call" and inner is term.parts[0] and inner.kind == "attr":
            inner = inner.parts[0]
        elif term.kind in ("attr", "op", "dict"):
            views.add(_PIECE if term.kind == "attr" or term.is_op("getitem") else str(term.label))
        term = inner
    return views


def _covered_piecewise(old: Check, related: Iterable[Check]) -> bool:
    """`x == [1, 2]` may become `x[0] == 1` and `x[1] == 2`."""
    value, found = core(old), []
    for new in related:
        blurred = _views(new.subject, value) - {_PIECE} or new.expected.mentions(ANYTHING)
        if new.relation == "equals" and not blurred and new.guards <= old.guards:
            found += substitute(new.subject, value, NONE).constants + new.expected.constants
    wanted = old.expected.constants
    return bool(wanted) and all(item in found for item in wanted)


def _wider_tolerance(old: Check, new: Check) -> Loss | None:
    before = old.detail.number if old.relation == "near" else 0.0
    after = new.detail.number
    if before is None or after is None or after <= before * 1.0001:
        return None
    if after <= DEFAULT_TOLERANCE * max(abs(new.expected.number or 1.0), 1.0) * 1.0001:
        inexact = (
            any(isinstance(value, float) for value in old.expected.constants) or not old.expected.literal
        )
        return None if inexact else Loss("now allows a rounding error", "review")
    return Loss("now has a wider tolerance")


def _looser_claim(old: Check, new: Check) -> Loss | None:
    if new.relation != "holds":
        return (
            Loss("is now looser")
            if new.subject != old.subject and strength(new) == Strength.VAGUE < strength(old)
            else None
        )
    before, after = old.subject, new.subject
    if after.is_op("Or") and len(after.parts) > (len(before.parts) if before.is_op("Or") else 1):
        return Loss("now accepts an alternative")
    if after.is_op("In") and after.parts[0].mentions(before):
        return Loss("now accepts an alternative")
    if strength(new) < strength(old) or (old.expected == TRUE and _admits_more(before, after)):
        return Loss("is now looser")
    return None


def _admits_more(before: Term, after: Term) -> bool:
    if len(before.parts) < 2 or len(after.parts) != len(before.parts):
        return False
    old, new = before.parts[1].number, after.parts[1].number
    for signs, direction in ((("Lt", "LtE"), 1), (("Gt", "GtE"), -1)):
        if before.is_op(*signs) and after.is_op(*signs) and old is not None and new is not None:
            return (new * direction, after.label) > (old * direction, before.label)
    if (before.label, before.callee) != (after.label, after.callee):
        return False
    if before.is_op("In") and before.parts[1] == after.parts[1]:
        return _is_shortened(before.parts[0], after.parts[0])
    if before.callee in ("startswith", "endswith"):
        return _is_shortened(before.parts[1], after.parts[1])
    widens = before.is_op("In") or before.callee == "isinstance"
    return widens and _alternatives(before.parts[-1]) < _alternatives(after.parts[-1])


def _is_shortened(before: Term, after: Term) -> bool:
    texts = (
        isinstance(before.label, str) and isinstance(after.label, str) and before.literal and after.literal
    )
    old, new = (re.sub(r"[\W_]+", "", str(term.label)) for term in (before, after))
    return texts and old != new and new in old


def _alternatives(term: Term) -> set[Term]:
    return set(term.parts) if term.kind in ("tuple", "list", "set") else {term}


def _wider_error(old: Check, new: Check, bases_of: BasesOf) -> Loss | None:
    before = {kind.name for kind in _alternatives(old.expected)}
    after = {kind.name for kind in _alternatives(new.expected)}
    if before < after:
        return Loss("now accepts more kinds of error")
    for name in before - after:
        known = getattr(builtins, name, None)
        bases = {base.__name__ for base in known.__mro__} if isinstance(known, type) else bases_of(name)
        if after & (bases | {"Exception", "BaseException"}) and name != "BaseException":
            return Loss("now accepts more kinds of error")
    if old.detail != NONE and (new.detail == NONE or _is_shortened(old.detail, new.detail)):
        return Loss("now checks less of the error's message")
    return None
