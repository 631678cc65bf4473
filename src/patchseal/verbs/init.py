"""`init`: write a configuration for the project's test runner, and try it once. It opens no task."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from typing import cast

from patchseal.execution import bubblewrap
from patchseal.execution.interpreter import module_origins
from patchseal.model.config import RUNNER_NAMES, RunnerName, seconds
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run
from patchseal.model.readiness import Readiness, SetupWarning
from patchseal.model.text import encodable
from patchseal.model.verdict import Tally
from patchseal.project.configuration import config_in, project_folder
from patchseal.rules.codes.wrong_tree import wrong_tree
from patchseal.runners.detection import PYTHON_RUNNERS, detected
from patchseal.runners.onboarding import trial_run
from patchseal.runners.onboarding.config_file import as_toml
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
            chosen = runner or _detected(files, folder, warnings)
            if chosen == "junit":
                raise InputError("usage", f"`junit` needs a command. Write `[tests] command` in {_FILE}.")
            with open(site.workspace.root / path, "x", encoding="utf-8") as file:
                file.write(as_toml(chosen))
            submission = _as_it_stands(site)
            warnings += _open_task(site)
        used = submission.case.runner
        obstacles = list(_obstacles(submission, path, runner))
        run = _try(submission, obstacles) if trial and not obstacles else None
        sandbox = bubblewrap.available(sandbox=True)
        return Readiness(
            runner=None if used.name == "junit" else cast("RunnerName", used.name),
            path=encodable(path),
            written=not kept,
            command=submission.config.tests.command,
            tests=Tally.of(run) if run else None,
            seconds=round(run.seconds, 1) if run else 0.0,
            sandbox=sandbox,
            lacks=used.lacks,
            warnings=tuple(
                SetupWarning(warning.code, encodable(warning.message), warning.remedy)
                for warning in (*obstacles, *warnings, *(() if sandbox else [trial_run.NO_SANDBOX]))
            ),
        )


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


def _detected(files: Mapping[str, bytes], folder: str, warnings: list[SetupWarning]) -> RunnerName:
    candidates = detected(files, folder)
    if not candidates:
        raise InputError(
            "no-test-command",
            "Found no sign of a known test runner here. Run this in the project's own folder, name "
            f"one with --runner, or write a `[tests] command` with {{junit}} in {_FILE}.",
        )
    if others := candidates[1:]:
        message = f"Only {candidates[0]} will be run, though there are signs of {', '.join(others)} too."
        remedy = (
            "Choose with --runner, or write a command that puts each runner's report in the folder {junit}."
        )
        warnings.append(SetupWarning("other-runners", message, remedy))
    return candidates[0]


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


def _try(submission: Submission, found: list[SetupWarning]) -> Run | None:
    """Runs the tests in a private copy, and adds to `found` what that shows."""
    submission.site.progress("Trying the tests")
    timeout = seconds(submission.config.tests.timeout)
    try:
        with submission.case.copy() as copy:
            request = RunRequest(timeout, reason="try the configuration", exit_status_counts=True)
            run, _ = submission.case.run(copy, submission.current, request)
    except InputError as error:
        cause, _, remedy = error.message.partition(". ")
        found.append(SetupWarning("missing-runner", f"{cause}.", remedy))
        return None
    found += trial_run.warnings_from(run, timeout)
    found += [
        SetupWarning(item.code, item.message, item.remedy)
        for item in wrong_tree(run, submission.case.patch, submission.case.surroundings)
    ]
    if submission.case.runner.name in PYTHON_RUNNERS and (origins := _found_elsewhere(submission)):
        found.append(trial_run.imported_from_elsewhere(origins))
    return run


def _found_elsewhere(submission: Submission) -> dict[str, str]:
    """The project's modules that its Python finds outside the work tree."""
    project, workspace = submission.case.setup.project, submission.site.workspace
    origins = module_origins(project.python or "python", submission.site.cwd, project.layout.homes)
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
