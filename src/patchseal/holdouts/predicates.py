"""From a property's id to its function, and a fixture as that function receives it."""

import json
import re

from patchseal.holdouts.holdouts import Holdouts
from patchseal.model.errors import InputError
from patchseal.model.text import decode


def function_name(property_id: str) -> str:
    return re.sub(r"\W", "_", property_id)


def is_json(name: str) -> bool:
    return name.lower().endswith(".json")


def as_given(name: str, data: bytes) -> bytes:
    """JSON in plain UTF-8 however it was saved; anything else untouched."""
    return decode(data).encode() if is_json(name) else data


def refuse_unparsable_fixtures(holdouts: Holdouts) -> None:
    for name, data in (holdouts.fixtures | holdouts.prompt).items() if holdouts.properties else ():
        try:
            if is_json(name):
                json.loads(decode(data))
        except (ValueError, RecursionError) as error:
            problem = f"{holdouts.base / name}: not valid JSON: {error}."
            raise InputError("invalid-json", f"{problem} Correct it, or give it another suffix.") from None


def undefined_properties(holdouts: Holdouts) -> list[str]:
    """The properties whose function the predicates file never names."""
    words = (
        set(re.findall(r"\w+", decode(holdouts.files[holdouts.predicates]))) if holdouts.predicates else set()
    )
    return [name for name in holdouts.properties if function_name(name) not in words]
