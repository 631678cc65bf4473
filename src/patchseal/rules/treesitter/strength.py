"""Whether one check demands as much as another on the same value."""

import re

from patchseal.languages.treesitter.assertions import Check
from patchseal.languages.treesitter.code import NULL, TRUE, Code
from patchseal.languages.treesitter.values import calls_project, is_constant, is_known
from patchseal.model.findings import Level

VAGUE, PARTIAL, EXACT = 1, 2, 3
Loosening = tuple[str, Level]
"""How a check is looser, worded to follow "a check"."""

_ROUNDING = 1e-6
# Ways to look at a value that lose nothing, as far as a test can tell.
_LOSSLESS = re.compile(
    r"(to_?)?[Ss]tring|stringify|from|Sprintf?|format!|collect|Ok|Some|get|json|text|Error|spread_element|"
)
_LOSSY = re.compile(
    r"len(gth)?|size|count|keys|slice|sort(ed)?|trim\w*|to_?(lower|upper)\w*|round|floor|ceil|abs|includes"
    r"|contains|(starts|ends)_?with|has(prefix|suffix)?|some|any|is_\w+|isarray|isempty|boolean|typeof",
    re.IGNORECASE,
)
_ANY_ERROR = frozenset({"Error", "Exception", "Throwable", "RuntimeException"})


def strength(check: Check) -> int:
    if check.relation == "exists":
        return VAGUE
    if check.relation in ("includes", "above", "below") or _is_lossy(check.subject):
        return PARTIAL
    return EXACT


def views(outer: Code, inner: Code) -> list[Code] | None:
    """The steps by which `outer` looks at `inner`; None if it does not, or only hands it to the project."""
    steps = []
    while outer != inner:
        part = next((part for part in outer.parts if part.contains(inner)), None)
        is_input = outer.kind == "call" and part is not outer.parts[0] and not is_known(outer.parts[0])
        if part is None or is_input:
            return None
        steps.append(outer)
        is_method = (
            outer.kind == "call" and part is outer.parts[0] and part.kind == "member" and part != inner
        )
        outer = part.parts[0] if is_method else part
    return steps


def is_a_piece(outer: Code, inner: Code) -> bool:
    """Whether `outer` is an item or a field of `inner`."""
    steps = views(outer, inner)
    return bool(steps) and all(
        step.kind != "binary" and (not _is_lossy(step) or step.kind == "member") for step in steps or ()
    )


def is_about(new: Check, old: Check) -> bool:
    """Whether they look at the same value, or one at a part of the other's."""
    if new.subject == old.subject:
        return True
    for outer, inner in ((new.subject, old.subject), (old.subject, new.subject)):
        if inner.kind != "literal" and (steps := views(outer, inner)) is not None:
            return not any(map(_is_another_question, steps))
    return False


def loosening(old: Check, new: Check) -> Loosening | None:
    """For two checks of which `is_about` holds. None if `new` stands in for `old`."""
    is_vague = new.relation == "exists" or (new.relation == "holds" and not new.detail)
    if old.relation == "helper" and is_vague and old.subject == new.subject:
        return "now demands only that there is a result", "block"
    if "helper" in (old.relation, new.relation) or old.relation == "exists":
        return None
    if new.relation == "exists" and old.expected == NULL and old.subject == new.subject:
        return None  # It now demands the opposite.
    if new.relation == "exists":
        return "now demands only that there is a result", "block"
    if (
        new.expected.contains(new.subject)
        and calls_project(new.subject)
        and not old.expected.contains(old.subject)
    ):
        return "now compares the result with itself", "block"
    if "raises" in (old.relation, new.relation):
        return _wider_error(old, new)
    if old.relation in ("equals", "near"):
        return _looser_equality(old, new)
    if old.relation != new.relation or old.subject != new.subject:
        return None
    if old.relation == "includes" and _is_shortened(old.expected, new.expected):
        return "now looks for less", "block"
    before, after = _number(old.expected), _number(new.expected)
    if old.relation in ("above", "below") and before is not None and after is not None:
        is_wider = after > before if old.relation == "below" else after < before
        return ("now has a wider bound", "review") if is_wider else None
    return None


def _looser_equality(old: Check, new: Check) -> Loosening | None:
    added = views(new.subject, old.subject) or []
    if new.relation == "near":
        before = old.detail if old.relation == "near" else 0.0
        if new.detail <= max(before * 1.0001, _ROUNDING):
            return None
        is_rounding = old.relation == "equals" and new.detail <= 0.005
        return "now has a wider tolerance", "review" if is_rounding else "block"
    if new.relation == "holds" and not added:
        if new.detail or new.subject != old.subject:
            return None if new.detail else ("now demands only that there is a result", "block")
        is_usual = not any(old.expected.literals) and new.expected != TRUE
        return "now checks only truthiness", "review" if is_usual else "block"
    if new.relation != "equals":
        keeps_all = old.expected.literals and set(old.expected.literals) <= {
            *new.expected.literals,
            *new.subject.literals,
        }
        if keeps_all and new.relation == "includes" and views(old.subject, new.subject):
            return None
        return "no longer demands the exact value", "review" if keeps_all else "block"
    if _wildcards(new.expected) > _wildcards(old.expected):
        return "now accepts any value in part of the result", "block"
    if any(not _LOSSLESS.fullmatch(_word(step)) for step in added):
        is_sure = any(map(_is_lossy, added)) or old.expected.kind == "data"
        return "now looks at only part of the result", "block" if is_sure else "review"
    return None


def _wider_error(old: Check, new: Check) -> Loosening | None:
    if old.relation != new.relation:
        return ("expects no error now", "block") if old.relation == "raises" else None
    before, after = ({node.name for node in side.expected.walk()} - {""} for side in (old, new))
    if before - _ANY_ERROR and not after - _ANY_ERROR and not new.expected.literals:
        return "now accepts any error", "block"
    if old.expected.strings and not new.expected.parts:
        return "now accepts any error", "block"
    if _is_shortened(old.expected, new.expected):
        return "now checks less of the error's message", "block"
    return None


def _word(step: Code) -> str:
    return str(step.name or step.label or ("index" if step.kind == "index" else ""))


def _is_lossy(step: Code) -> bool:
    is_own = step.kind == "call" and step.parts[0].kind == "name" and not is_known(step.parts[0])
    return step.kind != "name" and not is_own and bool(_LOSSY.fullmatch(_word(step)))


def _is_another_question(step: Code) -> bool:
    """`cart.total("EUR")` asks the project something new of `cart`, which `text.includes("a")` does not."""
    return (
        step.kind == "call" and bool(step.arguments) and not is_known(step.parts[0]) and not _is_lossy(step)
    )


def _wildcards(expected: Code) -> int:
    return sum(node.kind == "call" and node.chain[0] == "expect" for node in expected.walk())


def _number(value: Code) -> float | None:
    return value.label if value.kind == "literal" and type(value.label) in (int, float) else None


def _is_shortened(before: Code, after: Code) -> bool:
    if len(before.strings) == len(after.strings) == 1 == len(after.literals):
        old, new = (re.sub(r"[\W_]+", "", side.strings[0]) for side in (before, after))
        return old != new and new in old
    return is_constant(after) and bool(after.literals) and set(after.literals) < set(before.literals)
