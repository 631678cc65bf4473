"""Waiting for a child in such a way that a busy machine never makes it look stuck."""

from __future__ import annotations

import select


def answers_in_time(descriptor: int, child: int, seconds: float) -> bool:
    """False once the child has been silent for `seconds` and sleeps. Its processor time has another limit."""
    while not select.select([descriptor], [], [], seconds)[0]:
        with open(f"/proc/{child}/stat") as file:
            is_asleep = file.read().rpartition(") ")[2][0] not in "RD"
        if is_asleep:
            # It may have answered while this process had no processor.
            return bool(select.select([descriptor], [], [], 0)[0])
    return True
