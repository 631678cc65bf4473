"""A suite: the tests of one project folder, and how they are run."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.config import Config, SuiteConfig
from patchseal.model.outcomes import Run
from patchseal.model.patch import Role
from patchseal.model.records import Task
from patchseal.project.command import files_run_by
from patchseal.project.roles import classifier
from patchseal.project.usage.corrections import knowing_usage


class Suite(Struct, frozen=True):
    name: str
    folder: str
    config: SuiteConfig
    test_globs: tuple[str, ...] = ()
    """Test-side files beyond the conventional ones, from the root of the tree."""
    excluded: tuple[str, ...] = ()
    """Inner projects whose tests its runner finds, and which their own suites must run."""

    def excludes(self, path: str | None) -> bool:
        return any(f"{path}/".startswith(f"{folder}/") for folder in self.excluded)

    def own_part_of(self, run: Run) -> Run:
        if not self.excluded:
            return run
        cases = {test: case for test, case in run.cases.items() if not self.excludes(case.path)}
        unloadable = {path: error for path, error in run.unloadable.items() if not self.excludes(path)}
        return replace(run, cases=cases, unloadable=unloadable)

    def command_files(self, baseline: Collection[str]) -> frozenset[str]:
        return files_run_by(self.config.command or (), self.folder, baseline)

    def roles(
        self, changed: Iterable[str], before: Mapping[str, bytes], after: Mapping[str, bytes]
    ) -> Callable[[str], Role]:
        by_name = classifier([*self.test_globs, *self.command_files(before)], self.folder)
        return knowing_usage(by_name, changed, before, after)


def suite_of_task(task: Task, config: Config) -> Suite:
    """That of the folder in which the task was opened."""
    configured = [posixpath.join(task.config_folder, glob) for glob in config.tests.paths]
    return Suite(task.folder or ".", task.folder, config.tests, (*configured, *task.test_globs))
