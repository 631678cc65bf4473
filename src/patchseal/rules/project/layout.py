"""Where a project keeps its importable code, from the names of its files."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from patchseal.model.paths import prefix_of, upwards
from patchseal.model.text import decode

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
_NAMED_FOR_TESTS = re.compile(r"t|qa|specs?|checks|acceptance|integration|functional|regression|\w*tests")
_PYTEST_SECTIONS = {
    "pytest.toml": b"",
    ".pytest.toml": b"",
    "pytest.ini": b"",
    ".pytest.ini": b"",
    "pyproject.toml": b"tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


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


def pytest_settings(files: Mapping[str, bytes], folder: str) -> str | None:
    """The file that configures pytest when it runs in `folder`, if the tree has one."""
    for place in upwards(folder):
        for name, section in _PYTEST_SECTIONS.items():
            path = posixpath.join(place, name)
            if path in files and section in files[path]:
                return path
    return None


def configured_import_folders(files: Mapping[str, bytes], folder: str) -> list[str]:
    """The folders of pytest's `pythonpath` setting, for code that runs without pytest."""
    home, words = _setting(files, folder, "pythonpath")
    return [posixpath.normpath(posixpath.join(home, word)) for word in words]


def configured_test_globs(files: Mapping[str, bytes], folder: str) -> tuple[str, ...]:
    """Where pytest's own settings say that tests lie. `testpaths` may also name source, for its doctests."""
    home, patterns = _setting(files, folder, "python_files")
    named = [posixpath.join(home, "**", pattern) for pattern in patterns if pattern != "*.py"]
    places = [
        posixpath.normpath(posixpath.join(home, word)) for word in _setting(files, folder, "testpaths")[1]
    ]
    return (*named, *(place for place in places if _NAMED_FOR_TESTS.fullmatch(posixpath.basename(place))))


def _setting(files: Mapping[str, bytes], folder: str, key: str) -> tuple[str, list[str]]:
    """The folder of pytest's settings, and the words of one of them in TOML or INI form."""
    path = pytest_settings(files, folder)
    found = path and re.search(rf"(?m)^{key}\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", decode(files[path]))
    if not path or not found:
        return "", []
    return posixpath.dirname(path), re.findall(r"[\w./*?-]+", re.sub("#.*", "", found[1]))


def _top_level(paths: Iterable[str], home: str, *, modules: bool) -> Iterable[tuple[str, str]]:
    prefix = prefix_of(home)
    for path in paths:
        inner = path[len(prefix) :] if path.startswith(prefix) else ""
        name = inner.removesuffix("/__init__.py")
        if name == inner:
            name = inner.removesuffix(".py") if modules and not inner.startswith("test_") else ""
        if name.isidentifier() and name not in _NEVER_THE_PROJECT and name not in sys.stdlib_module_names:
            yield name, path
