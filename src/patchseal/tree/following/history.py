"""What has happened in git since a position: the new commits, whose they are, and which branch we are on."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from patchseal.model.following import Position
from patchseal.tree.following.authorship import (
    Commit,
    IsHelpers,
    commits_between,
    copies_of,
    is_own,
    picked_from_others,
    sightings,
)
from patchseal.tree.following.position import (
    Step,
    branch_of,
    merge_heads,
    rebase_origin,
    steps_of,
    steps_since,
)
from patchseal.tree.git import Git
from patchseal.tree.workspace import Workspace


class History(Struct, frozen=True):
    commits: dict[str, Commit]
    """Those that the earlier position did not have, parents first."""
    own: tuple[str, ...]
    """The agent's, oldest first, with those that a rebase or a change of branch has left behind."""
    heads: tuple[str, ...]
    """The commits whose foreign work belongs in the baseline: where this branch was entered, then HEAD.

    The first is what keeps a commit in the baseline that the agent has amended, or reset away.
    """
    withdrawn: str | None = None
    """The upstream's earlier commit, if someone else has since forced it away."""

    def nearest(self, commits: Iterable[str], *, own: bool) -> list[str]:
        """The first commits that are the agent's, or that are not, on each path down from `commits`."""
        mine, pending, visited, found = set(self.own), list(commits)[::-1], set(), []
        while pending:
            if (commit := pending.pop()) not in visited:
                visited.add(commit)
                if (commit in mine and commit in self.commits) == own:
                    found.append(commit)
                elif commit in self.commits:
                    pending += self.commits[commit].parents[::-1]
        return found

    @property
    def arrived(self) -> list[Commit]:
        """Other people's new commits that the heads have, oldest first."""
        reached, mine = set(self.heads), set(self.own)
        for commit in reversed(self.commits.values()):
            if commit.id in reached:
                reached.update(commit.parents)
        return [commit for commit in self.commits.values() if commit.id in reached and commit.id not in mine]


def history_since(
    workspace: Workspace, position: Position, own: Collection[str], is_helpers: IsHelpers
) -> History | None:
    """`own` are commits already known to be the agent's. None if HEAD, or its earlier commit, is gone."""
    git = workspace.git
    head = git.commit_of("HEAD")
    if head is None or git.commit_of(position.head) is None:
        return None
    steps, is_logged = steps_since(git, position)
    if is_logged:
        entered = _where_entered(git, position, steps)
    else:
        entered = position.head if branch_of(git) in (position.branch, "") else head
    heads = [entered, head, *merge_heads(workspace)]
    if position.rebasing and rebase_origin(workspace) is None:
        was_aborted = any("(abort)" in step.action for step in steps)
        heads = heads[1:] if was_aborted else [position.rebasing, *heads]
    left_behind = [*own, *(step.commit for step in steps if step.writes_the_commit)]
    commits = commits_between(git, [position.head], [*heads, *left_behind])
    mine = list(own)
    if commits:
        seen = sightings(workspace, position, commits, (steps, is_logged), is_helpers)
        mine += [commit.id for commit in commits.values() if commit.id not in own and is_own(commit, seen)]
        picked = picked_from_others(git, position, [commits[each] for each in mine[len(own) :]], mine, seen)
        mine = [each for each in mine if each not in picked]
        others = [each for each in commits if each not in mine and each not in seen.existed]
        copies = copies_of(git, mine, others)
        mine += [each for each in others if each in copies]
    return History(commits, tuple(mine), tuple(dict.fromkeys(heads)), _withdrawn(git, position, head))


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return older == newer or git.ask("merge-base", "--is-ancestor", older, newer) is not None


def _where_entered(git: Git, position: Position, steps: list[Step]) -> str:
    """The commit at which the task first met the branch that is checked out now."""
    entered = previous = position.head
    by_branch = {position.branch: entered}
    for step in steps:
        if name := step.checks_out:
            if name not in by_branch:
                is_new_line = _is_another_line(git, previous, step.commit, position)
                by_branch[name] = step.commit if is_new_line else entered
            entered = by_branch[name]
        previous = step.commit
    return entered


def _is_another_line(git: Git, old: str, new: str, position: Position) -> bool:
    """Going on from the same work is not. Nor is stepping back to a commit that was nobody's branch."""
    if is_ancestor(git, old, new):
        return False
    if not is_ancestor(git, new, old) or new in position.tips:
        return True
    return new in (git.ask("rev-parse", "--remotes", "--tags") or "").split()


def _withdrawn(git: Git, position: Position, head: str) -> str | None:
    if position.upstream is None or is_ancestor(git, position.upstream, head):
        return None
    upstream = git.ask("rev-parse", "--symbolic-full-name", "@{upstream}")
    steps = steps_of(git, upstream) if upstream and branch_of(git) == position.branch else []
    forced = (step.commit for step in steps if step.fetches and step.action.endswith("forced-update"))
    is_gone = any(is_ancestor(git, tip, head) and not is_ancestor(git, tip, position.head) for tip in forced)
    return position.upstream if is_gone else None
