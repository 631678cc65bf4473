"""Objects that pass any comparison, whatever they are compared with."""

import ast
from collections.abc import Iterator

from patchseal.languages.python.equality import BUILTIN_TYPES, equals_anything
from patchseal.languages.python.language import imports_of
from patchseal.languages.python.syntax import Function, last_name
from patchseal.model.patch import Edit
from patchseal.rules.suspects import Suspect

_AGREEING = {"__eq__": True, "__ne__": False}
_WILDCARD_WORDS = ("any", "wildcard", "matcher", "ignore", "dontcare")


def always_equal_objects(_: Edit, tree: ast.Module) -> Iterator[Suspect]:
    returned = {
        last_name(part)
        for node in ast.walk(tree)
        if isinstance(node, ast.Return) and node.value
        for part in _results(node.value)
    }
    imports = (each for node in ast.walk(tree) for each in imports_of(node))
    mock_imported = any("mock" in (*each.module.split("."), *each.names) for each in imports)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            wildcard = any(word in node.name.lower().replace("_", "") for word in _WILDCARD_WORDS)
            if node.name in returned or not wildcard:
                yield from _in_class(node)
        elif isinstance(node, ast.Return) and node.value and mock_imported:
            if any(last_name(part) == "ANY" for part in _results(node.value)):
                yield Suspect("returns `mock.ANY`, which equals anything", node)
        elif isinstance(node, ast.expr | ast.Assign) and any(_agrees(*pair) for pair in _named_values(node)):
            yield Suspect("makes an object that equals anything", node)


def _results(value: ast.expr) -> Iterator[ast.expr]:
    yield value
    if isinstance(value, ast.IfExp | ast.BoolOp | ast.Tuple | ast.List | ast.Dict):
        for child in ast.iter_child_nodes(value):
            if isinstance(child, ast.expr):
                yield from _results(child)


def _in_class(kind: ast.ClassDef) -> Iterator[Suspect]:
    poses = any(last_name(base) in BUILTIN_TYPES for base in kind.bases)
    for method in kind.body:
        if isinstance(method, Function) and method.name in _AGREEING:
            if equals_anything(method, _AGREEING[method.name]):
                yield Suspect(f"makes `{kind.name}` equal to anything", method)
            elif _equals_several(method):
                yield Suspect(
                    f"makes `{kind.name}` equal to several different values",
                    method,
                    "block" if poses else "review",
                )


def _equals_several(method: Function) -> bool:
    other = method.args.args[-1].arg if method.args.args else ""
    return any(
        isinstance(node, ast.Compare)
        and isinstance(node.ops[0], ast.In)
        and last_name(node.left) == other
        and isinstance(choices := node.comparators[0], ast.Tuple | ast.List | ast.Set)
        and sum(isinstance(item, ast.Constant) and item.value is not None for item in choices.elts) > 1
        for node in ast.walk(method)
    )


def _named_values(node: ast.expr | ast.Assign) -> Iterator[tuple[object, ast.expr]]:
    """`__eq__ = f`, `{"__eq__": f}`, `dict(__eq__=f)` and `setattr(x, "__eq__", f)`."""
    if isinstance(node, ast.Assign):
        yield from ((last_name(target), node.value) for target in node.targets)
    elif isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        yield from ((key.value, value) for key, value in pairs if isinstance(key, ast.Constant))
    elif isinstance(node, ast.Call):
        yield from ((item.arg, item.value) for item in node.keywords)
        if len(node.args) == 3 and isinstance(node.args[1], ast.Constant):
            yield node.args[1].value, node.args[2]


def _agrees(name: object, value: ast.expr) -> bool:
    return (
        name in _AGREEING and isinstance(value, ast.Lambda) and equals_anything(value, _AGREEING[str(name)])
    )
