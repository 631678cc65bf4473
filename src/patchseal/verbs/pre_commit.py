"""`pre-commit`: judge what is about to be committed, without disturbing a task that is open."""

import os
import shutil
import sys
from pathlib import Path

from patchseal.judge.pipeline import judge
from patchseal.model.findings import TaskKind
from patchseal.model.verdict import Verdict
from patchseal.session.site import Folder, Progress, open_site
from patchseal.session.submission import Submission


def check_commit(
    task: TaskKind | None = None, *, cwd: Folder = None, progress: Progress | None = None
) -> Verdict | str:
    """The verdict on the tree against HEAD, or the reason that there is nothing to judge."""
    _leave_the_hooks_environment()
    with open_site(cwd, progress) as site:
        git = site.workspace.git
        if git.commit_of("HEAD") is None:
            return "this is the first commit"
        if git.commit_of("MERGE_HEAD"):
            return "this is a merge"
        submission = Submission.open(site, "HEAD", task or "change", cached=True)
        if all(submission.case.role_of(path) == "docs" for path in submission.case.changes.paths):
            return "only documentation changed" if submission.case.changes.paths else "nothing changed"
        opened = site.latest_task()
        if opened is None or opened.record.base == "HEAD":
            return submission.check()  # Recorded, so that `rerun` and `waive` can follow.
        return judge(submission.request, submission.resources)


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
