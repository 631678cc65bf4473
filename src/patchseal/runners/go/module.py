"""The packages of a Go module that have tests, from its files alone."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping

from patchseal.languages.definitions import language_of
from patchseal.languages.grammars import parse, text_of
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
        self._names = module_names(files)
        self._own_home, self._prefix = self._home_of(folder), prefix_of(folder)
        for path in sorted(path for path in files if path.endswith("_test.go")):
            if package := self.package_of(path):
                self.own += [package] if self.is_own(path) and package not in self.test_files else []
                self.test_files[package].append(path)
        self.test_files = dict(self.test_files)
        self.tests_in = functools.cache(self._tests_in)
        self._sources_of = functools.lru_cache(maxsize=1)(
            lambda package: {path: files[path] for path in self.test_files.get(package, ())}
        )

    def package_of(self, path: str) -> str | None:
        """The import path, for a file at or below the folder that Go would build."""
        place = posixpath.dirname(path)
        home = self._home_of(place)
        if home is None or not path.startswith(self._prefix) or not is_built(path[len(self._prefix) :]):
            return None
        return posixpath.join(self._names[home], place[len(home) :].lstrip("/")).rstrip("/")

    def is_own(self, path: str) -> bool:
        return self._home_of(posixpath.dirname(path)) == self._own_home

    def _home_of(self, folder: str) -> str | None:
        return next((place for place in upwards(folder) if place in self._names), None)

    def _tests_in(self, path: str) -> dict[str, int]:
        """The line of each."""
        return {title.text: title.line for title in language_of(path).titles(self._files[path])}

    def place_of(self, package: str, test: str, *, with_line: bool) -> tuple[str | None, int | None]:
        """A subtest is in its parent's file, unless it is a suite's method. Only a doubt needs a parse."""
        sources, names = self._sources_of(package), test.split("/")[:2]
        for name in (name for name in reversed(names) if name == names[0] or name.startswith("Test")):
            mentions = [path for path, source in sources.items() if name.encode() in source]
            if len(mentions) == 1 and name == names[0] and not with_line:
                return mentions[0], None
            if found := [path for path in mentions if name in self.tests_in(path)]:
                return found[0], self.tests_in(found[0])[name]
        return next(iter(sources), None), None


def module_names(files: Mapping[str, bytes]) -> dict[str, str]:
    """By folder."""
    return {
        posixpath.dirname(path): found[1]
        for path in files
        if posixpath.basename(path) == "go.mod" and (found := _MODULE.search(decode(files[path])))
    }


def unconstrained_package(source: bytes) -> str | None:
    """The name in a file's package clause, unless a build constraint comes before it."""
    for node in parse("any.go", source).named_children:
        if node.type == "package_clause":
            return text_of(node.named_children[0])
        if text_of(node).startswith(("//go:build ", "// +build ")):
            break
    return None


def is_built(path: str) -> bool:
    """Whether it is a Go file that `./...` takes in."""
    skipped = (part in ("testdata", "vendor") or part.startswith(("_", ".")) for part in path.split("/"))
    return path.endswith(".go") and not any(skipped)
