"""`draft`: a command writes tests in a throw-away copy of the tree, and they become the hold-outs."""

import contextlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from patchseal.execution import bubblewrap
from patchseal.execution.foreground import refuse_missing_program, run_in_foreground
from patchseal.execution.process import how_it_ended
from patchseal.holdouts import drafting
from patchseal.holdouts.seal_trial import tried
from patchseal.holdouts.sealing import described, recorded, refuse_place
from patchseal.model.errors import InputError
from patchseal.model.results import Seal
from patchseal.model.text import encodable, listed
from patchseal.session.hiding import hidden_paths
from patchseal.session.project import folder_here
from patchseal.session.site import Folder, Progress, Site, open_site, quiet
from patchseal.session.submission import Submission
from patchseal.session.tasks import task_from_disk
from patchseal.tree.home import DRAFTING, LENT_HOME

_STDERR = 2
_LEAD_TO_THE_REAL_TREE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "OLDPWD", "CLAUDE_PROJECT_DIR")


def draft(
    folder: str | os.PathLike[str],
    command: Sequence[str],
    *,
    keep_stdout_free: bool = False,
    cwd: Folder = None,
    tell: Progress = quiet,
) -> Seal:
    """Runs `command` in a copy of the tree, moves the test files that it adds to `folder`, and seals them.

    Args:
        folder: A new or empty folder outside the workspace.
        keep_stdout_free: Send the command's stdout to stderr.
        tell: Gets notes for the person.
    Raises:
        InputError: `missing-program`, `inside-workspace`, `folder-not-empty`, or `nothing-drafted` if the
            command fails or adds no test file. Nothing is kept or sealed then.
    """
    with open_site(cwd) as site:
        place = Path(os.path.realpath(site.cwd / folder))
        _refuse(site, place, command)
        task, tree = task_from_disk(site, None, "fix")
        submission = Submission(site, task, tree, cached=False)
        written = _written_by(command, submission, _STDERR if keep_stdout_free else None, tell)
        unkept = listed(written.edited_tests)
        if not written.has_tests:
            problem = f"It only edited {unkept}" if unkept else "It added no file with a test's name"
            remedy = "Ask it for new test files, such as tests/test_holdouts.py."
            raise InputError("nothing-drafted", f"`{command[0]}` left no new test. {problem}. {remedy}")
        for name, data in written.files.items():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            (place / name).write_bytes(data)
        holdouts, result = described(site, place)
        warnings = [f"Only new files are kept, so its edits to {unkept} were dropped."] if unkept else []
        if site.content(task, cached=True).digest != tree.digest:
            warnings.append("The work tree itself changed meanwhile. See that no hold-out was written there.")
        result = replace(result, warnings=(*result.warnings, *map(encodable, warnings)))
        return recorded(site, place, holdouts, tried(site, holdouts, result, task))


def _refuse(site: Site, place: Path, command: Sequence[str]) -> None:
    """Before the command runs, which may cost time and money."""
    if not command:
        raise InputError("usage", "Give the command that writes the tests.")
    refuse_missing_program(command, site.cwd)
    refuse_place(site, place)
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise InputError("folder-not-empty", f"{place} is not an empty folder. Name a new one.")
    nearest = next(each for each in (place, *place.parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError("file-error", f"{nearest} is not a folder that can be written to. Name another.")


def _written_by(
    command: Sequence[str], submission: Submission, stdout: int | None, tell: Progress
) -> drafting.Draft:
    site, workspace, can_hide = submission.site, submission.site.workspace, bubblewrap.available()
    if not can_hide:
        tell("bubblewrap is not in use here, so an agent's own log of this draft will stay in its folder.")
    with contextlib.ExitStack() as cleanup:
        own = cleanup.enter_context(site.state.scratch())
        temporary = cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        # At a path of its own, so that no agent files this conversation under the real project.
        copy = own / "tree" / workspace.root.name
        drafting.fill(copy, submission.case.setup, submission.baseline)
        here = copy / folder_here(site)
        here.mkdir(parents=True, exist_ok=True)
        dropped = (*_LEAD_TO_THE_REAL_TREE, "PATCHSEAL_LEDGER")
        env = {name: value for name, value in os.environ.items() if name not in dropped}
        env |= {"PWD": str(here), "TMPDIR": temporary, LENT_HOME: str(own / "state"), DRAFTING: "1"}
        env["CODEX_SQLITE_HOME"] = temporary  # Its databases hold the conversation too.
        status = run_in_foreground(
            _from_the_copy(command, site),
            cwd=here,
            env=env,
            hidden=hidden_paths(site, submission.task) if can_hide else (),
            stdout=stdout,
            mounts=drafting.walls(workspace, own, env, cleanup) if can_hide else (),
        )
        if status:
            problem = f"`{command[0]}` {how_it_ended(status)}, so its tests may be unfinished."
            raise InputError("nothing-drafted", f"{problem} Nothing was kept. See its output, and try again.")
        return drafting.drafted(copy, workspace, submission.task, submission.baseline)


def _from_the_copy(command: Sequence[str], site: Site) -> list[str]:
    """A word such as `../issue.txt` names the same file as it did where it was typed."""
    places = (os.path.normpath(site.cwd / word) if word.startswith("../") else "" for word in command)
    return [
        place if os.path.exists(place) and not site.workspace.holds(Path(place)) else word
        for word, place in zip(command, places, strict=True)
    ]
