"""Which project of the tree a folder belongs to, and what its configuration says."""

import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from patchseal.model.config import validated
from patchseal.model.documents import MAX_TOML_BYTES, parse_toml
from patchseal.model.paths import upwards
from patchseal.model.text import decode
from patchseal.project.layout import PROJECT_MARKERS
from patchseal.session.site import Site
from patchseal.tree.files import read_file
from patchseal.tree.git import ObjectReader

_SAMPLE_FOLDERS = frozenset({"test", "tests", "testdata", "fixtures", "node_modules"})


class RepositoryConfig(Struct, frozen=True):
    table: dict[str, Any] = {}
    folder: str = ""


def project_folder(paths: Collection[str], here: str) -> str:
    """The nearest folder at or above `here` that is a project of its own; else the root."""
    candidates = [folder for folder in upwards(here) if _SAMPLE_FOLDERS.isdisjoint(folder.split("/"))]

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


def committed_config(site: Site, commit: str | None, folder: str) -> RepositoryConfig:
    if commit is None:
        return RepositoryConfig()
    git = site.workspace.git
    wanted = _config_paths(folder)
    items = [item for item in git.tree_of(commit, *wanted) if item.path in wanted and item.mode != "160000"]
    with ObjectReader(git) as objects:
        files = {item.path: objects.read(item.oid) for item in items}
    return config_in(files, folder, f" (as of {commit[:12]})")


def project_id(site: Site) -> str:
    """The project here, for verbs that need no task: as the tree's configuration now names it."""
    root = site.workspace.root
    here = folder_here(site)
    files = {
        path: read_file(root / path, "configuration", 8 * MAX_TOML_BYTES)
        for path in _config_paths(here)
        if (root / path).is_file()
    }
    return site.config(config_in(files, here).table).project.id or site.clone


def folder_here(site: Site) -> str:
    relative = site.cwd.relative_to(site.workspace.root)
    return "" if relative == Path() else relative.as_posix()


def _config_paths(folder: str) -> list[str]:
    names = ("patchseal.toml", "pyproject.toml")
    return [posixpath.join(place, name) for place in upwards(folder) for name in names]
