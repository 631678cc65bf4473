"""A result as one JSON object."""

import json

import msgspec


def as_json(result: object) -> str:
    """In ASCII, so that no locale can change it and nothing in it can steer a terminal or a CI log."""
    return json.dumps(msgspec.to_builtins(result), indent=2).replace("##[", "#\\u0023[")
