"""The changes that `--mutate` can make to a module. The engine lists them, and the probe compiles them in."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from .rewrite import FUNCTIONS, call_to

_OPERATORS: dict[type, type] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.BitXor: ast.BitAnd,
}
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}
_NOT_CODE = ("annotation", "returns", "decorator_list", "pattern", "type_params", "format_spec")
_LONGEST_TEXT = 60


class Mutation(NamedTuple):
    key: str
    """The same wherever this source is parsed by the same version of Python, and seldom otherwise."""
    node: Any
    replacement: Any
    is_at_import: bool

    @property
    def change(self) -> str:
        old, new = (_cut(ast.unparse(each)) for each in (self.node, self.replacement))
        return f"`{old}` is removed" if isinstance(self.replacement, ast.Pass) else f"`{old}` becomes `{new}`"


def mutations(
    node: ast.AST, lines: Collection[int], is_at_import: bool = True, field: str = ""
) -> Iterator[Mutation]:
    """Those that begin on one of `lines`, outer ones first."""
    if getattr(node, "lineno", None) in lines and (replacement := _replacement(node, field)):
        place = ":".join(str(getattr(node, name)) for name in ("lineno", "col_offset", "end_col_offset"))
        yield Mutation(f"{place}:{type(node).__name__}", node, replacement, is_at_import)
    is_script = isinstance(node, ast.If) and getattr(getattr(node.test, "left", None), "id", "") == "__name__"
    if isinstance(node, ast.JoinedStr) or _is_logging(node) or is_script:
        return
    for name, value in ast.iter_fields(node):
        is_body = name == "body" and isinstance(node, (*FUNCTIONS, ast.Lambda))
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in _NOT_CODE:
                yield from mutations(child, lines, is_at_import and not is_body, name)


def compile_in(tree: ast.Module, numbers: Mapping[str, int]) -> None:
    """Puts each chosen mutation beside the code that it replaces, behind `__patchseal_mutant__(number)`."""
    lines = {int(key.partition(":")[0]) for key in numbers}
    chosen = {id(each.node): each for each in mutations(tree, lines) if each.key in numbers}

    class Switches(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            self.generic_visit(node)
            if id(node) not in chosen:
                return node
            mutation: Any = chosen[id(node)]
            is_on = call_to("__patchseal_mutant__", numbers[mutation.key], at=node)
            if isinstance(node, ast.stmt):
                return ast.copy_location(ast.If(is_on, [mutation.replacement], [node]), node)
            return ast.copy_location(ast.IfExp(is_on, mutation.replacement, mutation.node), node)

    ast.fix_missing_locations(Switches().visit(tree))


def _replacement(node: Any, field: str) -> ast.AST | None:
    changed = _changed_statement(node) if isinstance(node, ast.stmt) else _changed_expression(node)
    if field == "test" and not changed and getattr(node, "id", "") != "TYPE_CHECKING":
        changed = ast.UnaryOp(ast.Not(), copy.deepcopy(node))
    return changed and ast.copy_location(changed, node)


def _changed_statement(node: ast.stmt) -> ast.stmt | None:
    if isinstance(node, ast.AugAssign) and type(node.op) in _OPERATORS:
        return ast.AugAssign(
            copy.deepcopy(node.target), _OPERATORS[type(node.op)](), copy.deepcopy(node.value)
        )
    if isinstance(node, ast.Return) and node.value and not any(mutations(node.value, [node.value.lineno])):
        is_none = isinstance(node.value, ast.Constant) and node.value.value is None
        return None if is_none else ast.Return(ast.Constant(None))
    is_call = (
        isinstance(node, ast.Expr) and isinstance(node.value, (ast.Call, ast.Await)) and not _is_logging(node)
    )
    is_store = isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Attribute, ast.Subscript))
    return (
        ast.Pass() if is_call or is_store or isinstance(node, (ast.Raise, ast.Break, ast.Continue)) else None
    )


def _changed_expression(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Constant) and type(node.value) in (bool, int, float):
        value: Any = node.value
        return ast.Constant(not value if type(value) is bool else value + 1)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return copy.deepcopy(node.operand)
    changed: Any = None
    if isinstance(node, ast.Compare):
        changed = copy.deepcopy(node)
        changed.ops[0] = _OPERATORS[type(node.ops[0])]()
    elif isinstance(node, (ast.BinOp, ast.BoolOp)) and type(node.op) in _OPERATORS:
        changed = copy.deepcopy(node)
        changed.op = _OPERATORS[type(node.op)]()
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in _OPPOSITES:
        changed = copy.deepcopy(node)
        changed.func.id = _OPPOSITES[changed.func.id]
    return changed  # type: ignore[no-any-return]


def _is_logging(node: ast.AST) -> bool:
    """No test is expected to notice a change to it."""
    function = getattr(node.value, "func", None) if isinstance(node, ast.Expr) else None
    return getattr(function, "attr", "") in ("debug", "info", "warning", "exception")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
