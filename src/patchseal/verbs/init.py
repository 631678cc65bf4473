"""`init`: write a configuration for the project's test runner, and try it once. It opens no task."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from typing import cast

from msgspec.structs import replace

from patchseal.execution import bubblewrap
from patchseal.execution.interpreter import module_origins
from patchseal.judge.case import Case
from patchseal.judge.suites.discovery import Member
from patchseal.model.config import RUNNER_NAMES, RunnerName, seconds
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run
from patchseal.model.paths import upwards
from patchseal.model.readiness import Readiness, SetupWarning
from patchseal.model.text import counted, encodable
from patchseal.model.verdict import SuiteReport, Tally
from patchseal.project.configuration import config_in, project_folder
from patchseal.rules.codes.wrong_tree import wrong_tree
from patchseal.runners.detection import PYTHON_RUNNERS, detected
from patchseal.runners.onboarding import trial_run
from patchseal.runners.onboarding.config_file import as_toml, suites_as_toml
from patchseal.runners.runner import RunRequest
from patchseal.session.project import folder_here
from patchseal.session.site import Folder, Progress, Site, open_site
from patchseal.session.submission import Submission
from patchseal.session.tasks import task_from_disk

_FILE = "patchseal.toml"


def init(
    runner: RunnerName | None = None,
    *,
    trial: bool = True,
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Readiness:
    """Writes patchseal.toml unless there is a configuration already, which is never overwritten.

    Args:
        runner: The test runner; by default it is detected.
        trial: Run the tests once, and report what would get in the way of a verdict.
    Raises:
        InputError: `usage` for an unknown runner; `no-test-command` if none is detected.
    """
    if runner is not None and runner not in RUNNER_NAMES:
        raise InputError("usage", f"`{runner}` is not a known runner. Use one of {', '.join(RUNNER_NAMES)}.")
    with open_site(cwd, progress) as site:
        submission = _as_it_stands(site)
        files = site.store.contents(submission.baseline)
        folder = project_folder(submission.baseline.entries, folder_here(site))
        kept = _configuration(site, files, folder)
        path = kept or posixpath.join(folder, _FILE)
        warnings: list[SetupWarning] = []
        if not kept:
            text = _text(submission, folder, runner)
            with open(site.workspace.root / path, "x", encoding="utf-8") as file:
                file.write(text)
            submission = _as_it_stands(site)
            warnings += _open_task(site)
        members = _members_in(submission, folder)
        cases = [submission.case.for_suite(each.suite) for each in members] or [submission.case]
        obstacles = list(_obstacles(submission, path, runner))
        can_try = trial and not obstacles
        runs = [_try(case, site, obstacles) if can_try else None for case in cases]
        tried = [run for run in runs if run]
        used, sandbox = cases[0].runner, bubblewrap.available(sandbox=True)
        return Readiness(
            runner=None if used.name == "junit" else cast("RunnerName", used.name),
            path=encodable(path),
            written=not kept,
            command=submission.config.tests.command,
            tests=Tally.of(Run({k: v for run in tried for k, v in run.cases.items()})) if tried else None,
            seconds=round(sum(run.seconds for run in tried), 1),
            sandbox=sandbox,
            lacks=used.lacks,
            suites=tuple(map(_report, cases, runs)) if members else (),
            warnings=tuple(
                SetupWarning(warning.code, encodable(warning.message), warning.remedy)
                for warning in (*obstacles, *warnings, *(() if sandbox else [trial_run.NO_SANDBOX]))
            ),
        )


def _members_in(submission: Submission, folder: str) -> list[Member]:
    """The suites at or below `folder`, unless that has no other than its own."""
    members = submission.case.members
    below = [each for each in members.all if folder in upwards(each.folder) and not each.obstacle]
    return below if members.are_declared or [each.folder for each in below] != [folder] else []


def _text(submission: Submission, folder: str, asked: RunnerName | None) -> str:
    if asked == "junit":
        raise InputError("usage", f"`junit` needs a command. Write `[tests] command` in {_FILE}.")
    if not asked and (members := _members_in(submission, folder)):
        return suites_as_toml([each.suite for each in members], folder)
    if runners := [asked] if asked else detected(submission.case.patch.before, folder):
        return as_toml(runners[0])
    raise InputError(
        "no-test-command",
        "Found no sign of a known test runner here. Run this in the project's own folder, name "
        f"one with --runner, or write a `[tests] command` with {{junit}} in {_FILE}.",
    )


def _report(case: Case, run: Run | None) -> SuiteReport:
    return case.report(ran=run is not None, why=counted(len(run.cases), "test") if run else "not tried")


def _as_it_stands(site: Site) -> Submission:
    task, tree = task_from_disk(site, None, "change")
    return Submission(site, task, tree, cached=False, is_recorded=False)


def _configuration(site: Site, files: Mapping[str, bytes], folder: str) -> str | None:
    """The file that configures this folder already. A new one below it would hide its policy and targets."""
    own = posixpath.join(folder, _FILE)
    if os.path.lexists(site.workspace.root / own):
        return own
    found = config_in(files, folder)
    above = posixpath.join(found.folder, _FILE)
    if above in files:
        return above
    return posixpath.join(found.folder, "pyproject.toml") if found.table else None


def _open_task(site: Site) -> Iterator[SetupWarning]:
    if site.latest_task():
        message = f"A task is open from before {_FILE}, which it will count as part of the patch."
        yield SetupWarning("policy-changed", message, "Run `patchseal start` again.")


def _obstacles(submission: Submission, path: str, asked: RunnerName | None) -> Iterator[SetupWarning]:
    """What would make a trial pointless."""
    if path not in submission.baseline.entries:
        yield SetupWarning(
            "config-ignored", f"git ignores {path}, so it has no effect.", f"Run `git add -f {path}`."
        )
    elif asked and asked != submission.case.runner.name and not submission.config.tests.command:
        message = f"With {path} as it is, {submission.case.runner.name} would run, and not {asked}."
        yield SetupWarning("no-test-command", message, f'Add to its `tests` table: runner = "{asked}"')


def _try(case: Case, site: Site, warnings: list[SetupWarning]) -> Run | None:
    """Runs one suite in a private copy, and adds to `warnings` what that shows."""
    found: list[SetupWarning] = []
    run = _trial(case, site, found)
    place = f"In suite {case.suite.name}: " if len(case.members.all) > 1 else ""
    warnings += [replace(each, message=place + each.message) for each in found]
    return run


def _trial(case: Case, site: Site, found: list[SetupWarning]) -> Run | None:
    site.progress("Trying the tests")
    timeout = seconds(case.suite.config.timeout)
    try:
        with case.copy() as copy:
            request = RunRequest(timeout, reason="try the configuration", exit_status_counts=True)
            run, _ = case.run(copy, case.request.current, request)
    except InputError as error:
        cause, _, remedy = error.message.partition(". ")
        found.append(SetupWarning("missing-runner", f"{cause}.", remedy))
        return None
    found += trial_run.warnings_from(run, timeout)
    found += [
        SetupWarning(item.code, item.message, item.remedy)
        for item in wrong_tree(run, case.patch, case.surroundings)
    ]
    if case.runner.name in PYTHON_RUNNERS and (origins := _found_elsewhere(case, site)):
        found.append(trial_run.imported_from_elsewhere(origins))
    return run


def _found_elsewhere(case: Case, site: Site) -> dict[str, str]:
    """The project's modules that its Python finds outside the work tree."""
    project, workspace = case.setup.project, site.workspace
    origins = module_origins(
        project.python or "python", workspace.root / project.folder, project.layout.homes
    )
    return {
        name: origin
        for name, origin in origins.items()
        if origin and os.path.isabs(origin)
        # A module at the top of the project shadows an installed namesake; one under src/ does not.
        if (
            project.layout.homes[name] != project.folder
            if "-packages/" in origin
            else not workspace.holds(workspace.root / origin)
        )
    }
