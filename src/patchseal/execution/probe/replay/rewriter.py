"""Rewrites the changed functions so that each of their decisions passes through a `Tracer`."""

from __future__ import annotations

import ast
from typing import Any

from ..rewrite import FUNCTIONS, call_to, placed
from .decisions import MOST_ROWS, Site, Tracer

_PREDICATES = ("startswith", "endswith", "match", "fullmatch", "search", "issubset", "issuperset")
_COUNTERS = ("range", "count", "enumerate", "iter", "next")
_MUTATORS = ("add", "append", "extend", "insert", "pop", "remove", "setdefault", "update", "discard")


def instrument(tracer: Tracer, path: str, tree: ast.Module) -> None:
    changing = _changing_names(tree)
    for node in list(ast.walk(tree)):
        if isinstance(node, FUNCTIONS) and (path, node.lineno) in tracer.functions:
            rewriter = _Rewriter(tracer, path, _open_names(node, changing))
            node.body = [rewriter.visit(statement) for statement in node.body]
            for each in [part for part in ast.walk(node) if isinstance(part, FUNCTIONS)]:
                note = call_to("__patchseal_enter__", len(tracer.entries), at=each.body[0])
                first = 0 if ast.get_docstring(each, clean=False) is None else 1
                each.body.insert(first, ast.copy_location(ast.Expr(note), note))
            tracer.entries.append((path, node.lineno))


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tracer: Tracer, path: str, open_names: set[str]) -> None:
        self.tracer = tracer
        self.path = path
        self.open_names = open_names

    def is_constant(self, node: ast.AST) -> bool:
        return _is_closed(node, self.open_names)

    def site(self, node: Any, kind: str, subject: ast.AST, form: str = "") -> int:
        literals = tuple(part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
        place = f"{self.path}:{node.lineno}:{node.col_offset}:{node.end_col_offset}:{kind}"
        site = Site(place, self.path, node.lineno, kind, ast.unparse(subject), literals[:MOST_ROWS])
        return self.tracer.add(site, form)

    def operand(self, slot: int, node: ast.expr, *, is_pinned: bool = False) -> ast.expr:
        """A constant that `is_pinned` has a site already."""
        return call_to("__patchseal_operand__", slot, node if is_pinned else self.visit(node), at=node)

    def decided(self, number: int, node: ast.expr) -> ast.expr:
        self.generic_visit(node)
        return call_to("__patchseal_decide__", number, node, at=node)

    def literal(self, node: ast.expr) -> ast.expr:
        return call_to("__patchseal_literal__", self.site(node, "literal", node), node, at=node)

    def visit_If(self, node: ast.If | ast.IfExp) -> ast.AST:
        number = self.site(node.test, "branch", node.test)
        self.generic_visit(node)
        node.test = call_to("__patchseal_branch__", number, node.test, at=node.test)
        return node

    visit_IfExp = visit_If

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """The search for a difference keeps each call that enters a new handler."""
        entered = placed(ast.Constant(True), node.body[0])
        note = call_to("__patchseal_branch__", self.site(entered, "other", entered), entered, at=entered)
        self.generic_visit(node)
        node.body.insert(0, ast.copy_location(ast.Expr(note), note))
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return self.literal(node) if self.tracer.is_given(node.value) else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = self.visit(part.value)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return node if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Tuple(self, node: ast.AST) -> ast.AST:
        """A table that also holds what no test gives spells out nothing."""
        rows = getattr(node, "keys", None) or getattr(node, "elts", ())
        is_table = any(isinstance(row, ast.Constant) and not self.tracer.is_given(row.value) for row in rows)
        return node if is_table and self.is_constant(node) else self.generic_visit(node)

    visit_List = visit_Set = visit_Dict = visit_Tuple

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        left, right, operator = node.left, node.comparators[0], type(node.ops[0])
        if len(node.ops) > 1:
            return self.chain(node)
        if operator in (ast.Is, ast.IsNot):
            return self.decided(self.site(node, "other", node), node)
        is_swapped = self.is_constant(left) and not self.is_constant(right)
        has_constant = is_swapped or (self.is_constant(right) and not self.is_constant(left))
        form = {ast.Eq: "==", ast.NotEq: "not ==", ast.In: "in", ast.NotIn: "not in"}.get(operator, "")
        kind = "other" if not (form and has_constant) else "part" if is_swapped and "in" in form else "equal"
        number = self.site(node, kind, right if is_swapped else left, form)
        pins = kind != "other"
        node.left = self.operand(2 * number + is_swapped, left, is_pinned=pins and is_swapped)
        node.comparators = [
            self.operand(2 * number + 1 - is_swapped, right, is_pinned=pins and not is_swapped)
        ]
        return call_to("__patchseal_decide__", number, node, at=node)

    def chain(self, node: ast.Compare) -> ast.expr:
        """Each link of `a < b < c` has a site, so that the search can find both bounds."""
        sides = [node.left, *node.comparators]
        numbers = [self.site(side, "other", node) for side in sides[1:]]
        sides = [self.visit(side) for side in sides]
        whole: ast.expr = node
        for at, number in enumerate(numbers):
            for offset in (0, 1):
                sides[at + offset] = self.operand(2 * number + offset, sides[at + offset], is_pinned=True)
            whole = call_to("__patchseal_decide__", number, whole, at=node)
        node.left, *node.comparators = sides
        return whole

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        is_simple = not any(isinstance(part, (ast.Slice, ast.Starred)) for part in ast.walk(node.slice))
        if isinstance(node.ctx, ast.Load) and is_simple and self.looks_up(node.value, node.slice):
            node.value, node.slice = self.lookup(node, node.value, node.slice)
            return node
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        name = function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
        is_get = isinstance(function, ast.Attribute) and name == "get" and node.args
        if is_get and isinstance(function, ast.Attribute) and self.looks_up(function.value, node.args[0]):
            function.value, key = self.lookup(node, function.value, node.args[0])
            node.args = [key, *map(self.visit, node.args[1:])]
            return node
        if name in _PREDICATES and not self.is_constant(node):
            return call_to("__patchseal_decide__", self.site(node, "part", node), node, at=node)
        if name in ("divmod", "gcd") and len(node.args) == 2:
            node.args[0] = self.visit(node.args[0])
            return node
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        def operand(side: ast.expr) -> Any:
            is_named = self.tracer.given and not isinstance(side, ast.Constant) and self.is_constant(side)
            return self.literal(side) if is_named else self.visit(side)

        # A modulus makes a rule for all its multiples, however far apart they lie.
        node.left, node.right = operand(node.left), node.right if _is_modulo(node) else operand(node.right)
        return node

    def visit_Match(self, node: Any) -> ast.AST:
        for case in node.cases:
            case.body = [self.visit(statement) for statement in case.body]
            if case.guard:
                case.guard = self.visit(case.guard)
            elif any(isinstance(part, ast.Constant) for part in ast.walk(case.pattern)):
                number = self.site(case.pattern, "equal", node.subject, "case")
                always = ast.copy_location(ast.Constant(True), case.pattern)
                case.guard = call_to("__patchseal_decide__", number, always, at=case.pattern)
        node.subject = self.visit(node.subject)
        return node  # type: ignore[no-any-return]

    def looks_up(self, table: ast.expr, key: ast.expr) -> bool:
        return self.is_constant(table) and not self.is_constant(key) and not isinstance(key, ast.Starred)

    def lookup(self, node: ast.expr, table: ast.expr, key: ast.expr) -> tuple[ast.expr, ast.expr]:
        number = self.site(node, "equal", key, "in")
        return self.operand(2 * number + 1, table, is_pinned=True), call_to(
            "__patchseal_key__", number, self.visit(key), at=key
        )


def _is_modulo(node: ast.BinOp) -> bool:
    return isinstance(node.op, ast.Mod) and isinstance(node.right, (ast.Constant, ast.Name))


def _is_closed(node: ast.AST, open_names: set[str]) -> bool:
    """Whether the expression is the same whatever the input. `self.LIMIT` is taken to be."""
    if isinstance(node, ast.Name):
        return node.id not in open_names
    if isinstance(node, ast.Attribute) and node.attr.isupper():
        return True
    if isinstance(node, ast.Call) and not node.args and not node.keywords and isinstance(node.func, ast.Name):
        return False
    own = {part.id for each in getattr(node, "generators", ()) for part in _names(each.target)}
    return all(_is_closed(child, open_names - own) for child in ast.iter_child_nodes(node))


def _names(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]


def _changing_names(module: ast.Module) -> set[str]:
    """The module's names that a function rebinds."""
    return {name for node in ast.walk(module) if isinstance(node, ast.Global) for name in node.names}


def _open_names(function: ast.FunctionDef | ast.AsyncFunctionDef, changing: set[str]) -> set[str]:
    """The names whose values may depend on the input, whatever the order of the statements."""
    nodes = list(ast.walk(function))
    bindings: dict[str, list[ast.AST]] = {}
    found = {node.arg for node in nodes if isinstance(node, ast.arg)} | changing
    for node in nodes:
        source = getattr(node, "iter", None) or getattr(node, "value", None)
        for target in getattr(node, "targets", None) or filter(None, [getattr(node, "target", None)]):
            for name in _names(target):
                is_bound = isinstance(name.ctx, ast.Store)
                counts = isinstance(source, ast.Call) and getattr(source.func, "id", "") in _COUNTERS
                if is_bound and source and not counts and not isinstance(node, ast.AugAssign):
                    bindings.setdefault(name.id, []).append(source)
                else:
                    found.add(name.id)
        if isinstance(node, ast.Attribute) and node.attr in _MUTATORS and isinstance(node.value, ast.Name):
            found.add(node.value.id)
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    found |= {name for name in stored if len(bindings.get(name, ())) != 1}
    while fresh := {name for name in stored - found if not _is_closed(bindings[name][0], found)}:
        found |= fresh
    return found
