"""Verdicts in the ledger: which one stands for some content, and what a person has waived."""

import os
from typing import Literal

import msgspec
from msgspec.structs import replace

from patchseal.ledger.events import Recorded
from patchseal.model.attempts import Summary
from patchseal.model.digests import sha256
from patchseal.model.records import Certified, Judged, Task, Waived
from patchseal.model.verdict import Verdict
from patchseal.model.version import VERSION
from patchseal.session.site import Site

Clearance = Literal["audited", "blocked", "needs-audit"]


def store_verdict(site: Site, verdict: Verdict) -> str:
    return site.ledger.attach(msgspec.json.encode(verdict))


def load_verdict(site: Site, digest: str) -> Verdict:
    return msgspec.json.decode(site.ledger.attachment(digest), type=Verdict)


def verdicts_on(site: Site, task: Task, content: str) -> list[Recorded[Judged]]:
    """The latest check and the latest certification of this content under this baseline, oldest first.

    A check that is older than the certification is left out, since certifying checks again.
    """
    where = {"scope": task.verdict_scope, "subject": content}
    certified = site.ledger.latest(Certified, **where)
    checked = site.ledger.latest(Judged, **where)
    if certified and checked and checked.event.seq < certified.event.seq:
        checked = None
    return [item for item in (certified, checked) if item]


def own_verdicts(site: Site, task: Task, content: str) -> list[Judged]:
    """As `verdicts_on`, without those from before a `start --keep-baseline`."""
    return [item.record for item in verdicts_on(site, task, content) if item.record.task == task.id]


def clearance_of(site: Site, task: Task, content: str) -> tuple[Clearance, Judged | None]:
    """Whether this content can be planned, and the verdict that says so or blocks it."""
    verdicts = own_verdicts(site, task, content)
    if blocking := next((verdict for verdict in reversed(verdicts) if verdict.reasons), None):
        return "blocked", blocking
    seal = site.seal_of(task)
    for verdict in verdicts:
        if seal is None or (isinstance(verdict, Certified) and verdict.seal == seal.seal):
            return "audited", verdict
    return "needs-audit", None


def waivers_on(site: Site, task: Task, content: str) -> dict[str, str]:
    """Each waived code with its reason."""
    waivers = site.ledger.find(Waived, scope=task.project, subject=content)
    return {item.record.code: item.record.reason for item in waivers}


def task_environment_digest(site: Site, task: Task) -> str:
    """What a verdict rests on besides the content, so that one is reused only while that holds too."""
    from patchseal.execution.interpreter import find_python, packages_digest

    root = site.workspace.root
    packages = packages_digest(find_python(root, task.folder, os.environ), root, task.folder)
    return sha256(ascii((VERSION, site.operator, packages, task.expect, task.seen)).encode())


def record_anew(site: Site, task: Task, judged: Judged, verdict: Verdict) -> None:
    """Records a new verdict from the same test runs, as after a waiver."""
    with site.ledger.transaction():
        row = replace(judged, reasons=verdict.reasons, verdict=store_verdict(site, verdict))
        row = replace(row, summary=Summary.of(verdict))
        if isinstance(row, Certified):
            # The certifier signed the earlier row, which stays.
            row = replace(row, certifier=None, signature=None)
        site.ledger.append(row, scope=task.verdict_scope, subject=row.input)
