"""What one hook of a conversation leaves for the next, so that most of them need not open the ledger."""

from __future__ import annotations

import json
import os

from patchseal.hooks.event import Event
from patchseal.session import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from patchseal.agents.protocols import Json


class Memo:
    def __init__(self, event: Event) -> None:
        self._file = marks.path_of(
            "conversations", marks.name_for(f"{event.agent.name} {event.conversation}")
        )
        try:
            saved = json.loads(marks.read(self._file))
        except ValueError:
            saved = None
        self._saved: Json = saved if isinstance(saved, dict) else {}
        self.roots: list[str] = list(self._saved.get("roots", ()))
        """The work trees in which it has a task, the latest last."""
        self.deferred: int = self._saved.get("deferred", 0)
        """How many stops in a row went unchecked, for a sub-agent that was still running."""
        self.used_tools: bool = self._saved.get("used_tools", False)
        self.sends_prompts: bool = self._saved.get("sends_prompts", False)
        self.has_stopped: bool = self._saved.get("has_stopped", False)
        self.reply: str | None = self._saved.get("reply")
        """Cursor gives the final message to one hook and asks for the verdict from the next."""
        self.answered: str | None = self._saved.get("answered")
        """What Gemini CLI was last sent back for. It will repeat that, and must be able to take it back."""

    def final_message(self, event: Event) -> str | None:
        if event.message and self.answered:
            return event.message.removeprefix(f"{self.answered}\n")
        return event.message or self.reply

    def visit(self, root: str) -> None:
        self.roots = [*(known for known in self.roots if known != root), root]

    def is_a_subagents(self, root: str, event: Event) -> bool:
        """Whether the event is a sub-agent's, in a work tree other than the one where its parent works."""
        if not (root and event.is_from_a_subagent):
            return False
        return root != self.roots[-1] if self.roots else is_linked(root)

    def delegated(self) -> dict[str, bool]:
        """The work trees of its sub-agents, each with whether a stop has answered for the work in it."""
        folder = f"{self._file}.delegated"
        notes = (os.fsdecode(marks.read(os.path.join(folder, name))) for name in marks.names_in(folder))
        return {note[1:]: note[0] == "+" for note in notes if note}

    def delegate(self, root: str, *, is_answered: bool) -> None:
        """Sub-agents run side by side, so each work tree has a file of its own."""
        file = os.path.join(f"{self._file}.delegated", marks.name_for(root))
        marks.write(file, os.fsencode(f"{'+' if is_answered else '-'}{root}"))

    def save(self) -> None:
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        if fields != self._saved:
            marks.write(self._file, json.dumps(fields).encode())

    def place_of(self, event: Event) -> tuple[str, str] | None:
        """The work tree that an event is about, and the folder in it. An agent may have left it by `cd`."""
        for folder in map(os.path.realpath, event.folders):
            if roots := _roots_above(folder):
                root = next((root for root in roots if root in self.roots), roots[0])
                return root, folder if root == roots[0] and os.path.isdir(folder) else root
        return (self.roots[-1], self.roots[-1]) if self.roots else None


def is_linked(root: str) -> bool:
    return os.path.basename(os.path.dirname(marks.read(os.path.join(root, ".git")).strip())) == b"worktrees"


def _roots_above(folder: str) -> list[str]:
    """Innermost first. A submodule is part of the tree around it, and a linked work tree is not."""
    roots = []
    while True:
        if os.path.lexists(os.path.join(folder, ".git")):
            roots.append(folder)
            if is_linked(folder):
                return roots
        if folder == (folder := os.path.dirname(folder)):
            return roots
