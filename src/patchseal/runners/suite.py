"""One run of a project's tests on a stage: pytest through the probe, or any command that writes JUnit XML."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from patchseal.execution.probe.launch import NO_PYTEST
from patchseal.execution.process import Ending, how_it_ended
from patchseal.execution.stage import Stage
from patchseal.model.config import SuiteConfig
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run, Selection
from patchseal.project.pytest_settings import pytest_settings
from patchseal.runners.pytest_events import parse_events, run_from

_PLUGIN = "patchseal_probe.plugin"
_NOTHING_COLLECTED = 5
_BUILD_ERROR = re.compile(
    r"^\[ERROR\] (?:/|Failed to execute goal|Plugin ).*|^error(?:\[E\d+\])?: .*\n *--> .*", re.M
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Request(Struct, frozen=True):
    timeout: float
    selection: Selection = Selection()
    by_name: bool = False
    """Name the selected files to pytest, so that they run even outside its `testpaths`."""
    seconds_each: float | None = None
    exit_status_counts: bool = False
    """Only a whole run of the patch must end as its results say: part of one may miss a coverage floor."""
    is_shown: bool = False
    """Whether a person will read its output. Tracebacks take longer to format than many tests to run."""
    on_count: Callable[[int], None] = lambda _: None


def run_suite(
    stage: Stage, config: SuiteConfig, files: Mapping[str, bytes], request: Request
) -> tuple[Run, bytes]:
    """The run, and the end of what it printed, which is for people only."""
    if config.build:
        built = _start(stage, config.build, "build", lambda: stage.run(config.build or (), request.timeout))
        if built.status != 0:
            return Run(
                incomplete=f"The build {_how_it_ended(built, request)}{_last_words(built)}"
            ), built.output
    report = stage.scratch / f"{os.urandom(8).hex()}.xml"
    if config.command:
        command = [word.replace("{junit}", str(report)) for word in config.command]
        env = {"PYTEST_PLUGINS": _PLUGIN}
    else:
        command, env = _pytest_command(stage, files, request), {}
    counter, settings = _Counter(stage.channel, request.on_count), _settings(stage, config, request)
    ending = _start(
        stage,
        command,
        "command",
        lambda: stage.run(command, request.timeout, settings=settings, env=env, on_tick=counter.tick),
    )
    run = run_from(parse_events(stage.channel.read_bytes() if stage.channel.exists() else b""))
    if ending.status == NO_PYTEST and not config.command and not run.versions:
        raise InputError(
            "no-pytest",
            f"pytest is not installed for {stage.python}. Install it there, activate the project's "
            "virtual environment, or set `[tests] command`.",
        )
    if config.writes_junit:
        reported = _from_junit(report, stage, files, ending)
        run = replace(reported, forged=run.forged, imported=run.imported, libraries=run.libraries)
    problem = _problem(run, ending, request, config.writes_junit)
    return replace(run, incomplete=problem, seconds=ending.seconds), ending.output


def _start(stage: Stage, command: Sequence[str], key: str, run: Callable[[], Ending]) -> Ending:
    problem = "it was not found, or is not executable"
    if stage.can_start(command[0]):
        try:
            return run()
        except (FileNotFoundError, PermissionError) as error:
            return Ending(127, str(error).encode(), 0.0)
    if "/" in command[0] and not os.path.isabs(command[0]) and stage.is_copy:
        # A script of the tree may be missing on one side of the patch only.
        return Ending(127, f"{command[0]}: {problem}".encode(), 0.0)
    raise InputError(
        "no-test-command", f"Cannot run `{command[0]}`: {problem}. Install it, or correct `tests.{key}`."
    )


def _pytest_command(stage: Stage, files: Mapping[str, bytes], request: Request) -> list[str]:
    folder = stage.project.folder
    command = [*stage.script("launch"), "-p", _PLUGIN]
    if pytest_settings(files, folder) is None:
        # pytest would go on looking above the tree, where nothing is content.
        empty = stage.scratch / "pytest.ini"
        empty.write_text("[pytest]\n")
        command += ["-c", str(empty), "--rootdir=.", "--confcutdir=."]
    if not stage.is_copy:
        command += ["-o", f"cache_dir={stage.scratch / 'cache'}"]
    if request.by_name:
        command += [
            f"./{posixpath.relpath(path, folder or '.')}" for path in sorted(request.selection.files or ())
        ]
    return command


def _settings(stage: Stage, config: SuiteConfig, request: Request) -> dict[str, Any]:
    selection = Selection() if config.writes_junit else request.selection
    return {
        "files": None if selection.files is None else sorted(selection.files),
        "tests": None if selection.tests is None else sorted(selection.tests),
        "not_content": list(stage.project.linked),
        "packages": list(stage.project.layout.homes),
        "seconds_each": request.seconds_each,
        "enough_after": selection.enough_after,
        "is_shown": request.is_shown,
    }


def _from_junit(report: Path, stage: Stage, files: Mapping[str, bytes], ending: Ending) -> Run:
    """`{junit}` may have become one file, or a folder of them."""
    from patchseal.runners.dialects import run_in_tree
    from patchseal.runners.junit import read_cases
    from patchseal.runners.junit_xml import MAX_BYTES
    from patchseal.tree.files import read_file

    reports = sorted(report.rglob("*.xml")) if report.is_dir() else [report] if report.is_file() else []
    if not reports:
        return Run(incomplete="The test command wrote no report to {junit}")
    folder, cases = stage.project.folder, []
    try:
        for file in reports:
            data = read_file(file, "JUnit report", MAX_BYTES)
            cases += read_cases(data, "{junit}", str(stage.root / folder))
    except InputError as error:
        return Run(incomplete=error.message.replace(str(report), "{junit}").rstrip("."))
    return run_in_tree(cases, files, folder, "" if ending.status == 0 else _printed(ending.output))


def _printed(output: bytes) -> str:
    return _COLOUR.sub("", output.decode(errors="replace"))


def _problem(run: Run, ending: Ending, request: Request, is_junit: bool) -> str | None:
    if ending.status is None:
        return f"The tests {_how_it_ended(ending, request)}."
    if run.incomplete:
        return f"{run.incomplete}; it {_how_it_ended(ending, request)}{_last_words(ending)}"
    if not request.exit_status_counts:
        return None
    if run.unloadable or any(case.outcome == "fail" for case in run.cases.values()):
        return "Tests failed, yet the runner exited with status 0." if ending.status == 0 else None
    found_nothing = not run.cases and (is_junit or ending.status == _NOTHING_COLLECTED)
    if ending.status != 0 and not found_nothing:
        return f"No test failed, yet the runner {_how_it_ended(ending, request)}{_last_words(ending)}"
    return None


def _how_it_ended(ending: Ending, request: Request) -> str:
    if ending.status is None:
        return f"did not end within {request.timeout:g} s"
    return how_it_ended(ending.status)


def _last_words(ending: Ending) -> str:
    # Maven and Cargo end on advice, well below the error itself.
    if error := _BUILD_ERROR.search(_printed(ending.output)):
        return f". Its first error: {' '.join(error[0].split())[:400]}"
    lines = [line.strip("=!_ ") for line in _printed(ending.output[-2000:]).splitlines()]
    said = " | ".join([line for line in lines if line][-4:])[-400:]
    return f". Its last output: {said}" if said else "."


class _Counter:
    """Counts the tests that have begun, from what the channel has gained."""

    def __init__(self, channel: Path, report: Callable[[int], None]) -> None:
        self._channel = channel
        self._report = report
        self._offset = 0
        self._count = 0

    def tick(self) -> None:
        if self._channel.exists():
            with self._channel.open("rb") as file:
                file.seek(self._offset)
                gained = file.read()
            self._offset += len(gained)
            self._count += gained.count(b'"phase": "start"')
        self._report(self._count)
