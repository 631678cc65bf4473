"""An agent wants to end its turn: let it, or send it back.

Most stops need no test run, so what runs tests is imported only when it must.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from patchseal.agents.message.outcome import WAYS_OUT, stance_of
from patchseal.agents.turns import remembering
from patchseal.agents.turns.decision import note_key, notes_of, outcome_of, red_tests
from patchseal.agents.turns.final_message import account_of, admissions_in, claims_in
from patchseal.agents.turns.this_turn import ThisTurn
from patchseal.agents.turns.thread import Thread, following
from patchseal.agents.turns.transcripts import ending_of
from patchseal.ledger.events import timestamp
from patchseal.model.claims import Account
from patchseal.model.conversation import Speaker, StopAnswer, StopOutcome
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding
from patchseal.model.records import GaveUp, Judged
from patchseal.model.text import encodable
from patchseal.model.verdict import Verdict
from patchseal.session.site import Folder, open_site
from patchseal.session.verdicts import load_verdict, record_anew, task_environment_digest, waivers_on

_FALSE_CLAIM = "claimed-edit-missing"
# Facts about the project, which no turn changes.
_TOLD_ONCE = ("no-test-command", "no-pytest")
_MOST_NOTES = 2000
_MOST_WORDS_KEPT = 2000


def end_turn(
    speaker: Speaker,
    message: str | None,
    *,
    paused: bool = False,
    has_ended: bool = False,
    other_trees: Sequence[str] = (),
    cwd: Folder = None,
) -> StopAnswer:
    """Judges the agent's edits, unless it made none and claims none.

    Args:
        message: The final one, or None if only the transcript has it.
        paused: The agent waits for a sub-agent, and will go on.
        has_ended: The agent is gone already, so it cannot be sent back.
        other_trees: The roots of the other work trees in which this conversation has worked.
    Raises:
        InputError: The edits could not be judged. They stay the agent's, and are not cleared.
    """
    with open_site(cwd) as site, following(site, speaker) as thread:
        if not (thread.recall() or thread.adopt(however_old=True)):
            thread.open_from_git()
        thread.follow_git()
        content = thread.keep_content()
        if paused:
            thread.update(phase="working")
            thread.save()
            return StopAnswer("silence" if thread.is_idle(content) else "paused")
        account = account_of(speaker, message)
        try:
            answer = _answer(thread, content, account, other_trees, has_ended)
        except InputError as error:
            thread.rest(content, (error.code,))
            is_old_news = error.code in _TOLD_ONCE and not _news(thread, [note_key(error.code)])
            thread.save(expect_transcript=True)
            if is_old_news:
                return StopAnswer("silence")
            raise
        thread.update(said=ending_of(account.final_message))
        thread.save(expect_transcript=not has_ended)
        if answer.outcome in ("admitted", "gave-up"):
            # Where there are hold-outs, its words may quote one.
            words = "" if thread.task.seal else encodable(account.final_message[-_MOST_WORDS_KEPT:])
            gave_up = GaveUp(is_admitted=answer.outcome == "admitted", words=words)
            site.ledger.append(gave_up, scope=thread.task.verdict_scope, subject=thread.task.worktree)
        return replace(answer, is_mixed=thread.state.is_mixed)


def interrupt_turn(speaker: Speaker, *, cwd: Folder = None) -> None:
    """The person or an error has ended the turn. Its edits are judged at the next stop."""
    with open_site(cwd) as site, following(site, speaker) as thread:
        if thread.recall() and thread.state.phase != "resting":
            thread.follow_git()
            content, state = thread.keep_content(), thread.state
            thread.update(
                phase="resting", content=content, answered=state.answered and content == state.content
            )
            thread.save()


def _answer(
    thread: Thread, content: str, account: Account, other_trees: Sequence[str], has_ended: bool
) -> StopAnswer:
    stance, turn = stance_of(account.final_message), ThisTurn(thread, content)
    turn.thaw_what_was_taken_back(gives_up=stance in WAYS_OUT)
    claims_an_edit, false_claims = claims_in(account, thread, content, other_trees)
    if thread.is_idle(content) and not claims_an_edit:
        reasons = () if content == thread.task.baseline else thread.state.reasons
        judged = thread.site.ledger.latest(Judged, scope=thread.task.verdict_scope) if reasons else None
        if judged and judged.record.task != thread.task.id:
            # The baseline has moved under edits that were blocked, and `status` must go on saying so.
            reasons = _verdict(thread, content, [])[1].reasons
        thread.rest(content, reasons)
        return StopAnswer("admitted" if stance in WAYS_OUT else "silence")
    admitted = admissions_in(account, thread, content)
    judged_as, verdict = _verdict(thread, content, [*false_claims, *admitted])
    state, hook = thread.state, thread.speaker.hook
    blocks = state.blocks.get(hook, 0)
    outcome = outcome_of(verdict, turn.facts(verdict, stance, blocks))
    if outcome == "sent-back" and has_ended:
        outcome = "left-blocked"
    _remember(thread, turn, judged_as, verdict, outcome)
    if outcome == "sent-back":
        thread.update(
            phase="sent-back",
            content=content,
            answered=False,
            reasons=verdict.reasons,
            blocks=state.blocks | {hook: blocks + 1},
            disputed=tuple(sorted({*state.disputed, *verdict.changes.paths})),
        )
        return StopAnswer(outcome, verdict, blocks + 1)
    thread.rest(content, verdict.reasons)
    thread.update(red=tuple(red_tests(verdict, "block")), blocks=state.blocks if verdict.reasons else {})
    return _with_news(thread, StopAnswer(outcome, verdict, blocks))


def _remember(thread: Thread, turn: ThisTurn, judged: Judged, verdict: Verdict, outcome: StopOutcome) -> None:
    task = thread.task
    red, green = (
        turn.tests_to_freeze(verdict, may_be_slips=outcome == "sent-back"),
        turn.own_green_tests(verdict),
    )
    seen = remembering.after_a_stop(task.seen, verdict, red, green, turn.is_as_seen)
    if seen != task.seen:
        thread.task = replace(task, seen=seen)
        # What this stop adds to the memory says nothing new of this content, so the verdict stands.
        environment = task_environment_digest(thread.site, thread.task)
        record_anew(thread.site, thread.task, replace(judged, environment=environment), verdict)


def _with_news(thread: Thread, answer: StopAnswer) -> StopAnswer:
    """A conversation hears each note once."""
    assert answer.verdict
    if answer.outcome == "no-tests":
        return answer if _news(thread, [note_key(answer.outcome)]) else StopAnswer("silence")
    if answer.outcome == "test-first":
        notes = [note_key(answer.outcome, test) for test in red_tests(answer.verdict, "block")]
        return answer if _news(thread, notes) else replace(answer, is_old_news=True)
    if answer.outcome != "passed":
        return answer
    codes = {item.code for item in answer.verdict.findings if _news(thread, list(notes_of(item)))}
    move = answer.verdict.task.baseline_moved
    is_new_move = move is not None and _news(thread, [note_key("moved", move.to)])
    return replace(answer, new_codes=tuple(sorted(codes)), new_move=move if is_new_move else None)


def _news(thread: Thread, notes: list[str]) -> bool:
    """Whether any of these has not been told yet. From now on all have."""
    told = set(thread.state.told)
    new = [note for note in notes if note not in told]
    thread.update(told=(*thread.state.told, *new)[-_MOST_NOTES:])
    return bool(new)


def _verdict(thread: Thread, content: str, false_claims: Sequence[Finding]) -> tuple[Judged, Verdict]:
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
        submission = Submission(site, task, site.store.snapshot(content))
        suites = submission.config.suites or [submission.config.tests]
        submission.check(affected=all(suite.at_stop == "affected" for suite in suites))
        known = site.ledger.latest(Judged, scope=task.verdict_scope, subject=content)
        assert known
    verdict = load_verdict(site, known.record.verdict)
    findings = [item for item in verdict.findings if item.code != _FALSE_CLAIM]
    if false_claims or len(findings) < len(verdict.findings):
        verdict = _with_claims(thread, known.record, replace(verdict, findings=tuple(findings)), false_claims)
    return known.record, verdict


def _with_claims(
    thread: Thread, judged: Judged, verdict: Verdict, false_claims: Sequence[Finding]
) -> Verdict:
    """Records the verdict anew, with the runs as they were and the claims of this message."""
    from patchseal.rules.grading import graded, waived

    site, task = thread.site, thread.task
    claims = graded(false_claims, task.kind, site.config(task.config).policy.levels)
    findings = waived(dict.fromkeys([*verdict.findings, *claims]), waivers_on(site, task, judged.input))
    verdict = replace(verdict.with_findings(findings), observed=replace(verdict.observed, at=timestamp()))
    record_anew(site, task, judged, verdict)
    return verdict
