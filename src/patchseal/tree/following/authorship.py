"""Which of the commits that have appeared since a position are the agent's own.

A name on a commit is only a claim, so the first evidence is how the commit got here: written in this work
tree, written in another, or fetched. Where that is not known, the commit is taken for the agent's.
"""

import itertools
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from patchseal.model.errors import InputError
from patchseal.model.following import Position
from patchseal.model.text import encodable
from patchseal.tree.following.position import Step, commits_in, steps_of
from patchseal.tree.git import Git
from patchseal.tree.workspace import Workspace

MOST_COMMITS = 50_000
_MOST_COMPARED = 300
_MAIN = "main-worktree"

IsHelpers = Callable[[Path], bool | None]
"""Whether another work tree is that of one of this agent's sub-agents; None if no task there tells."""


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    email: str
    authored_at: str
    committed_at: int


class Sightings(Struct, frozen=True, kw_only=True):
    """What this clone knows of how commits came to be in it."""

    since: int
    emails: Collection[str] = ()
    """Those under which work is done in this work tree."""
    committers: Collection[str] = ()
    """Those of them that git itself has used here, which `--author` does not change."""
    is_logged: bool = True
    """Whether HEAD's reflog shows every commit that was written here."""
    existed: Collection[str] = ()
    written_here: Collection[str] = ()
    """In this work tree, or in that of a sub-agent."""
    written_by_neighbours: Collection[str] = ()
    """In a work tree that is someone else's."""
    written_in_the_clone: Collection[str] = ()
    fetched: Collection[str] = ()
    fetched_tips: Collection[str] = ()


def is_own(commit: Commit, seen: Sightings) -> bool:
    if commit.id in seen.existed:
        return False
    if commit.id in seen.written_here:
        return True
    if commit.id in seen.written_by_neighbours:
        return False
    has_our_name = commit.email in seen.emails
    if not seen.is_logged:
        return has_our_name or commit.id not in seen.fetched
    is_recent = commit.committed_at >= seen.since - 1
    return has_our_name and (
        commit.id in seen.written_in_the_clone or (is_recent and commit.id not in seen.fetched)
    )


def commits_between(git: Git, old: Iterable[str], new: Iterable[str]) -> dict[str, Commit]:
    """The ancestors of `new` that are not ancestors of `old`, parents first.

    Raises:
        InputError: `history-too-long`, past `MOST_COMMITS`.
    """
    form = "--format=%H%x1f%P%x1f%an%x1f%ae%x1f%at%x1f%ct"
    rows = [line.split("\x1f") for line in _revisions(git, old, new, "--topo-order", form) if "\x1f" in line]
    if len(rows) > MOST_COMMITS:
        problem = f"Over {MOST_COMMITS:,} commits have arrived since the task began."
        raise InputError("history-too-long", f"{problem} Run `patchseal start` to begin from here.")
    return {
        row[0]: Commit(
            row[0], tuple(row[1].split()), encodable(row[2]), row[-3], row[-2], int(row[-1][:20] or 0)
        )
        for row in reversed(rows)
    }


def sightings(
    workspace: Workspace,
    position: Position,
    commits: Mapping[str, Commit],
    steps: tuple[list[Step], bool],
    is_helpers: IsHelpers,
) -> Sightings:
    """`steps` are those of `steps_since`."""
    git, (own_steps, is_logged) = workspace.git, steps
    here, neighbours = _written(own_steps), set[str]()
    for name, root in _other_worktrees(workspace).items():
        is_ours = is_helpers(root)
        is_old = name == _MAIN or encodable(name.partition("/")[2]) in position.worktrees
        if is_ours is not None or is_old:
            (here if is_ours else neighbours).update(_written(steps_of(git, f"{name}/HEAD")))
    everywhere = steps_of(git, "--all")
    fetched = [step.commit for step in (*everywhere, *own_steps) if step.fetches]
    fetched += commits_in(workspace, "FETCH_HEAD")
    if not is_logged:
        fetched += (git.ask("rev-parse", "--remotes") or "").split()
    committers = {step.email for step in own_steps} | {git.ask("config", "user.email") or ""}
    return Sightings(
        since=position.at,
        emails=committers | {commits[each].email for each in here if each in commits},
        committers=committers,
        is_logged=is_logged,
        existed=commits.keys() - set(_revisions(git, [position.head, *position.tips], commits)),
        written_here=here,
        written_by_neighbours=neighbours,
        written_in_the_clone=_written(everywhere),
        fetched=set(_revisions(git, [position.head], set(fetched))),
        fetched_tips=set(fetched),
    )


