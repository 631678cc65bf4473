"""`plan`: bind the judged content, the steps and the target's state into one thing to approve."""

import msgspec

from patchseal.approval import binding
from patchseal.model.config import TargetConfig
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Finished, Judged, PlanDigests, Planned, Task
from patchseal.model.results import Decision, Plan, refused
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.diff import diff_between
from patchseal.workflow.case import roles_for
from patchseal.workflow.plans import find_plan, grant_of, state_of
from patchseal.workflow.site import Folder, Progress, Site, open_site
from patchseal.workflow.verdicts import load_verdict, standing_of
from patchseal.workflow.world import state_of_target, targets_for, terms_now


def plan(target: str, *, cwd: Folder = None, progress: Progress | None = None) -> Plan | Decision:
    """The plan, or a decision that says why there is none. Planning the same again keeps its grant."""
    with open_site(cwd, progress) as site:
        task = site.task()
        rules, folder = _target(site, task, target)
        site.progress("Hashing the tree")
        site.hold()
        content = site.content(task, cached=False)
        standing, judged = standing_of(site, task, content.digest)
        if standing != "audited" or judged is None:
            return refused(standing, [_not_audited(site, task, judged)])
        state = state_of_target(site, task, target, rules, folder)
        if isinstance(state, Finding):
            return refused("audited", [state])
        terms = terms_now(site, task, rules, content.digest)
        digests = PlanDigests(
            binding.plan_digest(terms), content.digest, binding.target_digest(target, state.key)
        )
        shipped, diff_from = _last_shipped(site, task, target, content)
        diff = diff_between(shipped, content, site.store, roles_for(task, site.config(task.config), content))
        site.store.keep(content)
        with site.ledger.transaction():
            planned = Planned(
                binding=binding.binding_of(digests),
                digests=digests,
                target=target,
                terms=terms,
                target_state=encodable(state.shown),
                task=task,
                verdict=judged.verdict,
                snapshot=site.ledger.attach(content.to_bytes()),
                diff=site.ledger.attach(msgspec.json.encode(diff)),
                diff_from=diff_from,
                changes=content.changes_since(shipped).encodable(),
            )
            site.ledger.append(planned, scope=task.plan_scope, subject=planned.binding)
        return Plan(
            state=state_of(grant_of(site, planned)),
            binding=planned.binding,
            digests=digests,
            steps=terms.steps,
            target=target,
            changes=planned.changes,
            diff_from=diff_from,
            findings=load_verdict(site, judged.verdict).findings,
        )


def _target(site: Site, task: Task, name: str) -> tuple[TargetConfig, str]:
    targets, folder = targets_for(site, task)
    if name not in targets:
        known = f"The targets are {', '.join(sorted(targets))}." if targets else "No target is defined."
        raise InputError(
            "unknown-target",
            f"There is no `[targets.{name}]`. {known} Targets come from the operator's file "
            "(PATCHSEAL_CONFIG), or from the configuration as it was committed when the task began.",
        )
    if not targets[name].steps and not targets[name].git:
        raise InputError("invalid-config", f"`targets.{name}` has no `steps`. Give it at least one.")
    return targets[name], folder


def _not_audited(site: Site, task: Task, blocking: Judged | None) -> Finding:
    if blocking:
        return finding("not-audited", f"This content is blocked: {', '.join(blocking.reasons)}.")
    if site.seal_of(task.project):
        return finding("not-audited", "Hold-outs are sealed, and this content is not certified on them.")
    return finding("not-audited", "This content has not been checked.")


def _last_shipped(site: Site, task: Task, target: str, content: Snapshot) -> tuple[Snapshot, str]:
    """What the approver's diff starts from. Never the task's baseline, which may hide an earlier edit."""
    endings = site.ledger.find(Finished, scope=f"{task.project}/target/{target}", last=100)
    if released := next((item for item in reversed(endings) if item.record.failure is None), None):
        earlier = find_plan(site, released.event.subject)
        return Snapshot.from_bytes(
            site.ledger.attachment(earlier.snapshot)
        ), f"the release of {released.event.at}"
    git = site.workspace.git
    if task.commit is None:
        return Snapshot({}), "nothing, since there is no commit"
    branch = git.default_branch()
    commit = git.ask("merge-base", branch, task.commit) if branch else None
    if branch and commit is None and git.is_shallow():
        git.merge_base(branch)  # Raises the advice for a shallow clone.
    name = branch.removeprefix("refs/").partition("/")[2] if branch and commit else None
    described = f"the merge base with {name}" if name else "the commit on which the task began"
    commit = commit or task.commit
    return snapshot_of_commit(
        site.workspace, commit, site.store, content.entries
    ), f"{described} ({commit[:12]})"
