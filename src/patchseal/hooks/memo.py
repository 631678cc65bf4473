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


def _roots_above(folder: str) -> list[str]:
    """Innermost first. A submodule is part of the tree around it, and a linked work tree is not."""
    roots = []
    while True:
        git = os.path.join(folder, ".git")
        if os.path.lexists(git):
            roots.append(folder)
            if os.path.basename(os.path.dirname(marks.read(git).strip())) == b"worktrees":
                return roots
        if folder == (folder := os.path.dirname(folder)):
            return roots
