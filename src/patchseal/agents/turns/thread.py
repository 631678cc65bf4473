"""Following an agent's conversation: which task is its own, and whose turn it is to edit the tree.

Each conversation keeps its task apart from the work tree's open one, and makes it the open one whenever it
acts. So two conversations in one work tree never take each other's baseline.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from patchseal.ledger.events import Recorded, timestamp
from patchseal.model.conversation import Conversation, Speaker
from patchseal.model.digests import sha256
from patchseal.model.patch import Patch
from patchseal.model.records import Certified, Judged, Task, TranscriptSeen
from patchseal.model.text import encodable
from patchseal.session.following import anchored, followed_and_anchored
from patchseal.session.site import Site
from patchseal.tree.following.position import steps_of

_BY_A_PERSON = "start"
_JUST_NOW_SECONDS = 12 * 3600
_RESUMABLE_SECONDS = 30 * 86400
_MOST_EVENTS_IN_USE = 5000


class Thread:
    """One conversation's state and task. Each way of finding them sets both, and `save` records both."""

    state: Conversation
    task: Task

    def __init__(self, site: Site, speaker: Speaker, key: str) -> None:
        self.site = site
        self.speaker = speaker
        self._key = key
        self._saved = site.ledger.latest(Conversation, subject=key)
        self._opened = site.latest_task()

    def recall(self) -> bool:
        """Takes up where this conversation was, or the task that a person has opened since."""
        if self._saved and self._opened and self._opened.event.seq > self._saved.event.seq:
            newer = self._opened.record
            if newer.opened_by == _BY_A_PERSON:
                self._continue(self._saved)
                if newer.lineage == self.task.lineage:
                    self.task = newer
                    self.update(answered=self.state.answered and self.state.content == newer.baseline)
                else:
                    self._begin(newer)
                return True
        return self._continue(self._saved)

    def inherit(self) -> bool:
        """Some agents give a resumed or forked conversation a new id. It goes on from their last one."""
        last = self._last_here()
        return last is not None and last.record.agent == self.speaker.agent and self._continue(last)

    def adopt(self, *, however_old: bool = False) -> bool:
        """Takes a task that a person has just opened, and that no work has been judged under."""
        opened = self._opened
        if opened is None or opened.record.opened_by != _BY_A_PERSON:
            return False
        task = opened.record
        if not however_old and self.site.content_digest(task) != task.baseline:
            judged = self.site.ledger.latest(Judged, Certified, scope=task.verdict_scope)
            last = self._last_here()
            if (
                (judged and judged.record.task == task.id and judged.record.input != task.baseline)
                or (last and last.event.seq > opened.event.seq)
                or opened.event.at < timestamp(time.time() - _JUST_NOW_SECONDS)
            ):
                return False
        self._begin(task)
        return True

    def open(self) -> None:
        from patchseal.session.tasks import task_from_disk

        if self.adopt():
            self.update(answered=True)  # Whatever was edited before the agent began, it was not by the agent.
        else:
            task, _ = task_from_disk(self.site, None, "change")
            # Only a person's `start` ends a task's own hold-outs. Clearing the conversation does not.
            task = replace(task, sealed_under=self._opened.record.sealed_under if self._opened else None)
            self._begin(replace(task, seal=self.site.seal_digest(task)))
            self.update(answered=True)  # The tree differs from this baseline where git has left conflicts.

    def open_from_git(self) -> None:
        """For a stop with no start before it. The seal is not pinned: nothing shows that it came first."""
        from patchseal.session.tasks import task_from_base

        workspace, base = self.site.workspace, "HEAD"
        if self.speaker.is_delegated and workspace.main_checkout:
            # The work tree was made for the sub-agent, so all that was committed in it is the sub-agent's.
            base = next((step.commit for step in reversed(steps_of(workspace.git, "HEAD"))), base)
        self._begin(task_from_base(self.site, base, None, cached=True)[0])

    def follow_git(self) -> None:
        """At the end of a turn: other people's commits go into the baseline, and the rest is the agent's."""
        self.task = followed_and_anchored(self.site, self._as_ours(self.task))

    def take_in_edits(self) -> None:
        """Whatever has changed since the agent last had the tree is the person's."""
        state = self.state
        self._thaw_what_was_waived()
        if self.site.content_digest(self.task) != state.content and self.is_stored(state.content):
            from patchseal.agents.turns.between_turns import moved_task

            disputed = bool(state.reasons) or not state.answered
            self.task, content = moved_task(self.site, self.task, state.content, disputed=disputed)
            self.update(content=content, settled=content if state.settled == state.content else state.settled)
        else:
            self.task = anchored(self.site, self.task)

    def is_idle(self, content: str) -> bool:
        """Whether a stop on this content has nothing to judge."""
        is_untouched = content == self.task.baseline and not self._frozen_tests()
        return is_untouched or (self.state.answered and content == self.state.content)

    def rest(self, content: str, reasons: tuple[str, ...]) -> None:
        """The agent is let go, and the tree is the person's."""
        self.update(phase="resting", content=content, settled=content, answered=True, reasons=reasons)
        self.update(frozen=self._frozen_tests())

    def patch_between(self, before: str, after: str) -> Patch:
        """With the files' roles as a verdict under this task has them."""
        from patchseal.project.suites import suite_of_task

        store, suite = self.site.store, suite_of_task(self.task, self.site.config(self.task.config))
        old, new = store.snapshot(before), store.snapshot(after)
        changed, contents = new.changes_since(old).paths, (store.contents(old), store.contents(new))
        return Patch.of(changed, *contents, suite.roles(changed, *contents))

    def work_in(self, root: str) -> tuple[str, str] | None:
        """This conversation's baseline and latest content in another work tree, which may be gone by now."""
        key = _key_of(self.speaker, self.site.key_of(Path(root)))
        saved = self.site.ledger.latest(Conversation, subject=key)
        return (_task_of(self.site, saved.record).baseline, saved.record.content) if saved else None

    def update(self, **fields: object) -> None:
        self.state = replace(self.state, **fields)

    def keep_content(self) -> str:
        """Stores the tree as it is, so that later edits can be told from it, and gives its digest."""
        site = self.site
        content = site.content_digest(self.task)
        if not self.is_stored(content):
            site.hold()
            now = site.content(self.task, cached=True)
            changes = now.changes_since(site.store.snapshot(self.task.baseline))
            site.store.keep(now, changes.added + changes.modified)
            content = now.digest
        return content

    def make_open(self) -> None:
        """From here on `status`, `check` and `certify` speak of this conversation's task."""
        opened = self.site.latest_task()
        self.task = self._as_ours(self.task)
        if opened is None or _facts(opened.record) != _facts(self.task):
            self.task = replace(self.task, opened_by=f"hook:{self.speaker.agent}")
            self.site.ledger.append(self.task, scope=self.task.project, subject=self.task.worktree)

    def save(self, *, expect_transcript: bool = False, as_open: bool = True) -> None:
        """With `expect_transcript`, one that is not on disk is remembered too, so that it will be missed."""
        ledger, transcript = self.site.ledger, encodable(self.speaker.transcript)
        with ledger.transaction():
            # A person who opened a task while the tests ran has the last word.
            opened = self.site.latest_task()
            if opened and opened != self._opened and opened.record.opened_by == _BY_A_PERSON:
                return
            if as_open:
                self.make_open()
            task = self.task
            if transcript and (expect_transcript or os.path.isfile(transcript)):
                seen = ledger.find(TranscriptSeen, scope=task.verdict_scope)
                if all(item.record.path != transcript for item in seen):
                    ledger.append(
                        TranscriptSeen(path=transcript), scope=task.verdict_scope, subject=task.worktree
                    )
            self.update(task=ledger.attach(msgspec.json.encode(task)), transcript=transcript)
            ledger.append(self.state, scope=task.plan_scope, subject=self._key)

    def _as_ours(self, task: Task) -> Task:
        conversation = _key_of(self.speaker, "")
        return replace(
            task, conversation=conversation, is_delegated=task.is_delegated or self.speaker.is_delegated
        )

    def _thaw_what_was_waived(self) -> None:
        """A waiver ends with the next edit, and the person's ruling on a frozen test must outlast that."""
        task, content = self.task, self.state.content
        if task.seen and self.state.reasons:
            from patchseal.agents.turns.remembering import without_waived
            from patchseal.session.verdicts import load_verdict

            if judged := self.site.ledger.latest(Judged, scope=task.verdict_scope, subject=content):
                verdict = load_verdict(self.site, judged.record.verdict)
                self.task = replace(task, seen=without_waived(task.seen, verdict))

    def _frozen_tests(self) -> tuple[str, ...]:
        return tuple(test for seen in self.task.seen if seen.state == "red" for test in seen.tests)

    def _begin(self, task: Task) -> None:
        self.task = task
        content = self.keep_content()
        is_fresh = content == task.baseline
        self.state = Conversation(
            agent=self.speaker.agent,
            task="",
            phase="new",
            content=content,
            answered=is_fresh,
            is_mixed=not is_fresh,
            settled=task.baseline,
            told=self._saved.record.told if self._saved else (),
        )

    def _continue(self, saved: Recorded[Conversation] | None) -> bool:
        if saved is None:
            return False
        self.state, self.task = saved.record, _task_of(self.site, saved.record)
        return self.is_stored(self.task.baseline)

    def _last_here(self) -> Recorded[Conversation] | None:
        opened = self._opened
        return self.site.ledger.latest(Conversation, scope=opened.record.plan_scope) if opened else None

    def is_stored(self, snapshot: str) -> bool:
        """`gc` frees the snapshots of a conversation that was left long ago."""
        return (self.site.state.path / "snapshots" / snapshot).exists()


