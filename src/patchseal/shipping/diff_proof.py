"""The proof that the diff which an approver is shown is the true one.

Whoever can write to the ledger can store a harmless diff beside a harmful tree. So for a target with
`approvers` the ledger also holds both snapshots and the changed files. `approve` works the diff out again
from those, and `release` checks that it started where it should.
"""

import contextlib

from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Planned
from patchseal.model.results import Proposal
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import encodable
from patchseal.session.site import Site
from patchseal.shipping.diff_base import attached_snapshot, last_release
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.diff import diff_between
from patchseal.tree.store import MAX_READ_BYTES


def attach_proof(site: Site, base: Snapshot, content: Snapshot) -> str:
    """Stores what `approve` needs to work the diff out again, and names the base."""
    for path in content.changes_since(base).paths:
        entries = [entry for tree in (base, content) if (entry := tree.entries.get(path))]
        for entry in entries if all(each.size <= MAX_READ_BYTES for each in entries) else ():
            try:
                site.ledger.attach(site.store.read(path, entry))
            except InputError as error:
                if error.code != "bytes-lost":  # The diff has a note for earlier bytes that are elsewhere.
                    raise
    return site.ledger.attach(base.to_bytes())


def false_diff(site: Site, proposal: Proposal) -> Finding | None:
    """From the ledger alone: whether the diff leads to other content than the binding names."""
    plan = proposal.plan
    base, content = attached_snapshot(site, plan.base), attached_snapshot(site, plan.snapshot)
    if base and content and content.digest == plan.digests.input and _is_true(site, proposal, base, content):
        return None
    return _forged("The stored diff is not that of the content which the binding names.")


def false_base(site: Site, plan: Planned, row: int, content: Snapshot) -> Finding | None:
    """Whether the diff in this row of the ledger starts later than it should, and so hides changes."""
    claimed = attached_snapshot(site, plan.base)
    if released := last_release(site, plan.task, plan.target, plan.terms, before=row):
        return other_base(site, plan, released.snapshot, content)
    if claimed and not claimed.entries:
        return other_base(site, plan, claimed, content)
    git = site.workspace.git
    commit, branch = git.commit_of(plan.base_commit) if plan.base_commit else None, git.default_branch()
    if commit and (branch is None or git.ask("merge-base", "--is-ancestor", commit, branch) is not None):
        committed = snapshot_of_commit(site.workspace, commit, site.store, content.entries)
        return other_base(site, plan, committed, content)
    return finding(
        "policy-unmet",
        f"The approved diff starts at {plan.diff_from}, which is neither the last approved release nor on "
        "this clone's default branch. It may not show all that would change.",
        remedy="Fetch the default branch with its history. If that does not help, plan and approve again.",
    )


def other_base(site: Site, plan: Planned, base: Snapshot, content: Snapshot) -> Finding | None:
    """Sizes are compared too: no digest covers them, and a false one keeps a file out of the diff."""

    def facts(snapshot: Snapshot | None) -> object:
        return snapshot and {path: (e.kind, e.digest, e.size) for path, e in snapshot.entries.items()}

    if facts(attached_snapshot(site, plan.base)) == facts(base) and facts(
        attached_snapshot(site, plan.snapshot)
    ) == facts(content):
        return None
    return _forged("The approved diff is not the one from what the target has, so it may hide changes.")


class Files:
    """Files' bytes from the ledger and, with `local`, first from this machine."""

    def __init__(self, site: Site, *, local: bool) -> None:
        self._site, self._local = site, local

    def read(self, path: str, entry: Entry) -> bytes:
        if self._local:
            with contextlib.suppress(InputError):
                return self._site.store.read(path, entry)
        return self._site.ledger.attachment(entry.digest)


def _is_true(site: Site, proposal: Proposal, base: Snapshot, content: Snapshot) -> bool:
    stored = {file.path: file for file in proposal.diff.files}
    changes = content.changes_since(base)
    if changes.encodable() != proposal.plan.changes or not stored.keys() >= set(
        map(encodable, changes.paths)
    ):
        return False
    files = Files(site, local=False)
    return diff_between(base, content, files, lambda path: stored[encodable(path)].role) == proposal.diff


def _forged(problem: str) -> Finding:
    return finding("plan-drift", problem, remedy="Find out who wrote that plan. Then plan and approve again.")
