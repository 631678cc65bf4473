"""What becomes of a value that code may change in place."""

import ast
from collections.abc import Sequence

from patchseal.languages.python.symbolic.folding import elements
from patchseal.languages.python.symbolic.scopes import MUTATORS, Scope, mutated_names
from patchseal.languages.python.symbolic.terms import CONTAINERS, Term, make


def after_step(owner: Term, step: Term, guards: Sequence[Term]) -> Term | None:
    """The object after a call, a store or a deletion. None if its term stays as it is."""
    if owner.kind == "dict" and step.kind == "pair" and step.parts[0].literal and not guards:
        return make("dict", None, (*(old for old in owner.parts if old.parts[0] != step.parts[0]), step))
    if owner.kind in CONTAINERS and step.kind == "call":
        method = step.parts[0].label
        if owner.kind == "list" and not guards and len(step.parts) == 2:
            argument = step.parts[1]
            added = [argument] if method == "append" else elements(argument) if method == "extend" else None
            if added is not None:
                return make("list", None, (*owner.parts, *added))
        if method == "clear" and not guards:
            return make(owner.kind)
        if method not in MUTATORS:
            return None
    if owner.kind in ("project", "outside", "module", "class", "instance", "function", "const"):
        return None
    # The step names its owner again; leaving that out keeps a long history from doubling in size.
    brief = make("step", step.parts[0].label, step.parts[1:]) if step.kind == "call" else step
    return make("after", None, (owner, brief, *guards[-1:]))


def hand_over(scope: Scope, arguments: Sequence[ast.expr], function: Term) -> None:
    """A local list or dict may come back changed from a call, unless that is a built-in or an assertion."""
    is_built_in = function.kind == "outside" and "." not in function.label
    if is_built_in or not scope.parent or (function.kind == "attr" and function.label.startswith("assert")):
        return
    for name in (node.id for node in arguments if isinstance(node, ast.Name)):
        if (held := scope.names.get(name)) and held.kind in ("list", "dict", "set"):
            scope.names[name] = make("passed", None, (held, function))


def unpassed(term: Term) -> Term:
    """A container as it was before some call had the chance to change it."""
    if term.kind == "keyword":
        return make("keyword", term.label, [unpassed(term.parts[0])])
    return term.parts[0] if term.kind == "passed" else term


def share(scope: Scope, code: ast.AST) -> None:
    """What `code` changes outside itself can no longer be taken for a constant."""
    for name in mutated_names(code):
        held = scope.find(name)
        if held and held.kind in ("const", "call", *CONTAINERS) and not held.touches_project:
            scope.names[name] = make("state", name, [unpassed(held)])
