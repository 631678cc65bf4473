"""The term for each kind of expression. Names, attributes and calls are left to the walker."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from patchseal.languages.python.symbolic.effects import hand_over, unpassed
from patchseal.languages.python.symbolic.folding import elements, negated, operate, truth
from patchseal.languages.python.symbolic.scopes import Scope
from patchseal.languages.python.symbolic.terms import Term, const, make, op

if TYPE_CHECKING:
    from patchseal.languages.python.symbolic.walker import Walker

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def evaluate(node: ast.expr, walker: Walker) -> Term:  # noqa: C901 (a flat table of cases)
    value = walker.value
    match node:
        case ast.Constant(int(number)) if number.bit_length() > 4096:
            return make("unknown", hash(number))
        case ast.Constant():
            return const(node.value)
        case ast.Name(name):
            return walker.scope.find(name) or make("outside" if hasattr(builtins, name) else "project", name)
        case ast.Attribute():
            return walker.attribute(value(node.value), node.attr)
        case ast.Call():
            return _call(node, walker)
        case ast.List() | ast.Tuple() | ast.Set():
            return make(type(node).__name__.lower(), None, _spread(node.elts, walker))
        case ast.Dict():
            return make("dict", None, _pairs(node, walker))
        case ast.BinOp():
            return operate(type(node.op).__name__, value(node.left), value(node.right))
        case ast.UnaryOp():
            return operate(type(node.op).__name__, value(node.operand))
        case ast.Compare() | ast.Subscript():
            walker.on_value(result := _looked_at(node, walker), node)
            return result
        case ast.BoolOp() | ast.IfExp():
            return _chosen(node, walker)
        case ast.Slice():
            return op("slice", *map(value, (node.lower, node.upper, node.step)))
        case ast.JoinedStr() | ast.FormattedValue():
            return _formatted(node, walker)
        case ast.NamedExpr():
            walker.assign(node.target, result := value(node.value))
            return result
        case ast.Await():
            return value(node.value)
        case ast.Yield():
            return walker.hand_out(value(node.value), node)
        case ast.Lambda():
            return walker.close_over(node)
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(node, walker)
    inner = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    return op(type(node).__name__, *map(value, inner))


def _spread(nodes: Sequence[ast.expr], walker: Walker) -> list[Term]:
    values: list[Term] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            known = elements(whole := walker.value(node.value))
            values += [op("star", whole)] if known is None else known
        else:
            values.append(walker.value(node))
    return values


def _pairs(node: ast.Dict, walker: Walker) -> Iterator[Term]:
    for key, item in zip(node.keys, map(walker.value, node.values), strict=True):
        if key is None and item.kind == "dict":
            yield from item.parts
        else:
            yield make("pair", None, (walker.value(key) if key else op("star"), item))


def _looked_at(node: ast.Compare | ast.Subscript, walker: Walker) -> Term:
    if isinstance(node, ast.Subscript):
        return operate("getitem", walker.value(node.value), walker.value(node.slice))
    sides = [walker.value(side) for side in (node.left, *node.comparators)]
    links = (operate(type(sign).__name__, *sides[at : at + 2]) for at, sign in enumerate(node.ops))
    return operate("And", *links)


def _chosen(node: ast.BoolOp | ast.IfExp, walker: Walker) -> Term:
    if isinstance(node, ast.BoolOp):
        values = [walker.value(operand) for operand in node.values]
        if isinstance(node.op, ast.And) and values[-1].literal:
            with walker.assuming(*values[:-1]):
                walker.on_choice(values[-1], node)
        return operate(type(node.op).__name__, *values)
    test, choices = walker.value(node.test), []
    if (known := truth(test)) is not None:
        return walker.value(node.body if known else node.orelse)
    for guard, branch in ((test, node.body), (negated(test), node.orelse)):
        with walker.assuming(guard):
            choices.append(walker.value(branch))
            walker.on_choice(choices[-1], node)
    return make("either", None, (test, *choices))


def _formatted(node: ast.JoinedStr | ast.FormattedValue, walker: Walker) -> Term:
    if isinstance(node, ast.FormattedValue):
        value, is_plain = walker.value(node.value), node.conversion == -1 and node.format_spec is None
        return value if is_plain else op("format", value, walker.value(node.format_spec))
    pieces = [walker.value(piece) for piece in node.values]
    if all(piece.kind == "const" for piece in pieces):
        return const("".join(str(piece.label) for piece in pieces)[:65536])
    return op("format", *pieces)


def _comprehension(node: Comprehension, walker: Walker) -> Term:
    with walker.inside(Scope(walker.scope.path, walker.scope)):
        items = list(_items(node, node.generators, (), walker))
    if any(item.kind == "each" for item in items):
        return op("comprehension", *items)
    return make({ast.SetComp: "set", ast.DictComp: "dict"}.get(type(node), "list"), None, items)


def _items(
    node: Comprehension, clauses: Sequence[ast.comprehension], unsure: tuple[Term, ...], walker: Walker
) -> Iterator[Term]:
    """An item that may be absent or repeated is an `each` of itself and its conditions."""
    if not clauses:
        if isinstance(node, ast.DictComp):
            item = make("pair", None, (walker.value(node.key), walker.value(node.value)))
        else:
            item = walker.value(node.elt)
        yield make("each", None, (item, *unsure)) if unsure else item
        return
    rows = walker.rows(source := walker.value(clauses[0].iter))
    for row in [make("item", None, [source])] if rows is None else rows:
        if rows is not None and walker.fuel < 0:
            yield make("each", None, [make("unknown", "unread")])
            return
        walker.assign(clauses[0].target, row)
        tests = [walker.value(test) for test in clauses[0].ifs]
        if not any(truth(test) is False for test in tests):
            doubts = [row] * (rows is None) + [test for test in tests if truth(test) is None]
            yield from _items(node, clauses[1:], (*unsure, *doubts), walker)


def _call(node: ast.Call, walker: Walker) -> Term:
    function, given = walker.value(node.func), _spread(node.args, walker)
    for item in node.keywords:
        value = walker.value(item.value)
        if item.arg is None and value.kind == "dict":
            given += [make("keyword", pair.parts[0].label, pair.parts[1:]) for pair in value.parts]
        else:
            given.append(make("keyword", item.arg, [value]))
    result = walker.call(function, list(map(unpassed, given)) if function.touches_project else given)
    if result.kind == "call":
        walker.on_value(result, node)
    hand_over(walker.scope, [*node.args, *(item.value for item in node.keywords)], function)
    return result
