"""The private channel for results: a file in a scratch folder, one JSON object a line."""

from __future__ import annotations

import json
import os
from typing import Any

NO_PREDICATE = "The predicates file has no function for it."
TIMED_OUT = "patchseal: timed out"

SETTINGS_VARIABLE = "PATCHSEAL_PROBE"
UNITTEST_VARIABLE = "PATCHSEAL_UNITTEST"
"""Set where unittest is to report too."""
MUTANTS_VARIABLE = "PATCHSEAL_MUTANTS"
"""Set for the processes that tests start while mutants are tried."""


def take_settings() -> dict[str, Any] | None:
    """The run's settings. Taking them hides them from tested code and from any pytest that it starts."""
    settings = peek_settings()
    for name in (UNITTEST_VARIABLE, SETTINGS_VARIABLE):
        os.environ.pop(name, None)
    return settings


def peek_settings() -> dict[str, Any] | None:
    """For a process that may turn out only to start the one that runs the tests."""
    path = os.environ.get(SETTINGS_VARIABLE)
    if path is None:
        return None
    with open(path, encoding="ascii") as file:
        settings: dict[str, Any] = json.load(file)
    return settings


class Channel:
    def __init__(self, path: str) -> None:
        # Held from before any test runs, since tests patch `open` and `json`.
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._encode = json.JSONEncoder().encode

    def send(self, event: str, **fields: Any) -> None:
        self._file.write(self._encode({"event": event, **fields}).encode("ascii") + b"\n")

    def send_step(self, node: str, phase: str, outcome: str) -> None:
        """A quicker `send`, for the events that every test has."""
        line = (
            f'{{"event": "test", "node": {self._encode(node)}, "phase": "{phase}", "outcome": "{outcome}"}}\n'
        )
        self._file.write(line.encode("ascii"))

    def close(self) -> None:
        self._file.close()
