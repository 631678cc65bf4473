"""`hook`: one payload in, at most one answer out. Whatever goes wrong here, the agent may go on."""

from __future__ import annotations

import json
import os
import sys

from patchseal.agents.protocols import AGENTS, TIMEOUTS
from patchseal.hooks.event import Event
from patchseal.hooks.memo import Memo
from patchseal.session import marks
from patchseal.tree.home import DRAFTING, state_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from patchseal.agents.protocols import Json

_MOST_PAYLOAD_BYTES = 256 << 20


def serve(arguments: list[str]) -> int:
    """Never exits 2, which agents take for a refusal."""
    agent = AGENTS.get(arguments[0] if arguments else "")
    if agent is None or sys.stdin is None or sys.stdin.isatty():
        usage = f"usage: patchseal hook {{{'|'.join(AGENTS)}}}, with the agent's event on stdin."
        print(f"{usage} `patchseal install AGENT` sets that up.", file=sys.stderr)
        return 1
    if len(arguments) == 3 and arguments[1] == "--variables":
        from patchseal.hooks.variables import restore

        restore(arguments[2])
    payload = _read_payload()
    if payload is None:
        print("patchseal: the hook's input is not a JSON object, so nothing was checked.", file=sys.stderr)
        return 0
    event = Event(payload, agent)
    if event.moment is None:
        return 0
    answer = None
    try:
        if DRAFTING not in os.environ:
            answer = _before_a_tool(event) if event.moment == "tool" else _at_a_turn(event)
    except (Exception, KeyboardInterrupt) as error:
        answer = _told(event, f"patchseal could not check this work. {_explained(error)}")
    if answer is None:
        answer = event.agent.silence(event.moment)
    if answer is not None:
        print(json.dumps(answer))
    return 0


def _read_payload() -> Json | None:
    """One JSON object. An agent may keep the pipe open after it, and wait for the answer."""
    data, stream = bytearray(), sys.stdin.buffer
    while len(data) <= _MOST_PAYLOAD_BYTES and (chunk := stream.read1(1 << 20)):  # type: ignore[union-attr]
        data += chunk
        if chunk.rstrip(b" \t\r\n\0").endswith(b"}") and (payload := _parsed(data)) is not None:
            return payload
    return _parsed(data)


def _parsed(data: bytearray) -> Json | None:
    try:
        # Cursor may send a byte-order mark.
        payload = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def _before_a_tool(event: Event) -> Json | None:
    from patchseal.agents.guard import refusal

    memo = Memo(event)
    root, folder = memo.place_of(event) or ("", "")
    if memo.is_a_subagents(root, event):
        if memo.delegated().get(root, True):
            _begin_unannounced_turn(event, folder, is_delegated=True)
            memo.delegate(root, is_answered=False)
    elif root:
        # The first sign of a turn, in a work tree that the agent has moved to or where no prompt hook fires.
        # A sub-agent that works on after its parent has stopped begins one too.
        if root not in memo.roots or (
            memo.has_stopped and (event.is_from_a_subagent or not memo.sends_prompts)
        ):
            _begin_unannounced_turn(event, folder)
        memo.visit(root)
        memo.used_tools, memo.has_stopped = True, False
        memo.save()
    if root:
        marks.note_fired(root, event.hook, "tool")
    states, holdouts = state_folders(), marks.holdouts()
    reason = refusal(event.tool, event.arguments, event.cwd, root=root, states=states, holdouts=holdouts)
    return event.agent.deny(reason) if reason else None


def _begin_unannounced_turn(event: Event, folder: str, *, is_delegated: bool = False) -> None:
    try:
        from patchseal.hooks import turns

        turns.first_tool_call(event, folder, is_delegated=is_delegated)
    except Exception as error:
        # The guard must still answer. The stop will meet the same fault, and tell the person.
        print(f"patchseal: {_explained(error)}", file=sys.stderr)


def _at_a_turn(event: Event) -> Json | None:
    assert event.moment
    memo = Memo(event)
    root, folder = memo.place_of(event) or ("", event.folders[0])
    try:
        if event.moment == "reply":
            memo.reply = event.message
            return None
        from patchseal.hooks import turns
        from patchseal.hooks.deadline import ending_on_time

        with ending_on_time(TIMEOUTS[event.moment]):
            if event.is_from_a_subagent:
                reason, notice = turns.of_a_subagent(event, memo, root, folder)
            else:
                reason, notice = turns.of_the_agent(event, memo, root, folder)
        return event.agent.send_back(reason) if reason else _told(event, notice)
    finally:
        if root:
            if not event.is_from_a_subagent:
                memo.visit(root)
                memo.save()
            marks.note_fired(root, event.hook, event.moment)


def _told(event: Event, notice: str) -> Json | None:
    if not notice:
        return None
    print(notice, file=sys.stderr)
    return event.agent.tell(notice)


def _explained(error: BaseException) -> str:
    from patchseal.model.errors import InputError
    from patchseal.model.text import visible

    if isinstance(error, InputError):
        return visible(error.message)
    if isinstance(error, KeyboardInterrupt):
        return str(error) or "It was interrupted."
    import traceback

    log = marks.path_of("last-bug.log")
    is_saved = marks.write(log, "".join(traceback.format_exception(error)).encode(errors="backslashreplace"))
    advice = f" Please report it with {log}." if is_saved else ""
    return visible(f"This is a fault in patchseal or its installation ({type(error).__name__}).{advice}")
