"""Files that are part harness and part source, taken apart and put together by section."""

import configparser
import io
import json
import posixpath
import re
from typing import Any

from msgspec import Struct

from patchseal.model.documents import parse_json, parse_toml
from patchseal.model.errors import InputError
from patchseal.model.text import decode
from patchseal.project import build_settings
from patchseal.project.roles import JAVASCRIPT

_HARNESS_TOOLS = ("pytest", "coverage", "tox")
_HARNESS_INI = re.compile(r"(tool:)?pytest|coverage:.*|tox(:.*)?|testenv.*")
_HARNESS_JSON = ("jest", "vitest", "mocha", "ava", "nyc", "c8", "jest-junit")


class Sections(Struct, frozen=True):
    harness: dict[str, Any] = {}
    policy: dict[str, Any] = {}
    source: dict[str, Any] = {}


def sections(path: str, data: bytes | None) -> Sections | None:
    """None if the file cannot be parsed. An absent file has empty sections."""
    if data is None:
        return Sections()
    try:
        if path.endswith("Cargo.toml"):
            return _from_parts(build_settings.of_cargo(parse_toml(data, path)))
        if path.endswith(".xml"):
            return _from_parts(build_settings.of_pom(data))
        if path.endswith(JAVASCRIPT):
            return _from_parts(build_settings.of_vite(path, data))
        if path.endswith(".toml"):
            return _from_toml(parse_toml(data, path))
        if path.endswith(".json"):
            return _from_json(parse_json(data, path))
        return _from_ini(decode(data))
    except (InputError, configparser.Error):
        return None


def combined(path: str, source_from: bytes | None, harness_from: bytes | None) -> bytes | None:
    """The file with the source sections of one version and the harness sections of the other."""
    code, tests = sections(path, source_from), sections(path, harness_from)
    if code is None or tests is None or code.harness == tests.harness:
        return source_from
    # Where both parts of a script or a pom.xml changed, the whole file goes with the harness.
    if code.source == tests.source or path.endswith((".xml", *JAVASCRIPT)):
        return harness_from
    if path.endswith(".toml"):
        import tomli_w

        if path.endswith("Cargo.toml"):
            return (
                source_from
                and tomli_w.dumps(build_settings.cargo_manifest(tests.harness, code.source)).encode()
            )
        return tomli_w.dumps(code.source | {"tool": code.source.get("tool", {}) | tests.harness}).encode()
    if posixpath.basename(path) == "package.json":
        scripts = code.source.get("scripts", {}) | tests.harness.get("scripts", {})
        return json.dumps(code.source | tests.harness | {"scripts": scripts}, indent=2).encode()
    parser, text = _ini_parser(), io.StringIO()
    parser.read_dict(code.source | tests.harness)
    parser.write(text)
    return text.getvalue().encode()


def _from_parts(parts: build_settings.Parts) -> Sections:
    return Sections(parts[0], {}, parts[1])


def _from_toml(document: dict[str, Any]) -> Sections:
    tools = document.pop("tool") if isinstance(document.get("tool"), dict) else {}
    harness = {name: tools.pop(name) for name in _HARNESS_TOOLS if name in tools}
    policy = {"patchseal": tools.pop("patchseal")} if "patchseal" in tools else {}
    if "tool" in document:
        raise InputError("invalid-toml", "`tool` is not a table")
    return Sections(harness, policy, document | ({"tool": tools} if tools else {}))


def _from_json(document: Any) -> Sections | None:
    if not isinstance(document, dict) or not isinstance(document.get("scripts", {}), dict):
        return None
    harness = {name: document.pop(name) for name in _HARNESS_JSON if name in document}
    scripts = document.pop("scripts", {})
    if test_scripts := {name: scripts.pop(name) for name in list(scripts) if "test" in name}:
        harness["scripts"] = test_scripts
    return Sections(harness, {}, document | ({"scripts": scripts} if scripts else {}))


def _from_ini(text: str) -> Sections:
    parser = _ini_parser()
    try:
        parser.read_string(text)
    except AttributeError:  # Its answer to an indented line below a key that has no value.
        raise configparser.Error from None
    every = {name: dict(parser[name]) for name in parser.sections()}
    harness = {name: keys for name, keys in every.items() if _HARNESS_INI.fullmatch(name)}
    return Sections(harness, {}, {name: keys for name, keys in every.items() if name not in harness})


def _ini_parser() -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    return parser
