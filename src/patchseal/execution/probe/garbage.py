"""Sparing the runner the searches for garbage that find next to none. Tests see the collector as it was."""

from __future__ import annotations

import gc

_WHILE_LOADING = 200_003
"""An odd number, so that it is not taken for the project's own choice."""


class Collector:
    def __init__(self) -> None:
        """What is imported and collected from now on mostly lasts to the end of the run."""
        self._usual = gc.get_threshold()[0]
        if self._usual:
            gc.set_threshold(_WHILE_LOADING)

    def before_tests(self) -> None:
        if gc.get_threshold()[0] == _WHILE_LOADING:
            gc.set_threshold(self._usual)
            # The first test must not be blamed for a warning from what loading left behind.
            gc.collect(1)

    def after_tests(self) -> None:
        """pytest and the interpreter would each search all that is left, several times over."""
        gc.collect()
        gc.freeze()
