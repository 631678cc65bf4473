import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support.agents import AGENTS, Agent

FILES = {
    "claude": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "copilot": ".github/hooks/patchseal.json",
}
LOCAL = FILES["claude"]
THEIRS = {"type": "command", "command": "notify-send 'patchseal hook claude' ended"}


def settings(project, name="claude"):
    return json.loads((project.root / FILES[name]).read_text())


@pytest.mark.parametrize("name", AGENTS)
def test_the_installed_command_works_and_both_steps_can_be_repeated(calc, name):
    assert [calc.ok("install", name)["changed"] for _ in range(2)] == [True, False]
    [entry] = settings(calc, name)["hooks"][
        {"claude": "PreToolUse", "codex": "PreToolUse"}.get(name)
        or ("BeforeTool" if name == "gemini" else "preToolUse")
    ]
    handler = entry.get("hooks", [entry])[0]
    command = handler["bash" if name == "copilot" else "command"]
    assert os.path.isabs(shlex.split(command)[0])
    assert handler["timeoutSec" if name == "copilot" else "timeout"] == (60_000 if name == "gemini" else 60)

    arguments = {"command": "patchseal start"}
    call = {"toolName": "bash", "toolArgs": arguments} if name == "copilot" else {"tool_input": arguments}
    payload = json.dumps(Agent(calc.root, name).start().payload(2, **call))
    done = subprocess.run(command, shell=True, input=payload, cwd=calc.root, capture_output=True, text=True)
    assert (done.returncode, '"deny"' in done.stdout) == (0, True)

    assert [calc.ok("uninstall", name)["changed"] for _ in range(2)] == [True, False]
    assert sorted(os.listdir(calc.root)) == [".git", "calc.py", "tests"]
    assert calc.ok("status")["hooks"] == []


def test_claude_codes_personal_file_is_no_content(calc):
    exclude = calc.root / ".git" / "info" / "exclude"
    before = exclude.read_bytes(), calc.ok("digest")["input"]
    calc.ok("install", "claude")
    assert (calc.git("status", "--porcelain"), calc.ok("digest")["input"]) == ("", before[1])
    calc.ok("uninstall", "claude")
    assert exclude.read_bytes() == before[0]


def test_other_settings_are_kept_as_they_were_saved(calc):
    mine = {"permissions": {"allow": ["Bash(écho:*)"]}, "hooks": {"Stop": [{"hooks": [THEIRS]}], "Setup": []}}
    saved = (json.dumps(mine, indent="\t", ensure_ascii=False) + "\n").replace("\n", "\r\n").encode()
    calc.write({LOCAL: saved})
    (calc.root / LOCAL).chmod(0o600)
    calc.ok("install", "claude")
    assert len(settings(calc)["hooks"]["Stop"]) == 2
    calc.ok("uninstall", "claude")
    assert (calc.root / LOCAL).read_bytes() == saved
    assert (calc.root / LOCAL).stat().st_mode & 0o777 == 0o600


def test_an_older_installation_is_replaced_even_in_a_shared_group(calc, tmp_path, monkeypatch):
    older = {"type": "command", "command": "'/old place/patchseal' hook claude"}
    calc.write({LOCAL: json.dumps({"hooks": {"Stop": [{"hooks": [older, THEIRS]}]}})})
    program = tmp_path / "my tools" / "patchseal"
    program.parent.mkdir()
    program.touch(0o755)
    monkeypatch.setattr(sys, "argv", [str(program)])
    calc.ok("install", "claude", folder="tests")
    commands = [[hook["command"] for hook in group["hooks"]] for group in settings(calc)["hooks"]["Stop"]]
    assert commands == [[THEIRS["command"]], [f"'{program}' hook claude"]]


@pytest.mark.parametrize("name", ["gemini", "copilot"])
def test_a_program_that_is_gone_blocks_nothing(calc, monkeypatch, name):
    monkeypatch.setattr(sys, "executable", str(calc.root / "gone"))
    assert (
        subprocess.run(calc.ok("install", name)["command"], shell=True, capture_output=True).returncode == 0
    )


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_file_in_another_encoding_is_read(calc, codec):
    calc.write({LOCAL: '{"model": "größer"}'.encode(codec)})
    calc.ok("install", "claude")
    assert settings(calc)["model"] == "größer"


def test_comments_are_not_lost(calc, state):
    text = '{\n  // Mine.\n  "proxy": "http://localhost/*"\n}\n'
    calc.write({FILES["gemini"]: text})
    assert "comments" in calc.text("install", "gemini").out
    assert settings(calc, "gemini")["proxy"] == "http://localhost/*"
    assert [file.read_text() for file in (state / "hooks" / "settings").iterdir()] == [text]


def test_a_linked_file_stays_linked(calc, tmp_path):
    (tmp_path / "dotfile.json").write_text("{}")
    (calc.root / ".claude").mkdir()
    (calc.root / LOCAL).symlink_to(tmp_path / "dotfile.json")
    calc.ok("install", "claude")
    assert "Stop" in (tmp_path / "dotfile.json").read_text()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("{", "invalid-json"),
        ("[]", "invalid-settings"),
        ('{"hooks": []}', "invalid-settings"),
        ('{"hooks": {"Stop": {}}}', "invalid-settings"),
    ],
)
def test_a_broken_file_is_refused_and_left_alone(calc, text, code):
    calc.write({LOCAL: text})
    assert [calc.run(verb, "claude").error for verb in ("install", "uninstall")] == [code, code]
    assert (calc.root / LOCAL).read_text() == text


def test_an_unknown_agent_is_refused(calc):
    assert calc.run("install", "nobody").error == "usage"
