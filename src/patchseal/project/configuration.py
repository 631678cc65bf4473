"""Which project of a tree a folder belongs to, and what its configuration says."""

import posixpath
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct

from patchseal.model.config import validated
from patchseal.model.documents import parse_toml
from patchseal.model.paths import upwards
from patchseal.model.text import decode
from patchseal.project.layout import PROJECT_MARKERS

_SAMPLE_FOLDERS = frozenset({"test", "tests", "testdata", "fixtures", "node_modules"})


class RepositoryConfig(Struct, frozen=True):
    table: dict[str, Any] = {}
    folder: str = ""


def is_sample_folder(folder: str) -> bool:
    """Whether a manifest there belongs to a test's sample or a dependency, and marks no project."""
    return not _SAMPLE_FOLDERS.isdisjoint(folder.split("/"))


def project_folder(paths: Collection[str], here: str) -> str:
    """The nearest folder at or above `here` that is a project of its own; else the root."""
    candidates = [folder for folder in upwards(here) if not is_sample_folder(folder)]

    def is_marked(folder: str) -> bool:
        return any(posixpath.join(folder, name) in paths for name in PROJECT_MARKERS)

    def has_tests(folder: str) -> bool:
        return any(path.startswith(posixpath.join(folder, "tests/")) for path in paths)

    return next(filter(is_marked, candidates), None) or (
        "" if is_marked("") or has_tests("") else next(filter(has_tests, candidates), "")
    )


def config_in(files: Mapping[str, bytes], folder: str, label: str = "") -> RepositoryConfig:
    """The nearest configuration at or above `folder`. `label` says which version of the file it is."""
    for place in upwards(folder):
        own, shared = posixpath.join(place, "patchseal.toml"), posixpath.join(place, "pyproject.toml")
        if own in files:
            return RepositoryConfig(validated(parse_toml(files[own], own + label), own + label), place)
        # A broken pyproject.toml that says nothing of patchseal may be the very bug to fix.
        if shared in files and "patchseal" in decode(files[shared]):
            tools = parse_toml(files[shared], shared + label).get("tool")
            if isinstance(tools, dict) and "patchseal" in tools:
                return RepositoryConfig(
                    validated(tools["patchseal"], f"{shared}{label}: [tool.patchseal]"), place
                )
    return RepositoryConfig()
