"""The project's own lines in a traceback."""

from __future__ import annotations

from collections.abc import Callable
from types import TracebackType
from typing import Any

_MOST_FRAMES = 40


def trace_of(traceback: TracebackType | None, relative: Callable[[str], str]) -> list[list[Any]]:
    """As `model.traces.Trace`. The innermost function counts from its first line to the one that raised."""
    places: dict[tuple[str, int], int] = {}
    innermost = None
    while traceback:
        code, line = traceback.tb_frame.f_code, traceback.tb_lineno or 0
        path = "/" if code.co_filename.startswith("<") else relative(code.co_filename)
        if not path.startswith("/") and "-packages/" not in path:
            innermost = (path, line)
            places[innermost] = line if code.co_name == "<module>" else min(code.co_firstlineno, line)
        traceback = traceback.tb_next
    trace = [[key[0], first if key == innermost else key[1], key[1]] for key, first in places.items()]
    return trace[-_MOST_FRAMES:]
