"""Bad input and bad days: one clear message, the right exit status, and nothing left behind."""

import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from patchseal.cli import main
from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, finished, patchseal

COMMANDS = main.patchseal.list_commands(None)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(tmp_path, command):
    answer = patchseal(tmp_path, command, "--help")
    assert answer.status == 0
    assert re.search(rf"Examples?:\n.*patchseal {command}", answer.out, re.DOTALL)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["check"], "no-task"),
        (["status"], "no-task"),
        (["diff"], "no-task"),
        (["start", "--keep-baseline"], "no-task"),
        (["check", "--base", "nowhere"], "unknown-ref"),
        (["check", "--base=--output=x"], "unknown-ref"),
        (["check", "--task", "fix"], "usage"),
        (["start", "--task", "rewrite"], "usage"),
        (["explain", "no-chnage"], "unknown-code"),
        (["seal", "../missing"], "missing-file"),
        (["seal", "tests"], "inside-workspace"),
        (["sael"], "usage"),
    ],
)
def test_a_wrong_call_is_one_message_and_changes_no_state(calc, state, words, code):
    assert calc.run(*words).error == code
    answer = calc.text(*words)
    assert (answer.status, answer.out, answer.err.count("\n")) == (2, "", 1)
    assert not state.exists()


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("[tests\n", "line 1"),
        ("[tests]\ntimeuot = '1m'", "timeuot"),
        ("[tests]\ntimeout = 10", "tests.timeout"),
        ("[tests]\ntimeout = 'soon'", "tests.timeout"),
        ("[tests]\ncommand = 'pytest -x'", "tests.command"),
        ("[tests]\ncommand = []", "tests.command"),
        ("[policy]\nlevels = { no-such-code = 'block' }", "policy.levels.no-such-code"),
        ("[policy]\nlevels = { sealed-changed = 'review' }", "policy.levels.sealed-changed"),
        ("[targets.live]\nsteps = ['./deploy.sh']", "targets.live"),
        ("[tests]\ncommand = 'pytest -q'", "`tests.command`. Write a list of words"),
        ("[tests]\ntimeout = 600", "`tests.timeout`. Write a duration"),
        ("[policy]\ntask = 'feature'", 'Write "fix", "change", "tests" or "refactor"'),
        ("[policy]\nlevels = { no-change = 'warn' }", 'Write "block" or "review"'),
    ],
)
def test_bad_configuration_is_refused_by_file_and_field(make_project, state, config, named):
    answer = make_project(CALC | {"patchseal.toml": config}).run("start")
    assert answer.status == 2
    assert answer["error"]["message"].startswith("patchseal.toml")
    assert named in answer["error"]["message"]
    assert not state.exists()


def test_configuration_saved_on_windows_is_read(make_project):
    project = make_project(CALC | {"patchseal.toml": '[policy]\r\ntask = "tests"\r\n'.encode("utf-16")})
    assert project.ok("start")["task"] == "tests"


def test_outside_a_repository_and_without_git(calc, tmp_path, monkeypatch):
    assert patchseal(tmp_path, "start", "--format", "json").error == "no-repository"
    monkeypatch.setenv("PATH", str(tmp_path))
    assert calc.run("start").error == "no-git"


def test_without_pytest_nothing_is_recorded(calc, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "bare"))
    assert calc.judge({"calc.py": FIXED}).error == "no-pytest"
    assert calc.ok("status")["state"] == "started"


@pytest.mark.parametrize(
    "config", [{}, {"patchseal.toml": '[tests]\ncommand = ["no-such-runner", "{junit}"]'}]
)
def test_without_a_test_command(make_project, config):
    assert make_project({"index.js": "1"} | config).judge({"index.js": "2"}).error == "no-test-command"


@pytest.mark.parametrize("variable", ["PATCHSEAL_HOME", "PATCHSEAL_CONFIG"])
def test_what_the_patch_could_edit_is_refused(calc, tmp_path, monkeypatch, variable):
    (tmp_path / "detour").symlink_to(calc.root)
    monkeypatch.setenv(variable, str(tmp_path / "detour/mine"))
    assert calc.run("start").error == "inside-workspace"
    assert not (calc.root / "mine").exists()


def test_a_state_folder_from_a_newer_version_is_left_alone(calc, state):
    calc.ok("start")
    (state / "format").write_text("2\n")
    before = (state / "ledger.sqlite3").read_bytes()
    assert calc.run("start").error == "newer-state"
    assert (state / "ledger.sqlite3").read_bytes() == before


def test_a_bug_is_exit_3_with_its_traceback_in_a_file(calc, state, monkeypatch, capsys):
    monkeypatch.setattr("patchseal.tree.scan.rules_on_disk", lambda _: 1 / 0)
    monkeypatch.chdir(calc.root)

    assert main.run(["digest"]) == 3

    [log] = (state / "logs").iterdir()
    said = capsys.readouterr().err
    assert (str(log) in said, "Traceback" in said, "Traceback" in log.read_text()) == (True, False, True)


def confined(calc, *options, script):
    return subprocess.run(
        ["bwrap", "--dev-bind", "/", "/", *map(str, options), "sh", "-c", script],
        cwd=calc.root,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )


