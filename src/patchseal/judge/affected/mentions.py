"""The names that a piece of code can see, read from its text alone.

A mention is `name` for a variable of the code's own module, `.name` for an attribute of anything, and
`&name` for a module that is handed on as a value, so that any of its names may be read.
"""

import ast
import re
from collections.abc import Collection, Iterable, Mapping

from patchseal.execution.probe.footprints.walking import nodes_in
from patchseal.languages.python.symbolic.scopes import root_name
from patchseal.languages.python.syntax import last_name

ANY_MODULE = "&*"
ANY_MODULE_LATER = "&?"
"""The code may be given any module's variables. It is taken not to do that while modules are imported."""
ANY_NAMESPACE = {
    ANY_MODULE: ("import_module", "__import__", "modules", "getmodule"),
    ANY_MODULE_LATER: ("f_globals", "__globals__", "eval", "exec"),
}
OWN_NAMESPACE = frozenset({"globals", "locals", "eval", "exec"})
_NAMESPACES = OWN_NAMESPACE.union(*ANY_NAMESPACE.values())
_NAMES = (ast.Name, ast.Attribute)
_TELLING = frozenset({*_NAMES, ast.Assign, ast.Expr, ast.Call, ast.Constant, ast.alias, ast.MatchClass})
_WHOLE_NAMESPACE = frozenset({"__dict__", "__all__", "__getattribute__", "__annotations__"})
_TAKES_A_MODULE = re.compile(r"import|module|object|load|include|getattr|resolve|config|settings")
_DOTTED = re.compile(r"[\w.:]+")
_WORD = re.compile(r"[^\W\d]\w*")


def mentions(
    nodes: Iterable[ast.AST], stem: str, aliases: Mapping[str, str], not_modules: Collection[str] = ()
) -> set[str]:
    """`stem` is the name of the code's module, and `aliases` has the original of each `import ... as`.

    `not_modules` are local variables. A module that one of them holds was handed on where it was named.
    """
    found: set[str] = set()
    not_values: set[int] = set()
    passed_over: set[int] = set()
    # A walk visits each node before its children.
    for node in nodes_in(nodes):
        if type(node) not in _TELLING or id(node) in passed_over:
            continue
        if isinstance(node, _NAMES):
            name = node.id if isinstance(node, ast.Name) else node.attr
            found.add(name if isinstance(node, ast.Name) else f".{name}")
            is_value = isinstance(node.ctx, ast.Load) and id(node) not in not_values
            if is_value and root_name(node) not in not_modules:
                found.add(f"&{aliases.get(name, name)}")
            if isinstance(node, ast.Attribute) and name not in _WHOLE_NAMESPACE:
                not_values.add(id(node.value))
            found.update(_namespaces(name, stem) if name in _NAMESPACES else ())
        elif isinstance(node, ast.Assign):
            passed_over.update(map(id, _docstring_copied_by(node)))
        elif isinstance(node, ast.Expr):
            not_values.add(id(node.value))
        elif isinstance(node, ast.Call):
            called = last_name(node.func)
            not_values.update(map(id, (node.func, *(_classes_in(node) if called == "isinstance" else ()))))
            found.update(_modules_named_in(node))
            if called in ("eval", "exec") and node.args[1:]:
                # Given a namespace, they see what is in that.
                passed_over.add(id(node.func))
                found.update((called, f".{called}"))
        elif id(node) not in not_values:
            found.update(_in_leaf(node))
    return found


def _in_leaf(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Constant):
        return _in_text(node.value) if isinstance(node.value, str) else []
    if isinstance(node, ast.alias):
        name = node.name.rpartition(".")[2]
        return [f".{name}", f"&{name}"] if node.asname else [f".{name}"]
    return [f".{name}" for name in getattr(node, "kwd_attrs", ())]


def _classes_in(test: ast.Call) -> list[ast.expr]:
    """`isinstance` only compares with them."""
    return [each for given in test.args[1:] for each in getattr(given, "elts", [given])]


def _docstring_copied_by(node: ast.Assign) -> list[ast.expr]:
    """`a.__doc__ = b.__doc__` shows the text only to code that reads a `__doc__` in its turn."""
    sides = [*node.targets, node.value]
    return sides if all(getattr(each, "attr", "") == "__doc__" for each in sides) else []


def _modules_named_in(call: ast.Call) -> list[str]:
    arguments = call.args if _TAKES_A_MODULE.search(last_name(call.func)) else ()
    return [f"&{each.value!s}" for each in arguments if isinstance(each, ast.Constant)]


def _namespaces(name: str, stem: str) -> list[str]:
    own = [f"&{stem}"] if name in OWN_NAMESPACE else []
    return [*own, *(mention for mention, names in ANY_NAMESPACE.items() if name in names)]


def _in_text(text: str) -> list[str]:
    """A string may be a name for `getattr` or `mock.patch`, a template, or code for another process."""
    if _DOTTED.fullmatch(text):
        words = _WORD.findall(text)
        return [*(f".{word}" for word in words), *(f"&{word}" for word in words[-1:] if word != text)]
    return [f".{word}" for word in _WORD.findall(text)] if "import " in text or "{" in text else []
