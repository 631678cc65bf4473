"""What a project's own pytest settings say of where its tests and code lie."""

import posixpath
import re
from collections.abc import Mapping

from patchseal.model.paths import upwards
from patchseal.model.text import decode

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
