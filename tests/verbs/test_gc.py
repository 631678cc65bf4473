import shutil

from tests.support.project import BUGGY, FIXED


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
