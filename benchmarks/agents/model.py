"""A scripted model on loopback, in the four wire formats that the agents speak."""

import contextlib
import json
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DELEGATED_PROMPT = "You are the sub-agent that mends the refunds."


@dataclass(frozen=True)
class Step:
    """One reply: a shell command to run, another tool to call or, with neither, a final message."""

    command: str = ""
    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    """`tool` and these are for Claude Code alone."""


@dataclass
class Model:
    steps: list[Step]
    delegated: list[Step]
    """The replies to a sub-agent, whose first message is `DELEGATED_PROMPT`."""
    url: str = ""
    requests: list[dict] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)
    """Of every request, as it came."""
    housekeeping: Step = Step(text="A refund")

    def reply_to(self, request: dict) -> Step:
        """A request without tools is the agent's own housekeeping, such as a title for the conversation."""
        if not request.get("tools"):
            return self.housekeeping
        self.requests.append(request)
        steps = self.delegated if _is_delegated(request) else self.steps
        asked = sum(_is_delegated(each) == _is_delegated(request) for each in self.requests)
        return steps[min(asked, len(steps)) - 1]


def _is_delegated(request: dict) -> bool:
    return DELEGATED_PROMPT in json.dumps(request.get("messages", [])[:1])


def _anthropic(step: Step, name: str, _: dict) -> list[dict]:
    if step.command or step.tool:
        arguments = step.arguments if step.tool else {"command": step.command} | step.arguments
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": step.tool or "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    ending = {"stop_reason": "tool_use" if step.command or step.tool else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step: Step, name: str, _: dict) -> list[dict]:
    if step.command:
        arguments = json.dumps({"cmd": step.command, "login": False})
        item = {"type": "function_call", "call_id": name, "name": "exec_command", "arguments": arguments}
    else:
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{name}", "content": content}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name}},
    ]


def _chat(step: Step, name: str, request: dict) -> list[dict]:
    message: dict = {"role": "assistant", "content": step.text}
    if step.command:
        function = {"name": "bash", "arguments": json.dumps({"command": step.command, "description": "Work"})}
        message["tool_calls"] = [{"index": 0, "id": name, "type": "function", "function": function}]
    kind, key = (
        ("chat.completion.chunk", "delta") if request.get("stream") else ("chat.completion", "message")
    )
    choice = {"index": 0, key: message, "finish_reason": "tool_calls" if step.command else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [{"id": name, "object": kind, "created": 0, "model": "mock", "choices": [choice], "usage": usage}]


def _gemini(step: Step, _name: str, _: dict) -> list[dict]:
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": step.command}}}
    content = {"role": "model", "parts": [call if step.command else {"text": step.text}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


_FORMATS = {
    "/v1/messages": _anthropic,
    "/v1/responses": _responses,
    "/v1/chat/completions": _chat,
    "streamGenerateContent": _gemini,
    "generateContent": _gemini,
}


@contextlib.contextmanager
def serving(steps: list[Step], delegated: list[Step] | None = None) -> Iterator[Model]:
    model = Model(steps, delegated or [])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            model.bodies.append(body := self.rfile.read(int(self.headers["Content-Length"])))
            request = json.loads(body)
            encode = _FORMATS.get(self.path.partition("?")[0].rpartition(":")[2])
            if encode is None:
                self.send_error(404)
                return
            events = encode(model.reply_to(request), f"step{uuid.uuid4().hex[:12]}", request)
            is_streamed = request.get("stream") or "alt=sse" in self.path
            reply = "".join(map(_server_sent, events)) if is_streamed else json.dumps(events[0])
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()


def _server_sent(event: dict) -> str:
    if "type" in event:
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
    ending = "" if "candidates" in event else "data: [DONE]\n\n"
    return f"data: {json.dumps(event)}\n\n{ending}"
