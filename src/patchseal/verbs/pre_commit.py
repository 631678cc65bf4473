"""`pre-commit`: judge what is about to be committed, without disturbing a task that is open."""

from patchseal.model.findings import TaskKind
from patchseal.model.verdict import Verdict
from patchseal.session.case import Case
from patchseal.session.examine import examine
from patchseal.session.judgement import check_case, verdict_on
from patchseal.session.site import Folder, Progress, open_site


def check_commit(
    task: TaskKind | None = None, *, cwd: Folder = None, progress: Progress | None = None
) -> Verdict | str:
    """The verdict on the tree against HEAD, or the reason that there is nothing to judge."""
    with open_site(cwd, progress) as site:
        git = site.workspace.git
        if git.commit_of("HEAD") is None:
            return "this is the first commit"
        if git.commit_of("MERGE_HEAD"):
            return "this is a merge"
        case = Case.open(site, "HEAD", task or "change", cached=True)
        if all(case.role_of(path) == "docs" for path in case.changes.paths):
            return "only documentation changed" if case.changes.paths else "nothing changed"
        opened = site.latest_task()
        if opened is None or opened.record.base == "HEAD":
            return check_case(case)  # Recorded, so that `rerun` and `waive` can follow.
        return verdict_on(case, examine(case, "kept"))
