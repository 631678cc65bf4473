"""The classes of a patch, and those whose generated constructor it changes."""

import ast
from collections.abc import Iterator, Mapping

from patchseal.languages.python.changes import python_edits
from patchseal.languages.python.syntax import Function, last_name, parse
from patchseal.model.measurements import Place
from patchseal.model.patch import Patch

_GENERATORS = frozenset({"dataclass", "define", "frozen", "attrs", "NamedTuple"})


def classes_in(patch: Patch, files: Mapping[str, bytes]) -> dict[Place, ast.ClassDef]:
    """Those at the top of the edited files, on one side of the patch."""
    modules = {edit.path: parse(files.get(edit.path, b"")) for edit in python_edits(patch)}
    return {
        Place(path, node.lineno, node.name): node
        for path, module in modules.items()
        for node in (module.body if module else ())
        if isinstance(node, ast.ClassDef)
    }


def changed_constructors(patch: Patch) -> Iterator[Place]:
    """Each has no code of its own, as in a dataclass, and so no changed function stands for it."""
    old = {place.name: node for place, node in classes_in(patch, patch.before).items()}
    for place, node in classes_in(patch, patch.after).items():
        if place.name in old and _is_generated(node) and _fields(node) != _fields(old[place.name]):
            yield Place(place.path, place.line, f"{place.name}.__init__")


def _is_generated(node: ast.ClassDef) -> bool:
    is_written = any(isinstance(each, Function) and each.name == "__init__" for each in node.body)
    return not is_written and not _GENERATORS.isdisjoint(map(last_name, (*node.decorator_list, *node.bases)))


def _fields(node: ast.ClassDef) -> list[str]:
    """Without their types."""
    fields = (each for each in node.body if isinstance(each, ast.AnnAssign))
    parts = (part for each in fields for part in (each.target, each.value) if part)
    return list(map(ast.dump, (*node.decorator_list, *node.bases, *parts)))
