"""The project folders of a repository, and what the files of each show of its tests."""

import functools
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from patchseal.model.config import RunnerName
from patchseal.model.errors import InputError
from patchseal.model.paths import prefix_of, upwards
from patchseal.project.configuration import is_sample_folder
from patchseal.project.ecosystems import (
    JVM,
    MANIFESTS,
    NODE,
    PYTHON,
    RUST,
    Ecosystem,
    ecosystem_of,
    ecosystem_of_runner,
)
from patchseal.project.pytest_settings import configured_test_globs, pytest_settings
from patchseal.project.roles import RUNNER_SETTINGS, classifier
from patchseal.runners.detection import detected

_MARKERS = MANIFESTS | {"patchseal.toml"}
_NAMED_FOR_TESTS = re.compile(r"(^|/)(tests?|spec|__tests__)[-./]|[-_.](test|spec)\.")
_STARTS_TESTS = re.compile(rb'"test"|vitest|jest')


class Projects:
    """The files of both sides, grouped by the nearest project folder."""

    def __init__(self, before: Mapping[str, bytes], after: Mapping[str, bytes], task_folder: str) -> None:
        self.before, self._after = before, after
        self.paths = before.keys() | after.keys()
        named = (path for path in self.paths if path.rpartition("/")[2] in _MARKERS)
        self._manifests = {path for path in named if not is_sample_folder(posixpath.dirname(path))}
        self.folders = (
            {posixpath.dirname(path) for path in self._manifests}
            | self._unmarked(task_folder)
            | {task_folder}
        )
        languages = {ecosystem_of(path) for path in self._manifests} - {None}
        mixes = len(languages) > 1 or bool(languages - {PYTHON} and self._has_python_tests())
        self.are_several = self.folders != {""} or mixes
        self.folders.add("")

    def runners_in(self, folder: str) -> dict[Ecosystem, RunnerName | None]:
        """Each language of the project, the likeliest first, with its runner if one is known."""
        found: dict[Ecosystem, RunnerName | None] = {}
        visible = [*self._own[folder], *(p for f in upwards(folder)[1:] for p in self._directly_in(f))]
        manifests = (path for path in self._directly_in(folder) if path in self._manifests)
        marked = [each for each in map(ecosystem_of, manifests) if each]
        for files in (self.before, self._after):
            if found and all(each in found for each in marked):
                break
            try:
                runners = detected(_Part(files, visible), folder)
            except InputError:  # Its package.json is broken, which the other side may mend.
                continue
            for runner in runners:
                if ecosystem := ecosystem_of_runner(runner):
                    found.setdefault(ecosystem, runner)
        return found | {each: None for each in marked if each not in found}

    def has_tests(self, folder: str, ecosystem: Ecosystem) -> bool:
        if ecosystem == RUST:
            return self.has_source(folder, RUST)  # Any file may hold them.
        inner = (each for each in self.folders if each != folder and each.startswith(prefix_of(folder)))
        for place in (folder, *filter(self.borrows_runner, inner)):
            role_of = classifier(configured_test_globs(self.before, place), place)
            for path in self._own[place]:
                if path.endswith(ecosystem.suffixes) and not RUNNER_SETTINGS.search(path):
                    looks_so = _NAMED_FOR_TESTS.search(path.removeprefix(prefix_of(place)))
                    if role_of(path) == "test" or (looks_so and not path.endswith(".py")):
                        return True
        return False

    def has_source(self, folder: str, ecosystem: Ecosystem) -> bool:
        return any(path.endswith(ecosystem.suffixes) for path in self._own[folder])

    def borrows_runner(self, folder: str) -> bool:
        """Whether its tests are started from a project above, as those of a Maven module are."""
        files = self._directly_in(folder)
        kinds = {ecosystem_of(path) for path in files if path in self._manifests}
        if kinds == {NODE} and not any(RUNNER_SETTINGS.search(path) for path in files):
            return not _STARTS_TESTS.search(self.before.get(posixpath.join(folder, "package.json"), b""))
        if kinds == {PYTHON} and pytest_settings(self.before, folder) is None:
            # With no settings to mark a root, pytest loads a conftest above only if it starts there.
            return any(posixpath.join(above, "conftest.py") in self.before for above in upwards(folder)[1:])
        return kinds == {JVM}

    def is_new(self, folder: str) -> bool:
        manifests = [path for path in self._directly_in(folder) if path in self._manifests]
        return bool(manifests) and not any(path in self.before for path in manifests)

    def encloses_others(self, folder: str) -> bool:
        return any(each != folder and each.startswith(prefix_of(folder)) for each in self.folders)

    def _directly_in(self, folder: str) -> list[str]:
        return self._direct.get(folder, [])

    def _has_python_tests(self) -> bool:
        role_of = classifier()
        return any(path.endswith(".py") and role_of(path) == "test" for path in self.paths)

    def _unmarked(self, task_folder: str) -> set[str]:
        """Where a task's folder has `tests/` and no manifest, each other such folder is a project too."""
        if not task_folder:
            return set()
        if any("/" not in path for path in self._manifests) or any(
            p.startswith("tests/") for p in self.paths
        ):
            return set()
        marked = {posixpath.dirname(path) for path in self._manifests}
        holders = {path.partition("/tests/")[0] for path in self.before if "/tests/" in path}
        packages = {each for each in holders if f"{each}/__init__.py" in self.before}
        holders = {each for each in holders - packages if marked.isdisjoint(upwards(each))}
        return holders if len(holders | marked) > 1 else set()

    @functools.cached_property
    def _own(self) -> dict[str, list[str]]:
        nearest = functools.cache(lambda folder: next(f for f in upwards(folder) if f in self.folders))
        own: dict[str, list[str]] = {folder: [] for folder in self.folders}
        for path in sorted(self.paths):
            own[nearest(path.rpartition("/")[0])].append(path)
        return own

    @functools.cached_property
    def _direct(self) -> dict[str, list[str]]:
        return {
            folder: [path for path in paths if path.rpartition("/")[0] == folder]
            for folder, paths in self._own.items()
        }


class _Part(Mapping[str, bytes]):
    """Some files of a tree, still read only when asked for."""

    def __init__(self, files: Mapping[str, bytes], paths: Collection[str]) -> None:
        self._files = files
        self._paths = dict.fromkeys(path for path in paths if path in files)

    def __getitem__(self, path: str) -> bytes:
        if path not in self._paths:
            raise KeyError(path)
        return self._files[path]

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
