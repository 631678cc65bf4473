"""JSON and TOML that people wrote, read into typed values or refused with the file and the field."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from patchseal.model.errors import InputError
from patchseal.model.text import decode

T = TypeVar("T")

MAX_JSON_BYTES = 64 << 20
MAX_TOML_BYTES = 1 << 20
MAX_NESTING = 100
MAX_DOTS_IN_KEYS = 50_000

_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_DOTTED_KEY = rf"(?m)(?:^|[\[{{,])[ \t]*+((?:{_KEY_PART})++)"


def parse_json(data: bytes, name: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        value = dict(pairs)
        if len(value) < len(pairs):
            seen: set[str] = set()
            for key, _ in pairs:
                if key in seen:
                    raise ValueError(f"the key `{key}` appears twice in one object")
                seen.add(key)
        return value

    refuse_larger(len(data), MAX_JSON_BYTES, name)
    try:
        return _shallow(json.loads(decode(data), object_pairs_hook=unique), name)
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        raise InputError("invalid-json", f"{name}: not valid JSON: {error}. Correct the file.") from None


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    import tomllib

    refuse_larger(len(data), MAX_TOML_BYTES, name)
    text = re.sub(r"\r\n?", "\n", decode(data))
    # The parser's memory grows with the square of the parts of one dotted key, and by a kilobyte for each.
    parts = [
        len(re.findall(_KEY_PART, key))
        for key in re.findall(_DOTTED_KEY, text)
        if not re.fullmatch(r"[-\d_]+\.", key)
    ]
    if max(parts, default=0) >= MAX_NESTING:
        raise _too_deep(name)
    if sum(parts) > MAX_DOTS_IN_KEYS:
        raise InputError(
            "too-large", f"{name}: its keys have over {MAX_DOTS_IN_KEYS:,} dots. Make it smaller."
        )
    try:
        return _shallow(tomllib.loads(text), name)
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        raise InputError("invalid-toml", f"{name}: not valid TOML: {error}. Correct the file.") from None


def typed(value: Any, kind: type[T], name: str, code: str, examples: Mapping[str, str] | None = None) -> T:
    """`value` as a `kind`, or an error with `code` that names the file and the field.

    `examples` say, by a field's own name, what to write there.
    """
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem = str(error).replace("`$.", "`").replace(" - at ", " at ")
        field = re.search(r" at `(?:.*\.)?(\w+)(?:\[.*\])?`$", problem)
        example = field and "unknown field" not in problem and (examples or {}).get(field[1])
        remedy = f"Write {example}." if example else "Correct that field."
        raise InputError(code, f"{name}: {problem}. {remedy}") from None


def refuse_larger(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError("too-large", f"{name}: larger than the limit of {limit >> 20} MiB. Make it smaller.")


def _too_deep(name: str) -> InputError:
    return InputError("too-deep", f"{name}: nested deeper than the limit of {MAX_NESTING}. Flatten it.")


def _shallow(value: T, name: str) -> T:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return value
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    raise _too_deep(name)
