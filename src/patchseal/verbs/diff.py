"""`diff`: the open task's patch, tests first."""

from patchseal.model.diff import Diff
from patchseal.session.site import Folder, open_site
from patchseal.session.submission import Submission
from patchseal.tree.diff import diff_between


def diff(*, cwd: Folder = None) -> Diff:
    """The open task's patch, tests first. Raises `InputError` (`no-task`) if no task is open."""
    with open_site(cwd) as site:
        submission = Submission.open(site, cached=True)
        return diff_between(submission.baseline, submission.current, site.store, submission.case.role_of)
