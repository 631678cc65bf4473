"""The suites of a repository: those that its configuration declares, or else one for each project.

Projects are read from the baseline. A patch can add one, and never takes a file away from an existing one.
"""

import functools
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from patchseal.judge.suites.projects import Projects
from patchseal.model.config import Config, SuiteConfig, merged
from patchseal.model.paths import folders_above, prefix_of, upwards
from patchseal.model.records import Task
from patchseal.project.configuration import config_in
from patchseal.project.ecosystems import (
    Ecosystem,
    ecosystem_of,
    ecosystem_of_runner,
)
from patchseal.project.pytest_settings import configured_test_globs
from patchseal.project.suites import Suite, suite_of_task
from patchseal.runners.runner import runner_for

NO_TESTS = "it has no tests"


class Member(Struct, frozen=True, eq=False):
    """A project of the repository, with its suite."""

    suite: Suite
    runner: str
    """Empty where none is known."""
    ecosystem: Ecosystem | None
    obstacle: str | None = None
    """Why it cannot run, where its files show that."""

    @property
    def folder(self) -> str:
        return self.suite.folder

    def encloses(self, other: "Member") -> bool:
        return other.folder != self.folder and other.folder.startswith(prefix_of(self.folder))


class Members(Struct, frozen=True, dict=True):
    """Outer ones come before those that they enclose. There are none where the task's suite is all."""

    all: tuple[Member, ...] = ()
    of_task: Member | None = None
    """That of the folder in which the task was opened, if it has tests."""
    are_declared: bool = False

    def owners(self, path: str) -> list[Member]:
        """Those of the nearest project folder, narrowed to the file's language where one has it."""
        folder = next((each for each in (*folders_above(path), "") if each in self._by_folder), None)
        there = [] if folder is None else self._by_folder[folder]
        language = ecosystem_of(path)
        return [member for member in there if language and member.ecosystem == language] or there

    @functools.cached_property
    def _by_folder(self) -> dict[str, list[Member]]:
        found = defaultdict(list)
        for member in self.all:
            found[member.folder].append(member)
        return dict(found)


def members_of(
    task: Task,
    config: Config,
    operator: dict[str, Any],
    before: Mapping[str, bytes],
    after: Mapping[str, bytes],
) -> Members:
    """`operator` is the operator's own table, whose keys win over a nested project's configuration too."""
    projects = Projects(before, after, task.folder)
    if config.suites:
        members = _declared(task, config, projects)
    elif not projects.are_several:
        return Members()
    else:
        members = _found(task, config, operator, projects)
    if not config.suites and all(member.folder == task.folder for member in members) and len(members) < 2:
        return Members()
    shared = tuple(posixpath.join(task.config_folder, glob) for glob in config.tests.paths)
    members = [replace(m, suite=replace(m.suite, test_globs=m.suite.test_globs + shared)) for m in members]
    members.sort(key=lambda member: member.folder.split("/"))
    own = (member for member in members if member.folder == task.folder and not member.obstacle)
    return Members(tuple(members), next(own, None), bool(config.suites))


def _member(suite: Suite, files: Mapping[str, bytes]) -> Member:
    runner = runner_for(suite.config, files, suite.folder).name
    return Member(suite, runner, ecosystem_of_runner(runner))


def _declared(task: Task, config: Config, projects: Projects) -> list[Member]:
    members = []
    for entry in config.suites:
        folder = posixpath.normpath(posixpath.join(task.config_folder, entry.folder.replace("\\", "/")))
        folder = "" if folder == "." else folder
        suite = _suite(entry.name or folder or ".", folder, entry.tests, projects.before)
        has_files = any(path.startswith(prefix_of(folder)) for path in projects.paths)
        obstacle = None if has_files else "its folder has no files"
        members.append(replace(_member(suite, projects.before), obstacle=obstacle))
    declared = {member.folder for member in members}
    for folder in sorted(projects.folders - {""}):
        if declared.isdisjoint(upwards(folder)) and not any(d.startswith(f"{folder}/") for d in declared):
            suite = Suite(folder, folder, SuiteConfig())
            members.append(Member(suite, "", None, "no `[[suites]]` entry covers it"))
    return members


def _found(task: Task, config: Config, operator: dict[str, Any], projects: Projects) -> list[Member]:
    own = suite_of_task(task, config)
    members: list[Member] = []
    for folder in sorted(projects.folders, key=lambda each: each.split("/")):
        settings = (
            own.config if folder == task.folder else _settings(folder, config, operator, projects.before)
        )
        suite = own if folder == task.folder else _suite(folder or ".", folder, settings, projects.before)
        # A file above this folder may name the runner of its own project.
        is_named = settings.runner and (folder != task.folder or folder == task.config_folder)
        here = [_member(suite, projects.before)] if settings.command or is_named else []
        for ecosystem, runner in () if settings.command else projects.runners_in(folder).items():
            if all(member.ecosystem != ecosystem for member in here):
                settings = _shared(suite.config) if here else suite.config
                with_runner = replace(suite, config=replace(settings, runner=runner))
                here += _unless_absorbed(with_runner, ecosystem, members, projects, is_first=not here)
        members += here
    return members


def _unless_absorbed(
    suite: Suite, ecosystem: Ecosystem, outer: list[Member], projects: Projects, *, is_first: bool
) -> Iterator[Member]:
    """A project that cannot test itself is part of the one around it, if that is of its language."""
    folder, runner = suite.folder, suite.config.runner
    has_tests = projects.has_tests(folder, ecosystem)
    stands_alone = (
        has_tests and runner and not projects.is_new(folder) and not projects.borrows_runner(folder)
    )
    is_inside = any(
        each.ecosystem in (ecosystem, None)
        and not each.obstacle
        and folder.startswith(prefix_of(each.folder))
        for each in outer
    )
    if is_inside and not stands_alone:
        return
    if has_tests or (
        is_first and projects.has_source(folder, ecosystem) and not projects.encloses_others(folder)
    ):
        name = suite.name if is_first else f"{suite.name}:{runner or ecosystem.manifests[0]}"
        obstacle = NO_TESTS if not has_tests else None if runner else "patchseal knows no runner for it"
        yield Member(replace(suite, name=name), runner or "", ecosystem, obstacle)


def _suite(name: str, folder: str, settings: SuiteConfig, files: Mapping[str, bytes]) -> Suite:
    globs = (
        *(posixpath.join(folder, glob) for glob in settings.paths),
        *configured_test_globs(files, folder),
    )
    return Suite(name, folder, settings, globs)


def _settings(
    folder: str, config: Config, operator: dict[str, Any], files: Mapping[str, bytes]
) -> SuiteConfig:
    """Those of the project's own file, over what the task's settings say of every suite."""
    found = config_in(files, folder)
    own = found.table.get("tests", {}) if found.folder == folder else {}
    limits = to_builtins(_shared(merged({}, operator).tests))
    return merged({"tests": to_builtins(_shared(config.tests)) | own}, {"tests": limits}).tests


def _shared(settings: SuiteConfig) -> SuiteConfig:
    return replace(settings, runner=None, command=None, build=None, paths=(), in_place=False)
