"""Lines for a terminal. All text passes through `visible`, so nobody else's can move the cursor."""

import re
import textwrap
from collections.abc import Iterable
from typing import Literal

from patchseal.model.text import visible

Style = Literal["plain", "bold", "dim", "red", "green", "yellow", "cyan", "alarm", "calm"]
_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_CODES |= {"alarm": "1;31", "calm": "1;32"}
_LABEL_WIDTH = 10


class Screen:
    def __init__(self, *, colour: bool = False, width: int | None = None) -> None:
        """With no `width`, as in a pipe, lines are not wrapped."""
        self._colour = colour
        self._width = width
        self._lines: list[str] = []

    def line(self, *pieces: str | tuple[str, Style]) -> None:
        line = "".join(self._painted(*((p, "plain") if isinstance(p, str) else p)) for p in pieces)
        # A CI log takes `::` at the start of a line, and `##[` anywhere in one, as a command.
        self._lines.append(re.sub(r"^(\s*):(?=:)", r"\1<U+003A>", line).replace("##[", "#<U+0023>["))

    def paragraph(self, text: str, indent: int = 0, style: Style = "plain", label: str = "") -> None:
        """Text that may wrap, hanging after an optional label."""
        room = self._width - indent - len(label) if self._width else None
        parts = (
            textwrap.wrap(visible(text), max(room, 20), break_long_words=False, break_on_hyphens=False)
            if room
            else []
        )
        for index, part in enumerate(parts or [text]):
            self.line(" " * indent, (label if index == 0 else " " * len(label), "dim"), (part, style))

    def field(self, label: str, text: str, style: Style = "plain") -> None:
        self.paragraph(text, 2, style, label.ljust(_LABEL_WIDTH))

    def fields(self, label: str, lines: Iterable[str]) -> None:
        """Only the first has the label."""
        for index, line in enumerate(lines):
            self.field("" if index else label, line)

    def verbatim(self, label: str, text: str) -> None:
        """A field whose lines keep their breaks and indentation, as code needs."""
        for index, line in enumerate(text.splitlines()):
            self.line("  ", (("" if index else label).ljust(_LABEL_WIDTH), "dim"), line)

    def text(self) -> str:
        return "\n".join(self._lines)

    def _painted(self, text: str, style: Style) -> str:
        shown = visible(text, keep="\t")
        return (
            f"\x1b[{_CODES[style]}m{shown}\x1b[0m" if self._colour and style != "plain" and shown else shown
        )
