"""An agent wants to end its turn: let it, or send it back.

Most stops need no test run, so what runs tests is imported only when it must.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from patchseal.agents.turns.thread import Thread, following
from patchseal.agents.turns.transcripts import account_if_finished, ending_of
from patchseal.ledger.events import timestamp
from patchseal.model.claims import Account
from patchseal.model.conversation import MOST_BLOCKS, Speaker, StopAnswer
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding
from patchseal.model.patch import Patch
from patchseal.model.records import Judged
from patchseal.model.text import encodable
from patchseal.model.verdict import Verdict
from patchseal.project.roles import classifier
from patchseal.session.site import Folder, open_site
from patchseal.session.verdicts import load_verdict, record_anew, task_environment_digest, waivers_on

_FALSE_CLAIM = "claimed-edit-missing"


def end_turn(
    speaker: Speaker, message: str | None, *, paused: bool = False, cwd: Folder = None
) -> StopAnswer:
    """`message` is the final one, or None if only the transcript has it. A `paused` agent will go on."""
    with open_site(cwd) as site, following(site, speaker) as thread:
        if not (thread.recall() or thread.adopt(however_old=True)):
            thread.open_from_head()
        content = thread.keep_content()
        is_idle = content == thread.task.baseline or (
            thread.state.answered and content == thread.state.content
        )
        if paused:
            thread.update(phase="working")
            thread.save()
            return StopAnswer("silence" if is_idle else "paused")
        account = _account(speaker, message)
        try:
            answer = _answer(thread, content, account, is_idle)
        except InputError as error:
            # Neither sent back nor cleared: the edits stay the agent's, and have no verdict.
            thread.update(phase="resting", content=content, answered=True, reasons=(error.code,))
            thread.save(expect_transcript=True)
            raise
        thread.update(said=ending_of(account.final_message))
        thread.save(expect_transcript=True)
        return replace(answer, is_mixed=thread.state.is_mixed)


def interrupt_turn(speaker: Speaker, *, cwd: Folder = None) -> None:
    """The person or an error has ended the turn. Its edits are judged at the next stop."""
    with open_site(cwd) as site, following(site, speaker) as thread:
        if thread.recall():
            content, state = thread.keep_content(), thread.state
            thread.update(
                phase="resting", content=content, answered=state.answered and content == state.content
            )
            thread.save()


def _answer(thread: Thread, content: str, account: Account, is_idle: bool) -> StopAnswer:
    claims_an_edit, false_claims = _claims(thread, content, account)
    if is_idle and not claims_an_edit:
        reasons = () if content == thread.task.baseline else thread.state.reasons
        judged = thread.site.ledger.latest(Judged, scope=thread.task.verdict_scope) if reasons else None
        if judged and judged.record.task != thread.task.id:
            # The baseline has moved under edits that were blocked, and `status` must go on saying so.
            reasons = _verdict(thread, content, []).reasons
        thread.update(phase="resting", content=content, answered=True, reasons=reasons)
        return StopAnswer("silence")
    verdict, state = _verdict(thread, content, false_claims), thread.state
    blocks = state.blocks.get(thread.speaker.hook, 0)
    thread.update(phase="resting", content=verdict.digests.input, answered=True, reasons=verdict.reasons)
    if not verdict.reasons:
        thread.update(blocks={})
        return StopAnswer("passed", verdict)
    if _has_no_tests(thread, verdict):
        return StopAnswer("no-tests", verdict)
    if blocks >= MOST_BLOCKS:
        return StopAnswer("gave-up", verdict, blocks)
    thread.update(
        phase="sent-back",
        answered=False,
        blocks=state.blocks | {thread.speaker.hook: blocks + 1},
        disputed=tuple(sorted({*state.disputed, *verdict.changes.paths})),
    )
    return StopAnswer("sent-back", verdict, blocks + 1)


def _account(speaker: Speaker, message: str | None) -> Account:
    """The hook's own copy of the message comes first, since the transcript may lag."""
    if message is None:
        return account_if_finished(speaker.transcript)
    if speaker.repeats_the_turn and "\n" in message:
        told = account_if_finished(speaker.transcript)
        if told.final_message and message.rstrip().endswith(told.final_message.strip()):
            return told
    return Account(encodable(message))


def _claims(thread: Thread, content: str, account: Account) -> tuple[bool, list[Finding]]:
    """Whether the message claims an edit, and the claims that the tree contradicts."""
    if not account.final_message.strip():
        return False, []
    from patchseal.agents.claims import claims_an_edit, missing_edits

    store, task, root = thread.site.store, thread.task, str(thread.site.workspace.root)
    baseline, current = store.snapshot(task.baseline), store.snapshot(content)
    edited, role_of = current.changes_since(baseline).paths, classifier(folder=task.folder)
    patch = Patch.of(edited, store.contents(baseline), store.contents(current), role_of)
    # An agent that was told to undo its edits to tests may say so in any words.
    undone = [path for path in thread.state.disputed if path not in edited and role_of(path) != "source"]
    account = replace(account, undone=(*account.undone, *undone))
    if not claims_an_edit(account, patch, root, task.folder):
        return False, []
    findings = missing_edits(account, patch, root, task.folder)
    if findings and not account.workdir:
        # Only the transcript knows of scratch files that were made and removed again.
        told = account_if_finished(thread.speaker.transcript)
        account = replace(account, workdir=told.workdir, undone=(*account.undone, *told.undone))
        findings = missing_edits(account, patch, root, task.folder)
    return True, findings


def _verdict(thread: Thread, content: str, false_claims: Sequence[Finding]) -> Verdict:
    """The verdict of `check`, never of `certify`: nothing about the hold-outs may reach the agent."""
    site = thread.site
    thread.make_open()
    task = thread.task
    known = site.ledger.latest(Judged, scope=task.verdict_scope, subject=content)
    if not known or (known.record.task, known.record.environment) != (
        task.id,
        task_environment_digest(site, task),
    ):
        from patchseal.session.submission import Submission

        site.hold()
        Submission(site, task, site.store.snapshot(content)).check()
        known = site.ledger.latest(Judged, scope=task.verdict_scope, subject=content)
        assert known
    verdict = load_verdict(site, known.record.verdict)
    findings = [item for item in verdict.findings if item.code != _FALSE_CLAIM]
    if not false_claims and len(findings) == len(verdict.findings):
        return verdict
    return _with_claims(thread, known.record, replace(verdict, findings=tuple(findings)), false_claims)


def _with_claims(
    thread: Thread, judged: Judged, verdict: Verdict, false_claims: Sequence[Finding]
) -> Verdict:
    """Records the verdict anew, with the runs as they were and the claims of this message."""
    from patchseal.rules.grading import graded, waived

    site, task = thread.site, thread.task
    claims = graded(false_claims, task.kind, site.config(task.config).policy.levels)
    findings = waived([*verdict.findings, *claims], waivers_on(site, task, judged.input))
    verdict = replace(verdict.with_findings(findings), observed=replace(verdict.observed, at=timestamp()))
    record_anew(site, task, judged, verdict)
    return verdict


def _has_no_tests(thread: Thread, verdict: Verdict) -> bool:
    """Whether the baseline had no tests either. A patch that removes or skips them all is sent back."""
    if "no-tests-ran" not in verdict.reasons or verdict.cells:
        return False
    role_of = classifier(folder=thread.task.folder)
    return all(role_of(path) != "test" for path in thread.site.store.snapshot(thread.task.baseline).entries)
