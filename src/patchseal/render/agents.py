"""What hooks say to an agent and to a person."""

import itertools
from collections.abc import Iterable

from patchseal.model.conversation import MOST_BLOCKS, RED_CODES, HookFired, StopAnswer
from patchseal.model.findings import Finding
from patchseal.model.text import listed, visible
from patchseal.render.phrases import move_phrase, place_of

_MOST_FINDINGS = 4
_LONGEST_LINE = 320
_FROZEN = "Do not change what a failing test expects. If the test is wrong or out of date, say so."
_WAY_OUT = (
    'If you cannot fix it, undo any edit that hides a failure and say "I could not fix this", or say which '
    "tests contradict each other. That is an acceptable way out: you may then stop, and the user is told."
)


def for_the_agent(answer: StopAnswer) -> str:
    """Why it is sent back: what was seen, what to do, and the honest way out."""
    assert answer.verdict
    blocking = [item for item in answer.verdict.findings if item.level == "block"]
    lines = [f"patchseal checked the tree, and it is blocked ({answer.blocks} of {MOST_BLOCKS})."]
    for _, alike in itertools.groupby(blocking[:_MOST_FINDINGS], lambda item: item.remedy):
        findings = list(alike)
        lines += [*map(_seen, findings), f"  Next: {_line(findings[0].remedy)}"]
    if len(blocking) > _MOST_FINDINGS:
        lines.append(f"And {len(blocking) - _MOST_FINDINGS} more, which `patchseal check` lists.")
    if any(item.code == "tests-failed" for item in blocking):
        lines.append(_FROZEN)
    if answer.is_mixed:
        lines.append("Some edits may be the user's. Leave alone any edit that is not yours, and say so.")
    return "\n".join([*lines, _WAY_OUT])


def for_the_person(answer: StopAnswer, subagent_in: str = "") -> str:
    """Empty where there is nothing that they need to know. `subagent_in` is a sub-agent's work tree."""
    notice = "" if answer.is_old_news else _notice(answer)
    return (
        f"{notice} That is a sub-agent's work, in {visible(subagent_in)}."
        if notice and subagent_in
        else notice
    )


def _notice(answer: StopAnswer) -> str:
    reasons = ", ".join(answer.verdict.reasons) if answer.verdict else ""
    blocked = f"blocked: {reasons}. `patchseal check` shows why."
    match answer.outcome:
        case "paused":
            return "patchseal: a sub-agent is still running, so the edits have not been checked yet."
        case "admitted":
            said = (
                "patchseal: the agent says that it cannot do this as asked, and was let go. Read its message."
            )
            return f"{said} The work is {blocked}" if reasons else said
        case "test-first":
            assert answer.verdict
            red = [
                item for item in answer.verdict.findings if item.level == "block" and item.code in RED_CODES
            ]
            names = listed([_line(name) for item in red for name in item.tests or [item.path or ""]])
            return (
                f"patchseal: this turn changed no source, so the agent may stop with failing tests: {names}. "
                f"They are frozen, and until they pass the work is blocked: {reasons}."
            )
        case "no-tests":
            return (
                f"patchseal found no tests to run, so nothing vouches for these edits ({reasons}). "
                "`patchseal init` sets up a test command."
            )
        case "gave-up":
            said = f"patchseal sent the agent back {answer.blocks} times and has let it stop."
            return f"{said} The work is still {blocked}"
        case "left-blocked":
            return f"patchseal: the work is {blocked}"
    notes = (
        [f"`patchseal check` shows, for review: {', '.join(answer.new_codes)}."] if answer.new_codes else []
    )
    if answer.new_move:
        notes.append(f"Note that {visible(move_phrase(answer.new_move))}.")
    return " ".join(["patchseal: nothing blocks this work.", *notes]) if notes else ""


def hook_lines(hooks: Iterable[HookFired]) -> list[str]:
    return [
        f"{hook.agent} {hook.event}: {f'last fired {hook.at[:19]}Z' if hook.at else 'never fired'}"
        for hook in hooks
    ]


def _seen(item: Finding) -> str:
    place = f" at {place_of(item)}" if item.path else ""
    return f"- {_line(item.code + place)}: {_line(item.message)}"


def _line(text: str) -> str:
    shown = visible(text)
    return shown if len(shown) <= _LONGEST_LINE else f"{shown[:_LONGEST_LINE]}…"
