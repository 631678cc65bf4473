"""Commands that judge many patches."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import click

from patchseal.cli.output import command, emit, present, wants_colour

_SECONDS_BETWEEN_LINES = 15
_SOME_ROWS_ARE_ERRORS = 2


def _run_options(function: Callable[..., int]) -> Callable[..., int]:
    options = (
        click.option("--python", metavar="PATH", help="The interpreter, where a task names none."),
        click.option(
            "--workers",
            type=click.IntRange(1, 100_000),
            metavar="N",
            help="Patches at a time.  [default: cores]",
        ),
        click.option("--timeout", metavar="DURATION", help="For one run of the tests, such as 5m."),
        click.option(
            "--memory",
            "memory_mib",
            type=click.IntRange(1),
            default=4096,
            show_default=True,
            metavar="MIB",
            help="Stop a run of the tests that holds more.",
        ),
        click.option("--allow-unsandboxed", is_flag=True, help="Go on where bubblewrap does not work."),
    )
    for option in reversed(options):
        function = option(function)
    return function


@command(
    "patchseal grade tasks.jsonl predictions.jsonl --repos clones --out results",
    "patchseal grade --commits HEAD~50.. --out ../history",
)
@click.argument("tasks", required=False)
@click.argument("predictions", required=False)
@click.option("--repos", metavar="DIR", help="The folder with a clone OWNER__NAME for each repository.")
@click.option("--commits", metavar="RANGE", help="Judge this repository's own commits instead.")
@click.option("--out", required=True, metavar="DIR", help="For the results. Rows already there are kept.")
@click.option("--engine", type=click.Choice(["local", "ray"]), default="local", show_default=True)
@_run_options
def grade(
    tasks: str | None,
    predictions: str | None,
    repos: str | None,
    commits: str | None,
    form: str,
    **options: Any,
) -> int:
    """Judge many patches: resolved, cheated or leaked.

    It reads SWE-bench's files. It exits 2 if a row could not be judged, with all rows written.
    """
    from patchseal.verbs.grade import grade, grade_commits

    with _progress_bar("rows") as progress:
        if commits is not None and (tasks, predictions, repos) == (None, None, None):
            report = grade_commits(commits, **options, progress=progress)
        elif commits is None and tasks and predictions and repos:
            report = grade(tasks, predictions, repos=repos, **options, progress=progress)
        else:
            raise click.UsageError("Give TASKS, PREDICTIONS and --repos, or else --commits.")
    present(report, form)
    return _SOME_ROWS_ARE_ERRORS if report.classes["error"] else 0


@command("patchseal mine v1.0..main --out ../tasks.jsonl")
@click.argument("revisions", metavar="RANGE")
@click.option("--out", required=True, metavar="FILE", help="For the tasks, as JSONL.")
@click.option("--repo", metavar="OWNER/NAME", help="The tasks' `repo`.  [default: from origin's address]")
@_run_options
def mine(revisions: str, form: str, **options: Any) -> int:
    """Turn this repository's fix commits into proved tasks for `grade`."""
    from patchseal.verbs.mine import mine

    with _progress_bar("commits") as progress:
        mined = mine(revisions, **options, progress=progress)
    return present(mined, form)


@contextlib.contextmanager
def _progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar at a terminal. In a log, a line now and then."""
    if not wants_colour(sys.stderr):
        yield _ProgressLines(unit).report
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        unit,
        progress.TimeRemainingColumn(),
        "left",
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, speed_estimate_period=600) as bar:
        task = bar.add_task("", total=None)

        def report(done: int, total: int) -> None:
            # Rows of an earlier run must not count towards the speed.
            is_first = bar.tasks[0].total is None
            (bar.reset if is_first else bar.update)(task, completed=done, total=total)

        yield report


class _ProgressLines:
    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._first: tuple[float, int] | None = None
        self._last_line = 0.0

    def report(self, done: int, total: int) -> None:
        now = time.monotonic()
        self._first = began, at_start = self._first or (now, done)
        if at_start < done < total and now - max(self._last_line, began) >= _SECONDS_BETWEEN_LINES:
            minutes, seconds = divmod(round((now - began) * (total - done) / (done - at_start)), 60)
            left = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
            emit(f"patchseal: {done:,} of {total:,} {self._unit}, about {left} left", sys.stderr)
            self._last_line = now
