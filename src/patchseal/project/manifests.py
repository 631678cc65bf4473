"""Which projects of a repository depend on which, as their manifests say."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec import Struct

from patchseal.model.documents import parse_json, parse_toml
from patchseal.model.errors import InputError
from patchseal.model.text import decode

_LISTS_DEPENDENCIES = re.compile(r"(?i)dependenc|^sources$|^requires$")
_PACKAGE = re.compile(r"(?:workspace:|npm:)?(@?[\w./-]+)")
_GO_MODULE = re.compile(r'(?m)^module\s+"?([^\s"]+)')


class _Manifest(Struct):
    names: set[str] = set()
    needs: set[str] = set()
    """Names of packages."""
    folders: set[str] = set()
    """Folders of the tree that it depends on by path."""
    aliases: dict[str, str] = {}
    """The folder behind each name that a Cargo workspace defines for its members."""


def dependents_of(files: Mapping[str, bytes], folders: Collection[str]) -> dict[str, set[str]]:
    """For each of the project `folders`, those that depend on it directly.

    A manifest that cannot be parsed names nothing.
    """
    dependents: dict[str, set[str]] = defaultdict(set)
    for name in ("package.json", "pyproject.toml", "Cargo.toml", "go.mod"):
        paths = {folder: posixpath.join(folder, name) for folder in folders}
        manifests = {folder: _read(path, files[path]) for folder, path in paths.items() if path in files}
        homes = defaultdict(set)
        for folder, manifest in manifests.items():
            for package, home in (dict.fromkeys(manifest.names, folder) | manifest.aliases).items():
                homes[package].add(home)
        for folder, manifest in manifests.items():
            for needed in manifest.folders.union(*(homes[package] for package in manifest.needs)) - {folder}:
                dependents[needed].add(folder)
    return dependents


def _read(path: str, data: bytes) -> _Manifest:
    folder = posixpath.dirname(path)
    if path.endswith("go.mod"):
        text = decode(data)
        return _Manifest(set(_GO_MODULE.findall(text)), set(text.replace('"', " ").split()))
    try:
        document = parse_json(data, path) if path.endswith(".json") else parse_toml(data, path)
    except InputError:
        return _Manifest()
    manifest = _Manifest()
    for keys, value in _leaves(document):
        if keys in (("name",), ("project", "name"), ("package", "name"), ("tool", "poetry", "name")):
            manifest.names.add(_normal(value))
        elif keys[:2] == ("workspace", "dependencies"):
            if keys[-1] == "path":
                manifest.aliases[_normal(keys[2])] = _inside(folder, value)
        elif start := next((i + 1 for i, key in enumerate(keys) if _LISTS_DEPENDENCIES.search(key)), 0):
            # A package is a key in npm and Cargo, and the start of a string in Python and in an alias.
            named = filter(None, map(_PACKAGE.match, (*keys[start : start + 1], value)))
            manifest.needs |= {_normal(match[1]) for match in named}
            if keys[-1] == "path" or value.startswith(("file:", "link:", "workspace:.")):
                manifest.folders.add(_inside(folder, value.rpartition(":")[2]))
    return manifest


def _leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each scalar of a document as text, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, keys)
    else:
        yield keys, str(value)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _inside(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path
