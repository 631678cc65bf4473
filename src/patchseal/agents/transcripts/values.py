"""JSON from formats that change without notice: a value of the wrong type reads as an empty one."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

Record = dict[str, Any]


def parse(data: object) -> object:
    """The value of JSON text, or None."""
    if not isinstance(data, bytes | str) or not data:
        return None
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    # JavaScript writes half a surrogate pair where it cuts a string, and Python writes NaN.
    try:
        return json.loads(data if isinstance(data, str) else data.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def well_formed(data: bytes) -> bool:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return parse(data) is not None
    return True


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def records_in(value: object) -> list[Record]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = as_record(value).get(key)
    return value


def string(value: object, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def texts_in(value: object) -> Iterator[str]:
    """Every string in a JSON value, keys aside."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending += reversed(item.values() if isinstance(item, dict) else item)


def all_text(value: object) -> str:
    return "\n".join(texts_in(value))


def text_of(content: object) -> str:
    """The words of a message whose content is a string or a list of parts. Reasoning is left out."""
    if isinstance(content, str):
        return content
    spoken = (None, "text", "output_text", "input_text")
    parts = (part for part in records_in(content) if part.get("type") in spoken and not part.get("thought"))
    return "\n\n".join(filter(None, (string(part, "text") for part in parts)))
