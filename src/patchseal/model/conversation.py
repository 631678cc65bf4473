"""An agent's conversation in one work tree, as its hooks have seen it."""

from typing import Literal

from msgspec import Struct, field

from patchseal.model.records import Record
from patchseal.model.verdict import Verdict

MOST_BLOCKS = 3

Phase = Literal["new", "working", "sent-back", "resting"]
"""Whose turn it is. The tree is the person's while a conversation is `new` or `resting`."""


class Conversation(Record, frozen=True, kw_only=True):
    """Scope: work tree. Subject: a digest of the agent, its id for the conversation, and the work tree."""

    EVENT = "conversation"
    agent: str
    task: str
    """The digest of the attachment that holds its task, which need not be the work tree's open one."""
    phase: Phase
    content: str
    """The tree digest when the tree last changed hands."""
    answered: bool = True
    """Whether a stop on `content` has nothing new to say."""
    reasons: tuple[str, ...] = ()
    """What stood against the agent's edits at its last stop."""
    blocks: dict[str, int] = field(default_factory=dict)
    """How often it was sent back in this turn, by hook: one agent may run two agents' hooks."""
    disputed: tuple[str, ...] = ()
    """The paths of the edits that it was sent back for in this turn."""
    is_mixed: bool = False
    """Whether the patch may hold edits of the person's, made while no hook could tell whose they were."""
    transcript: str = ""
    said: str = ""
    """A digest of how its last final message ended, by which to tell a transcript that lags."""


class Speaker(Struct, frozen=True):
    """Who a hook fired for."""

    agent: str
    conversation: str
    hook: str
    """The agent that the hook was installed for. Cursor and Copilot also run Claude Code's."""
    transcript: str = ""
    repeats_the_turn: bool = False
    """Whether the message that comes with a stop begins with the agent's earlier remarks."""


class StopAnswer(Struct, frozen=True):
    outcome: Literal["silence", "paused", "passed", "sent-back", "gave-up", "no-tests"]
    verdict: Verdict | None = None
    blocks: int = 0
    is_mixed: bool = False


class HookFired(Struct, frozen=True):
    agent: str
    event: str
    at: str | None
    """None for a hook that is installed and has never fired."""


class HookSettings(Struct, frozen=True):
    """What `install` and `uninstall` answer."""

    agent: str
    path: str
    installed: bool
    changed: bool
    events: tuple[str, ...] = ()
    command: str | None = None
    notes: tuple[str, ...] = ()
