"""`plan`: bind the judged content, the steps and the target's state into one thing to approve."""

import msgspec

from patchseal.model.config import GitTarget, TargetConfig
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Judged, PlanDigests, Planned, PlanTerms, Task
from patchseal.model.results import Decision, Plan, refused
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.model.verdict import Verdict
from patchseal.project.suites import suite_of_task
from patchseal.session.finishing import finish_the_run
from patchseal.session.site import Folder, Progress, Site, open_site
from patchseal.session.verdicts import clearance_of, load_verdict, store_verdict
from patchseal.shipping import binding, git_target
from patchseal.shipping.diff_proof import Base, Files, attach_proof, base_for
from patchseal.shipping.git_target import cannot_commit, not_based_on
from patchseal.shipping.inspection import certified_verdicts, unsigned_waivers
from patchseal.shipping.key_files import approvers_of, committed_key_files
from patchseal.shipping.plans import current_work, grant_of, state_of
from patchseal.shipping.targets import TargetState, state_of_target, targets_for, terms_now
from patchseal.tree.diff import diff_between


def plan(target: str, *, cwd: Folder = None, progress: Progress | None = None) -> Plan | Decision:
    """Plans a release to `[targets.TARGET]`, or says why not. Planning the same again keeps its grant.

    Raises:
        InputError: `no-task`, `unknown-target`, `probe-failed` or `remote-failed`.
    """
    with open_site(cwd, progress) as site:
        task, content = current_work(site)
        rules, folder = _target(site, task, target)
        finish_the_run(site, task, content)
        clearance, judged = clearance_of(site, task, content.digest)
        if clearance != "audited" or judged is None:
            return refused(clearance, [_not_audited(site, task, judged)])
        for data in committed_key_files(site, task, target, rules, folder).values():
            site.ledger.attach(data)
        terms = terms_now(site, task, target, rules, folder, content.digest)
        verdict = _verdict_that_counts(site, task, target, terms, judged)
        if isinstance(verdict, list):
            return refused("audited", verdict)
        state = state_of_target(site, task, target, rules, folder)
        if isinstance(state, Finding):
            return refused("audited", [state])
        base = (
            _branch(site, task, target, rules.git, state.tip, content)
            if rules.git
            else base_for(site, task, target, terms, content)
        )
        if isinstance(base, Finding):
            return refused("audited", [base])
        planned = _record(site, task, target, terms, state, verdict, base, content)
        return Plan(
            state=state_of(grant_of(site, planned)),
            binding=planned.binding,
            digests=planned.digests,
            steps=terms.steps,
            target=target,
            changes=planned.changes,
            diff_from=planned.diff_from,
            findings=verdict.findings,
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
        remedy = "Deal with those findings and judge it again, or have a person run `patchseal waive CODE`."
        return finding(
            "not-audited", f"This content is blocked: {', '.join(blocking.reasons)}.", remedy=remedy
        )
    if site.seal_of(task):
        return finding("not-audited", "Hold-outs are sealed, and this content is not certified on them.")
    return finding("not-audited", "This content has not been checked.")


def _verdict_that_counts(
    site: Site, task: Task, target: str, terms: PlanTerms, judged: Judged
) -> Verdict | list[Finding]:
    approvers_of(site, target, terms)  # Raises for a wrong path now, not at the release.
    verdict = load_verdict(site, judged.verdict)
    if verdict.reasons or verdict.digests.input != judged.input:
        return [finding("not-audited", "The ledger calls this content clean, and its verdict does not.")]
    problems = unsigned_waivers(site, task, target, terms, judged.input)
    certified = certified_verdicts(site, task, target, terms, judged.input)
    if isinstance(certified, Finding):
        return [*problems, certified]
    return problems or (certified[-1] if certified else verdict)


def _branch(
    site: Site, task: Task, target: str, git: GitTarget, tip: str | None, content: Snapshot
) -> Base | Finding:
    with git_target.remote_of(site, git) as remote:
        base = git_target.tip_content(site, remote, tip, content)
    if isinstance(base, Finding):
        return base
    behind = not_based_on(site, task, target, tip, base, content) if tip else None
    described = f"the tip of {git.branch} ({tip[:12]})" if tip else f"nothing, since {git.branch} is new"
    return behind or cannot_commit(site, base, content) or Base(base, described, tip)


def _record(
    site: Site,
    task: Task,
    target: str,
    terms: PlanTerms,
    state: TargetState,
    verdict: Verdict,
    base: Base,
    content: Snapshot,
) -> Planned:
    digests = PlanDigests(
        binding.plan_digest(terms), content.digest, binding.target_digest(target, state.key)
    )
    files = site.store.contents(content)
    role_of = suite_of_task(task, site.config(task.config)).roles((), files, files)
    diff = diff_between(base.snapshot, content, Files(site, local=True), role_of)
    site.store.keep(content)
    with site.ledger.transaction():
        planned = Planned(
            binding=binding.binding_of(digests),
            digests=digests,
            target=target,
            terms=terms,
            target_state=encodable(state.shown),
            target_key=state.key,
            task=task,
            verdict=store_verdict(site, verdict),
            snapshot=site.ledger.attach(content.to_bytes()),
            diff=site.ledger.attach(msgspec.json.encode(diff)),
            diff_from=base.described,
            changes=content.changes_since(base.snapshot).encodable(),
            base=attach_proof(site, base.snapshot, content) if terms.rules.approvers else None,
            base_commit=base.commit,
        )
        site.ledger.append(planned, scope=task.plan_scope, subject=planned.binding)
    return planned
