"""The reasoning about a file's use that is the same in every language."""

import abc
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping

from patchseal.languages.definitions import language_of
from patchseal.model.patch import TEST_SIDE, Role
from patchseal.model.paths import prefix_of, upwards

_NAMED_FOR_TESTS = re.compile(
    r"(^|[/._-]|(?<=[a-z])(?=[A-Z]))([Tt]est(ing|s|utils?|helpers?|lib|support|kit)?|[Ss]pec|[Mm]ocks?"
    r"|[Ff]ixtures?|[Aa]ssert(ions|s)?)([/._-]|(?=[A-Z])|$)"
)
_MANIFESTS = ("package.json", "go.mod", "Cargo.toml", "pyproject.toml", "setup.py")
_MOST_STEPS = 4
"""From a file to a helper that imports it, and on towards a test."""


class Usage(abc.ABC):
    def __init__(
        self, by_name: Callable[[str], Role], files: Mapping[str, bytes], patched: Mapping[str, bytes]
    ) -> None:
        """`files` are the tree whose evidence counts."""
        self.by_name = by_name
        self.files = files
        self.patched = patched
        self._roles: dict[str, Role] = {}
        self._steps = 0

    def role_of(self, path: str) -> Role:
        if path not in self._roles:
            # In a circle of imports, a file's name stands for its role.
            self._roles[path] = named = self.by_name(path)
            self._steps += 1
            if named == "source" and self._steps <= _MOST_STEPS:
                self._roles[path] = self.part_in_tests(path) or "source"
            elif named in TEST_SIDE and self._steps == 1 and self.is_misnamed(path):
                self._roles[path] = "source"
            self._steps -= 1
        return self._roles[path]

    @abc.abstractmethod
    def part_in_tests(self, path: str) -> Role | None:
        """For a file that is named like source."""

    def is_misnamed(self, path: str) -> bool:
        """Whether a file that is named like part of the tests is source."""
        return False

    def test_side_among(self, importers: Iterable[str]) -> list[str] | None:
        """All of them, or None if one is not on the test side."""
        found = []
        for importer in importers:
            if self.role_of(importer) not in TEST_SIDE:
                return None
            found.append(importer)
        return found

    def source_folder_around(self, path: str) -> str | None:
        """For a file such as `src/commands/test/run.js`, that `src/`. None for the project's own `test/`."""
        top, _, rest = self.within_project(path).partition("/")
        folder = path.removesuffix(rest)
        is_source = bool(rest) and self.by_name(f"{folder}module") == "source" and not named_for_tests(top)
        return folder if is_source else None

    def is_imported_from(self, folder: str, importers: Iterable[str]) -> bool:
        return any(each.startswith(folder) and self.role_of(each) == "source" for each in importers)

    def defines_tests(self, path: str) -> bool:
        return any(language_of(path).tests(tree.get(path, b"")) for tree in (self.files, self.patched))

    def within_project(self, path: str) -> str:
        homes = (
            folder
            for folder in upwards(posixpath.dirname(path))
            if any(posixpath.join(folder, name) in self.files for name in _MANIFESTS)
        )
        return path.removeprefix(prefix_of(next(homes, "")))


def named_for_tests(name: str) -> bool:
    return bool(_NAMED_FOR_TESTS.search(name))


def is_subject_of(tests: Iterable[str], stem: str) -> bool:
    """A test that is named after a file has it for its subject."""
    return any(re.search(rf"(^|[._-]){re.escape(stem)}[._-]", posixpath.basename(test)) for test in tests)
