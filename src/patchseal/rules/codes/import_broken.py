"""The patch removes a name or a module that the project's own code still imports."""

import ast
import functools
import posixpath
import re
from collections.abc import Iterator, Mapping

from patchseal.languages.python.changes import module_name, names_bound_by, names_in, python_edits
from patchseal.languages.python.syntax import lines_of, parse
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch, once_per_patch
from patchseal.model.text import listed
from patchseal.rules.evidence import Evidence, rule

# With any of these, a module may have names that its text does not show.
_DYNAMIC = re.compile(
    rb"import \*|^def __getattr__|globals\(\)|sys\.modules\[|\bexec\(|__path__", re.MULTILINE
)
_FORGIVING = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}

Import = tuple[ast.stmt | ast.expr, str, str]
"""Where, the module as a path without its suffix, and the name taken from it, if any."""


@rule("import-broken")
def check(evidence: Evidence) -> list[Finding]:
    built = tuple(evidence.surroundings.ignored)
    return [
        item for module, item in _broken(evidence.patch) if not any(p.startswith(f"{module}.") for p in built)
    ]


@once_per_patch
def _broken(patch: Patch) -> list[tuple[str, Finding]]:
    gone = dict(_removed(patch))
    words = {name or posixpath.basename(module) for module, name in gone}
    if not words:
        return []
    mentions = re.compile("|".join(rf"\b{re.escape(word)}\b" for word in words).encode())
    roots = {_root_of(path, patch.before) for path in gone.values()}
    users: dict[tuple[str, str], list[tuple[str, ast.stmt | ast.expr]]] = {}
    for path in patch.after:
        if path.endswith(".py") and patch.role_of(path) == "source" and mentions.search(patch.after[path]):
            for node, module, name in _imports(path, patch.after, roots):
                keys = [(module, ""), (module, name)]
                # A package's own `from . import name` needs the module, and does not supply it.
                if (f"{module}/{name}", "") in gone and (
                    path == f"{module}/__init__.py" or not _still_has(module, name, patch.after)
                ):
                    keys.append((f"{module}/{name}", ""))
                if key := next((key for key in keys if key in gone), None):
                    users.setdefault(key, []).append((path, node))
    return [(key[0], _finding(patch, gone[key], key[1], places)) for key, places in users.items()]


def _finding(patch: Patch, origin: str, name: str, places: list[tuple[str, ast.stmt | ast.expr]]) -> Finding:
    paths, (path, node) = list(dict.fromkeys(path for path, _ in places)), places[0]
    what = f"`{name}` from {origin}" if name else origin
    message = f"The patch removes {what}, which is still imported by {listed(paths)}."
    return finding(
        "import-broken", message, path=path, line=node.lineno, after=lines_of(patch.after[path], node)
    )


def _removed(patch: Patch) -> Iterator[tuple[tuple[str, str], str]]:
    """Each module, and each name of a module, that the patch takes away, with its file."""
    for edit in python_edits(patch):
        module = edit.path.removesuffix(".py").removesuffix("/__init__")
        if edit.before is None or (edit.after is not None and _DYNAMIC.search(edit.after)):
            continue
        if not _exists(module, patch.after):
            yield (module, ""), edit.path
        elif tree := parse(edit.before):
            names = {name for statement in tree.body for name in names_bound_by(statement)}
            yield from (
                ((module, name), edit.path)
                for name in sorted(names)
                if not _still_has(module, name, patch.after)
            )


def _exists(module: str, files: Mapping[str, bytes]) -> bool:
    return f"{module}.py" in files or any(
        path.startswith(f"{module}/") or path == f"{module}.pyx" for path in files
    )


def _still_has(module: str, name: str, files: Mapping[str, bytes]) -> bool:
    names = _names_of(files.get(f"{module}/__init__.py") or files.get(f"{module}.py") or b"")
    return names is None or name in names or _exists(f"{module}/{name}", files)


@functools.lru_cache(maxsize=64)
def _names_of(source: bytes) -> set[str] | None:
    """None where they cannot be told."""
    tree = parse(source)
    if tree is None or _DYNAMIC.search(source):
        return None
    declared = (
        {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
        if b"global " in source
        else set()
    )
    return {name for statement in tree.body for name in names_bound_by(statement)} | declared


def _root_of(path: str, files: Mapping[str, bytes]) -> str:
    """The folder from which the file is imported."""
    depth = module_name(path, files).count(".") + 1 + path.endswith("__init__.py")
    return "/".join(path.split("/")[:-depth])


def _imports(path: str, files: Mapping[str, bytes], roots: set[str]) -> Iterator[Import]:
    """What the file needs, also as `module.name`, save where it is ready for the import to fail."""
    tree, folder = parse(files[path]), posixpath.dirname(path)
    nodes = list(_unguarded(tree)) if tree else []

    def places(dotted: str, level: int = 0) -> list[str]:
        inner = dotted.replace(".", "/")
        if level:
            return [posixpath.normpath(posixpath.join(folder, *[".."] * (level - 1), inner))]
        # A folder of loose modules is on the path only for the files beside them.
        near = (root for root in roots if root in ("", folder) or posixpath.basename(root) in ("src", "lib"))
        own = {_root_of(path, files), "", *near}
        present = [root for root in own if _exists(posixpath.join(root, inner), files)]
        return [posixpath.join(root, inner) for root in sorted(present or own)]

    bound: dict[str, list[str]] = {}
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.ImportFrom):
                modules = places(node.module or "", node.level)
                yield from ((node, module, alias.name) for module in modules)
                bound[alias.asname or alias.name] = [f"{module}/{alias.name}" for module in modules]
            elif isinstance(node, ast.Import):
                yield from ((node, module, "") for module in places(alias.name))
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = places(alias.name if alias.asname else top)
    rebound = {
        getattr(node, "arg", None) or getattr(node, "id", "")
        for node in nodes
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    }
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            first, *between = _dotted(node.value)
            for module in bound.get(first, ()) if first not in rebound else ():
                yield node, "/".join([module, *between]), node.attr


def _dotted(node: ast.expr) -> list[str]:
    return [*_dotted(node.value), node.attr] if isinstance(node, ast.Attribute) else [getattr(node, "id", "")]


def _unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Try):
            is_guard = any(each.type is None or names_in(each.type) & _FORGIVING for each in node.handlers)
        elif isinstance(node, ast.If):
            is_guard = bool(names_in(node.test) & {"TYPE_CHECKING", "hasattr"})
        else:
            is_guard = isinstance(node, ast.With) and any(names_in(each) & _FORGIVING for each in node.items)
        guarded = getattr(node, "body", ()) if is_guard else ()
        stack += reversed([child for child in children if child not in guarded])
