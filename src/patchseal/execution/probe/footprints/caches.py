"""Which of the project's `functools` caches were used. A hit runs no Python code, so it leaves no mark."""

from __future__ import annotations

import functools
from _weakref import ref

from . import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recorder import Recorder


class Caches:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._known: dict[Any, tuple[str, tuple[int, int]]] = {}

    def install(self) -> None:
        """`lru_cache` hands each cache that it makes to `update_wrapper`."""
        update_wrapper, kind = functools.update_wrapper, functools._lru_cache_wrapper

        @functools.wraps(update_wrapper)
        def noticing(wrapper: Any, wrapped: Any, *more: Any, **options: Any) -> Any:
            if type(wrapper) is kind and self._recorder.is_asked_by_project():
                self._known[ref(wrapper)] = (self._mark_for(wrapped), (0, 0))
            return update_wrapper(wrapper, wrapped, *more, **options)

        functools.update_wrapper = noticing

    def take(self) -> tuple[list[str], list[str]]:
        """The marks of the caches used since the last call, and of those filled by code that is no scope."""
        used, filled = [], []
        for reference, (mark, before) in list(self._known.items()):
            cache = reference()
            if cache is None:
                self._known.pop(reference, None)
            elif (now := type(cache).cache_info(cache)[:2]) != before:
                self._known[reference] = (mark, now)
                used.append(mark)
                if now[1] != before[1] and mark.startswith(marks.SHARED):
                    filled.append(mark)
        return used, filled

    def _mark_for(self, function: Any) -> str:
        code = getattr(function, "__code__", None)
        if code and not {marks.ENTER, marks.CALL}.isdisjoint(code.co_names) and (mark := marks.of_code(code)):
            return mark
        return f"{marks.SHARED}cache {getattr(function, '__qualname__', '')} in {self._recorder.asker()}"
