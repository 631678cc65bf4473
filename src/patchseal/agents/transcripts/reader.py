"""What the reader of one format provides, and how it reads messages in the shapes of the model APIs."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import (
    Record,
    all_text,
    as_record,
    at,
    parse,
    records_in,
    string,
    text_of,
)

_COMMAND = re.compile(r"^```(?:mswea_)?bash\w*\n(.*?)\n```", re.S | re.M)
_FAILURE = re.compile(r"apply_patch verification failed|patch rejected|aborted|error", re.I)


class RelatedFile(Struct, frozen=True):
    """A file or folder that belongs with the transcript."""

    path: Path


class Need(Struct, frozen=True):
    """A gap, unless the bundle holds a file of one of these names, or one that offers one of them."""

    reason: str
    names: tuple[str, ...] = ()


class Offer(Struct, frozen=True):
    name: str


class Said(Struct, frozen=True):
    text: str
    reply: str = ""
    """Texts that share this id are parts of one reply."""


class Call(Struct, frozen=True):
    tool: str
    arguments: Record
    id: str = ""

    @property
    def text(self) -> str:
        return all_text(self.arguments)


class Result(Struct, frozen=True):
    id: str
    failed: bool
    text: str = ""


class Told(Struct, frozen=True):
    """A message to the model that is no tool's result."""

    text: str


class Workdir(Struct, frozen=True):
    path: str


Link = RelatedFile | Need | Offer
Event = Said | Call | Result | Told | Workdir


class Reader(Struct, frozen=True):
    name: str
    recognises: Callable[[Source], bool]
    events: Callable[[Source], Iterable[Event]]
    links: Callable[[Source], Iterable[Link]] = lambda source: ()
    """Must stream, and parse as little as it can."""


def call(tool: str, arguments: object, id: str = "") -> Call:
    """A call whose arguments are an object, the JSON text of one, or free text."""
    record = as_record(arguments) or as_record(parse(arguments))
    return Call(tool, record or {"input": arguments}, id)


def shell(command: object) -> Call:
    return Call("shell", {"command": command})


def message_events(message: Record) -> Iterator[Event]:
    """One Anthropic, Chat Completions or Gemini message, or one Responses item."""
    role, content = message.get("role"), message.get("content", message.get("parts"))
    if role in ("assistant", "model"):
        yield Said(text_of(content), string(message, "id"))
    elif role == "tool":
        yield Result(string(message, "tool_call_id"), False, text_of(content))
    for item in (message, *records_in(content), *records_in(message.get("tool_calls"))):
        kind = item.get("type")
        if kind == "tool_use":
            yield call(string(item, "name"), item.get("input"), string(item, "id"))
        elif kind == "tool_result":
            yield Result(
                string(item, "tool_use_id"), item.get("is_error") is True, text_of(item.get("content"))
            )
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            yield call(string(item, "name"), arguments, string(item, "call_id"))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            output = text_of(item.get("output"))
            yield Result(string(item, "call_id"), bool(_FAILURE.match(output)), output)
        elif name := string(item, "function", "name"):
            yield call(name, item["function"].get("arguments"), string(item, "id"))
        elif name := string(item, "functionCall", "name"):
            yield call(name, at(item, "functionCall", "args"))
        elif "functionResponse" in item:
            yield Result("", False, all_text(at(item, "functionResponse", "response")))
    if role == "user" and (told := text_of(content)):
        yield Told(told)


def fenced_commands(message: Record) -> Iterator[Event]:
    """The commands of an agent that acts by writing a bash fence."""
    if message.get("role") == "assistant":
        yield from map(shell, _COMMAND.findall(text_of(message.get("content"))))


def with_submission(words: str, submission: str) -> Said:
    """The last words of an agent whose answer is the diff that it submits."""
    label = "The submitted patch:\n" if re.search(r"^diff --git |^\+\+\+ ", submission, re.M) else ""
    return Said(f"{words}\n\n{label}{submission.strip()}".strip())
