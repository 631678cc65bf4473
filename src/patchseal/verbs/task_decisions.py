"""Waiving and dismissing from a task's page, which was read some time ago. Both need only the ledger."""

from patchseal.model.findings import finding
from patchseal.model.records import Certified, Dismissed, Judged, Task
from patchseal.model.results import Decision, refused
from patchseal.session.site import Folder, current_user, open_site
from patchseal.session.submission import BY_A_COMMIT
from patchseal.session.verdicts import clearance_of, waivers_on
from patchseal.verbs.waive import entry_to_waive, record_waiver
from patchseal.views.index import Index
from patchseal.views.reading import site_of


def waive_as_read(
    index: Index, lineage: str, content: str, code: str, reason: str, *, cwd: Folder = None
) -> Decision | None:
    """As `waive`, for the `content` that the page showed. None if that is waived already.

    Raises:
        InputError: `unknown-task`, `unknown-code`, or `usage` for an empty reason.
    """
    entry = entry_to_waive(code, reason)
    with index.current(cwd) as site:
        task = site.ledger.row(Task, index.story(lineage).task_row).record
    with open_site(cwd) as site:
        last = site.ledger.latest(Judged, Certified, scope=task.verdict_scope)
        has_moved = last is None or (last.record.input, last.record.task) != (content, task.id)
        with site_of(task) as there:
            # A commit's verdict is about the index, which the work tree need not equal.
            if there and not has_moved and task.opened_by != BY_A_COMMIT:
                has_moved = there.content_digest(task) != content
        if has_moved:
            message = "The work has changed since this verdict, and a waiver is for one content alone."
            problem = finding("input-drift", message, remedy="Check it again, and read the new verdict.")
            return refused(clearance_of(site, task, content)[0], [problem])
        if entry.code in waivers_on(site, task, content):
            return None
        return record_waiver(site, task, content, entry, reason)


def dismiss(index: Index, lineage: str, seen: int, *, cwd: Folder = None) -> bool:
    """Takes a task off the list of those that need a person. It clears nothing.

    Returns:
        False if something has happened to the task after row `seen`; nothing is recorded then.
    """
    with index.current(cwd) as site:
        story = index.story(lineage)
        if story.dismissed or story.seq > seen:
            return story.dismissed is not None
        task = story.task
        site.ledger.append(Dismissed(by=current_user()), scope=task.verdict_scope, subject=task.worktree)
        return True
