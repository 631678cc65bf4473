"""The roles of a patch's files, once the evidence of their use has been weighed."""

import importlib
import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping

from patchseal.model.patch import TEST_SIDE, Role
from patchseal.project.roles import JAVASCRIPT
from patchseal.project.usage.base import Usage

_MODULES = dict.fromkeys(JAVASCRIPT, "scripts") | {".py": "python", ".go": "go", ".rs": "rust"}


def knowing_usage(
    role_of: Callable[[str], Role],
    changed: Iterable[str],
    before: Mapping[str, bytes],
    after: Mapping[str, bytes],
) -> Callable[[str], Role]:
    """`role_of`, corrected for the changed files. A new file is known by how the patched tree uses it."""
    usages: dict[tuple[str, bool], Usage] = {}
    found: dict[str, Role] = {}
    for path in changed:
        if role_of(path) not in ("source", *TEST_SIDE):
            continue
        module, is_old = _MODULES.get(posixpath.splitext(path)[1], "data"), path in before
        if (module, is_old) not in usages:
            kind = importlib.import_module(f"{__package__}.{module}").USAGE
            usages[module, is_old] = kind(role_of, before if is_old else after, after)
        found[path] = usages[module, is_old].role_of(path)
    return lambda path: found.get(path) or role_of(path)


def with_source(role_of: Callable[[str], Role], paths: Collection[str]) -> Callable[[str], Role]:
    return (lambda path: "source" if path in paths else role_of(path)) if paths else role_of
