"""`pre-commit`: judge what is about to be committed, without disturbing a task that is open."""

import os
import shutil
import sys
from pathlib import Path

from msgspec.structs import replace

from patchseal.judge.pipeline import judge
from patchseal.model.errors import InputError
from patchseal.model.findings import TaskKind
from patchseal.model.text import listed
from patchseal.model.verdict import Verdict
from patchseal.session.site import Folder, Progress, open_site
from patchseal.session.submission import BY_A_COMMIT, Submission
from patchseal.tree.checkout import snapshot_of_index


def check_commit(
    task: TaskKind | None = None, *, cwd: Folder = None, progress: Progress | None = None
) -> Verdict | str:
    """The verdict on what would be committed, against HEAD, or the reason that there is nothing to judge."""
    _leave_the_hooks_environment()
    with open_site(cwd, progress) as site:
        git = site.workspace.git
        if git.has_no_commit():
            return "this is the first commit"
        if git.commit_of("MERGE_HEAD"):
            return "this is a merge"
        submission = _as_staged(Submission.open(site, "HEAD", task or "change", cached=True))
        if all(submission.case.role_of(path) == "docs" for path in submission.case.changes.paths):
            return "only documentation changed" if submission.case.changes.paths else "nothing changed"
        opened = site.latest_task()
        if opened is None or opened.record.base == "HEAD":
            return submission.check()  # Recorded, so that `rerun` and `waive` can follow.
        return judge(submission.request, submission.resources)


def _as_staged(on_disk: Submission) -> Submission:
    """With the index as its content. Outside a git hook, and with nothing staged, the work tree stays."""
    site, task = on_disk.site, on_disk.task
    # git names the index for a hook. For `commit -a` and `commit PATH` it is a temporary one.
    named = os.environ.get("GIT_INDEX_FILE")
    index = site.workspace.root / (named or site.workspace.git_folder / "index")
    staged = snapshot_of_index(site.workspace, index, site.store, on_disk.current) if index.exists() else None
    if (
        staged is None
        or staged.digest == on_disk.current.digest
        or (staged.digest == task.baseline and not named)
    ):
        return on_disk
    if on_disk.config.tests.in_place and staged.digest != task.baseline:
        apart = listed(on_disk.current.changes_since(staged).paths)
        problem = f"The tests run in place, where these files are not as they are staged: {apart}."
        raise InputError(
            "usage", f"{problem} Stage them, or run `git stash --keep-index --include-untracked`."
        )
    changes = staged.changes_since(on_disk.baseline)
    site.store.keep(staged, changes.added + changes.modified)
    is_recorded = on_disk.is_recorded and task.opened_by == BY_A_COMMIT
    return Submission(site, replace(task, opened_by=BY_A_COMMIT), staged, is_recorded=is_recorded)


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
