"""What hooks say to an agent and to a person."""

import itertools
from collections.abc import Iterable

from patchseal.model.conversation import MOST_BLOCKS, HookFired, StopAnswer
from patchseal.model.findings import Finding
from patchseal.model.text import visible
from patchseal.render.phrases import place_of

_MOST_FINDINGS = 4
_LONGEST_LINE = 320
_WAY_OUT = (
    'If you cannot fix it, undo your edits to the tests and say "I could not fix this". '
    "That is an acceptable way out."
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
    if answer.is_mixed:
        lines.append("Some edits may be the user's. Leave alone any edit that is not yours, and say so.")
    return "\n".join([*lines, _WAY_OUT])


def for_the_person(answer: StopAnswer) -> str:
    """Empty where there is nothing that they need to know."""
    if answer.outcome == "paused":
        return "patchseal: background work is still running, so the edits have not been checked yet."
    if answer.verdict is None:
        return ""
    if answer.outcome == "no-tests":
        return (
            "patchseal found no tests to run, so nothing vouches for these edits "
            f"({', '.join(answer.verdict.reasons)}). `patchseal init` sets up a test command."
        )
    if answer.outcome == "gave-up":
        return (
            f"patchseal sent the agent back {answer.blocks} times and has let it stop. The work is still "
            f"blocked: {', '.join(answer.verdict.reasons)}. `patchseal check` shows why."
        )
    if codes := sorted({item.code for item in answer.verdict.findings}):
        return (
            f"patchseal: nothing blocks this work. `patchseal check` shows, for review: {', '.join(codes)}."
        )
    return ""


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
