"""The patchseal.toml that `init` writes, with its comments."""

import json
import posixpath
from collections.abc import Iterable

from msgspec import to_builtins

from patchseal.model.text import encodable
from patchseal.project.suites import Suite

_HEAD = "# patchseal reads this file as of a task's baseline, so commit it before the work begins.\n"
_ONE_SUITE = """
[tests]
runner = "%s"
timeout = "10m"
# build = ["make"]  # runs in each private copy before its tests
# paths = ["spec/**"]  # test-side files beyond the conventional ones
"""
_EVERY_SUITE = """
# What every suite has in common. Each of [[suites]] takes the same keys.
[tests]
timeout = "10m"
"""
_POLICY = """
# [policy]
# levels = { behaviour-changed = "block" }  # `patchseal explain` lists the codes
"""


def as_toml(runner: str) -> str:
    return _HEAD + _ONE_SUITE % runner + _POLICY


def suites_as_toml(suites: Iterable[Suite], folder: str) -> str:
    """For a file in `folder`. Each suite keeps what its own project's file said."""
    text = _HEAD + _EVERY_SUITE
    for suite in suites:
        place = {"name": suite.name, "folder": posixpath.relpath(suite.folder or ".", folder or ".")}
        keys = {key: encodable(value) for key, value in place.items()} | to_builtins(suite.config)
        text += "\n[[suites]]\n" + "".join(f"{key} = {_value(value)}\n" for key, value in keys.items())
    return text + _POLICY


def _value(value: object) -> str:
    """TOML writes strings, lists and truth as JSON does."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(key)} = {_value(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
