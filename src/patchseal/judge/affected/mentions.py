"""The names that a piece of code can see, read from its text alone.

A mention is `name` for a variable of the code's own module, `.name` for an attribute of anything, and
`&name` for a module that is handed on as a value, so that any of its names may be read.
"""

import ast
import re
from collections.abc import Collection, Iterable, Mapping

from patchseal.languages.python.syntax import last_name

ANY_MODULE = "&*"
ANY_MODULE_LATER = "&?"
"""The code may be given any module's variables. It is taken not to do that while modules are imported."""
ANY_NAMESPACE = {
    ANY_MODULE: ("import_module", "__import__", "modules", "getmodule"),
    ANY_MODULE_LATER: ("f_globals", "__globals__", "eval", "exec"),
}
OWN_NAMESPACE = frozenset({"globals", "locals", "eval", "exec"})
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
    confined: set[int] = set()
    # A walk visits each node before its children.
    for node in (each for top in nodes for each in ast.walk(top)):
        if isinstance(node, ast.Name | ast.Attribute):
            name = node.id if isinstance(node, ast.Name) else node.attr
            found.add(name if isinstance(node, ast.Name) else f".{name}")
            is_value = isinstance(node.ctx, ast.Load) and id(node) not in not_values
            if is_value and _root(node) not in not_modules:
                found.add(f"&{aliases.get(name, name)}")
            if isinstance(node, ast.Attribute) and name not in _WHOLE_NAMESPACE:
                not_values.add(id(node.value))
            found.update(() if id(node) in confined else _namespaces(name, stem))
        elif isinstance(node, ast.Expr):
            not_values.add(id(node.value))
        elif isinstance(node, ast.Call):
            not_values.add(id(node.func))
            found.update(_modules_named_in(node))
            # Given a namespace, they see what is in that.
            confined.update(
                [id(node.func)] if last_name(node.func) in ("eval", "exec") and node.args[1:] else ()
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in not_values:
            found.update(_in_text(node.value))
        elif isinstance(node, ast.alias):
            name = node.name.rpartition(".")[2]
            found.update((f".{name}", f"&{name}") if node.asname else (f".{name}",))
        elif isinstance(node, ast.MatchClass):
            found.update(f".{name}" for name in node.kwd_attrs)
    return found


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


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
