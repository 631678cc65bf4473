"""`status`: where the work stands, derived from the ledger and the tree as they are now."""

from msgspec.structs import replace

from patchseal.agents import installed
from patchseal.agents.protocols import OCCASIONAL
from patchseal.ledger.events import Recorded, timestamp
from patchseal.model.conversation import HookFired
from patchseal.model.records import Certified, Judged, Planned, Task
from patchseal.model.results import State, Status
from patchseal.session import marks
from patchseal.session.site import Folder, Site, open_site
from patchseal.session.verdicts import clearance_of, load_verdict

_NEXT: dict[State, str] = {
    "started": "Do the work, then run `patchseal check`.",
    "blocked": "Deal with the findings, then run `patchseal check` again.",
    "needs-audit": "This content has no verdict that counts. Run `patchseal check`.",
    "audited": "A person can review it with `patchseal diff`, or ship it through `patchseal plan TARGET`.",
}
_PLANS_IN_PLAY = 8


def status(*, reveal: bool = False, cwd: Folder = None) -> Status:
    """Says where the work and its grant stand. With `reveal`, it also names the hold-outs.

    Raises:
        InputError: `no-task`, or `probe-failed`: a grant holds only once all three digests are recomputed.
    """
    with open_site(cwd) as site:
        site.config({})  # Raises for a broken operator's file now, not at the release.
        opened = site.latest_task()
        plans = (
            site.ledger.find(Planned, scope=opened.record.plan_scope, last=_PLANS_IN_PLAY) if opened else []
        )
        if opened is None:
            plans = _plans_from_elsewhere(site)
        hooks = _hooks_fired(site)
        never_fired = {agent for (agent, _), at in marks.fired(str(site.workspace.root)).items() if not at}
        problems = installed.problems(site.workspace, site.cwd, never_fired)
        if (hooks or problems) and not opened and not plans:
            advice = "No task is open. Hooks that run open one when the agent's next conversation starts."
            return Status("needs-audit", None, None, None, advice, hooks=hooks, hook_problems=problems)
        task = opened.record if opened else plans[-1].record.task if plans else site.task()
        verdict = site.ledger.latest(Judged, Certified, scope=task.verdict_scope)
        result = replace(_of_the_work(site, task, verdict, reveal), hooks=hooks, hook_problems=problems)
        if not plans:
            return result
        from patchseal.shipping.grant_status import with_grant

        newest = max((item.event.seq for item in (opened, verdict) if item), default=0)
        return with_grant(site, result, task, [item.record for item in plans], newest)


def _of_the_work(site: Site, task: Task, verdict: Recorded[Judged] | None, reveal: bool) -> Status:
    content = site.content_digest(task)
    state: State
    state, judged = clearance_of(site, task, content)
    if verdict is None or verdict.record.task != task.id:
        state = "started"
    elif state == "needs-audit" and verdict.record.reasons:
        state, judged = "blocked", verdict.record
    seal = site.seal_of(task)
    last = None if verdict is None or state == "started" else judged or verdict.record
    result = Status(
        state=state,
        grant=None,
        task=task.brief,
        input=content,
        next=_NEXT[state],
        reasons=judged.reasons if judged else (),
        seal=seal.seal if seal else None,
        sealed_digests=seal.sealed.digests if seal and reveal else None,
        last_verdict=load_verdict(site, last.verdict) if last else None,
    )
    if seal and state == "needs-audit":
        return replace(result, next="This content is not certified. Run `patchseal certify`.")
    return result


def _plans_from_elsewhere(site: Site) -> list[Recorded[Planned]]:
    """A clone that only ships has no task of its own."""
    from patchseal.session.project import project_id

    project = project_id(site)
    return [item for item in site.ledger.find(Planned, last=200) if item.record.task.project == project][
        -_PLANS_IN_PLAY:
    ]


def _hooks_fired(site: Site) -> tuple[HookFired, ...]:
    fired = marks.fired(str(site.workspace.root))
    return tuple(
        HookFired(agent, event, timestamp(at) if at else None)
        for (agent, event), at in fired.items()
        if at or event not in OCCASIONAL
    )
