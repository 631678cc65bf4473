"""The hooks that open the ledger: each calls one function of `agents.turns`, and words what it answers.

An answer is a pair: why the agent is sent back, or else what the person is told. Either may be empty.
"""

import os

from patchseal.agents.turns.begin import begin_conversation, begin_turn
from patchseal.hooks.event import Event
from patchseal.hooks.memo import Memo
from patchseal.model.conversation import Speaker, StopAnswer
from patchseal.model.errors import InputError
from patchseal.model.text import visible

_MOST_DEFERRED_STOPS = 3
_SILENCE = ("", "")


def of_the_agent(event: Event, memo: Memo, root: str, folder: str) -> tuple[str, str]:
    if event.moment == "start":
        begin_conversation(_speaker(event), source=event.source, cwd=folder)
    elif event.moment == "prompt":
        memo.sends_prompts, memo.reply = True, None
        begin_turn(_speaker(event), used_tools=memo.used_tools, cwd=folder)
        memo.has_stopped = False
    elif event.is_interrupted:
        from patchseal.agents.turns.stop import interrupt_turn

        memo.has_stopped, memo.used_tools = True, False
        interrupt_turn(_speaker(event), cwd=folder)
    else:
        return _stop(event, memo, root, folder)
    return _SILENCE


def of_a_subagent(event: Event, memo: Memo, root: str, folder: str) -> tuple[str, str]:
    """One that shares its parent's work tree is not judged: that tree is, when the parent stops."""
    if not memo.is_a_subagents(root, event) or event.is_interrupted:
        return _SILENCE
    speaker = _speaker(event, is_delegated=True)
    if event.moment not in ("stop", "subagent-stop"):
        memo.delegate(root, is_answered=False)
        begin_turn(speaker, used_tools=False, cwd=folder)
        return _SILENCE
    from patchseal.agents.turns.stop import end_turn

    memo.delegate(root, is_answered=True)
    answer = end_turn(speaker, event.message, cwd=folder)
    memo.delegate(root, is_answered=answer.outcome != "sent-back")
    return _worded(answer, root)


def first_tool_call(event: Event, folder: str, *, is_delegated: bool) -> None:
    begin_turn(_speaker(event, is_delegated), used_tools=False, announced=is_delegated, cwd=folder)


def _stop(event: Event, memo: Memo, root: str, folder: str) -> tuple[str, str]:
    from patchseal.agents.turns.stop import end_turn

    paused = event.waits_for_an_agent and memo.deferred < _MOST_DEFERRED_STOPS
    memo.has_stopped, memo.used_tools = not paused, paused
    notices = [] if event.waits_for_an_agent else _of_unanswered_subagents(event, memo, root)
    others = [each for each in (*memo.roots, *memo.delegated()) if each != root]
    answer = end_turn(
        _speaker(event), memo.final_message(event), paused=paused, other_trees=others, cwd=folder
    )
    reason, notice = _worded(answer)
    if not reason:
        memo.deferred = memo.deferred + 1 if paused else 0
    memo.has_stopped &= not reason
    if event.agent.repeats_the_turn:
        memo.answered = event.message if reason else None
    return reason, " ".join(filter(None, [notice, *notices]))


def _of_unanswered_subagents(event: Event, memo: Memo, own_root: str) -> list[str]:
    """Judges the work trees of those that ended with no hook, or after they were sent back."""
    from patchseal.agents.turns.stop import end_turn

    notices = []
    for root, is_answered in memo.delegated().items():
        if not is_answered and root != own_root and os.path.lexists(os.path.join(root, ".git")):
            memo.delegate(root, is_answered=True)
            try:
                answer = end_turn(_speaker(event, is_delegated=True), "", has_ended=True, cwd=root)
                notices.append(_worded(answer, root)[1])
            except InputError as error:
                notices.append(
                    visible(f"patchseal could not check a sub-agent's work in {root}. {error.message}")
                )
    return notices


def _worded(answer: StopAnswer, subagent_in: str = "") -> tuple[str, str]:
    from patchseal.render.agents import for_the_agent, for_the_person

    if answer.outcome == "sent-back":
        return for_the_agent(answer), ""
    return "", for_the_person(answer, subagent_in)


def _speaker(event: Event, is_delegated: bool = False) -> Speaker:
    agent = event.agent
    return Speaker(
        agent.name, event.conversation, event.hook, event.transcript, agent.repeats_the_turn, is_delegated
    )
