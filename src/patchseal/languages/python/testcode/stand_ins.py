"""Mocks and other replacements that test code puts in the place of a name, and whether one is the subject."""

import ast
from collections.abc import Iterator

from patchseal.languages.python.symbolic.scopes import is_outside
from patchseal.languages.python.symbolic.terms import Term
from patchseal.languages.python.syntax import last_name
from patchseal.languages.python.testcode.checks import Check

_PASS_THROUGH = ("wraps", "side_effect", "new")


def stand_ins_of(call: Term) -> Iterator[str]:
    """The last part of each project name that a call such as `mock.patch` replaces."""
    name, given = call.callee, call.arguments
    if name not in ("patch", "object", "setattr", "setitem", "multiple") or not given:
        return
    if name == "patch" and call.parts[0].touches_project:
        return
    options = [call.keyword(option) for option in _PASS_THROUGH]
    target = given[0]
    if target.kind == "const":
        names = [] if is_outside(str(target.label)) else [str(target.label).rpartition(".")[2]]
    elif not _is_ours(target):
        names = []
    elif name == "multiple":
        names = [part.label for part in call.parts if part.kind == "keyword"]
    else:
        names = [part.label for part in given[1:2] if part.kind == "const"]
    for replaced in names:
        if not call.keyword("wraps") and not any(
            _spies(new, replaced) for new in (given[-1], *options) if new
        ):
            yield replaced


def stored_stand_in(owner: Term, key: Term, value: Term) -> str | None:
    """`module.function = lambda: ...`, and the same through `globals()`."""
    fake = value.kind == "function" or value.callee.endswith("Mock")
    if fake and key.kind == "const" and _is_ours(owner) and not _spies(value, key.label):
        return str(key.label)
    return None


def _is_ours(owner: Term) -> bool:
    by_name = owner.is_op("getitem") and owner.parts[0].name == "modules"
    return owner.touches_project or owner.kind == "module" or by_name or owner.callee == "globals"


def _spies(replacement: Term, name: str) -> bool:
    """Whether the replacement still runs the real thing, or is other code of the project."""
    if replacement.kind != "function":
        return any(part.kind != "const" and part.name == name for part in replacement.subterms())
    closure = replacement.label
    called = (last_name(node) for node in ast.walk(closure.node) if isinstance(node, ast.Call))
    held = (closure.scope.find(local) for local in called)
    return any(term is not None and term.kind in ("project", "attr") and term.name == name for term in held)


def is_subject(stand_in: str, check: Check) -> bool:
    """Whether the check looks at nothing but what the stand-in returns."""
    if check.relation == "calls":
        return False
    chains = list(_call_chains(check.subject))
    others = [chain for chain in _call_chains(check.expected) if not chain[0][:1].isupper()]
    return bool(chains) and all(stand_in in chain for chain in (*chains, *others))


def _call_chains(term: Term) -> Iterator[list[str]]:
    """The outermost calls into the project: `["get", "quote"]` for `len(quote(load()).get("net"))`."""
    if term.kind == "call" and term.parts[0].touches_project:
        function = term.parts[0]
        inner = _call_chains(function.parts[0]) if function.kind == "attr" else iter(())
        yield [function.name, *next(inner, [])]
    elif term.touches_project:
        for part in term.parts[:1] if term.kind == "after" else term.parts:
            yield from _call_chains(part)
