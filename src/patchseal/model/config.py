"""Configuration: the repository's, as of the baseline, under the operator's."""

import posixpath
import re
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from patchseal.model.documents import typed
from patchseal.model.errors import InputError
from patchseal.model.findings import Level, TaskKind

Word = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
Name = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]
Command = Annotated[tuple[Word, ...], Meta(min_length=1)]
Port = Annotated[int, Meta(ge=1, le=65535)]
RunnerName = Literal[
    "pytest", "unittest", "django", "vitest", "jest", "node", "go", "cargo", "nextest", "maven", "junit"
]
RUNNER_NAMES: tuple[RunnerName, ...] = get_args(RunnerName)

_EXAMPLES = {
    "runner": f"one of {', '.join(RUNNER_NAMES)}",
    **dict.fromkeys(("command", "build", "probe"), 'a list of words, such as ["make", "test"]'),
    **dict.fromkeys(
        ("timeout", "holdout_timeout", "expires", "budget"), 'a duration such as "90s", "10m" or "1h"'
    ),
    "steps": 'a list of commands, each a list of words, such as [["./deploy.sh", "--now"]]',
    "holdout_ports": "a list of up to 64 port numbers, such as [5432]",
    "holdout_variables": 'a list of names, such as ["DATABASE_URL"]',
    "paths": 'a list of globs, such as ["spec/**"]',
    "at_stop": '"affected" or "all"',
    "always_run": 'a list of test ids or globs, such as ["tests/test_clock.py"]',
    "inputs": 'a table from tests to globs, such as { "tests/test_db.py" = ["migrations/**"] }',
    "task": '"fix", "change", "tests" or "refactor"',
    "known_failures": 'a list of test ids or globs, such as ["tests/test_sync.py::test_retry*"]',
    "levels": '"block" or "review" for each code',
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d) ?"
_LONGEST_SECONDS = 3650 * 86400
# The rules of git-check-ref-format(1), and no full ref in place of a branch.
_NO_BRANCH = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[./]$|^refs/|^(@|HEAD)$"
)


class _Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class ProjectConfig(_Table, frozen=True):
    id: Name | None = None


class SuiteConfig(_Table, frozen=True):
    runner: RunnerName | None = None
    build: Command | None = None
    command: Command | None = None
    paths: tuple[Name, ...] = ()
    timeout: str = "10m"
    holdout_timeout: str = "1m"
    holdout_ports: Annotated[tuple[Port, ...], Meta(max_length=64)] = ()
    holdout_variables: tuple[Name, ...] = ()
    in_place: bool = False
    at_stop: Literal["affected", "all"] = "affected"
    always_run: tuple[Name, ...] = ()
    inputs: dict[Name, tuple[Name, ...]] = {}
    known_failures: Annotated[tuple[Name, ...], Meta(max_length=10_000)] = ()

    @property
    def holdout_seconds(self) -> float:
        return min(seconds(self.holdout_timeout), seconds(self.timeout))

    @property
    def writes_junit(self) -> bool:
        return any("{junit}" in word for word in self.command or ())


class SuiteEntry(SuiteConfig, frozen=True):
    """One of `[[suites]]`. Its folder runs from that of the configuration's file."""

    name: Name | None = None
    folder: Word = "."

    @property
    def tests(self) -> SuiteConfig:
        return SuiteConfig(*(getattr(self, field) for field in SuiteConfig.__struct_fields__))


class PolicyConfig(_Table, frozen=True):
    task: TaskKind | None = None
    levels: dict[str, Level] = {}


class ExperimentsConfig(_Table, frozen=True):
    budget: str | None = None


class GitTarget(_Table, frozen=True):
    remote: Name
    branch: Name


class TargetConfig(_Table, frozen=True):
    steps: tuple[Command, ...] = ()
    probe: Command | None = None
    git: GitTarget | None = None
    expires: str = "1h"
    approvals: Annotated[int, Meta(ge=1, le=100)] = 1
    approvers: Name | None = None
    certifiers: tuple[Name, ...] = ()


