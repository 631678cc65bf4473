"""Stand-ins for coding agents: each sends its documented payloads to `patchseal hook`."""

import io
import json
import sys
from dataclasses import dataclass
from unittest import mock

from tests.support.project import patchseal

AGENTS = ("claude", "codex", "gemini", "cursor", "copilot")
_NAMES = {
    "claude": ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"),
    "codex": ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"),
    "gemini": ("SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent"),
    "cursor": ("sessionStart", "beforeSubmitPrompt", "preToolUse", "stop"),
}


def hook(cwd, name, data):
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))):
        return patchseal(cwd, "hook", name)


def claude_transcript(path, *texts):
    """A transcript in which the user asks, and the agent says each of `texts`."""
    turns = [("user", "Fix add."), *(("assistant", [{"type": "text", "text": text}]) for text in texts)]
    records = [
        {
            "type": role,
            "sessionId": "one",
            "uuid": f"u{number}",
            "parentUuid": None,
            "message": {"id": f"m{number}", "role": role, "content": content},
        }
        for number, (role, content) in enumerate(turns)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@dataclass
class Reply:
    agent: str
    body: dict
    err: str

    @property
    def is_silent(self):
        return not self.body and not self.err

    @property
    def sent_back(self):
        """The reason, where the reply refuses a stop in this agent's protocol."""
        if self.agent == "cursor":
            return self.body.get("followup_message")
        word = "deny" if self.agent == "gemini" else "block"
        return self.body["reason"] if self.body.get("decision") == word else None

    @property
    def denied(self):
        """The reason, where the reply denies a tool call in this agent's protocol."""
        key, reason = {"gemini": ("decision", "reason"), "cursor": ("permission", "agent_message")}.get(
            self.agent, ("permissionDecision", "permissionDecisionReason")
        )
        body = self.body.get("hookSpecificOutput", {}) if self.agent in ("claude", "codex") else self.body
        return body[reason] if body.get(key) == "deny" else None


class Agent:
    def __init__(self, cwd, name="claude", conversation="one", transcript=None):
        self.cwd, self.name, self.conversation, self.transcript = cwd, name, conversation, transcript
        self.installed_for, self.prefix = name, b""

    def payload(self, moment, **fields):
        transcript = self.transcript and str(self.transcript)
        if self.name == "copilot":
            common = {"sessionId": self.conversation, "cwd": str(self.cwd), "timestamp": 1704614400000}
            return common | ({"transcriptPath": transcript} if moment == 3 else {}) | fields
        common = {"hook_event_name": _NAMES[self.name][moment], "transcript_path": transcript}
        if self.name == "cursor":
            common |= {"conversation_id": self.conversation, "cursor_version": "3.9.0"}
            return common | {"workspace_roots": [str(self.cwd)]} | fields
        own = {"codex": {"model": "m", "turn_id": "t"}, "gemini": {"timestamp": "2026-01-01T00:00:00Z"}}
        return (
            common | {"session_id": self.conversation, "cwd": str(self.cwd)} | own.get(self.name, {}) | fields
        )

    def send(self, moment, **fields):
        answer = hook(
            "/", self.installed_for, self.prefix + json.dumps(self.payload(moment, **fields)).encode()
        )
        assert answer.status == 0
        assert "allow" not in answer.out
        return Reply(self.name, json.loads(answer.out or "{}"), answer.err)

    def start(self, source="startup"):
        assert (reply := self.send(0, source=source)).is_silent, reply
        return self

    def prompt(self, text="Fix add."):
        assert (reply := self.send(1, prompt=text)).is_silent, reply
        return self

    def tool(self, name, **arguments):
        if self.name == "copilot":
            return self.send(2, toolName=name, toolArgs=json.dumps(arguments))
        return self.send(2, tool_name=name, tool_input=arguments)

    def stop(self, message="That is all.", **fields):
        if self.name == "cursor":
            self.send(3, hook_event_name="afterAgentResponse", text=message)
        own = {
            "gemini": {"prompt": "Fix add.", "prompt_response": message, "stop_hook_active": False},
            "cursor": {"status": "completed", "loop_count": 0},
            "copilot": {"stopReason": "end_turn"},
        }
        usual = {"last_assistant_message": message, "stop_hook_active": False}
        return self.send(3, **own.get(self.name, usual) | fields)
