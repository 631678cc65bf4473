"""What a Python file needs from the project's other files, and the names that each of them offers.

A module is written as its path without the suffix, such as `src/shop/cart`.
"""

import ast
import builtins
import functools
import posixpath
import re
from collections.abc import Iterator, Mapping

from patchseal.languages.python.changes import module_name, names_bound_by, names_in
from patchseal.languages.python.syntax import parse

Need = tuple[ast.stmt | ast.expr, str, str]
"""Where, the module, and the name taken from it, if any."""

# With any of these, a module may have names that its text does not show.
_DYNAMIC = re.compile(
    rb"^def __getattr__|\b(globals|locals|vars)\(\)|sys\.modules\[|\bexec\(|__path__", re.MULTILINE
)
_FORGIVING = {
    "ImportError",
    "ModuleNotFoundError",
    "AttributeError",
    "NameError",
    "Exception",
    "BaseException",
}
_CONDITIONS = {"TYPE_CHECKING", "hasattr", "version_info"}


def module_at(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


class Modules:
    """One side of a patch. `edited` are the paths whose folders may be on the import path."""

    def __init__(self, files: Mapping[str, bytes], edited: list[str]) -> None:
        self._files = files
        self._roots = {self._root_of(path) for path in edited}
        self._names: dict[str, set[str] | None] = {}

    @functools.cached_property
    def _folders(self) -> set[str]:
        folders = {posixpath.dirname(path) for path in self._files if path.endswith((".py", ".pyx"))}
        return {"/".join(each.split("/")[:end]) for each in folders for end in range(1, each.count("/") + 2)}

    def exists(self, module: str) -> bool:
        return f"{module}.py" in self._files or f"{module}.pyx" in self._files or module in self._folders

    def may_have(self, module: str, name: str) -> bool:
        names = self.names_of(module)
        return names is None or name in names or self.exists(f"{module}/{name}")

    def names_of(self, module: str) -> set[str] | None:
        """With those of its star imports. None where they cannot be told."""
        if module not in self._names:
            self._names[module] = None
            self._names[module] = self._read_names(module)
        return self._names[module]

    def needs(self, path: str) -> Iterator[Need]:
        """Its imports, each `module.name` and each global name, save where it is ready for their failure."""
        tree = parse(self._files[path])
        nodes = list(_unguarded(tree)) if tree else []
        bound: dict[str, list[str]] = {}
        for node in nodes:
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if isinstance(node, ast.ImportFrom):
                    modules = self._places(path, node.module or "", node.level)
                    yield from ((node, module, alias.name) for module in modules)
                    bound[alias.asname or alias.name] = [f"{module}/{alias.name}" for module in modules]
                elif isinstance(node, ast.Import):
                    yield from ((node, module, "") for module in self._places(path, alias.name))
                    top = alias.name.partition(".")[0]
                    bound[alias.asname or top] = self._places(path, alias.name if alias.asname else top)
        rebound = {name for node in (ast.walk(tree) if tree else ()) for name in _binds(node)}
        for node in nodes:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                first, *between = _dotted(node.value)
                for module in bound.get(first, ()) if first not in rebound else ():
                    yield node, "/".join([module, *between]), node.attr
            elif isinstance(node, ast.Name) and not (
                node.id in bound or node.id in rebound or _is_built_in(node)
            ):
                yield node, module_at(path), node.id

    def _read_names(self, module: str) -> set[str] | None:
        path = next((each for each in (f"{module}/__init__.py", f"{module}.py") if each in self._files), None)
        if path is None:
            return set() if module in self._folders else None
        source = self._files[path]
        tree = None if _DYNAMIC.search(source) else parse(source)
        if tree is None:
            return None
        names = {name for statement in tree.body for name in names_bound_by(statement)}
        for node in ast.walk(tree) if "*" in names or b"global " in source else ():
            if isinstance(node, ast.Global):
                names.update(node.names)
            elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                for offered in map(self.names_of, self._places(path, node.module or "", node.level)):
                    if offered is None:
                        return None
                    names |= offered
        return names - {"*"}

    def _places(self, path: str, dotted: str, level: int = 0) -> list[str]:
        """The modules that an import in the file at `path` may mean."""
        inner, folder = dotted.replace(".", "/"), posixpath.dirname(path)
        if level:
            return [posixpath.normpath(posixpath.join(folder, *[".."] * (level - 1), inner))]
        # A folder of loose modules is on the path only for the files beside them.
        near = (root for root in self._roots if root == folder or posixpath.basename(root) in ("src", "lib"))
        roots = {self._root_of(path), "", *near}
        present = [root for root in roots if self.exists(posixpath.join(root, inner))]
        return [posixpath.join(root, inner) for root in sorted(present or roots)]

    def _root_of(self, path: str) -> str:
        """The folder from which the file is imported."""
        depth = module_name(path, self._files).count(".") + 1 + path.endswith("__init__.py")
        return "/".join(path.split("/")[:-depth])


def _is_built_in(node: ast.Name) -> bool:
    """`_` and `gettext` are often installed among the built-ins, and Python itself sets some dunder names."""
    return hasattr(builtins, node.id) or node.id in ("_", "gettext") or node.id.startswith("__")


def _binds(node: ast.AST) -> list[str]:
    """In any scope, and by anything but an import."""
    if isinstance(node, ast.Name):
        return [] if isinstance(node.ctx, ast.Load) else [node.id]
    names = (getattr(node, field, None) for field in ("arg", "name", "rest"))
    return (
        [] if isinstance(node, ast.alias | ast.keyword) else [name for name in names if isinstance(name, str)]
    )


def _dotted(node: ast.expr) -> list[str]:
    return [*_dotted(node.value), node.attr] if isinstance(node, ast.Attribute) else [getattr(node, "id", "")]


def _unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    """Without annotations either, which may never be evaluated."""
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, ast.Try):
            is_guard = any(each.type is None or names_in(each.type) & _FORGIVING for each in node.handlers)
        elif isinstance(node, ast.If):
            is_guard = bool(names_in(node.test) & _CONDITIONS)
        else:
            is_guard = isinstance(node, ast.With) and any(names_in(each) & _FORGIVING for each in node.items)
        spared = [*(getattr(node, "body", ()) if is_guard else ())]
        spared += [getattr(node, "annotation", None), getattr(node, "returns", None)]
        stack += reversed([child for child in ast.iter_child_nodes(node) if child not in spared])