class Config(_Table, frozen=True):
    project: ProjectConfig = ProjectConfig()
    tests: SuiteConfig = SuiteConfig()
    policy: PolicyConfig = PolicyConfig()
    targets: dict[str, TargetConfig] = {}
    suites: Annotated[tuple[SuiteEntry, ...], Meta(max_length=2000)] = ()
    experiments: ExperimentsConfig = ExperimentsConfig()


def seconds(duration: str) -> float:
    """A duration such as "90s" or "1h30m". Raises ValueError for anything else."""
    total = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_DURATION_PART, duration))
    if not re.fullmatch(f"(?:{_DURATION_PART})+", duration) or not 0 < total <= _LONGEST_SECONDS:
        raise ValueError(duration)
    return total


def validated(table: Any, name: str) -> dict[str, Any]:
    """One file's table, unchanged, once it is known to be a configuration."""
    targets = table.get("targets") if isinstance(table, dict) else None
    for target, fields in targets.items() if isinstance(targets, dict) else ():
        # One at a time, since the path of an error does not name the key of a dictionary.
        typed(fields, TargetConfig, f"{name}: in `targets.{target}`", "invalid-config", _EXAMPLES)
    config = typed(table, Config, name, "invalid-config", _EXAMPLES)
    durations = {"tests.timeout": config.tests.timeout, "tests.holdout_timeout": config.tests.holdout_timeout}
    durations |= {f"targets.{key}.expires": target.expires for key, target in config.targets.items()}
    durations |= (
        {"experiments.budget": config.experiments.budget} if config.experiments.budget is not None else {}
    )
    for number, suite in enumerate(config.suites):
        durations |= {
            f"suites[{number}].{key}": getattr(suite, key) for key in ("timeout", "holdout_timeout")
        }
    _check_suites(config.suites, name)
    for field, duration in durations.items():
        try:
            seconds(duration)
        except ValueError:
            problem = f'`{field}` is "{duration}". Write {_EXAMPLES["timeout"]}.'
            raise InputError("invalid-config", f"{name}: {problem}") from None
    for key, target in config.targets.items():
        if target.git and _NO_BRANCH.search(target.git.branch):
            problem = f'`targets.{key}.git.branch` is no name for a branch. Write one such as "main".'
            raise InputError("invalid-config", f"{name}: {problem}")
    for code, level in config.policy.levels.items():
        _check_level(code, level, name)
    return dict(table)


def merged(repository: dict[str, Any], operator: dict[str, Any]) -> Config:
    """Two validated tables as one configuration, in which the operator's keys win."""
    table = _overlay(repository, operator)
    if "suites" in table:
        table["suites"] = [_with_defaults(entry, table.get("tests", {})) for entry in table["suites"]]
    return typed(table, Config, "configuration", "invalid-config")


def _with_defaults(suite: dict[str, Any], tests: dict[str, Any]) -> dict[str, Any]:
    """`[tests]` speaks for every suite, but a suite that says how it is started says all of that."""
    own = ("paths", "runner", "command", "build") if {"runner", "command"} & set(suite) else ("paths",)
    return {key: value for key, value in tests.items() if key not in own} | suite


def _check_suites(suites: tuple[SuiteEntry, ...], name: str) -> None:
    names = [suite.name or posixpath.normpath(suite.folder) for suite in suites]
    for suite, called in zip(suites, names, strict=True):
        if suite.folder.startswith("/") or ".." in suite.folder.replace("\\", "/").split("/"):
            problem = f'The folder of suite `{called}` must lie below this file. Write one such as "api".'
            raise InputError("invalid-config", f"{name}: {problem}")
        if names.count(called) > 1:
            raise InputError(
                "invalid-config", f"{name}: two suites are called `{called}`. Give each a `name`."
            )


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    result = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(under.get(key), dict)
        result[key] = _overlay(under[key], value) if both_tables else value
    return result


def _check_level(code: str, level: Level, name: str) -> None:
    from patchseal.model.catalogue import CATALOGUE

    entry = CATALOGUE.get(code)
    if entry is None:
        problem = "is not a finding code. `patchseal explain` lists them."
    elif level == "review" and "B" in entry.levels and not entry.waivable:
        problem = "cannot be lowered. Remove that key."
    else:
        return
    raise InputError("invalid-config", f"{name}: `policy.levels.{code}` {problem}")
