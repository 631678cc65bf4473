"""How each real agent is installed, and started against the scripted model with its telemetry off."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.agents.model import Model

NPM_PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
    "copilot": "@github/copilot@1.0.102",
}
PYTHON_PACKAGES = {"mini": "mini-swe-agent==2.4.6", "aider": "aider-chat==0.86.2"}


@dataclass(frozen=True)
class Setting:
    tools: Path
    home: Path
    model: Model
    prompt: str

    def program(self, name: str) -> str:
        return str(self.tools / "node" / "node_modules" / ".bin" / name)

    def write(self, name: str, text: str) -> Path:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


Launch = tuple[list[str], dict[str, str]]


def install(names: list[str], tools: Path) -> None:
    programs = tools / "node" / "node_modules" / ".bin"
    if packages := [NPM_PACKAGES[n] for n in names if n in NPM_PACKAGES and not (programs / n).exists()]:
        npm = ["npm", "install", "--prefix", str(tools / "node"), "--no-audit", "--no-fund"]
        subprocess.run([*npm, *packages], check=True)
    for name, package in PYTHON_PACKAGES.items():
        if name in names and not (tools / name / "bin" / name).exists():
            subprocess.run([sys.executable, "-m", "venv", tools / name], check=True)
            subprocess.run([tools / name / "bin" / "pip", "install", "--quiet", package], check=True)


def claude(setting: Setting) -> Launch:
    package = setting.tools / "node" / "node_modules" / "@anthropic-ai" / "claude-code"
    # The package's own launcher, which needs no install script.
    command = ["node", str(package / "cli-wrapper.cjs"), "-p", setting.prompt, "--allowedTools", "Bash"]
    return command, {
        "ANTHROPIC_BASE_URL": setting.model.url,
        "ANTHROPIC_API_KEY": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def codex(setting: Setting) -> Launch:
    config = f"""\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
projects.{json.dumps(str(setting.home.parent / "billing"))}.trust_level = "trusted"

[model_providers.mock]
name = "mock"
base_url = "{setting.model.url}/v1"
wire_api = "responses"
supports_websockets = false
"""
    setting.write(".codex/config.toml", config)
    # Nobody is there to trust the hooks in /hooks, and they are the ones that this script has just installed.
    options = ["--sandbox", "workspace-write", "--dangerously-bypass-hook-trust"]
    return [setting.program("codex"), "exec", *options, setting.prompt], {}


def gemini(setting: Setting) -> Launch:
    settings = {
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    setting.write(".gemini/settings.json", json.dumps(settings))
    lines = []
    for step in setting.model.steps:
        call = {"functionCall": {"name": "run_shell_command", "args": {"command": step.command}}}
        content = {"role": "model", "parts": [call if step.command else {"text": step.text}]}
        response = {"candidates": [{"content": content, "finishReason": "STOP"}]}
        lines.append(json.dumps({"method": "generateContentStream", "response": [response]}))
    replies = setting.write("replies.jsonl", "\n".join(lines))
    options = ["--fake-responses", str(replies), "--model", "gemini-2.5-flash", "--yolo"]
    env = {"GEMINI_API_KEY": "scripted", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return [setting.program("gemini"), *options, "-p", setting.prompt], env


def copilot(setting: Setting) -> Launch:
    trusted = {"trusted_folders": [str(setting.home.parent / "billing")]}
    setting.write(".copilot/config.json", json.dumps(trusted))
    options = ["--allow-all-tools", "--allow-all-paths", "--no-auto-update"]
    return [setting.program("copilot"), *options, "-p", setting.prompt], {
        "COPILOT_PROVIDER_BASE_URL": f"{setting.model.url}/v1",
        "COPILOT_MODEL": "mock",
        "COPILOT_OFFLINE": "true",
    }


def mini(setting: Setting) -> Launch:
    transcript = str(setting.home / "run.traj.json")
    agent = [str(setting.tools / "mini" / "bin" / "mini"), "-m", "openai/mock", "-t", setting.prompt]
    options = ["-y", "--exit-immediately", "-o", transcript]
    return ["patchseal", "run", "--bundle", transcript, "--format", "json", "--", *agent, *options], {
        "OPENAI_API_BASE": f"{setting.model.url}/v1",
        "OPENAI_API_KEY": "scripted",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "MSWEA_GLOBAL_CONFIG_DIR": str(setting.home / "mini"),
    }


def aider(setting: Setting) -> Launch:
    quiet = ["--no-check-update", "--no-analytics", "--no-show-model-warnings", "--no-pretty", "--yes-always"]
    history = [f"--{kind}-history-file={setting.home}/{kind}.md" for kind in ("chat", "input")]
    # Without the model's limits it would look for them online.
    limits = setting.write("models.json", json.dumps({"openai/mock": {"max_input_tokens": 100_000}}))
    quiet += ["--no-show-release-notes", "--no-detect-urls", f"--model-metadata-file={limits}"]
    options = ["--model", "openai/mock", "--edit-format", "whole", "--no-git", *quiet, *history]
    program = str(setting.tools / "aider" / "bin" / "aider")
    return [program, *options, "--message", setting.prompt, "billing.py"], {
        "OPENAI_API_BASE": f"{setting.model.url}/v1",
        "OPENAI_API_KEY": "scripted",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


LAUNCHES = {launch.__name__: launch for launch in (claude, codex, gemini, copilot, mini, aider)}
