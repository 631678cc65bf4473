"""Cargo.toml, pom.xml and vite.config.*, taken apart into what governs tests and what governs the build."""

import itertools
import re
from typing import Any

from patchseal.languages.grammars import parse
from patchseal.model.errors import InputError

Parts = tuple[dict[str, Any], dict[str, Any]]
"""The harness, and the rest."""

_TARGET_KEYS = ("test", "doctest", "harness")
_VITE_KEYS = (b"test", b"alias", b"transform", b"load", b"resolveId")
_MAVEN_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin")
_MAVEN_ELEMENTS = re.compile(
    r"skipTests|maven\.test\..*|surefire\..*|test|(excludedG|g)roups|argLine|test[A-Z]\w*"
)


def of_cargo(manifest: dict[str, Any]) -> Parts:
    """Keys of the harness are paths into the manifest. Tests inherit the `dev` profile."""
    tables: dict[str, tuple[Any, tuple[str, ...]]] = {
        "": (manifest, ("test",)),
        "package": (manifest.get("package"), ("autotests",)),
        "profile": (manifest.get("profile"), ("test", "dev")),
        "lib": (manifest.get("lib"), _TARGET_KEYS),
    }
    programs = manifest.get("bin")
    for program in programs if isinstance(programs, list) else ():
        tables[f"bin {program.get('name') if isinstance(program, dict) else ''}"] = (program, _TARGET_KEYS)
    harness = {
        f"{place}/{key}": table.pop(key)
        for place, (table, keys) in tables.items()
        for key in keys
        if isinstance(table, dict) and key in table
    }
    return harness, {key: value for key, value in manifest.items() if value != {} or key == "workspace"}


def cargo_manifest(harness: dict[str, Any], rest: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `of_cargo`."""
    for path, value in harness.items():
        place, _, key = path.rpartition("/")
        if place.startswith("bin "):
            tables = [each for each in rest.get("bin", ()) if f"bin {each.get('name')}" == place]
        else:
            tables = [rest.setdefault(place, {}) if place else rest]
        for table in tables:
            table[key] = value
    return rest


def of_pom(data: bytes) -> Parts:
    from xml.etree import ElementTree

    if b"<!ENTITY" in data:
        raise InputError("invalid-xml", "it declares entities")
    try:
        pending = [(ElementTree.fromstring(data), "", False)]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError("invalid-xml", str(error)) from None
    harness, rest = list[tuple[str, str]](), list[tuple[str, str]]()
    while pending:
        element, outer, is_harness = pending.pop()
        tag = element.tag.rpartition("}")[2]
        is_plugin = tag == "plugin" and (element.findtext("{*}artifactId") or "").strip() in _MAVEN_PLUGINS
        is_harness |= is_plugin or bool(_MAVEN_ELEMENTS.fullmatch(tag))
        if text := (element.text or "").strip():
            # Another version of the plugin runs the same tests.
            (harness if is_harness and tag != "version" else rest).append((f"{outer}/{tag}", text))
        pending += [(child, f"{outer[-200:]}/{tag}", is_harness) for child in element]
    return ({"tests": harness} if harness else {}), {"build": rest}


def of_vite(path: str, data: bytes) -> Parts:
    """`test`, aliases and the hooks of inline plugins are harness, with whatever they name in the file."""
    root = parse(path, data)
    pending, harness, rest = [(root, False)], list[bytes](), list[bytes]()
    while pending:
        node, is_harness = pending.pop()
        if node.type in ("pair", "method_definition", "shorthand_property_identifier"):
            key = node.child_by_field_name("key") or node.child_by_field_name("name") or node
            is_harness |= (key.text or b"").strip(b"\"'") in _VITE_KEYS
        if not node.children and not node.is_extra and node.type not in (",", ";", '"', "'"):
            (harness if is_harness else rest).append(node.text or b"")
        pending += [(child, is_harness) for child in reversed(node.children)]
    names = {
        name for word, name in itertools.pairwise(rest) if word in (b"const", b"let", b"var", b"function")
    }
    if root.has_error or not names.isdisjoint(harness):
        return {"all": harness + rest}, {}
    return ({"tests": harness} if harness else {}), {"build": rest}
