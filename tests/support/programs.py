"""Outside programs that some tests need."""

import importlib.util
import os
import shutil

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
