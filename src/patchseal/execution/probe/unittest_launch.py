"""Starts unittest on a project's test modules, also those in folders that `discover` would pass over."""

from __future__ import annotations

import importlib
import json
import os
import sys
import unittest
from collections.abc import Iterator

from . import shadows
from .unittest_hook import HOOK, stand_in_for


def main() -> None:
    """Its one argument is a file that lists the modules."""
    shadows.let_in("unittest")
    HOOK.claim()
    with open(sys.argv.pop(), encoding="ascii") as file:
        paths: list[str] = json.load(file)
    sys.path[0] = os.getcwd()
    suite = unittest.TestSuite(suites_of(paths))
    sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())


def suites_of(paths: list[str]) -> Iterator[unittest.TestSuite]:
    loader = unittest.TestLoader()
    goes_on: dict[str, bool] = {}
    """For each module or package that was tried, whether the modules below it are still ours to load."""
    for path in paths:
        home, files = _packages_above(path)
        if home not in sys.path:
            sys.path.insert(0, home)
        # A `load_tests` function may call `discover`, which must give modules the same names.
        loader._top_level_dir = home  # type: ignore[attr-defined]
        for file in files:
            if file not in goes_on:
                suite, goes_on[file] = _load(loader, home, file)
                yield suite
            if not goes_on[file]:
                break


def _packages_above(path: str) -> tuple[str, list[str]]:
    """The folder to import it from, and the files to import on the way, itself last."""
    files, folder = [path], os.path.dirname(path)
    while os.path.isfile(f"{folder}/__init__.py") and folder != os.path.dirname(folder):
        files.insert(0, f"{folder}/__init__.py")
        folder = os.path.dirname(folder)
    return folder, files


def _load(loader: unittest.TestLoader, home: str, file: str) -> tuple[unittest.TestSuite, bool]:
    name = os.path.relpath(file, home)[: -len(".py")].replace(os.sep, ".").removesuffix(".__init__")
    namesake = getattr(sys.modules.get(name), "__file__", None) or file
    if os.path.realpath(namesake) != os.path.realpath(file):
        # Two folders may each have a module or package of this name.
        sys.path.insert(0, home)
        for each in [each for each in sys.modules if f"{each}.".startswith(f"{name}.")]:
            HOOK.displaced.append(sys.modules.pop(each))
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        return unittest.TestSuite([stand_in_for(file, error)]), False
    return loader.loadTestsFromModule(module, pattern="test*.py"), not hasattr(module, "load_tests")
