"""The names that a call, an import or a pattern binds."""

import ast
import itertools
from collections.abc import Callable, Iterator, Sequence

from patchseal.languages.python.symbolic.folding import operate
from patchseal.languages.python.symbolic.scopes import Closure, Modules, Scope, named
from patchseal.languages.python.symbolic.terms import TRUE, Term, const, make, op

ValueOf = Callable[[ast.expr], Term]
Load = Callable[[str], Scope]


def parameters(closure: Closure, given: Sequence[Term], default_of: ValueOf) -> dict[str, Term]:
    spec = closure.node.args
    positional = [*spec.posonlyargs, *spec.args]
    placed = itertools.takewhile(lambda term: term.kind != "keyword" and not term.is_op("star"), given)
    by_place = [closure.owner, *placed] if closure.owner else list(placed)
    by_name = {term.label: term.parts[0] for term in given if term.kind == "keyword"}
    unsure = None in by_name or any(term.is_op("star") for term in given)
    defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
    defaults |= {name: node for name, node in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if node}
    places, bound = dict(zip(positional, by_place, strict=False)), {}
    for parameter in (*positional, *spec.kwonlyargs):
        term = places.get(parameter) or by_name.pop(parameter.arg, None)
        if term is None and parameter in defaults and not unsure:
            term = default_of(defaults[parameter])
        bound[parameter.arg] = term or make("argument", parameter.arg)
    if spec.vararg:
        rest = make("tuple", None, by_place[len(positional) :])
        bound[spec.vararg.arg] = make("argument", spec.vararg.arg) if unsure else rest
    if spec.kwarg:
        rest = make("dict", None, (make("pair", None, (const(k), v)) for k, v in by_name.items()))
        bound[spec.kwarg.arg] = make("argument", spec.kwarg.arg) if unsure else rest
    return bound


def imported(
    node: ast.Import | ast.ImportFrom, importer: str, modules: Modules, load: Load
) -> Iterator[tuple[str, Term]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            dotted = alias.name if alias.asname else alias.name.partition(".")[0]
            path = modules.locate(dotted, importer)
            yield alias.asname or dotted, make("module", path) if path else named(dotted)
            continue
        name, dotted = alias.asname or alias.name, f"{node.module or ''}.{alias.name}"
        path = modules.locate(node.module or "", importer, node.level)
        if alias.name == "*":
            yield from list(load(path).names.items()) if path else ()
        elif inner := modules.locate(dotted, importer, node.level):
            yield name, make("module", inner)
        elif path:
            yield name, member(load(path), alias.name, modules)
        else:
            yield name, make("project", alias.name) if node.level else named(dotted)


def member(module: Scope, name: str, modules: Modules) -> Term:
    found = module.names.get(name)
    inner = None if found else modules.locate(name, module.path, level=1)
    return found or (make("module", inner) if inner else make("project", name))


def fits(subject: Term, pattern: ast.pattern, scope: Scope, value_of: ValueOf) -> Term:
    """The condition under which a `case` is taken. The names that it captures are put in `scope`."""
    if isinstance(pattern, ast.MatchValue):
        return operate("Eq", subject, value_of(pattern.value))
    if isinstance(pattern, ast.MatchSingleton):
        return operate("Is", subject, const(pattern.value))
    inside = [child for child in ast.iter_child_nodes(pattern) if isinstance(child, ast.pattern)]
    if isinstance(pattern, ast.MatchOr):
        return operate("Or", *(fits(subject, inner, scope, value_of) for inner in inside))
    if isinstance(pattern, ast.MatchAs | ast.MatchStar):
        if pattern.name:
            scope.names[pattern.name] = subject
        return fits(subject, inside[0], scope, value_of) if inside else TRUE
    parts = ((operate("getitem", subject, const(at)), child) for at, child in enumerate(inside))
    return operate("And", op("shaped", subject), *(fits(*part, scope, value_of) for part in parts))
