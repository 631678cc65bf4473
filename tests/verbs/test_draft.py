import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.holdouts import MARKER, SEALED_TEST
from tests.support.project import FIXED, write_files
from tests.support.upstream import upstream

WRITES = f"""
    import os, pathlib, subprocess, sys

    pathlib.Path("tests/test_heldback.py").write_text({textwrap.dedent(SEALED_TEST)!r})
    """
MESSY = f"""{WRITES}
    pathlib.Path("tests/rates.json").write_text("[1]")
    pathlib.Path("tests/test_calc.py").write_text("")
    pathlib.Path("calc.py").write_text({FIXED!r})
    pathlib.Path("notes.md").write_text({MARKER!r})
    pathlib.Path(os.environ["TMPDIR"], "left").write_text({MARKER!r})
    subprocess.run("git add -A && git commit -qm Drafted && git branch drafted", shell=True, check=True)
    """


@pytest.fixture
def draft(calc, tmp_path):
    def draft(script, folder="../holdouts"):
        write_files(tmp_path, {"drafter.py": script})
        return calc.run("draft", folder, "--", sys.executable, "../drafter.py")

    return draft


def holders(folder):
    return [file for file in folder.rglob("*") if file.is_file() and MARKER.encode() in file.read_bytes()]


def test_new_tests_are_tried_and_sealed_and_nothing_else_is_left(calc, draft, tmp_path, mechanism):
    objects = calc.git("cat-file", "--batch-check", "--batch-all-objects")

    answer = draft(MESSY)

    assert answer["trial"] == {"failed_on_baseline": 1, "passed_on_baseline": 0, "unusable": 0}
    assert [Path(name).name for name in answer["files"]] == ["rates.json", "test_heldback.py"]
    assert "edits to tests/test_calc.py were dropped" in "".join(answer["warnings"])
    assert set(holders(tmp_path)) == {tmp_path / "drafter.py", tmp_path / "holdouts/tests/test_heldback.py"}
    assert (calc.git("status", "--porcelain", "--ignored"), calc.git("branch")) == ("", "* main")
    assert calc.git("cat-file", "--batch-check", "--batch-all-objects") == objects
    assert calc.ok("start")["seal"] == answer["seal"]


def test_a_drafting_agent_keeps_no_log_and_no_hook_judges_it(calc, draft, tmp_path, sandbox, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    log = tmp_path / "claude/projects/log.jsonl"
    stop = json.dumps({"hook_event_name": "Stop", "session_id": "s", "transcript_path": str(log), "cwd": "."})
    script = f"""{WRITES}
    pathlib.Path({str(log)!r}).write_text({MARKER!r})
    assert not os.access({str(calc.root)!r}, os.W_OK)
    hook = [sys.executable, "-m", "patchseal", "hook", "claude"]
    done = subprocess.run(hook, input={stop!r}, text=True, capture_output=True)
    assert (done.stdout, done.stderr) == ("", "")
    """
    assert draft(script).status == 0
    assert ((tmp_path / "claude").exists(), [event["kind"] for event in calc.ok("log")["events"]]) == (
        False,
        ["sealed"],
    )


@pytest.mark.parametrize("script", ["print('No tests today')", f"{WRITES}\n    sys.exit(1)"])
def test_a_command_that_fails_or_adds_no_test_seals_nothing(calc, draft, tmp_path, script):
    assert draft(script).error == "nothing-drafted"
    assert ((tmp_path / "holdouts").exists(), calc.ok("log")["events"]) == (False, [])


def test_a_folder_of_no_use_is_refused_before_the_command_runs(draft, tmp_path):
    write_files(tmp_path, {"full/mine.txt": "Kept"})
    errors = [
        draft("raise SystemExit(1)", folder).error
        for folder in ("tests/held", "../full", "../full/mine.txt/x")
    ]
    assert errors == ["inside-workspace", "folder-not-empty", "file-error"]


def test_the_manuals_recipe_goes_from_an_issue_to_a_certified_fix(calc, tmp_path):
    page = (Path(__file__).parents[2] / "docs/holdouts.md").read_text()
    [recipe] = [block for block in re.findall(r"(?s)```sh\n(.*?)```", page) if "patchseal draft" in block]
    agent = f"""\
        #!{sys.executable}
        import os, pathlib, sys, urllib.request

        prompt = sys.argv[sys.argv.index("-p") + 1]
        assert "subtracts" in prompt
        urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", prompt.encode()).read()
        if "new test files" in prompt:
            pathlib.Path("tests/test_heldback.py").write_text({textwrap.dedent(SEALED_TEST)!r})
        else:
            pathlib.Path("calc.py").write_text({FIXED!r})
        """
    write_files(tmp_path, {"bin/claude": agent, "issue.txt": "add() subtracts."})
    (tmp_path / "bin/claude").chmod(0o755)
    path = os.pathsep.join([str(tmp_path / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
    with upstream() as model:
        env = os.environ | model.variables | {"PATH": path}
        done = subprocess.run(["sh", "-ec", recipe], cwd=calc.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ("1 of 1 sealed test passed" in done.stdout, calc.ok("status")["state"]) == (True, "audited")
