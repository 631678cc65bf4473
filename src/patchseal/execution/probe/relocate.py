"""Makes every Python process of a run import the private copy, wherever an editable install points."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

# This loads in every child process, and importing `typing` would slow each one.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


class Relocator:
    """A finder that asks the others, and answers from the copy where they would answer from elsewhere."""

    def __init__(self, original: str, copy: str, shared: list[str], homes: dict[str, str]) -> None:
        self.original = original
        self.copy = copy
        self.shared = shared
        self.homes = homes
        self.asking: set[str] = set()
        self.installed = {os.path.abspath(entry) for entry in sys.path}

    def moved(self, path: str) -> str:
        """The copy's counterpart of a path in the original tree; any other path as it is."""
        if self.original == self.copy or not os.path.isabs(path):
            return path
        real = os.path.realpath(path)
        if not is_inside(real, self.original) or any(is_inside(real, folder) for folder in self.shared):
            return path
        return self.copy + real[len(self.original) :]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # Other finders delegate to the whole chain as this one does.
        if name in self.asking:
            return None
        self.asking.add(name)
        try:
            found = self.ask_the_others(name, path, target)
        finally:
            self.asking.discard(name)
        if found is None:
            return PathFinder.find_spec(name, [self.homes[name]]) if name in self.homes else None
        origin = found.origin if found.has_location else None
        if origin:
            folder = os.path.dirname(origin)
            folder = folder if found.submodule_search_locations is None else os.path.dirname(folder)
            if self.moved(origin) != origin:
                return self.from_copy(name, origin, self.moved(folder))
            if name in self.homes and not self.is_copied(origin) and not self.was_chosen(folder):
                return self.from_copy(name, origin, self.homes[name])
        elif found.submodule_search_locations:
            places = list(found.submodule_search_locations)
            if places != [self.moved(place) for place in places]:
                found.submodule_search_locations = [self.moved(place) for place in places]
        return found

    def ask_the_others(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            found = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if found is not None:
                return found
        return None

    def was_chosen(self, folder: str) -> bool:
        """Whether running code put the folder on the path. Its choice stands, and is judged afterwards."""
        folder = os.path.abspath(folder)
        return folder not in self.installed and folder in map(os.path.abspath, sys.path)

    def is_copied(self, origin: str) -> bool:
        path = os.path.abspath(origin)
        return is_inside(path, self.copy) and "site-packages" not in path[len(self.copy) :]

    def from_copy(self, name: str, origin: str, folder: str) -> ModuleSpec:
        import importlib.util

        counterpart = self.moved(origin)
        if counterpart != origin and os.path.isfile(counterpart):
            found = importlib.util.spec_from_file_location(name, counterpart)
        else:
            found = PathFinder.find_spec(name, [folder])
        if found is None:
            # Returning None would let the next finder answer from the original.
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return found


def install(settings: dict[str, Any]) -> None:
    """Called by our `sitecustomize`, after `.pth` files have set up editable installs."""
    shared = settings["shared"] + [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
    shared = [folder for folder in shared if not is_inside(settings["original"], folder)]
    relocator = Relocator(settings["original"], settings["copy"], shared, settings["homes"])
    sys.path[:] = [relocator.moved(entry) for entry in sys.path]
    sys.path.extend(folder for folder in settings["source_folders"] if folder not in sys.path)
    sys.meta_path.insert(0, relocator)
    _run_displaced_sitecustomize(relocator)


def _run_displaced_sitecustomize(relocator: Relocator) -> None:
    """The interpreter's own runs as usual. One in the tree does not: it could replace the runner."""
    probes = [entry for entry in sys.path if os.path.isdir(os.path.join(entry, __package__))]
    trusted = [entry for entry in sys.path if entry not in probes and not relocator.is_copied(entry)]
    spec = PathFinder.find_spec("sitecustomize", trusted)
    if spec and spec.loader:
        import importlib.util

        spec.loader.exec_module(importlib.util.module_from_spec(spec))
