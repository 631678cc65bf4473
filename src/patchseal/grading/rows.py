"""The rows of a file that is JSONL, a JSON list, or a JSON object keyed by instance."""

import json
import re
from collections.abc import Iterator
from typing import Any

from patchseal.model.errors import InputError
from patchseal.model.text import decode

_GAP = re.compile(r"[\s,:\ufeff]*")
_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()


def numbered_rows(data: bytes, name: str) -> Iterator[tuple[int, Any]]:
    """Each row with the line on which it starts. Raises InputError, naming the line, for bad JSON."""
    if data.startswith(b"PAR1"):
        remedy = "Convert it to JSONL, as `Dataset.to_json` of the `datasets` package does."
        raise InputError("invalid-json", f"{name}: this is a Parquet file. {remedy}")
    text = re.sub(r"\r\n?", "\n", decode(data))
    line, counted_to = 1, 0
    for position, row in _rows(text, name):
        line += text.count("\n", counted_to, position)
        counted_to = position
        yield line, row


def _rows(text: str, name: str) -> Iterator[tuple[int, Any]]:
    start = _after(_SPACE, text, 0)
    while start < len(text):
        value, end = _value_at(text, start, name)
        if isinstance(value, list):
            yield from _members(text, start, end)
        elif isinstance(value, dict) and value and all(isinstance(row, dict) for row in value.values()):
            members = _members(text, start, end)
            for (position, key), (_, row) in zip(members, members, strict=True):
                yield position, {"instance_id": key} | row
        else:
            yield start, value
        start = _after(_SPACE, text, end)


def _members(text: str, start: int, end: int) -> Iterator[tuple[int, Any]]:
    """The items of a valid list, or the keys and values of a valid object in turn."""
    position = _after(_GAP, text, start + 1)
    while position < end - 1:
        value, following = _DECODER.raw_decode(text, position)
        yield position, value
        position = _after(_GAP, text, following)


def _value_at(text: str, start: int, name: str) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        problem, line = "it is nested too deeply, or a number is too long", text.count("\n", 0, start) + 1
        if isinstance(error, json.JSONDecodeError):
            # A line of JSONL that is cut short shows only at the start of the next.
            first_line = text[start : error.pos].partition("\n")[0].rstrip()
            spans_lines = first_line.startswith("[") or first_line.endswith("{")
            problem, line = error.msg.removesuffix(" at"), error.lineno if spans_lines else line
        raise InputError(
            "invalid-json", f"{name}, line {line}: not valid JSON: {problem}. Correct that line."
        ) from None


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
