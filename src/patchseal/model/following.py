"""What a task keeps so that its baseline can follow git, and its tests be remembered from turn to turn."""

from typing import Literal

from msgspec import Struct

MOST_OWN_COMMITS = 1000


class Position(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where git stood in one work tree."""

    head: str
    branch: str = ""
    merging: tuple[str, ...] = ()
    """The other parents of a merge that was under way."""
    rebasing: str | None = None
    """The commit from which a rebase that was under way had set out."""
    upstream: str | None = None
    """The commit of the branch's upstream."""
    reflog: str = ""
    """A digest of the newest entries in HEAD's reflog, by which later entries are told from them."""
    at: int = 0
    tips: tuple[str, ...] = ()
    """The commits of the most recent branches, local and remote."""
    worktrees: tuple[str, ...] = ()
    """git's names for the clone's linked work trees."""


class BaselineMove(Struct, frozen=True):
    """How other people's commits have moved a baseline, for the reviewer."""

    to: str
    """The newest commit that it took in, or that a change of branch led to."""
    commits: int = 0
    authors: tuple[str, ...] = ()


class Arrival(Struct, frozen=True, omit_defaults=True):
    """A real tree in which someone else may have written tests: a commit, or a stored snapshot."""

    commit: str | None = None
    content: str | None = None


class Anchor(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A baseline, and where git stood when it was right. Each later baseline is worked out from this."""

    baseline: str
    position: Position
    own: tuple[str, ...] = ()
    """Commits that the agent made earlier in the task."""
    moved: BaselineMove | None = None
    arrivals: tuple[Arrival, ...] = ()


class SeenTests(Struct, frozen=True):
    """Tests as they stood when the agent stopped. Later edits to them are judged against that tree."""

    state: Literal["red", "mended", "green"]
    """`mended` tests were red at that stop, and have passed at a later one."""
    tests: tuple[str, ...]
    content: str
    baseline: str
    """The task's baseline at the time, so that `content` can follow its later moves."""
