"""The `pre-commit` command."""

import os
import shutil
import sys
from pathlib import Path

import click

from patchseal.cli.output import emit, format_option, present, progress
from patchseal.model.findings import TASK_KINDS, TaskKind


@click.command("pre-commit")
@click.option("--task", type=click.Choice(TASK_KINDS), help="The kind of work.  [default: change]")
@format_option()
def pre_commit(task: TaskKind | None, form: str) -> int:
    """Judge the tree against HEAD, as a git hook.

    It lets an empty commit, a merge, the first commit and one of documentation alone pass unjudged. A
    task that is open stays as it is.

    \b
    Example:
      patchseal pre-commit
    """
    from patchseal.verbs.pre_commit import check_commit

    _leave_the_hooks_environment()
    with progress() as report:
        result = check_commit(task, progress=report)
    if not isinstance(result, str):
        return present(result, form)
    if form == "json":
        return present({"skipped": result}, form)
    emit(f"Nothing to judge: {result}.")
    return 0


def _leave_the_hooks_environment() -> None:
    """pre-commit activates the environment that it made for patchseal, which lacks the project's packages.

    It overwrites VIRTUAL_ENV, but the environment that was active is still next on PATH.
    """
    if not any(Path(sys.prefix).glob(".install_state_v*")):
        return
    own = os.path.realpath(f"{sys.prefix}/bin")
    os.environ["PATH"] = os.pathsep.join(
        entry for entry in os.get_exec_path() if os.path.realpath(entry) != own
    )
    os.environ.pop("VIRTUAL_ENV", None)
    python = shutil.which("python")
    if python and (Path(python).parent.parent / "pyvenv.cfg").exists():
        os.environ["VIRTUAL_ENV"] = str(Path(python).parent.parent)
