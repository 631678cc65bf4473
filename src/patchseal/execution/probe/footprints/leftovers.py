"""What a test leaves behind for later ones: in the process, and in the values of shared fixtures.

Looking runs none of the tested code.
"""

from __future__ import annotations

import _imp
import os
import sys
from _locale import LC_ALL, setlocale
from gc import get_referents

from . import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

# Held from before any test runs, since tests replace these.
_getcwd, _environment = os.getcwd, os.environ._data  # type: ignore[attr-defined]
_PLAIN = frozenset({int, float, bool, str, bytes, type(None)})
_CONTAINERS: tuple[Any, ...] = (list, tuple, set)
_MOST_OBJECTS = 300


class Leftovers:
    def __init__(self, root: str) -> None:
        self._root = root
        self._at_start: dict[Any, Any] = {}
        self._at_pause: dict[Any, Any] = {}
        self._values: dict[str, tuple[object, list[object]]] = {}

    def share(self, scope: str, value: object) -> None:
        self._values[scope] = (value, _shape_of(value))

    def unshare(self, scope: str) -> None:
        self._values.pop(scope, None)

    def begin(self) -> None:
        self._at_start = _process_state()

    def pause(self) -> None:
        """What a shared fixture or an import does until `resume` is not the test's doing."""
        self._at_pause = _process_state()

    def resume(self) -> None:
        now = _process_state()
        for key in _differing(self._at_pause, now):
            self._at_start.pop(key, None)
            self._at_start.update({key: now[key]} if key in now else {})

    def end(self, scopes: Iterable[str]) -> Iterator[str]:
        """The marks of a test that used those scopes."""
        now = _process_state()
        for key in _differing(self._at_start, now):
            # A variable may hold a secret.
            value = str(now.get(key)).replace(self._root, "").encode("utf-8", "replace")
            yield f"{marks.PROCESS_STATE}{os.fsdecode(key)}={_imp.source_hash(0, value).hex()[:6]}"
        for scope in self._values.keys() & scopes:
            shared, before = self._values[scope]
            self.share(scope, shared)
            if self._values[scope][1] != before:
                yield marks.LEFT_IN + scope


def _process_state() -> dict[Any, Any]:
    state: dict[Any, Any] = dict(_environment)
    state["the recursion limit"], state["the locale"] = sys.getrecursionlimit(), setlocale(LC_ALL)
    state.pop(b"PYTEST_CURRENT_TEST", None)
    # A test may have removed the folder, or replaced a module.
    try:
        state["the working folder"] = _getcwd()
        if "logging" in sys.modules and (level := sys.modules["logging"].root.manager.disable):
            state["the level of logging"] = level
        context = sys.modules["_decimal"].getcontext() if "_decimal" in sys.modules else None
        if context and (context.prec, context.rounding) != (28, "ROUND_HALF_EVEN"):
            state["the decimal context"] = (context.prec, context.rounding)
    except (OSError, AttributeError):
        pass
    return state


def _differing(one: dict[Any, Any], other: dict[Any, Any]) -> list[Any]:
    return [] if one == other else [key for key in {*one, *other} if one.get(key) != other.get(key)]


def _shape_of(value: object) -> list[object]:
    """Differs once the value, or something near the top of it, has been changed."""
    shape: list[object] = []
    objects: list[Any] = [value]
    for each in objects:
        kind, room = type(each), range(_MOST_OBJECTS - len(objects))
        base = dict if issubclass(kind, dict) else next((c for c in _CONTAINERS if issubclass(kind, c)), None)
        try:
            if kind in _PLAIN:
                shape.append(each)
            elif base:
                shape.append(base.__len__(each))
                items = dict.values(each) if base is dict else base.__iter__(each)
                objects += [item for _, item in zip(room, items)]
            else:
                shape.append(id(each))
                if room and not issubclass(kind, (type, type(sys), type(_shape_of))):
                    objects += get_referents(each)[: len(room)]
        except (RuntimeError, TypeError):
            shape.append(object())  # Another thread is changing it.
    return shape
