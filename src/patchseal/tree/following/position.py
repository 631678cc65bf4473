"""Where git stands in a work tree, and what its reflogs say has happened since an earlier time."""

import os
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from patchseal.model.digests import sha256
from patchseal.model.following import Position
from patchseal.model.text import encodable
from patchseal.tree.git import Git
from patchseal.tree.workspace import Workspace

_MOST_TIPS = 50
_MOST_STEPS = 20_000
_STEPS_IN_DIGEST = 3
_WRITES_A_COMMIT = re.compile(
    r"(commit|cherry-pick|revert|am)\b"
    r"|(rebase|pull)\b[^\n]*?\((pick|reword|edit|squash|fixup|continue|merge)\): "
    r"|(merge|pull)\b[^\n]*: Merge made by"
)
_CHECKOUT = re.compile(r"checkout: moving from \S+ to (\S+)")


class Step(NamedTuple):
    """One entry of a reflog."""

    commit: str
    ref: str
    at: int
    email: str
    action: str

    @property
    def writes_the_commit(self) -> bool:
        return bool(_WRITES_A_COMMIT.match(self.action))

    @property
    def fetches(self) -> bool:
        return self.action.startswith(("fetch", "pull", "clone", "remote")) and not self.writes_the_commit

    @property
    def checks_out(self) -> str | None:
        """The branch or commit, as it was typed."""
        found = _CHECKOUT.fullmatch(self.action)
        return encodable(found[1]) if found else None


def position_of(workspace: Workspace) -> Position | None:
    """None before the first commit."""
    git = workspace.git
    head = git.commit_of("HEAD")
    if head is None:
        return None
    listed = git.ask(
        *("for-each-ref", "--sort=-committerdate", f"--count={_MOST_TIPS}", "--format=%(objectname)"),
        *("refs/heads", "refs/remotes"),
    )
    return Position(
        head=head,
        branch=branch_of(git),
        merging=merge_heads(workspace),
        rebasing=rebase_origin(workspace),
        upstream=git.commit_of("@{upstream}"),
        reflog=_digest(steps_of(git, "HEAD", most=_STEPS_IN_DIGEST)),
        at=int(time.time()),
        tips=tuple(dict.fromkeys((listed or "").split())),
        worktrees=tuple(map(encodable, workspace.linked_worktrees())),
    )


def stands_at(workspace: Workspace, position: Position) -> bool:
    """Whether HEAD has not moved at all, not even away and back."""
    git = workspace.git
    return (
        (merge_heads(workspace), rebase_origin(workspace)) == (position.merging, position.rebasing)
        and git.commit_of("HEAD") == position.head
        and _digest(steps_of(git, "HEAD", most=_STEPS_IN_DIGEST)) == position.reflog
    )


def branch_of(git: Git) -> str:
    """Empty for a detached HEAD."""
    return encodable(git.ask("symbolic-ref", "--quiet", "--short", "HEAD") or "")


def merge_heads(workspace: Workspace) -> tuple[str, ...]:
    return commits_in(workspace, "MERGE_HEAD")


def rebase_origin(workspace: Workspace) -> str | None:
    found = commits_in(workspace, "rebase-merge/orig-head") or commits_in(workspace, "rebase-apply/orig-head")
    return found[0] if found else None


def commits_in(workspace: Workspace, name: str) -> tuple[str, ...]:
    """The ids that begin the lines of one of git's own files, which are files even under reftable."""
    file = workspace.git_folder / name
    return (
        tuple(re.findall(r"(?m)^[0-9a-f]{40,64}\b", os.fsdecode(file.read_bytes()))) if file.is_file() else ()
    )


def steps_of(git: Git, *refs: str, most: int = _MOST_STEPS) -> list[Step]:
    """Newest first. A ref without a reflog has none."""
    output = git.ask(
        *("log", "--walk-reflogs", "--no-show-signature", "--date=unix", f"--max-count={most}"),
        *("--format=%H%x1f%gD%x1f%ge%x1f%gs", *refs, "--"),
    )
    found = re.findall(r"(?m)^(\w+)\x1f(.*)@\{(\d+)\}\x1f(.*?)\x1f(.*)$", output or "")
    return [Step(commit, ref, int(at), email, action) for commit, ref, at, email, action in found]


def steps_since(git: Git, position: Position) -> tuple[list[Step], bool]:
    """What HEAD has done since, oldest first, and whether the reflog is known to hold all of it."""
    steps = steps_of(git, "HEAD")
    for index in range(len(steps)):
        if _digest(steps[index : index + _STEPS_IN_DIGEST]) == position.reflog:
            reached = steps[0].commit == git.commit_of("HEAD")
            return steps[:index][::-1], reached
    return [step for step in reversed(steps) if step.at >= position.at], False


def _digest(steps: Sequence[Step]) -> str:
    return sha256(ascii([(step.commit, step.at, step.action) for step in steps]).encode())[:16]
