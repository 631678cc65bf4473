"""What a reviewer reads of one task: an attempt's verdict and diff, beside the other attempts."""

import msgspec
from msgspec import Struct

from patchseal.ledger.events import Recorded
from patchseal.model.diff import Diff
from patchseal.model.errors import InputError
from patchseal.model.records import Dismissed, GaveUp, Record, Task
from patchseal.model.verdict import Verdict
from patchseal.session.site import Folder, Site, open_site
from patchseal.session.verdicts import load_verdict
from patchseal.views.index import TASK_EVENTS, Index
from patchseal.views.tasks import Attempt, TaskState


class TaskReview(Struct, frozen=True, kw_only=True):
    task: Task
    title: str
    project: str
    branch: str
    agent: str
    began: str
    state: TaskState
    seq: int
    """Its last row of the ledger."""
    gave_up: GaveUp | None
    dismissed: Dismissed | None
    plans: dict[str, str]
    """The target of each binding that was planned from it."""
    attempts: tuple[Attempt, ...]
    number: int
    """Of the attempt that is shown, from 1; 0 if there is none."""
    verdict: Verdict | None
    diff: Diff | None
    is_since_last: bool
    """Whether `diff` starts at the attempt before, and not at the baseline."""

    @property
    def is_latest(self) -> bool:
        return self.number == len(self.attempts)


def task_review(
    index: Index, lineage: str, number: int = 0, *, since_last: bool = False, cwd: Folder = None
) -> TaskReview:
    """Of attempt `number`, or else the latest. Raises InputError (`unknown-task`)."""
    with index.current(cwd) as site:
        return _review(site, index, lineage, number, since_last)


def review_of(verdict: Verdict, *, cwd: Folder = None) -> TaskReview:
    """For a verdict that was just recorded in this work tree. It reads only that task's rows."""
    with open_site(cwd) as site:
        index, task = Index(), site.task()
        opened = site.ledger.find(Task, subject=task.worktree, last=1)
        rows: list[Recorded[Record]] = [*opened, *site.ledger.find(*TASK_EVENTS, scope=task.verdict_scope)]
        for item in rows:
            index.take(site, item)
        review = _review(site, index, task.lineage, 0, since_last=False)
        return msgspec.structs.replace(review, verdict=verdict)


def _review(site: Site, index: Index, lineage: str, number: int, since_last: bool) -> TaskReview:
    story = index.story(lineage)
    number = number if 0 < number <= len(story.attempts) else len(story.attempts)
    attempt = story.attempts[number - 1] if number else None
    plans = [plan for plan in index.plans.values() if plan.task.lineage == story.task.lineage]
    since_last = since_last and attempt is not None and attempt.context.since_last is not None
    stored = attempt and (attempt.context.since_last if since_last else attempt.context.diff)
    try:
        verdict = load_verdict(site, attempt.standing.record.verdict) if attempt else None
        diff = msgspec.json.decode(site.ledger.attachment(stored), type=Diff) if stored else None
    except msgspec.DecodeError:
        problem = f"The diff or verdict of task {story.task.lineage} is not one that patchseal wrote."
        raise InputError("ledger-broken", f"{problem} Check it again.") from None
    return TaskReview(
        task=story.task,
        title=story.title,
        project=index.project_names[story.task.project],
        branch=story.branch,
        agent=story.agent,
        began=story.began,
        state=story.state,
        seq=story.seq,
        gave_up=story.gave_up,
        dismissed=story.dismissed,
        plans={plan.binding: plan.target for plan in plans},
        attempts=tuple(story.attempts),
        number=number,
        verdict=verdict,
        diff=diff,
        is_since_last=since_last,
    )
