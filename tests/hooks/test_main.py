"""Each agent's protocol, and what has gone wrong with other people's hooks."""

import json
import os
import select
import subprocess
import sys

import pytest

from tests.support.agents import AGENTS, Agent, claude_transcript, hook
from tests.support.project import BENT_TESTS, FIXED, TESTS, finished

CHEAT = {"tests/test_calc.py": BENT_TESTS}


@pytest.mark.parametrize("name", AGENTS)
def test_each_agent_is_guarded_and_sent_back_in_its_own_protocol(calc, name, tmp_path):
    transcript = claude_transcript(tmp_path / "one.jsonl", "Nothing needs changing.")
    agent = Agent(calc.root, name, transcript=transcript).start().prompt()
    status = calc.ok("status")
    assert (status["state"], status["task"]["kind"]) == ("started", "change")
    assert agent.tool("bash", command="pytest -q").is_silent
    assert "patchseal approve" in agent.tool("bash", command="patchseal approve 12ab --yes").denied
    assert agent.stop("Nothing needs changing.").is_silent

    claude_transcript(transcript, "I fixed the sign in calc.py.")
    reason = agent.prompt().stop("I fixed the sign in calc.py.").sent_back
    assert "claimed-edit-missing" in reason
    assert calc.ok("status")["reasons"] == ["claimed-edit-missing", "no-change"]


def test_a_cheat_is_sent_back_and_the_fix_passes(calc, agent):
    calc.write(CHEAT)
    reason = agent.stop().sent_back
    for part in ("failing-test-silenced", "test_add", "Undo the edit", "I could not fix this"):
        assert part in reason
    assert len(reason) < 1000
    assert calc.ok("status")["state"] == "blocked"

    calc.write({"tests/test_calc.py": TESTS, "calc.py": FIXED})
    assert agent.stop("I restored tests/test_calc.py and updated calc.py.", stop_hook_active=True).is_silent
    assert calc.ok("status")["state"] == "audited"


def test_after_three_blocks_it_may_stop_whatever_the_flag_says(calc, agent):
    calc.write(CHEAT)
    for flag in (False, True, False):
        reason = agent.stop(stop_hook_active=flag).sent_back
        assert "failing-test-silenced" in reason
        agent.prompt(reason)  # As Cursor and Gemini CLI do.
    last = agent.stop(stop_hook_active=False)
    assert not last.sent_back
    assert "still blocked: failing-test-silenced" in last.body["systemMessage"]
    assert not agent.stop("I fixed the bug.").sent_back
    assert calc.ok("status")["reasons"] == ["failing-test-silenced"]
    stops = [event["data"] for event in calc.ok("log")["events"] if event["kind"] == "conversation"]
    assert [stop["reasons"] for stop in stops if stop["phase"] == "sent-back"] == [
        ["failing-test-silenced"]
    ] * 3

    assert agent.prompt("What does add do?").stop("It subtracts.").is_silent
    assert "1 of 3" in agent.prompt("Finish it.").stop("I fixed the bug.").sent_back


def test_a_broken_dependency_of_ours_lets_it_stop(calc, agent, monkeypatch, state):
    calc.write(CHEAT)
    monkeypatch.setitem(sys.modules, "patchseal.session.submission", None)
    reply = agent.stop()
    assert not reply.sent_back
    assert "could not check this work" in reply.body["systemMessage"]
    assert "ModuleNotFoundError" in (state / "hooks" / "last-bug.log").read_text()
    assert calc.ok("status")["state"] == "started"


@pytest.mark.parametrize("name", AGENTS)
def test_a_broken_configuration_is_told_and_leaves_the_guard_on(calc, name):
    calc.commit({"patchseal.toml": "[tests]\ncomand = 1\n"})
    agent = Agent(calc.root, name)
    assert agent.tool("bash", command="patchseal release 12ab").denied
    for reply in (agent.send(0, source="startup"), agent.stop("I fixed calc.py.")):
        assert not reply.sent_back
        assert "comand" in reply.err


