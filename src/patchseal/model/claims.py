"""What an agent says it did."""

from typing import Literal

from msgspec import Struct

Action = Literal["change", "create", "delete"]
Certainty = Literal["firm", "likely", "doubtful"]
"""How surely the path is the edited file, and not only where an edit's effect shows.

likely:   stands unless the message names some file that did change.
doubtful: stands only if nothing changed at all.
"""


class Account(Struct, frozen=True):
    """An agent's final message, and what its tool calls add. Paths are spelled as the agent spelled them."""

    final_message: str
    workdir: str = ""
    """The folder where the session began, on the machine where it ran."""
    undone: tuple[str, ...] = ()
    """Files that the agent edited and then put back, or made and then removed."""
    is_cut_off: bool = False
    """Whether the transcript's last record stops short, so that the true final message may be lost."""


class Hunk(Struct, frozen=True):
    """A passage before and after an edit, context included."""

    old: tuple[str, ...]
    new: tuple[str, ...]


class Claim(Struct, frozen=True):
    """One edit that a message shows or names."""

    path: str
    """Empty where the message does not say which file."""
    action: Action
    quote: str
    hunks: tuple[Hunk, ...] = ()
    excerpt: tuple[str, ...] = ()
    """Lines presented as what the file now holds."""
    certainty: Certainty = "firm"
