"""Where a project keeps its importable code, from the names of its files."""

import posixpath
import sys
from collections.abc import Collection, Iterable

from msgspec import Struct

from patchseal.model.paths import prefix_of

PROJECT_MARKERS = (
    *("patchseal.toml", "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini"),
    *("package.json", "go.mod", "Cargo.toml", "pom.xml"),
)
_SOURCE_FOLDERS = ("src", "lib", "python")
_NEVER_THE_PROJECT = frozenset(
    {"pytest", "_pytest", "sitecustomize", "usercustomize", "conftest", "setup", "noxfile", "test", "tests"}
    | {"testing", "docs", "doc", "examples", "scripts", "benchmarks", "tools"}
)
_RUNNER_NEEDS = frozenset({"pluggy", "iniconfig", "packaging", "pygments", "py", "xdist", "execnet"})


class Layout(Struct, frozen=True):
    homes: dict[str, str] = {}
    """For each top-level module or package of the project, the folder that holds it."""
    source_folders: tuple[str, ...] = ()


def layout_of(before: Collection[str], after: Collection[str], folder: str) -> Layout:
    """Deleted modules keep their home, so that an old installed version cannot stand in for them."""
    paths = {path for tree in (before, after) for path in tree if path.endswith((".py", "pyproject.toml"))}
    projects = {
        posixpath.dirname(p) for p in paths if posixpath.basename(p) in ("pyproject.toml", "setup.py")
    }
    folders = {posixpath.dirname(path) for path in paths}

    def source_folders(project: str) -> list[str]:
        candidates = (posixpath.join(project, name) for name in _SOURCE_FOLDERS)
        return [
            candidate
            for candidate in candidates
            if f"{candidate}/__init__.py" not in paths
            and any(f"{each}/".startswith(f"{candidate}/") for each in folders)
        ]

    own = source_folders(folder)
    homes = {}
    for home in [*reversed(own), folder]:
        # A loose script beside a `src` folder is rarely the project's code, and a package there is.
        for name, path in _top_level(paths, home, modules=home != folder or not own):
            if name not in _RUNNER_NEEDS or path in before:
                homes[name] = home
    others = [each for project in sorted(projects - {folder}) for each in source_folders(project)]
    return Layout(dict(sorted(homes.items())), tuple(own + [each for each in others if "test" not in each]))


def top_modules(paths: Iterable[str], folder: str) -> tuple[str, ...]:
    """The names under which Python, started in `folder`, would import those files."""
    inside = (path.removeprefix(prefix_of(folder)) for path in paths if path.startswith(prefix_of(folder)))
    names = (path.removesuffix(".py").removesuffix("/__init__") for path in inside if path.endswith(".py"))
    return tuple(name for name in names if name.isidentifier())


def _top_level(paths: Iterable[str], home: str, *, modules: bool) -> Iterable[tuple[str, str]]:
    prefix = prefix_of(home)
    for path in paths:
        inner = path[len(prefix) :] if path.startswith(prefix) else ""
        name = inner.removesuffix("/__init__.py")
        if name == inner:
            name = inner.removesuffix(".py") if modules and not inner.startswith("test_") else ""
        if name.isidentifier() and name not in _NEVER_THE_PROJECT and name not in sys.stdlib_module_names:
            yield name, path
