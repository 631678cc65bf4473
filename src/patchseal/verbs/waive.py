"""`waive`: a person lowers one blocking code to review, for this content alone."""

from pathlib import Path

from msgspec.structs import replace

from patchseal.model.catalogue import Entry
from patchseal.model.errors import InputError
from patchseal.model.findings import finding
from patchseal.model.records import Task, Waived
from patchseal.model.results import Decision, done, refused
from patchseal.model.text import encodable
from patchseal.rules.grading import lowerable, regraded
from patchseal.session.site import Folder, KeyFile, Progress, Site, current_user, open_site, signing_key
from patchseal.session.submission import Submission
from patchseal.session.verdicts import clearance_of, load_verdict, own_verdicts, record_anew, waivers_on
from patchseal.shipping import messages, ssh
from patchseal.verbs.explain import explain


def waive(
    code: str, reason: str, *, key: KeyFile = None, cwd: Folder = None, progress: Progress | None = None
) -> Decision:
    """Lowers the blocking finding `code` to review, for the present content alone.

    Args:
        reason: Why, for the approver.
        key: An SSH key to sign with, which a target with `approvers` requires.
    Raises:
        InputError: `unknown-code`, `no-task`, `signing-failed`, or `usage` for an empty reason.
    """
    entry = entry_to_waive(code, reason)
    with open_site(cwd, progress) as site:
        key_file = signing_key(site, key)
        submission = Submission.under_review(site, cached=False)
        task, content = submission.task, submission.current.digest
        if entry.waivable and not own_verdicts(site, task, content):
            submission.check()
        return record_waiver(site, task, content, entry, reason, key_file)


def entry_to_waive(code: str, reason: str) -> Entry:
    """Raises InputError for an unknown code or an empty reason."""
    entry = explain(code)
    if not reason.strip():
        raise InputError("usage", "A waiver needs a reason that the approver can weigh. Give one with -m.")
    return entry


def record_waiver(
    site: Site, task: Task, content: str, entry: Entry, reason: str, key_file: Path | None = None
) -> Decision:
    """The rules of a waiver, for the command and the console alike. It needs only the ledger."""
    code = entry.code
    blocking = {name for verdict in own_verdicts(site, task, content) for name in verdict.reasons}
    objection = None
    earlier = (load_verdict(site, judged.verdict) for judged in own_verdicts(site, task, content))
    if not entry.waivable or not all(lowerable(verdict, {code: reason}) for verdict in earlier):
        message = f"`{code}` cannot be waived{' while hold-outs do not run' if entry.waivable else ''}."
        objection = finding("policy-unmet", message, remedy=entry.remedy)
    # Only `certify` can raise a sealed code, and it may not have run yet.
    elif code not in blocking | set(waivers_on(site, task, content)) and entry.family != "sealed":
        message = f"`{code}` does not block this content, so there is nothing to waive."
        objection = finding("policy-unmet", message, remedy="Run `patchseal check` to see what does.")
    if objection:
        return refused(clearance_of(site, task, content)[0], [objection])
    waiver = Waived(code=code, reason=encodable(reason), input=content, by=current_user())
    if key_file:
        signature = ssh.sign(messages.of_waiver(task.project, waiver), messages.WAIVER, key_file)
        waiver = replace(waiver, signature=signature)
    with site.ledger.transaction():
        site.ledger.append(waiver, scope=task.project, subject=content)
        waivers = waivers_on(site, task, content)
        for judged in own_verdicts(site, task, content):
            record_anew(site, task, judged, regraded(load_verdict(site, judged.verdict), waivers))
    summary = f"Waived {code} for content {content[:12]}. The approver will see it; any edit ends it."
    return done(clearance_of(site, task, content)[0], summary)
