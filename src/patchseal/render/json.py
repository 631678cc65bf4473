"""A result as one JSON object."""

import json

import msgspec


def as_json(result: object) -> str:
    """In ASCII, so that no terminal or locale can change it, and nothing in it can steer a terminal."""
    return json.dumps(msgspec.to_builtins(result), indent=2)
