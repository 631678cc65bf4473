import os
import shutil
import time

import pytest

from patchseal.model.digests import sha256
from patchseal.tree.state import StateFolder
from tests.support.project import BUGGY, FIXED, patchseal
from tests.support.scripted import ANSWERED, SCRIPTED


def stored(state):
    return {file.read_bytes() for file in (state / "objects").rglob("*") if file.is_file()}


def test_gc_frees_what_is_past_and_keeps_what_is_open(calc, make_project, state):
    gone = make_project({"notes.txt": "Of a work tree that is deleted."}, "gone")
    gone.ok("start")
    shutil.rmtree(gone.root)
    calc.write({"draft.txt": "Of an earlier task."})
    calc.ok("start")
    calc.write({"draft.txt": "Of the open task."})
    calc.judge({"calc.py": FIXED, "draft.txt": None})
    events = calc.ok("log", "--all")["events"]

    freed = calc.ok("gc")

    assert (freed["items"]["objects"], freed["items"]["copies"]) == (2, 1)
    assert {b"Of the open task.", BUGGY.encode(), FIXED.encode()} <= stored(state)
    assert calc.ok("log", "--all")["events"] == events
    assert calc.run("check")["findings"] == []
    assert "-Of the open task." in calc.text("diff").out


def test_gc_of_nothing_creates_nothing(calc, state):
    assert calc.ok("gc")["bytes"] == 0
    assert not state.exists()


@pytest.fixture
def tried_twice(make_project):
    project = make_project(SCRIPTED)
    project.judge({"src/answer": "A first attempt.\n"}, "--task", "change")
    project.write(ANSWERED)
    project.ok("check")
    return project


def test_the_budget_is_kept_unasked(tried_twice, state, monkeypatch):
    assert b"A first attempt.\n" in stored(state)
    monkeypatch.setenv("PATCHSEAL_STATE_BUDGET", "1MB")
    tried_twice.ok("check")

    first, deadline = sha256(b"A first attempt.\n"), time.monotonic() + 120
    while (state / "objects" / first[:2] / first[2:]).exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert tried_twice.ok("check")["changes"]["modified"] == ["src/answer"]


def test_only_an_idle_copy_beyond_the_budget_is_freed(tried_twice, state, monkeypatch):
    [copy] = (state / "copies").iterdir()
    (copy / "large").write_bytes(bytes(2_000_000))

    def copies_freed(budget):
        monkeypatch.setenv("PATCHSEAL_STATE_BUDGET", budget)
        return tried_twice.ok("gc", "--to-budget")["items"]["copies"]

    assert copies_freed("1MB") == 0
    for path in (copy, *copy.iterdir()):
        os.utime(path, (0, 0))
    assert [copies_freed(budget) for budget in ("1GB", "off", "1 mb")] == [0, 0, 1]
    monkeypatch.setenv("PATCHSEAL_STATE_BUDGET", "plenty")
    assert tried_twice.run("check").error == "invalid-setting"


def test_the_budget_spares_what_another_machine_or_ledger_may_need(tried_twice, state, tmp_path):
    before = stored(state)
    (state / "growth" / "another-ledger").touch()
    tried_twice.ok("gc", "--to-budget")
    assert stored(state) == before

    (state / "growth" / "another-ledger").unlink()
    tried_twice.root.rename(tmp_path / "not-mounted")
    patchseal(tmp_path, "gc", "--to-budget")
    assert before - stored(state) == {b"A first attempt.\n"}


def test_the_next_command_frees_what_a_killed_one_left(tried_twice, state, tmp_path):
    for name, target in {"00000abcdef12345": "ps-abcdef1234", "0000000123456789": "ps-0123456789"}.items():
        (state / "scratch" / name).mkdir()
        (tmp_path / target).mkdir()
        (state / "scratch" / name / "temporary").symlink_to(tmp_path / target)
    with StateFolder(state).scratch() as in_use:
        tried_twice.ok("start")
        assert list((state / "scratch").iterdir()) == [in_use]
    assert [path.name for path in tmp_path.glob("ps-*")] == ["ps-abcdef1234"]
