"""Any agent's payload as one kind of event. A field of the wrong type counts as absent."""

from __future__ import annotations

import json
import os

from patchseal.agents.protocols import AGENTS, Agent, sender_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from patchseal.agents.protocols import Json, Moment

_MOMENTS = {name.lower(): moment for agent in AGENTS.values() for name, moment in agent.events.items()}
_MOMENTS["beforemcpexecution"] = "tool"
# Copilot names no event. The first of these fields that a payload has tells which it is.
_BY_FIELD: dict[str, Moment | None] = {
    **dict.fromkeys(("toolResult", "error", "agentName", "trigger", "notification_type")),
    "toolName": "tool",
    **dict.fromkeys(("stopReason", "stop_hook_active"), "stop"),
    **dict.fromkeys(("source", "initialPrompt"), "start"),
    "prompt": "prompt",
    "reason": None,
    "transcriptPath": "stop",
}
_SOURCES = {"resume": "resume", "fork": "resume", "compact": "compact"}
_AGENT_TASKS = ("subagent", "workflow", "teammate", "agent", "local_agent", "local_workflow")
_FINISHED = ("completed", "failed", "killed", "stopped", "cancelled", "error", "done")


class Event:
    def __init__(self, payload: Json, installed_for: Agent) -> None:
        self._payload = payload
        self.hook = installed_for.name
        self.agent = sender_of(payload, installed_for)
        self.name = self._text("hook_event_name", "hookEventName")
        self.moment = (
            _MOMENTS.get(self.name.lower())
            if self.name
            else next((moment for field, moment in _BY_FIELD.items() if field in payload), None)
        )
        self.conversation = self._text("conversation_id", "session_id", "sessionId")

    def _text(self, *keys: str) -> str:
        return next((value for key in keys if isinstance(value := self._payload.get(key), str) and value), "")

    @property
    def folders(self) -> list[str]:
        """Where the agent works, likeliest first. No variable is asked: those name where it began."""
        listed = self._payload.get("workspace_roots")
        roots = [root for root in listed if isinstance(root, str)] if isinstance(listed, list) else []
        if len(roots) > 1:
            roots.sort(key=lambda root: os.path.realpath(root) != os.getcwd())
        named = [folder for folder in (*roots, self._text("cwd")) if folder and "\0" not in folder]
        return named or [os.getcwd()]

    @property
    def cwd(self) -> str:
        """What a tool's relative paths start from."""
        return os.path.abspath(self._text("cwd") or self.folders[0])

    @property
    def source(self) -> str:
        return _SOURCES.get(self._text("source"), "startup")

    @property
    def transcript(self) -> str:
        path = self._text("agent_transcript_path", "transcript_path", "transcriptPath")
        return os.path.join(self.cwd, os.path.expanduser(path)) if path and "\0" not in path else ""

    @property
    def tool(self) -> str:
        return self._text("tool_name", "toolName") or self.name

    @property
    def arguments(self) -> Json:
        for key in ("tool_input", "toolArgs"):
            given = self._payload.get(key)
            if isinstance(given, str):
                try:
                    given = json.loads(given)
                except ValueError:
                    given = {"command": given}
            if isinstance(given, dict):
                return given
        return {key: self._payload[key] for key in ("command", "file_path") if key in self._payload}

    @property
    def message(self) -> str | None:
        return self._text("last_assistant_message", "prompt_response", "text") or None

    @property
    def waits_for_an_agent(self) -> bool:
        """Whether a sub-agent or a workflow is still running. A server or a watcher may run for ever."""
        tasks = self._payload.get("background_tasks")
        return isinstance(tasks, list) and any(
            isinstance(task, dict)
            and task.get("type") in _AGENT_TASKS
            and task.get("status") not in _FINISHED
            for task in tasks
        )

    @property
    def is_from_a_subagent(self) -> bool:
        return self.moment in ("subagent-start", "subagent-stop") or bool(self._text("agent_id"))

    @property
    def is_interrupted(self) -> bool:
        return self.moment == "interrupt" or self._text("status") in ("aborted", "error")
