"""Outside programs that some tests need."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest


def missing(reason):
    """A user's machine may lack a program. CI installs them all, so there a skip would hide a fault."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    return shutil.which(program) or missing(f"{program} is not installed")


def need_extra(module, extra):
    if importlib.util.find_spec(module) is None:
        missing(f"{module} is not installed; run `pip install -e '.[{extra}]'`")


def use_oldest(monkeypatch):
    """Has sample projects tested with the oldest Python and pytest that are supported."""
    folder = Path(__file__).parents[2] / ".tools" / "oldest-python"
    if not (folder / "bin/pytest").exists():
        missing("Python 3.9 with pytest 7 is not installed; run .ci/oldest-python")
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
