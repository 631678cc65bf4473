"""Which of a patch's Python functions can behave differently, and which handlers of errors are new."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from patchseal.languages.python.syntax import Function, last_name, parse, text_of, without_docstring
from patchseal.model.measurements import Place
from patchseal.model.patch import Edit, Patch, once_per_patch

Handler = ast.ExceptHandler | ast.With | ast.AsyncWith | ast.Try | Function
"""An `except`, a `with suppress`, a `finally` that jumps, or an `__exit__` that returns True."""


class Changes(Struct, frozen=True):
    old: dict[Place, Function]
    new: dict[Place, Function]
    """Those that were edited or added, or that name a constant or an import that was."""
    handlers: dict[Place, Handler]
    data: list[ast.stmt]
    """The statements outside functions that only one side has."""


@once_per_patch
def changes_in(patch: Patch) -> Changes:
    found = Changes({}, {}, {}, [])
    for edit in python_edits(patch):
        before, after = _Outline(edit.path, edit.before), _Outline(edit.path, edit.after)
        removed, added = before.data_not_in(after), after.data_not_in(before)
        names = {name for statement in (*removed, *added) for name in names_bound_by(statement)}
        found.data.extend([*removed, *added])
        found.old.update(before.functions_unlike(after, names))
        changed = after.functions_unlike(before, names)
        found.new.update(changed)
        known = Counter(key for _, key in _handlers([*found.old.values(), *removed]))
        scopes = [(place.name, node) for place, node in changed.items()]
        for name, scope in (*scopes, *(("", statement) for statement in added)):
            for handler, key in _handlers([scope]):
                known[key] -= 1
                if known[key] < 0:
                    found.handlers[Place(edit.path, handler.lineno, name)] = handler
    return found


def python_edits(patch: Patch) -> list[Edit]:
    return [edit for edit in patch.edits_to("source") if edit.path.endswith(".py")]


def module_name(path: str, files: Mapping[str, bytes]) -> str:
    """The name by which the file is imported, going by the `__init__.py` files above it."""
    *folders, name = path.removesuffix(".py").split("/")
    parts = [] if name == "__init__" else [name]
    while folders and "/".join([*folders, "__init__.py"]) in files:
        parts.insert(0, folders.pop())
    return ".".join(parts)


def names_bound_by(statement: ast.AST) -> Iterator[str]:
    """The names that it binds or changes in place, in the scope that it is in."""
    if isinstance(statement, Function | ast.ClassDef):
        yield statement.name
    elif isinstance(statement, ast.alias):
        yield statement.asname or statement.name.partition(".")[0]
    elif isinstance(statement, ast.Name | ast.Subscript | ast.Attribute):
        if isinstance(statement.ctx, ast.Store):
            yield last_name(statement.value if isinstance(statement, ast.Subscript) else statement)
    elif isinstance(
        statement, ast.stmt | ast.ExceptHandler | ast.withitem | ast.match_case | ast.NamedExpr
    ) or (isinstance(statement, ast.Tuple | ast.List | ast.Starred) and isinstance(statement.ctx, ast.Store)):
        for child in ast.iter_child_nodes(statement):
            yield from names_bound_by(child)


def functions_in(path: str, source: bytes | None) -> dict[Place, Function]:
    return {Place(path, node.lineno, name): node for name, node in _Outline(path, source).functions}


def names_in(node: ast.AST) -> set[str]:
    return {last_name(part) for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute)}


class _Outline:
    """A module's functions and methods, and its other statements."""

    def __init__(self, path: str, source: bytes | None) -> None:
        self.path = path
        self.source = source or b""
        self.functions: list[tuple[str, Function]] = []
        self.data: dict[str, ast.stmt] = {}
        if module := parse(self.source):
            self._read(module.body, "")

    def _read(self, body: list[ast.stmt], prefix: str) -> None:
        for node in without_docstring(body):
            if isinstance(node, Function):
                self.functions.append((prefix + node.name, node))
            elif isinstance(node, ast.ClassDef):
                self._read(node.body, f"{prefix}{node.name}.")
            elif isinstance(node, ast.If) and any(isinstance(each, Function) for each in node.body):
                self._read([*node.body, *node.orelse], prefix)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')}"
                self.data |= {f"{origin} {ast.dump(each)}": ast.Import([each]) for each in node.names}
            else:
                self.data[prefix + ast.dump(node)] = node

    def data_not_in(self, other: "_Outline") -> list[ast.stmt]:
        return [node for key, node in self.data.items() if key not in other.data]

    def functions_unlike(self, other: "_Outline", changed_names: set[str]) -> dict[Place, Function]:
        theirs: dict[str, list[Function]] = {}
        for name, node in other.functions:
            theirs.setdefault(name, []).append(node)
        found = {}
        for name, node in self.functions:
            text, twins = text_of(self.source, node), theirs.get(name, ())
            is_same = any(text == text_of(other.source, twin) for twin in twins) or any(
                _meaning(node) == _meaning(twin) for twin in twins
            )
            may_use = is_same and any(each in text for each in changed_names)
            if without_docstring(node.body) and (not is_same or (may_use and changed_names & names_in(node))):
                found[Place(self.path, node.lineno, name)] = node
        return found


def _meaning(function: Function) -> list[str]:
    """Without its docstring and its annotations."""
    arguments = function.args
    names = [node.arg for node in ast.walk(arguments) if isinstance(node, ast.arg)]
    defaults = [*arguments.defaults, *filter(None, arguments.kw_defaults)]
    parts = [*function.decorator_list, *defaults, *without_docstring(function.body)]
    return [type(function).__name__, *names, *map(ast.dump, parts)]


def _handlers(scopes: Iterable[ast.AST]) -> Iterator[tuple[Handler, str]]:
    """Each with a key, which is another once it guards other code."""
    for node in (node for scope in scopes for node in ast.walk(scope)):
        if isinstance(node, ast.Try | ast.TryStar):
            guarded = "".join(map(ast.dump, node.body))
            yield from ((each, ast.dump(each) + guarded) for each in node.handlers)
        if isinstance(node, ast.Try | ast.With | ast.AsyncWith | Function) and _swallows(node):
            yield node, ast.dump(node)


def _swallows(node: ast.Try | ast.With | ast.AsyncWith | Function) -> bool:
    if isinstance(node, ast.Try):
        return any(isinstance(each, ast.Return | ast.Break | ast.Continue) for each in node.finalbody)
    if isinstance(node, Function):
        return node.name in ("__exit__", "__aexit__") and ast.unparse(node.body[-1]) == "return True"
    return bool(suppressed_by(node))


def suppressed_by(node: ast.AST) -> list[ast.expr]:
    """The errors that a `with suppress(...)` names."""
    calls = (item.context_expr for item in getattr(node, "items", ()))
    return [
        kind
        for call in calls
        if isinstance(call, ast.Call) and last_name(call) == "suppress"
        for kind in call.args
    ]
