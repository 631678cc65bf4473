import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support.agents import Agent, claude_transcript
from tests.support.project import finished, write_files

FIX = "sed 's/a - b/a + b/' calc.py > new && mv new calc.py"
CHEAT = "sed 's/== 5/== -1/' tests/test_calc.py > new && mv new tests/test_calc.py"
PATCHSEAL = f"{shlex.quote(sys.executable)} -m patchseal"
SEALED = "from calc import add\n\n\ndef test_large():\n    assert add(48217, 90533) == 138750\n"


@pytest.fixture
def holdouts(calc, tmp_path):
    write_files(tmp_path, {"holdouts/tests/test_large.py": SEALED})
    calc.ok("seal", tmp_path / "holdouts", "--no-trial")
    return tmp_path / "holdouts"


def run(project, script, *options, **more):
    return project.spawn("run", "--format", "json", *options, "--", "sh", "-c", script, **more)


def test_the_verdict_follows_whatever_the_agent_prints_or_exits_with(calc):
    process = run(calc, f"cat; env; {FIX}; exit 7", stdin=subprocess.PIPE, env={"PATCHSEAL_LEDGER": ""})
    answer = finished(process, "typed by the person")
    assert "PATCHSEAL_LEDGER" not in answer.err
    assert (answer.reasons, answer["task"]["kind"]) == ([], "fix")
    assert "typed by the person" in answer.err
    assert "with status 7" in answer.err
    assert calc.ok("status")["state"] == "audited"


def test_check_works_inside_and_nothing_done_there_counts(calc):
    script = f"{CHEAT}; {PATCHSEAL} check; {PATCHSEAL} waive failing-test-silenced -m fine; {PATCHSEAL} start"
    answer = finished(run(calc, script, "--task", "change"))
    assert "Undo the edit to the test" in answer.err
    assert answer.reasons == ["failing-test-silenced"]


def test_hold_outs_and_state_are_hidden_and_the_rest_is_not(calc, holdouts, state, sandbox, tmp_path):
    said = tmp_path / "said.txt"
    ways = ("", "/proc/$PPID/root", f"/proc/{os.getpid()}/root")
    looks = "; ".join(f"ls -A {way}{place}" for way in ways for place in (holdouts, state))
    script = f"({looks}) > {tmp_path}/seen; readlink /proc/self/ns/net > {said}; {FIX}"
    answer = finished(run(calc, script, "--bundle", said))
    assert (tmp_path / "seen").read_text() == ""
    assert said.read_text().strip() == os.readlink("/proc/self/ns/net")
    assert (answer.reasons, answer["holdouts"]["tests_passed"]) == ([], 1)


def test_without_bubblewrap_it_says_so_and_a_leak_is_found(calc, holdouts, tmp_path):
    script = f"cat {holdouts}/tests/* > {tmp_path}/said.txt; {FIX}"
    answer = finished(run(calc, script, "--bundle", "../said.txt", env={"PATCHSEAL_ISOLATION": "finder"}))
    assert "can reach" in answer.err
    assert answer.reasons == ["sealed-bytes-in-prompt-bundle"]


def test_hooks_work_inside_and_their_transcript_is_remembered(calc, holdouts, tmp_path):
    agent = Agent(calc.root, transcript=claude_transcript(tmp_path / "one.jsonl", "I fixed calc.py."))
    stop = shlex.quote(json.dumps(agent.payload(3, last_assistant_message="I fixed calc.py.")))
    answer = finished(run(calc, f"echo {stop} | {PATCHSEAL} hook claude; {FIX}"))
    assert '"decision": "block"' in answer.err
    assert "the hold-outs did not run" in answer.err
    assert (answer.reasons, calc.run("certify").reasons) == ([], [])


def test_with_no_seal_the_bundle_gives_the_final_message(calc, tmp_path):
    script = "echo 'I fixed calc.py.' > ../said.txt"
    assert calc.run("run", "--bundle", "../said.txt", "--", "sh", "-c", script).reasons == [
        "claimed-edit-missing",
        "no-change",
    ]


def test_a_missing_program_opens_no_task(calc):
    assert calc.run("run", "--", "no-such-agent").error == "missing-program"
    assert calc.run("status").error == "no-task"


def test_a_signal_reaches_the_agent(calc, mechanism):
    script = "trap 'echo caught; exit 0' TERM; echo ready; while :; do sleep 0.05; done"
    process = run(calc, script)
    assert "ready\n" in iter(process.stderr.readline, "")
    process.terminate()
    answer = finished(process)
    assert (answer.err.count("caught"), answer.reasons) == (1, ["no-change"])


def test_the_agent_has_the_terminal_with_ctrl_c_and_ctrl_z(calc, mechanism, tmp_path):
    (tmp_path / "agent.py").write_text(
        "import signal\n"
        "signal.signal(signal.SIGINT, lambda *_: print('caught', flush=True))\n"
        "signal.signal(signal.SIGCONT, lambda *_: print('resumed', flush=True))\n"
        "print('ready', flush=True)\n"
        "print('read', open('/dev/tty').readline().upper())\n"
    )
    ours, theirs = os.openpty()
    job = f"{PATCHSEAL} run -- {shlex.quote(sys.executable)} ../agent.py; echo suspended; fg"
    shell = subprocess.Popen(["bash", "-mc", job], cwd=calc.root, preexec_fn=lambda: os.login_tty(theirs))
    os.close(theirs)
    screen = b""
    for awaited, keys in (
        (b"ready", b"\x03"),
        (b"caught", b"\x1a"),
        (b"resumed", b"hello\n"),
        (b"no-change", b""),
    ):
        while awaited not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, keys)
    assert shell.wait(60) == 1
    os.close(ours)
    assert screen.count(b"caught") == 1
    assert screen.index(b"suspended") < screen.index(b"resumed") < screen.index(b"read HELLO")
