"""The value of a string or a number, however a language spells it."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING

from patchseal.languages.grammars import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

STRINGS = frozenset(
    """string string_literal interpreted_string_literal raw_string_literal rune_literal char_literal
    character_literal""".split()  # noqa: SIM905
)
NUMBER = re.compile(r"number|negative_literal|(int|float|\w*integer|\w*floating_point)_literal")
_NUMBER_SUFFIX = re.compile(r"[iuf](8|16|32|64|128|size)$|[ln]$")
_ESCAPE = re.compile(r"\\(?:u\{(\w{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = dict(zip("ntr0abfv", "\n\t\r\0\a\b\f\v", strict=True))
_QUOTED = re.compile(r"""(b?r?)#*(\"\"\"|["'`])(.*)\2#*""", re.DOTALL)


def string_value(node: Node) -> str:
    """Without the quotes, and with escapes resolved, so that the choice of quotes makes no difference."""
    quoted = _QUOTED.fullmatch(text_of(node))
    if quoted is None:
        return text_of(node)
    return quoted[3] if node.type == "raw_string_literal" else unescaped(quoted[3])


def number_value(node: Node) -> int | float | str:
    text = _NUMBER_SUFFIX.sub("", text_of(node).lower().replace("_", ""))
    with contextlib.suppress(ValueError):
        return int(text[:400], 0)
    with contextlib.suppress(ValueError):
        return float(text.rstrip("fd"))
    return text


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        with contextlib.suppress(ValueError, TypeError):
            return chr(int(escape[1] or escape[2] or escape[3], 16))
        return _CONTROLS.get(escape[4], escape[4] or "")

    return _ESCAPE.sub(character, text)
