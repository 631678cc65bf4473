"""Outside programs that some tests need."""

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
