"""Which functions may keep a value from one call for the next.

A test that gets a kept value does not run the code that computed it, and depends on that code all the same.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Union

from .walking import nodes_in

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_CACHING = re.compile(r"cache|memo|lazy|once|reify|singleton", re.IGNORECASE)
_MUTATORS = frozenset(
    {"setdefault", "append", "appendleft", "extend", "insert", "add", "update", "put", "set", "register"}
    | {"pop", "remove", "discard", "clear", "sort", "reverse", "store", "save", "push", "remember"}
)
_NO_HOLDERS = ("os", "dict", "list", "set")
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__setstate__")
# The runner's plugin makes each of these a scope, for just the tests that it serves.
SHARED_SET_UP = ("setup_class", "setUpClass", "setUpTestData")


def blocks_of(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The lists of statements directly inside a compound statement."""
    if not hasattr(statement, "body") and not hasattr(statement, "cases"):
        return []
    clauses = (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ()))
    own = [getattr(statement, field, None) for field in ("body", "orelse", "finalbody")]
    return [block for block in (*own, *(clause.body for clause in clauses)) if block]


def own_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those of one scope: not the bodies of the functions and classes that it defines."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            for block in reversed(blocks_of(statement)):
                pending += reversed(block)


class Kept(NamedTuple):
    """The variables and attributes in which a function may leave a value."""

    lasting: set[str]
    """Those of modules and classes, and its own name if it is cached."""
    given: set[str]
    """Those that it fills on demand in an object that comes from elsewhere, which may outlive a test."""
    own: set[str]
    """The same in a closure, or in an object that it makes itself."""
    stores_arguments: bool = False
    """What it leaves is its caller's choice."""

    @property
    def names(self) -> set[str]:
        return self.lasting | self.given | self.own


def kept_by(function: Function, outer: frozenset[str] = frozenset()) -> Kept:
    """`outer` holds the variables of the functions around it."""
    kept = Kept(set(), set(), set())
    if function.name in SHARED_SET_UP:
        return kept
    statements = list(own_statements(function.body))
    declared = {name for each in statements if isinstance(each, ast.Global) for name in each.names}
    is_cached = any(_CACHING.search(_last_name(decorator)) for decorator in function.decorator_list)
    kept.lasting.update(declared, [function.name] if is_cached else ())
    stores = [
        (each, *store) for each in statements for store in _stores(each) if not _is_undone(each, function)
    ]
    rebound = {name for each in statements if isinstance(each, ast.Nonlocal) for name in each.names}
    if not (stores or rebound or declared):
        return kept
    variables = _bound_in(function, statements) - declared - _remembered_defaults(function)
    aliases = _aliases(statements)
    gives_a_value = any(isinstance(each, ast.Return) and each.value for each in statements)
    if_guarded = [(name, name, kept.own) for name in rebound]
    lasting = (
        [(each, name) for each in statements for name in map(_last_name, _targets(each)) if name in declared]
        if declared
        else []
    )
    for statement, holder, attribute in stores:
        written = attribute or _last_name(holder)
        if isinstance(holder, ast.Name):
            holder = aliases.get(holder.id, holder)
        root, place = _root(holder), attribute or _last_name(holder)
        # `Element(parent, "a").text = b` fills a new object, and `Settings().debug = c` may fill a singleton.
        if isinstance(holder, ast.Call) and holder.args and _is_new(holder):
            kept.own.add(place)
        elif root in ("cls", "type") or (root not in variables and root not in outer):
            lasting.append((statement, place))
        elif attribute or (gives_a_value and (place != root or root not in variables)):
            is_own = _is_made_in(function, statements, root) if root in variables else place == root
            if_guarded.append((written, place, kept.own if is_own else kept.given))
    kept.lasting.update(place for _, place in lasting)
    if function.name in _CONSTRUCTORS or function.name.startswith("test"):
        if_guarded = []
    tested = _tested_names(statements) if if_guarded or lasting else set()
    for written, place, names in if_guarded:
        if written in tested or place in tested:
            names.add(place)
    # One that looks up a value, and computes it if it is missing, leaves the same whoever calls it.
    given = (each for each, place in lasting if not (gives_a_value and place in tested))
    used = {node.id for node in nodes_in(given) if isinstance(node, ast.Name)}
    has_arguments = bool(_parameters(function) - {"cls"})
    return kept._replace(stores_arguments=has_arguments and not used.isdisjoint(variables - {"cls"}))


def local_names(function: Function) -> frozenset[str]:
    """Its parameters, and the variables that its statements bind."""
    return _bound_in(function, own_statements(function.body))