def commits_of_helpers(workspace: Workspace, is_helpers: IsHelpers) -> list[str]:
    """Those written in the work trees of sub-agents, oldest first."""
    names = [name for name, root in _other_worktrees(workspace).items() if is_helpers(root)]
    steps = (step for name in names for step in reversed(steps_of(workspace.git, f"{name}/HEAD")))
    return [step.commit for step in steps if step.writes_the_commit]


def copies_of(git: Git, own: list[str], others: list[str]) -> set[str]:
    """Those of `others` that make the same edit as a run of `own` commits, as a forge's squash does."""
    own, others = own[-_MOST_COMPARED:], others[-_MOST_COMPARED:]
    if not own or not others:
        return set()
    edits = _edits(git, [*own, *others])
    totals = [0, *itertools.accumulate(edits.get(commit, 0) for commit in own)]
    runs = {end - start for start, end in itertools.combinations(totals, 2)} - {0}
    return {commit for commit in others if edits.get(commit) in runs}


def picked_from_others(
    git: Git, position: Position, written: list[Commit], own: Collection[str], seen: Sightings
) -> set[str]:
    """Those of the commits `written` here that only repeat someone else's, as a cherry-pick does."""
    copies = [each for each in written if each.email not in seen.committers]
    if not copies:
        return set()
    wanted = {(each.email, each.authored_at) for each in copies}
    others = commits_between(git, [position.head], [*position.tips, *seen.fetched_tips]).values()
    originals = [
        each
        for each in others
        if (each.email, each.authored_at) in wanted
        and each.id not in own
        and each.id not in seen.written_here
    ][-_MOST_COMPARED:]
    if not originals:
        return set()
    edits = _edits(git, [each.id for each in (*copies[-_MOST_COMPARED:], *originals)])
    theirs = {edits[each.id] for each in originals if edits.get(each.id)}
    return {each.id for each in copies if edits.get(each.id) in theirs}


def _edits(git: Git, commits: list[str]) -> dict[str, int]:
    """A number for each commit's edit, such that the numbers of consecutive edits add up to that of both."""
    options = ("-r", "-p", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
    try:
        output = git.run("diff-tree", "--stdin", *options, stdin="".join(f"{c}\n" for c in commits).encode())
    except InputError:
        return {}  # A partial clone lacks the blobs of commits that were never checked out.
    edits: dict[str, int] = {}
    commit, file, in_hunk = "", b"", False
    for line in output.split(b"\n"):
        if re.fullmatch(rb"[0-9a-f]{40,64}", line):
            commit = line.decode()
        elif line.startswith((b"diff --git ", b"@@")):
            in_hunk = line.startswith(b"@@")
            file = file if in_hunk else line
        elif in_hunk and line.startswith((b"+", b"-")):
            edits[commit] = edits.get(commit, 0) + hash((file, line[1:])) * (1 if line[:1] == b"+" else -1)
    return edits


def _written(steps: Iterable[Step]) -> set[str]:
    return {step.commit for step in steps if step.writes_the_commit}


def _other_worktrees(workspace: Workspace) -> dict[str, Path]:
    """The root of each, by the prefix of its refs."""
    common = workspace.common_folder
    found = {} if workspace.git_folder == common else {_MAIN: common.parent}
    linked = workspace.linked_worktrees().items()
    return found | {f"worktrees/{name}": root for name, root in linked if root != workspace.root}


def _revisions(git: Git, old: Iterable[str], new: Iterable[str], *options: str) -> list[str]:
    """A commit that `git gc` has pruned is passed over."""
    asked = "".join(f"{name}\n" for name in (*new, *(f"^{each}" for each in old)))
    words = ("rev-list", f"--max-count={MOST_COMMITS + 1}", "--ignore-missing", *options, "--stdin")
    return os.fsdecode(git.run(*words, stdin=asked.encode())).split("\n")[:-1]
