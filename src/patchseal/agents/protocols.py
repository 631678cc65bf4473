"""One small adapter an agent: where its settings lie, what it calls each moment, and how it is answered.

Like all that the hook before a tool call loads, this imports nothing heavy, not even `typing`.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar, Literal

    Json = dict[str, Any]
    Moment = Literal[
        "start", "prompt", "tool", "reply", "stop", "subagent-start", "subagent-stop", "interrupt"
    ]

# In seconds. A hook that runs out of time lets the agent go on unchecked, and a stop may run the suite.
TIMEOUTS: dict[Moment, int] = {
    "start": 120,
    "prompt": 120,
    "tool": 60,
    "reply": 30,
    "stop": 1800,
    "subagent-start": 120,
    "subagent-stop": 1800,
    "interrupt": 120,
}
# Many conversations have none of these, so that one has never fired is no sign of trouble.
OCCASIONAL: tuple[Moment, ...] = ("subagent-start", "subagent-stop", "interrupt")


class Agent:
    """Claude Code's protocol, from which the others depart."""

    name = "claude"
    settings = ".claude/settings.local.json"
    looks_in: tuple[str, ...] = ("root", "here", "main")
    """For that file: in the work tree's root, the folder in which it starts, or the main checkout's root."""
    needs_folder = ""
    """Without this folder in its own work tree, it reads no settings of the project."""
    strips_variables = False
    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "tool",
        "Stop": "stop",
        "SubagentStart": "subagent-start",
        "SubagentStop": "subagent-stop",
        "Interrupt": "interrupt",
        "StopFailure": "interrupt",
    }
    preamble: ClassVar[Json] = {}
    """What a settings file holds besides its hooks."""
    stuck_by_a_crash: tuple[Moment, ...] = ("tool",)
    """Where a hook that cannot start would refuse for ever. Copilot CLI runs Claude Code's hooks too."""
    repeats_the_turn = False
    """Whether a stop's message is all that was said since the prompt, what was sent back included."""
    advice = ""

    def entry(self, command: str, seconds: int) -> Json:
        return {"hooks": [{"type": "command", "command": command, "timeout": seconds}]}

    def deny(self, reason: str) -> Json:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def send_back(self, reason: str) -> Json:
        return {"decision": "block", "reason": reason}

    def tell(self, notice: str) -> Json | None:
        """A notice for the person, where the protocol has a place for one."""
        return {"systemMessage": notice}

    def silence(self, moment: Moment) -> Json | None:
        return None


class Codex(Agent):
    name = "codex"
    settings = ".codex/hooks.json"
    looks_in = ("main",)
    needs_folder = ".codex"
    stuck_by_a_crash = ()
    events: ClassVar[dict[str, Moment]] = {
        name: moment for name, moment in Agent.events.items() if name != "StopFailure"
    }
    advice = "Codex skips new or changed hooks until you trust them in /hooks."


class Gemini(Agent):
    name = "gemini"
    settings = ".gemini/settings.json"
    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "tool",
        "AfterAgent": "stop",
    }
    looks_in = ("here",)
    strips_variables = True
    stuck_by_a_crash = tuple(TIMEOUTS)
    repeats_the_turn = True
    advice = "Gemini CLI runs these hooks only if you start it in this folder, and have trusted the folder."

    def entry(self, command: str, seconds: int) -> Json:
        return super().entry(command, seconds * 1000)

    def deny(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def send_back(self, reason: str) -> Json:
        return self.deny(reason)


class Cursor(Agent):
    name = "cursor"
    settings = ".cursor/hooks.json"
    looks_in = ("root",)
    stuck_by_a_crash = ()
    events: ClassVar[dict[str, Moment]] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "tool",
        "beforeReadFile": "tool",
        "beforeShellExecution": "tool",
        "afterAgentResponse": "reply",
        "stop": "stop",
    }
    preamble: ClassVar[Json] = {"version": 1}
    advice = "Cursor runs a project's hooks only in a trusted workspace."

    def entry(self, command: str, seconds: int) -> Json:
        return {"command": command, "timeout": seconds}

    def deny(self, reason: str) -> Json:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def send_back(self, reason: str) -> Json:
        return {"followup_message": reason}

    def tell(self, notice: str) -> Json | None:
        return None

    def silence(self, moment: Moment) -> Json | None:
        # Some releases take empty output before a tool call for broken JSON, and block the call.
        return {} if moment == "tool" else None


class Copilot(Agent):
    name = "copilot"
    settings = ".github/hooks/patchseal.json"
    events: ClassVar[dict[str, Moment]] = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "tool",
        "agentStop": "stop",
    }
    preamble: ClassVar[Json] = {"version": 1}
    looks_in = ("root",)
    stuck_by_a_crash = tuple(TIMEOUTS)

    def entry(self, command: str, seconds: int) -> Json:
        return {"type": "command", "bash": command, "timeoutSec": seconds}

    def deny(self, reason: str) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def tell(self, notice: str) -> Json | None:
        return None


class CopilotAsClaude(Agent):
    """Copilot runs Claude Code's hooks with much the same payload, so the answer is one that both read."""

    name = "copilot"

    def deny(self, reason: str) -> Json:
        return super().deny(reason) | Copilot().deny(reason)


AGENTS = {agent.name: agent for agent in (Agent(), Codex(), Gemini(), Cursor(), Copilot())}


def sender_of(payload: Json, installed_for: Agent) -> Agent:
    """The agent that is really calling, whoever's settings the hook stands in."""
    if "cursor_version" in payload or ("conversation_id" in payload and "workspace_roots" in payload):
        return AGENTS["cursor"]
    if "sessionId" in payload and "session_id" not in payload:
        return AGENTS["copilot"]
    if installed_for.name == "claude" and "timestamp" in payload:
        return CopilotAsClaude()
    return installed_for
