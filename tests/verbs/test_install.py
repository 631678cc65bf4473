import json
import os
import shlex
import subprocess
import sys

import pytest

from patchseal.agents.installed import commands_in
from patchseal.agents.protocols import AGENTS as PROTOCOLS
from tests.support.agents import AGENTS, Agent
from tests.support.team import worktree_of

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


@pytest.mark.parametrize(
    ("name", "event"), [("gemini", "AfterAgent"), ("copilot", "preToolUse"), ("claude", "PreToolUse")]
)
def test_a_program_that_is_gone_blocks_nothing_and_status_tells(calc, monkeypatch, name, event):
    monkeypatch.setattr(sys, "executable", str(calc.root / "gone"))
    calc.ok("install", name)
    command = commands_in(calc.root, PROTOCOLS[name])[event]
    assert subprocess.run(command, shell=True, capture_output=True).returncode == 0
    assert "which is gone" in problem(calc)


def problem(project, folder=""):
    return " ".join(project.ok("status", folder=folder)["hook_problems"])


def test_codex_reads_the_main_checkouts_file_from_a_work_tree_that_has_its_folder(calc):
    first, second = worktree_of(calc, "../first"), worktree_of(calc, "../second")
    assert first.ok("install", "codex")["path"] == str(calc.root / FILES["codex"])
    assert problem(first) == ""
    assert "has no .codex folder" in problem(second)
    assert first.ok("uninstall", "codex")["changed"]
    assert not (calc.root / ".codex").exists()


def test_gemini_reads_only_the_folder_in_which_it_starts(calc):
    calc.ok("install", "gemini")
    assert f"does not read {calc.root / FILES['gemini']}" in problem(calc, "tests")
    assert "warning: No hook runs for gemini" in calc.text("status", folder="tests").out
    assert calc.ok("install", "gemini", folder="tests")["path"] == str(calc.root / "tests" / FILES["gemini"])
    assert problem(calc, "tests") == ""


def test_status_tells_of_hooks_that_are_turned_off_partly_there_or_gone(calc):
    calc.ok("install", "claude")
    whole = settings(calc)
    calc.write({LOCAL: json.dumps(whole | {"disableAllHooks": True})})
    assert "sets `disableAllHooks`" in problem(calc)
    calc.write({LOCAL: json.dumps({"hooks": {"Stop": whole["hooks"]["Stop"]}})})
    assert "no hook for SessionStart" in problem(calc)
    calc.write({LOCAL: "{"})
    assert "finds none" in problem(calc)


def test_geminis_hook_keeps_the_operators_policy_where_variables_are_stripped(calc, tmp_path, monkeypatch):
    (tmp_path / "operator.toml").write_text('[policy.levels]\nharness-changed = "block"\n')
    monkeypatch.setenv("PATCHSEAL_CONFIG", "../operator.toml")
    command = calc.ok("install", "gemini")["command"]
    gemini = Agent(calc.root, "gemini").start().prompt()
    calc.write({".gitignore": "*.log\n"})
    env = {"HOME": os.environ["HOME"], "PATH": os.defpath}
    payload = json.dumps(gemini.payload(3, prompt_response="Done."))
    done = subprocess.run(command, shell=True, input=payload, env=env, capture_output=True, text=True)
    assert "harness-changed" in json.loads(done.stdout)["reason"]
    assert calc.ok("status")["reasons"] == ["harness-changed"]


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
