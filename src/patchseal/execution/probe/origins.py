"""Where the project's modules came from, and which files beyond the tree were loaded."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

from .relocate import is_inside


def loaded_modules(
    settings: dict[str, Any], began: float, relative: Callable[[str], str], plugins: Iterable[object] = ()
) -> dict[str, Any]:
    """The fields of an "imported" event. A file outside the tree that is newer than `began` is left out."""
    root, standard = settings["root"], os.path.dirname(os.__file__)
    modules, libraries = {}, set()
    for name, module in [*sys.modules.items(), *((f"plugin {id(each)}", each) for each in plugins)]:
        try:
            # Ordinary attribute access would wake lazy modules.
            fields = object.__getattribute__(module, "__dict__")
        except AttributeError:
            continue
        file = fields.get("__file__")
        if not isinstance(file, str) or not os.path.isabs(file) or name.startswith((__package__, "__m")):
            continue
        if _was_written_by_a_test(file, root, began):
            continue
        installed = "site-packages" in file or "dist-packages" in file or is_inside(file, standard)
        is_ours = name.partition(".")[0] in settings["packages"] and fields.get("__name__") == name
        if is_ours or not installed:
            modules[name] = relative(os.path.realpath(file))
        if installed or not is_inside(file, root):
            libraries.add(file)
    return {"modules": modules, "libraries": sorted(libraries)}


def _was_written_by_a_test(file: str, root: str, began: float) -> bool:
    try:
        return not is_inside(file, root) and os.stat(file).st_ctime > began
    except OSError:
        return True
