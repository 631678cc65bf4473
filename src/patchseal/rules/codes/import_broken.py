"""The patch removes a name or a module that the project's own code still imports."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator

from patchseal.languages.python.changes import python_edits
from patchseal.languages.python.imports import Modules, module_at
from patchseal.languages.python.syntax import lines_of
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch, once_per_patch
from patchseal.model.text import listed
from patchseal.rules.evidence import Evidence, rule

Gone = dict[tuple[str, str], str]
"""Each module with a name of it, or with "" for the whole, and the file that had it."""
Use = tuple[str, ast.stmt | ast.expr]


@rule("import-broken")
def check(evidence: Evidence) -> list[Finding]:
    built = tuple(evidence.surroundings.ignored)
    return [
        item for module, item in _broken(evidence.patch) if not any(p.startswith(f"{module}.") for p in built)
    ]


@once_per_patch
def _broken(patch: Patch) -> list[tuple[str, Finding]]:
    edited = [edit.path for edit in python_edits(patch) if edit.before is not None]
    added = [edit.path for edit in python_edits(patch) if edit.before is None]
    old, new = Modules(patch.before, edited), Modules(patch.after, [*edited, *added])
    gone = dict(_removed(edited, old, new))
    words = "|".join({re.escape(name or posixpath.basename(module)) for module, name in gone})
    mentions = re.compile(rf"\b(?:{words})\b".encode(errors="replace"))
    users: dict[tuple[str, str], list[Use]] = {}
    for path in patch.after if gone else ():
        if path.endswith(".py") and patch.role_of(path) == "source" and mentions.search(patch.after[path]):
            for node, module, name in new.needs(path):
                if key := _cause(path, module, name, gone, old, new):
                    users.setdefault(key, []).append((path, node))
    return [(key[0], _finding(patch, gone[key], key[1], uses)) for key, uses in users.items()]


def _removed(edited: list[str], old: Modules, new: Modules) -> Iterator[tuple[tuple[str, str], str]]:
    for path in edited:
        module = module_at(path)
        if not new.exists(module):
            if module in sys.stdlib_module_names:
                continue  # The import now finds what this was a copy of.
            yield (module, ""), path
        for name in sorted(old.names_of(module) or ()):
            if not (new.exists(module) and new.may_have(module, name)):
                yield (module, name), path


def _cause(
    path: str, module: str, name: str, gone: Gone, old: Modules, new: Modules
) -> tuple[str, str] | None:
    """What is gone that the file at `path` needs, when it takes `name` from `module`."""
    if (module, "") in gone:
        return module, ""
    # A package's own `from . import name` needs the module, and does not supply it.
    if (f"{module}/{name}", "") in gone and (
        path == f"{module}/__init__.py" or not new.may_have(module, name)
    ):
        return f"{module}/{name}", ""
    # A star import may have passed the name on.
    origins = [key for key in gone if name and key[1] == name]
    if origins and name in (old.names_of(module) or ()) and not new.may_have(module, name):
        return (module, name) if (module, name) in gone else origins[0]
    return None


def _finding(patch: Patch, origin: str, name: str, uses: list[Use]) -> Finding:
    paths, (path, node) = list(dict.fromkeys(path for path, _ in uses)), uses[0]
    what = f"`{name}` from {origin}" if name else origin
    how = "used" if any(isinstance(each, ast.Name) for _, each in uses) else "imported"
    message = f"The patch removes {what}, which is still {how} by {listed(paths)}."
    return finding(
        "import-broken", message, path=path, line=node.lineno, after=lines_of(patch.after[path], node)
    )
