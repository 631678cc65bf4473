"""A task's story, folded from its rows of the ledger. A task is a lineage: it outlives a moved baseline."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.ledger.events import Recorded
from patchseal.model.attempts import Context, Summary
from patchseal.model.records import Certified, Dismissed, GaveUp, Judged, Task

TaskState = Literal["blocked", "gave-up", "findings", "clean", "started"]
_SHARED_BRANCHES = ("main", "master", "trunk", "develop")
_LONGEST_TITLE = 160


class Judgement(Struct, frozen=True):
    at: str
    record: Judged
    summary: Summary

    @property
    def state(self) -> TaskState:
        return "blocked" if self.record.reasons else "findings" if self.summary.codes else "clean"


class Attempt(Struct, frozen=True):
    """One content that was judged, however many times in a row."""

    input: str
    context: Context
    checked: Judgement | None = None
    """Only if it is newer than `certified`, which checks again."""
    certified: Judgement | None = None

    @property
    def standing(self) -> Judgement:
        """A clean check does not undo what the hold-outs showed."""
        both = [each for each in (self.checked, self.certified) if each]
        return next((each for each in both if each.record.reasons), both[-1])


class TaskStory:
    def __init__(self, opened: Recorded[Task]) -> None:
        self.attempts: list[Attempt] = []
        self.agent = ""
        self.began = opened.event.at
        self.gave_up: GaveUp | None = None
        """Since the last attempt."""
        self.dismissed: Dismissed | None = None
        self.reopen(opened)

    def reopen(self, opened: Recorded[Task]) -> None:
        self.task = replace(opened.record, config={}, ignore_rules={}, known_paths=b"", ignored_modules=None)
        self.task_row = opened.event.seq
        self.host = opened.event.host
        self.agent = opened.record.opened_by.partition("hook:")[2] or self.agent
        self._touch(opened)

    def judged(self, item: Recorded[Judged], summary: Summary) -> None:
        record, last = item.record, self.latest
        judgement = Judgement(item.event.at, record, summary)
        if last and last.input == record.input:
            self.attempts.pop()
            context = replace(record.context or last.context, since_last=last.context.since_last)
            attempt = replace(last, context=context)
        else:
            attempt, self.gave_up = Attempt(record.input, record.context or Context()), None
        if isinstance(record, Certified):
            attempt = replace(attempt, certified=judgement, checked=None)
        else:
            attempt = replace(attempt, checked=judgement)
        if not last or (last.input, last.standing.summary.codes) != (record.input, summary.codes):
            self.dismissed = None
        self.attempts.append(attempt)
        self._touch(item)

    def ended(self, item: Recorded[GaveUp] | Recorded[Dismissed]) -> None:
        if isinstance(item.record, GaveUp):
            self.gave_up, self.dismissed = item.record, None
        else:
            self.dismissed = item.record
        self._touch(item)

    @property
    def latest(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def state(self) -> TaskState:
        if self.gave_up:
            return "gave-up"
        return self.latest.standing.state if self.latest else "started"

    @property
    def all_codes(self) -> tuple[str, ...]:
        return tuple({code for attempt in self.attempts for code in attempt.standing.summary.codes})

    @property
    def branch(self) -> str:
        anchored = self.task.anchor.position.branch if self.task.anchor else ""
        return (self.latest and self.latest.context.branch) or anchored.removeprefix("refs/heads/")

    @property
    def own_branch(self) -> str:
        """Empty on a branch that many tasks share."""
        return "" if self.branch in _SHARED_BRANCHES else self.branch

    @property
    def title(self) -> str:
        paths = self.latest.standing.summary.paths if self.latest else ()
        subject = self.latest.context.commit_subject if self.latest else ""
        place = self.branch or (self.task.commit or "")[:12] or "a new repository"
        what = f"Changes to {paths[0]}{' and more' if paths[1:] else ''}" if paths else "Work"
        return first_line(self.task.message) or subject or self.own_branch or f"{what} on {place}"

    def _touch(
        self, item: Recorded[Task] | Recorded[Judged] | Recorded[GaveUp] | Recorded[Dismissed]
    ) -> None:
        self.seq, self.at = item.event.seq, item.event.at


def first_line(message: str) -> str:
    line = message.strip().partition("\n")[0]
    return f"{line[:_LONGEST_TITLE]}…" if len(line) > _LONGEST_TITLE else line


def project_name(task: Task, repository: str = "") -> str:
    """A project with no id goes by a digest, which tells a person less than its folder's name."""
    is_digest = re.fullmatch("[0-9a-f]{20}", task.project)
    return (repository or task.root.rpartition("/")[2]) if is_digest else task.project
