"""The packages of a Go module that have tests, from its files alone."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping

from patchseal.languages.definitions import language_of
from patchseal.model.paths import prefix_of, upwards
from patchseal.model.text import decode

_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)


class Module:
    def __init__(self, files: Mapping[str, bytes], folder: str) -> None:
        self._files = files
        self.test_files: dict[str, list[str]] = defaultdict(list)
        """By the import path of their package, for every module at or below `folder`."""
        self.own: list[str] = []
        """The packages among those that `./...` means in `folder`."""
        names = {
            posixpath.dirname(path): found[1]
            for path in files
            if posixpath.basename(path) == "go.mod" and (found := _MODULE.search(decode(files[path])))
        }
        own_home = next((place for place in upwards(folder) if place in names), None)
        for path in sorted(path for path in files if _is_test_file(path, prefix_of(folder))):
            place = posixpath.dirname(path)
            if (home := next((each for each in upwards(place) if each in names), None)) is not None:
                package = posixpath.join(names[home], place[len(home) :].lstrip("/")).rstrip("/")
                self.own += [package] if home == own_home and package not in self.test_files else []
                self.test_files[package].append(path)
        self.test_files = dict(self.test_files)
        self.tests_in = functools.cache(self._tests_in)

    def _tests_in(self, path: str) -> dict[str, int]:
        """The line of each."""
        return {name: found.line for name, found in language_of(path).tests(self._files[path]).items()}

    def place_of(self, package: str, test: str) -> tuple[str | None, int | None]:
        """A subtest is in its parent's file, unless it is a suite's method."""
        paths = self.test_files.get(package, [])
        for name in reversed(test.split("/")[:2]):
            mentions = [path for path in paths if name.encode() in self._files[path]]
            if found := [path for path in mentions if name in self.tests_in(path)]:
                return found[0], self.tests_in(found[0])[name]
        return (paths[0] if paths else None), None


def _is_test_file(path: str, prefix: str) -> bool:
    if not path.endswith("_test.go") or not path.startswith(prefix):
        return False
    parts = path[len(prefix) :].split("/")
    return not any(part in ("testdata", "vendor") or part.startswith(("_", ".")) for part in parts)
