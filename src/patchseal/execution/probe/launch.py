"""Starts pytest as `python -m pytest` would, except that no file in the tree can stand in for it."""

from __future__ import annotations

import gc
import os
import sys

NO_PYTEST = 87


def main() -> None:
    # pytest's own modules are never garbage, and it would search them for some many times in a run.
    gc.disable()
    try:
        import pytest
    except ModuleNotFoundError as error:
        if error.name != "pytest":
            raise
        sys.exit(NO_PYTEST)
    # Left to `-p`, it would be compiled anew in every run.
    from . import plugin, shadows  # noqa: F401

    shadows.let_in("pytest")
    gc.freeze()
    gc.enable()
    sys.argv[0] = os.path.join(os.path.dirname(pytest.__file__), "__main__.py")
    sys.path[0] = os.getcwd()
    sys.exit(pytest.main())