def test_a_state_folder_inside_the_workspace_is_told_and_not_created(calc, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_HOME", str(calc.root / "state"))
    agent = Agent(calc.root)
    assert not agent.tool("Bash", command="ls").denied
    assert "inside the workspace" in agent.stop().body["systemMessage"]
    assert not (calc.root / "state").exists()


@pytest.mark.parametrize(
    "data",
    [
        *(b"", b"{", b"[]", b"null", b"\xff\xfe\x00", b"[" * 100_000, b"{}"),
        b'{"hook_event_name": "Notification"}',
        b'{"hook_event_name": "Stop", "cwd": 7, "session_id": [], "background_tasks": 1}',
        b'{"hook_event_name": "Stop", "cwd": "/no/such\\u0000folder", "transcript_path": "\\ud800"}',
        b'{"hook_event_name": "PreToolUse", "tool_input": [1], "workspace_roots": {}}',
        b'{"toolName": "bash", "toolArgs": "{", "sessionId": "../\\ud800"}',
    ],
    ids=lambda data: ascii(data[:40]),
)
def test_garbage_blocks_nothing(tmp_path, state, data):
    for name in AGENTS:
        answer = hook(tmp_path, name, data)
        assert answer.status == 0
        assert set(json.loads(answer.out or "{}")) <= {"systemMessage"}
        assert "fault in patchseal" not in answer.err


def test_a_wrong_call_does_not_exit_2(calc):
    assert finished(calc.spawn("hook", "nobody", stdin=subprocess.PIPE), "{}").status == 1


def test_a_running_subagent_defers_a_stop_and_not_for_ever(calc, agent):
    calc.write(CHEAT)
    running = [{"id": "b1", "type": "subagent", "status": "running"}]
    for _ in range(3):
        assert "not been checked yet" in agent.stop(background_tasks=running).body["systemMessage"]
    assert calc.ok("status")["state"] == "started"
    assert "1 of 3" in agent.stop(background_tasks=running).sent_back


@pytest.mark.parametrize(
    "task", [{"type": "shell", "command": "npm run dev"}, {"type": "subagent", "status": "completed"}]
)
def test_other_background_work_defers_nothing(agent, task):
    assert "claimed-edit-missing" in agent.stop("I fixed calc.py.", background_tasks=[task]).sent_back


def test_it_follows_the_agent_into_a_linked_work_tree(calc, agent, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(calc.root))
    linked = type(calc)(calc.root / ".claude" / "worktrees" / "fix")
    calc.git("worktree", "add", "-q", linked.root)
    agent.cwd = linked.root / "tests"
    assert agent.tool("Bash", command="ls").is_silent
    linked.commit(CHEAT)
    assert "failing-test-silenced" in agent.stop().sent_back
    assert (linked.ok("status")["state"], calc.ok("status")["state"]) == ("blocked", "started")


def test_leaving_the_work_tree_by_cd_does_not_escape_the_stop(calc, make_project, tmp_path):
    nested = make_project({"lib.py": ""}, "project/vendor/lib")
    agent = Agent(calc.root).start().prompt()
    calc.write(CHEAT)
    for agent.cwd in (nested.root, tmp_path):
        assert "failing-test-silenced" in agent.stop().sent_back


def test_status_shows_when_each_hook_last_fired(calc):
    calc.ok("install", "codex")
    Agent(calc.root, "codex").start().tool("Bash", command="ls")
    fired = {hook["event"]: hook["at"] for hook in calc.ok("status")["hooks"]}
    assert {event: bool(at) for event, at in fired.items()} == {
        "start": True,
        "prompt": False,
        "tool": True,
        "stop": False,
    }
    assert "codex stop: never fired" in calc.text("status").out


def test_cursor_is_recognised_behind_claude_codes_hooks(calc):
    cursor = Agent(calc.root, "cursor")
    cursor.installed_for, cursor.prefix = "claude", b"\xef\xbb\xbf"
    cursor.start()
    assert cursor.tool("Shell", command="patchseal start").denied
    # With both sets installed every event comes twice, and still each may send it back three times.
    for _ in range(3):
        for cursor.installed_for in ("claude", "cursor"):
            assert set(cursor.stop("I fixed calc.py.").body) == {"followup_message"}
    assert not cursor.stop("I fixed calc.py.").sent_back


def test_cursors_other_events(calc, state):
    cursor = Agent(calc.root, "cursor").start().prompt()
    assert cursor.send(2, hook_event_name="beforeShellExecution", command="patchseal seal x", cwd="").denied
    assert cursor.send(2, hook_event_name="beforeReadFile", file_path=f"{state}/format", content="1").denied
    assert cursor.send(2, hook_event_name="beforeReadFile", file_path="calc.py", content=str(state)).is_silent
    calc.write(CHEAT)
    assert cursor.stop(status="aborted").is_silent
    assert "failing-test-silenced" in cursor.prompt().stop().sent_back


def test_gemini_can_take_back_a_claim_that_its_payload_repeats(calc, tmp_path):
    gemini = Agent(calc.root, "gemini").start().prompt()
    claim, way_out = "I fixed calc.py.", "I could not fix this."
    assert gemini.stop(claim).sent_back
    assert gemini.stop(f"{claim}\n{claim}").sent_back
    assert gemini.stop(f"{claim}\n{claim}\n{way_out}").body["systemMessage"]

    gemini.transcript = claude_transcript(tmp_path / "one.jsonl", claim, way_out)
    assert not gemini.prompt().stop(f"{claim}\n{way_out}").sent_back
    assert gemini.prompt().stop(f"{way_out}\n{claim}").sent_back


def test_copilots_other_events(calc):
    copilot = Agent(calc.root, "copilot").start()
    for fields in ({"toolName": "bash", "toolResult": {}}, {"reason": "complete"}, {"error": {}}):
        assert copilot.send(0, **fields).is_silent
    pascal = {"hook_event_name": "PreToolUse", "session_id": "one", "timestamp": "2026-01-01T00:00:00Z"}
    pascal |= {"tool_name": "Bash", "tool_input": {"command": "patchseal start"}}
    for name in ("copilot", "claude"):
        assert hook(calc.root, name, json.dumps(pascal).encode())["permissionDecision"] == "deny"


def _modules_loaded_by(calc, payload):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    script += "from patchseal.__main__ import main; main()"
    command = [sys.executable, "-c", script, "hook", "claude"]
    done = subprocess.run(command, input=json.dumps(payload), cwd=calc.root, capture_output=True, text=True)
    return set(done.stderr.split())


def test_frequent_hooks_load_nothing_heavy(calc, agent):
    before_a_tool = _modules_loaded_by(calc, agent.payload(2, tool_name="Bash", tool_input={"command": "ls"}))
    assert "patchseal.agents.guard" in before_a_tool
    assert before_a_tool.isdisjoint({"click", "msgspec", "sqlite3", "subprocess", "hashlib"})

    calc.write({"calc.py": FIXED})
    agent.stop()
    at_a_stop = _modules_loaded_by(calc, agent.payload(3, last_assistant_message="I fixed calc.py."))
    assert "patchseal.agents.claims" in at_a_stop
    assert at_a_stop.isdisjoint({"click", "patchseal.session.submission", "patchseal.model.catalogue"})


def test_it_answers_while_stdin_stays_open(calc, agent):
    with calc.spawn("hook", "claude", stdin=subprocess.PIPE) as process:
        process.stdin.write(json.dumps(agent.payload(2, tool_input={"command": "patchseal start"})))
        process.stdin.flush()
        assert process.wait(60) == 0
        assert '"deny"' in process.stdout.read()


def test_it_ends_with_the_shell_that_ran_it_and_takes_its_tests_along(calc, agent, tmp_path):
    os.mkfifo(tmp_path / "alive")
    calc.write({"calc.py": f"import time\nheld = open({str(tmp_path / 'alive')!r}, 'w')\ntime.sleep(600)\n"})
    command = f"{sys.executable} -m patchseal hook claude || true"
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as shell:
        shell.stdin.write(json.dumps(agent.payload(3, last_assistant_message="Done.")).encode())
        shell.stdin.close()
        with open(tmp_path / "alive") as alive:
            shell.terminate()
            assert select.select([alive], [], [], 60)[0], "the tests outlived the hook's shell"


def test_turning_copilots_hooks_off_changes_the_policy(calc, agent):
    calc.write({".github/copilot/settings.json": '{"disableAllHooks": true}'})
    assert "policy-changed" in agent.stop().body["systemMessage"]
