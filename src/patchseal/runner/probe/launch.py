"""Starts pytest as `python -m pytest` would, except that no file in the tree can stand in for it."""

from __future__ import annotations

import os
import sys

NO_PYTEST = 87


def main() -> None:
    try:
        import pytest
    except ModuleNotFoundError as error:
        if error.name != "pytest":
            raise
        sys.exit(NO_PYTEST)
    sys.argv[0] = os.path.join(os.path.dirname(pytest.__file__), "__main__.py")
    sys.path[0] = os.getcwd()
    sys.exit(pytest.main())
