"""The hooks that open the ledger: each calls one workflow function, and words what it answers."""

import contextlib
import signal
from collections.abc import Iterator

from patchseal.agents.turns.begin import begin_conversation, begin_turn
from patchseal.hooks.event import Event
from patchseal.model.conversation import Speaker


def start(event: Event, folder: str) -> None:
    begin_conversation(_speaker(event), source=event.source, cwd=folder)


def prompt(event: Event, folder: str, *, used_tools: bool) -> None:
    begin_turn(_speaker(event), used_tools=used_tools, cwd=folder)


def first_tool_call(event: Event, folder: str) -> None:
    begin_turn(_speaker(event), used_tools=False, announced=False, cwd=folder)


def stop(event: Event, folder: str, message: str | None) -> tuple[str, str]:
    """Why the agent is sent back, or else what the person is told. Either may be empty."""
    from patchseal.agents.turns.stop import end_turn, interrupt_turn
    from patchseal.render.agents import for_the_agent, for_the_person

    if event.is_interrupted:
        interrupt_turn(_speaker(event), cwd=folder)
        return "", ""
    with _ending_cleanly():
        answer = end_turn(_speaker(event), message, paused=event.is_paused, cwd=folder)
    return (for_the_agent(answer), "") if answer.outcome == "sent-back" else ("", for_the_person(answer))


def _speaker(event: Event) -> Speaker:
    return Speaker(
        event.agent.name, event.conversation, event.hook, event.transcript, event.agent.repeats_the_turn
    )


@contextlib.contextmanager
def _ending_cleanly() -> Iterator[None]:
    """An agent that tires of waiting terminates the hook. As after Ctrl-C, no test process is left."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
