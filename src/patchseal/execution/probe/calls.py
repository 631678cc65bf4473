"""Records the calls that reach changed functions, and the errors that new handlers catch.

It knows no test runner: call `install` before the project is imported, and `begin` before each test.
Its limits count work and not time, so the same run records the same calls.
"""

from __future__ import annotations

import functools
import json
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .recorder import Recorder

PLAN_FILE = "watch.json"
RECORD_FILE = "calls.jsonl"


def install(settings: dict[str, Any]) -> Recorder | None:
    """A recorder, if a plan lies beside the run's channel. Most runs have none, and load nothing more."""
    return _recorder(settings["root"], os.path.dirname(settings["channel"]))


@functools.cache
def _recorder(root: str, folder: str) -> Recorder | None:
    if not os.path.exists(os.path.join(folder, PLAN_FILE)):
        return None
    from .recorder import Recorder

    with open(os.path.join(folder, PLAN_FILE), encoding="ascii") as file:
        return Recorder(root, json.load(file), os.path.join(folder, RECORD_FILE))