def _bound_in(function: Function, statements: Iterable[ast.stmt]) -> frozenset[str]:
    names = _parameters(function)
    for statement in statements:
        names.update(target.id for target in _targets(statement) if isinstance(target, ast.Name))
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            names.add(statement.name)
        elif isinstance(statement, ast.Try):
            names.update(handler.name for handler in statement.handlers if handler.name)
    return frozenset(names)


def _parameters(function: Function) -> set[str]:
    given = function.args
    every = (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg)
    return {argument.arg for argument in every if argument}


def _remembered_defaults(function: Function) -> set[str]:
    """Parameters such as `seen={}`, whose default is one object for all calls."""
    arguments = function.args
    pairs = [
        *zip(reversed([*arguments.posonlyargs, *arguments.args]), reversed(arguments.defaults)),
        *zip(arguments.kwonlyargs, arguments.kw_defaults),
    ]
    return {
        name.arg for name, default in pairs if isinstance(default, (ast.Dict, ast.List, ast.Set, ast.Call))
    }


def _targets(statement: ast.stmt) -> Iterator[ast.expr]:
    if isinstance(statement, (ast.Expr, ast.If, ast.Return, ast.Assert, ast.Raise)):
        return
    pending = [*getattr(statement, "targets", ()), getattr(statement, "target", None)]
    pending += [item.optional_vars for item in getattr(statement, "items", ())]
    while pending:
        target = pending.pop()
        if isinstance(target, (ast.Tuple, ast.List)):
            pending += target.elts
        elif target is not None:
            yield target.value if isinstance(target, ast.Starred) else target


def _stores(statement: ast.stmt) -> Iterator[tuple[ast.expr, str]]:
    """Each object that the statement changes, with the attribute that it sets, if that is the change."""
    for target in _targets(statement):
        if isinstance(target, ast.Attribute):
            yield target.value, target.attr
        elif isinstance(target, ast.Subscript):
            yield target.value, ""
    call = getattr(statement, "value", None)
    if isinstance(call, ast.Call):
        name = _last_name(call.func)
        if name in ("setattr", "__setattr__") and len(call.args) == 3:
            yield call.args[0], str(getattr(call.args[1], "value", ""))
        # `np.append(a, b)` is a function, and its result is used. `seen.append(a)` stands alone.
        mutates = name in _MUTATORS and (isinstance(statement, ast.Expr) or name == "setdefault")
        if (
            mutates
            and isinstance(call.func, ast.Attribute)
            and _last_name(call.func.value) not in _NO_HOLDERS
        ):
            yield call.func.value, ""


def _is_undone(statement: ast.stmt, function: Function) -> bool:
    """pytest takes back what is set through its `monkeypatch` fixture."""
    called = getattr(getattr(statement, "value", None), "func", None)
    is_patch = isinstance(called, ast.Attribute) and getattr(called.value, "id", "") == "monkeypatch"
    return is_patch and "monkeypatch" in _parameters(function)


def _is_made_in(function: Function, statements: list[ast.stmt], variable: str) -> bool:
    return variable not in _parameters(function) and all(
        isinstance(each, ast.Assign) and _is_new(each.value)
        for each in statements
        if any(getattr(target, "id", "") == variable for target in _targets(each))
    )


def _is_new(value: ast.expr) -> bool:
    """Whether it is a container, or an instance that is made on the spot."""
    if isinstance(value, ast.IfExp):
        return _is_new(value.body) and _is_new(value.orelse)
    if isinstance(value, ast.Call):
        return _last_name(value)[:1].isupper() or _last_name(value) in ("__class__", "copy", "deepcopy")
    return isinstance(value, (ast.Dict, ast.List, ast.DictComp, ast.ListComp))


def _aliases(statements: list[ast.stmt]) -> dict[str, ast.expr]:
    return {
        target.id: statement.value
        for statement in statements
        if isinstance(statement, ast.Assign) and isinstance(statement.value, (ast.Name, ast.Attribute))
        for target in statement.targets
        if isinstance(target, ast.Name)
    }


def _tested_names(statements: list[ast.stmt]) -> set[str]:
    """What the function looks at to decide whether it has a value already."""
    tests: list[ast.AST] = []
    for statement in statements:
        value = getattr(statement, "value", None)
        if isinstance(statement, ast.If):
            tests.append(statement.test)
        elif isinstance(statement, ast.Try):
            tests.append(statement.body[0])
        elif value is not None and _is_lookup(value):
            tests.append(value)
    return {
        node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else _last_name(node)
        for node in nodes_in(tests)
    }


def _is_lookup(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return _last_name(value) in ("get", "getattr", "setdefault")
    return isinstance(value, (ast.BoolOp, ast.IfExp, ast.Attribute))


def _root(node: ast.expr) -> str:
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        if isinstance(node, ast.Attribute) and node.attr == "__class__":
            return "cls"
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) and node.id != "super" else "self"


def _last_name(node: ast.AST) -> str:
    while isinstance(node, (ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