@contextlib.contextmanager
def following(site: Site, speaker: Speaker) -> Iterator[Thread]:
    """Hooks of one conversation wait for each other: Cursor does not await the one at the start."""
    key = _key_of(speaker, site.worktree)
    with site.state.lock(f"conversation-{key}"):
        yield Thread(site, speaker, key)


def snapshots_in_use(site: Site) -> set[str]:
    """The snapshots that a conversation would need if it were resumed."""
    since = timestamp(time.time() - _RESUMABLE_SECONDS)
    events = site.ledger.find(Conversation, last=_MOST_EVENTS_IN_USE)
    latest = {item.event.subject: item.record for item in events if item.event.at > since}
    return {
        digest
        for each in latest.values()
        for digest in (each.content, each.settled, *_task_of(site, each).snapshots)
        if digest
    }


def _key_of(speaker: Speaker, worktree: str) -> str:
    return sha256(ascii((speaker.agent, speaker.conversation, worktree)).encode())[:20]


def _facts(task: Task) -> object:
    """What `check` and `certify` must see of a conversation's task, as soon as it changes."""
    return task.id, task.seen, task.anchor and task.anchor.own


def _task_of(site: Site, conversation: Conversation) -> Task:
    return msgspec.json.decode(site.ledger.attachment(conversation.task), type=Task)
