"""An agent's conversation in one work tree, as its hooks have seen it."""

from typing import Literal

from msgspec import Struct, field

from patchseal.model.following import BaselineMove
from patchseal.model.records import Record
from patchseal.model.verdict import Verdict

MOST_BLOCKS = 3
RED_CODES = frozenset({"tests-failed", "still-failing", "collection-error"})
"""The findings that name tests which fail, or files which do not load."""

Phase = Literal["new", "working", "sent-back", "resting"]
"""Whose turn it is. The tree is the person's while a conversation is `new` or `resting`."""
StopOutcome = Literal[
    "silence",
    "paused",
    "passed",
    "sent-back",
    "test-first",
    "admitted",
    "no-tests",
    "gave-up",
    "left-blocked",
]
"""The agent has `admitted` that it cannot do the job. It is patchseal that `gave-up`, after `MOST_BLOCKS`."""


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
    settled: str = ""
    """The tree digest when it was last let go, with the person's edits since. A turn's edits start here."""
    red: tuple[str, ...] = ()
    """The tests that blocked it when it was last let go."""
    frozen: tuple[str, ...] = ()
    """The tests that were frozen by then."""
    told: tuple[str, ...] = ()
    """A key for each note that the person has heard."""


class Speaker(Struct, frozen=True):
    """Who a hook fired for."""

    agent: str
    conversation: str
    hook: str
    """The agent that the hook was installed for. Cursor and Copilot also run Claude Code's."""
    transcript: str = ""
    repeats_the_turn: bool = False
    """Whether the message that comes with a stop begins with the agent's earlier remarks."""
    is_delegated: bool = False
    """Whether this is a sub-agent, in a work tree of its own."""


class StopAnswer(Struct, frozen=True):
    outcome: StopOutcome
    verdict: Verdict | None = None
    blocks: int = 0
    is_mixed: bool = False
    new_codes: tuple[str, ...] = ()
    """Those of the findings for review that the person has not yet heard of."""
    new_move: BaselineMove | None = None
    is_old_news: bool = False
    """Whether the person has heard of this very outcome before."""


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
