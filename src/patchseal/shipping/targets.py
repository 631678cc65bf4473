"""A target as it is now: its rules, the terms that a plan for it would have, and its state."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from patchseal.model.config import TargetConfig
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import PlanTerms, Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable, without_secrets
from patchseal.session.project import committed_config
from patchseal.session.site import Site
from patchseal.session.verdicts import waivers_on
from patchseal.shipping.key_files import committed_key_files
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.copy import Copy
from patchseal.tree.files import write_atomically

if TYPE_CHECKING:
    from patchseal.shipping.target_state import StateReader, TargetState


def targets_for(site: Site, task: Task) -> tuple[dict[str, TargetConfig], str]:
    """The operator's and the committed baseline's targets, and the folder in which their commands run."""
    if task.commit and not site.workspace.git.commit_of(task.commit):
        problem = f"This clone lacks commit {task.commit[:12]}, from which the targets come."
        raise InputError("missing-object", f"{problem} Fetch it, or run `git fetch --unshallow`.")
    committed = committed_config(site, task.commit, task.folder)
    return site.config(committed.table).targets, committed.folder


def terms_now(site: Site, task: Task, name: str, rules: TargetConfig, folder: str, content: str) -> PlanTerms:
    latest = site.ledger.latest(Task, subject=task.worktree)
    steps = rules.steps
    if rules.git:
        from patchseal.shipping.git_target import step_for

        steps = (step_for(site, rules.git), *steps)
    key_files = committed_key_files(site, task, name, rules, folder)
    return PlanTerms(
        steps=steps,
        rules=_as_recorded(rules),
        task=latest.record.kind if latest and latest.record.lineage == task.lineage else task.kind,
        seal=site.seal_digest(task.project),
        waivers=waivers_on(site, task, content),
        folder=encodable(folder),
        key_files={file: sha256(data) for file, data in key_files.items()},
    )


def state_of_target(
    site: Site, task: Task, name: str, rules: TargetConfig, folder: str
) -> "TargetState | Finding":
    """The target's state, or `target-unstable` if two probes in a row differ."""
    from patchseal.shipping.target_state import NO_STATE_COMMAND, with_branch

    state = NO_STATE_COMMAND
    if rules.probe:
        site.progress(f"Probing {name}")
        with _state_reader(site, task, folder) as reader:
            state, again = reader.state(name, rules.probe), reader.state(name, rules.probe)
        if state.key != again.key:
            message = f"Two probes of {name} in a row differ."
            return finding("target-unstable", message, before=state.shown, after=again.shown)
    if rules.git:
        from patchseal.shipping.git_target import remote_of

        with remote_of(site, rules.git) as remote:
            state = with_branch(state, rules.git.branch, remote.tip())
    return state


def _as_recorded(rules: TargetConfig) -> TargetConfig:
    """The steps are a term of their own, and so is a remote's URL, without its password."""
    return replace(
        rules, steps=(), git=rules.git and replace(rules.git, remote=without_secrets(rules.git.remote))
    )


def _committed_snapshot(site: Site, commit: str | None) -> Snapshot:
    """A commit's content as a checkout here would write it, worked out once."""
    if commit is None:
        return Snapshot({})
    site.hold()
    pointer = site.state.folder("commits") / f"{site.clone}-{commit}"
    with contextlib.suppress(OSError, InputError):
        return site.store.snapshot(pointer.read_text())
    snapshot = snapshot_of_commit(site.workspace, commit, site.store, {})
    site.store.keep(snapshot, ())
    write_atomically(pointer, [snapshot.digest.encode()])
    return snapshot


@contextlib.contextmanager
def _state_reader(site: Site, task: Task, folder: str) -> Iterator["StateReader"]:
    from patchseal.shipping.target_state import StateReader

    baseline, name = _committed_snapshot(site, task.commit), f"probe-{site.worktree}"
    with site.state.lock(f"bench-{name}"), site.state.scratch() as scratch:
        home = site.state.folder("copies", name)
        copy = Copy(home / "tree", site.store, home / "written")
        copy.sync(baseline.entries)
        yield StateReader(site.workspace.root, copy.folder, baseline, folder, scratch)
