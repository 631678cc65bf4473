"""The project here, as the work tree or a commit configures it."""

import posixpath
from pathlib import Path

from patchseal.model.documents import MAX_TOML_BYTES
from patchseal.model.paths import upwards
from patchseal.project.configuration import RepositoryConfig, config_in
from patchseal.session.site import Site
from patchseal.tree.files import read_file
from patchseal.tree.git import ObjectReader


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