def test_an_unreadable_file_is_named(calc, sandbox):
    (calc.root / "calc.py").chmod(0)
    done = confined(calc, "--cap-drop", "ALL", script="python -m patchseal start")
    assert (done.returncode, done.stderr.split(": ")[1]) == (2, "calc.py")


def test_a_full_disk_is_told_and_loses_no_event(calc, state, sandbox):
    state.mkdir()
    script = (
        "python -m patchseal start; head -c 3000000 /dev/zero > big; python -m patchseal start --format json"
    )
    done = confined(calc, "--size", 1 << 20, "--tmpfs", state, script=f"{script}; python -m patchseal verify")
    assert '"code": "disk-full"' in done.stdout
    assert "The ledger is intact: 1 row." in done.stdout


def test_a_run_that_fills_the_disk_is_not_held_against_the_patch(calc, state, sandbox):
    state.mkdir()
    calc.write({"tests/test_big.py": "def test_big():\n    open('big', 'wb').write(bytes(9 << 20))\n"})
    script = "PATCHSEAL_ISOLATION=finder python -m patchseal check --base main --format json"
    done = confined(calc, "--size", 4 << 20, "--tmpfs", state, script=script)
    assert (done.returncode, '"code": "disk-full"' in done.stdout) == (2, True)


def test_a_fifo_that_git_would_wait_on_is_named(calc):
    os.mkfifo(calc.root / "tests/.gitignore")
    answer = calc.run("start")
    assert (answer.error, "tests/.gitignore" in answer["error"]["message"]) == ("unreadable-file", True)


def hanging(tmp_path):
    """Source that starts a daemon, says so, and never returns."""
    body = f"""import subprocess, time
    subprocess.Popen(["sh", "-c", "sleep 300; : {tmp_path}/daemon"], start_new_session=True)
    open({str(tmp_path / "began")!r}, "w").close()
    time.sleep(300)"""
    return {"calc.py": BUGGY.replace("return a - b", body)}


def check_that_hangs(calc, tmp_path):
    calc.ok("start")
    calc.write(hanging(tmp_path))
    process = calc.spawn("check", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not (tmp_path / "began").exists() and process.poll() is None:
        time.sleep(0.05)
    return process


def assert_no_process_is_left(tmp_path):
    def survivors():
        found = []
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                found += [file] if os.fsencode(f"{tmp_path}/") in file.read_bytes() else []
            except OSError:
                continue
        return found

    deadline = time.monotonic() + 10
    while survivors() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert survivors() == []


def assert_nothing_is_left(tmp_path, state):
    assert_no_process_is_left(tmp_path)
    assert list((state / "scratch").iterdir()) == []


def test_a_test_that_hangs_is_named_and_leaves_no_child(make_project, tmp_path, state, mechanism):
    answer = make_project(CALC | {"patchseal.toml": '[tests]\ntimeout = "6s"'}).judge(hanging(tmp_path))
    assert answer.reasons == ["run-incomplete"]
    assert answer.finding("run-incomplete")["test"] == "tests/test_calc.py::test_add"
    assert_nothing_is_left(tmp_path, state)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_scratch_folder_or_verdict(calc, tmp_path, state, mechanism, number):
    process = check_that_hangs(calc, tmp_path)
    process.send_signal(number)

    answer = finished(process)

    assert (answer.status, answer.err.splitlines()[-1]) == (130, "patchseal: Interrupted.")
    assert_nothing_is_left(tmp_path, state)
    assert calc.ok("status")["state"] == "started"


def test_a_killed_check_takes_its_tests_along_and_gc_frees_its_scratch(calc, tmp_path, state, mechanism):
    process = check_that_hangs(calc, tmp_path)
    process.kill()

    assert finished(process).status == -signal.SIGKILL
    assert_no_process_is_left(tmp_path)
    calc.write({"calc.py": FIXED})
    assert calc.ok("check")["findings"] == []
    calc.ok("gc")
    assert_nothing_is_left(tmp_path, state)


def test_two_checks_at_once_agree(calc):
    calc.ok("start")
    calc.write({"calc.py": FIXED})
    answers = [finished(process) for process in [calc.spawn("check", "--format", "json") for _ in range(2)]]
    assert [(answer.reasons, len(answer["tests"]["fixed"])) for answer in answers] == [([], 1), ([], 1)]
    assert calc.ok("verify")["rows"] == 3


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_asked_not_to(calc, no_color, coloured):
    calc.ok("start")
    ours, theirs = pty.openpty()
    process = calc.spawn("check", env={"NO_COLOR": no_color, "TERM": "xterm"}, stdout=theirs, stderr=theirs)
    assert process.wait(60) == 1
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert ("no-change" in shown, "\x1b[" in shown) == (True, coloured)


def test_a_refusal_fits_one_screen(calc):
    calc.ok("start", "-m", "Adding subtracts")
    calc.write({"tests/test_calc.py": BENT_TESTS})
    lines = calc.text("check").out.splitlines()

    assert lines[:5] == [
        "blocked  failing-test-silenced, test-only-change",
        "  Task      fix: Adding subtracts",
        "  Changed   1 modified",
        "            M tests/test_calc.py",
        "  Tests     2 passed",
    ]
    assert "block   failing-test-silenced  tests/test_calc.py:5" in lines
    assert "    + assert add(2, 3) == -1" in lines
    assert len(lines) <= 24
