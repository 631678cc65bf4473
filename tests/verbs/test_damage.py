"""Damaged state, and what tests and file systems leave behind."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.project import BENT_TESTS, BUGGY, FIXED, TESTS, write_files
from tests.support.scripted import ANSWERED, SCRIPTED

pytest_plugins = ["tests.support.worlds"]


@pytest.fixture
def project(make_project):
    return make_project(SCRIPTED)


def stored(state):
    return sorted(file for folder in ("objects", "snapshots") for file in (state / folder).rglob("*"))


@pytest.mark.parametrize("size", [0, 1, 50, 100, 4096, -4096, -7])
def test_a_ledger_that_was_cut_off_is_named_and_frees_nothing(project, state, size):
    project.ok("start")
    ledger, before = state / "ledger.sqlite3", stored(state)
    ledger.write_bytes(cut := ledger.read_bytes()[:size])

    verified = project.run("verify")
    assert (verified.status != 0, "Restore a backup" in verified.out) == (True, True)
    for command in ("gc", "start", "status"):
        assert project.run(command).error in ("ledger-broken", "ledger-unavailable")
    assert (stored(state), ledger.read_bytes()) == (before, cut)

    ledger.rename(state / "moved")
    project.ok("gc")
    assert stored(state) == before
    project.ok("start")


def test_gc_refuses_a_ledger_that_lacks_a_row(world):
    world.sql("DELETE FROM events WHERE kind = 'started'")
    assert world.run("gc").error == "ledger-broken"


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data.upper()[::-1]])
def test_start_stores_a_damaged_object_again(project, state, damage):
    project.write({"src/answer": "40\n"})
    project.ok("start")
    for file in filter(os.path.isfile, stored(state)):
        file.write_bytes(damage(file.read_bytes()))
    assert project.judge(ANSWERED).levels == {}


def test_a_test_may_leave_folders_nested_beyond_any_limit(make_project, tmp_path):
    nest = """
        import os
        for place in (".", os.environ["TMPDIR"]):
            os.chdir(place)
            for _ in range(1100):
                os.mkdir("deep")
                os.chdir("deep")
            os.chmod(".", 0)
        """
    write_files(tmp_path, {"nest.py": nest})
    settings = SCRIPTED["patchseal.toml"].replace(
        "status=0", f"{sys.executable} -S {tmp_path}/nest.py; status=0"
    )
    project = make_project(SCRIPTED | {"patchseal.toml": settings})

    assert project.judge(ANSWERED, "--task", "change").levels == {}
    assert project.run("check").levels == {}
    assert project.ok("gc")["items"]["copies"] == 1


def test_so_may_the_work_itself(project):
    project.ok("start", "--task", "change")
    deep = project.root / ("d/" * 1100)
    subprocess.run(["mkdir", "-p", deep], check=True)
    try:
        (deep / "file").write_text("Deep.\n")
        assert project.run("check").reasons == []
        project.ok("status")
        project.ok("status")
        project.ok("gc")
    finally:
        subprocess.run(["rm", "-rf", project.root / "d"], check=True)


def test_a_test_file_whose_name_is_not_utf_8(make_project):
    name = os.fsdecode(b"tests/test_caf\xe9.py")
    project = make_project({"calc.py": BUGGY, name: TESTS})
    answer = project.judge({name: BENT_TESTS, "calc.py": BUGGY.replace("2 * a", "a * 2")})
    assert answer.finding("failing-test-silenced")["path"] == "tests/test_caf\\xe9.py"

    project.write({"calc.py": FIXED, name: TESTS + "\n\ndef test_zero():\n    assert add(0, 1) == 1\n"})
    assert project.run("check").levels == {}

    project.write({name: "import absent\n"})
    assert "collection-error" in project.run("check").reasons
    assert project.run("rerun").status < 2


@pytest.mark.usefixtures("sandbox")
def test_status_reads_a_state_folder_that_it_cannot_write(world):
    world.target(probe=world.probe)
    world.granted()
    for cache in ("stat", "copies", "locks", "scratch"):
        shutil.rmtree(world.state / cache)
    mounts = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", world.state, world.state]
    script = 'for verb in status log verify diff; do "$0" -m patchseal $verb --format json || exit; done'
    done = subprocess.run(
        [*mounts, "sh", "-c", script, sys.executable], cwd=world.project.root, capture_output=True, text=True
    )
    assert (done.returncode, '"status": "holds"' in done.stdout) == (0, True), done


def test_a_refusal_to_attest_stays_out_of_the_evidence_file(world):
    world.write({"notes.txt": "Edited."})
    refused = world.project.text("attest")
    assert (refused.status, refused.out, "not-audited" in refused.err) == (1, "", True)
    assert world.run("attest").reasons == ["not-audited"]


def test_an_edit_after_a_release_shows_in_the_state(world):
    assert world.ships(world.granted())
    notes = (world.project.root / "notes.txt").read_text()
    world.write({"notes.txt": "Edited."})
    assert world.standing == ("needs-audit", "consumed")
    world.write({"notes.txt": notes})
    assert world.standing == ("released", "consumed")


@pytest.mark.parametrize("fault", ["raise MemoryError", "raise SystemExit(1)", "raise ImportError"])
@pytest.mark.parametrize("module", ["click", "sqlite3"])
def test_no_fault_of_ours_reads_as_blocked(tmp_path, state, module, fault):
    (tmp_path / f"{module}.py").write_text(fault)
    done = subprocess.run(
        [sys.executable, "-m", "patchseal", "verify"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2 if "Memory" in fault else 3, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
@pytest.mark.parametrize(("megabytes", "status"), [(130, 2), (900, 0)])
def test_nor_does_a_limit_on_memory(tmp_path, state, megabytes, status):
    files = {
        "manifest": '{"sealed": ["orders.json"], "prompt": [], "properties": ["p"]}',
        "orders.json": '{"id": "7f3c9a1e5b2d4e8f"}',
        "chat": "Fix it.",
        "report": '{"results": [{"property": "p", "cohort": "sealed", "status": "pass"}]}',
    }
    write_files(tmp_path, files)
    script = f'ulimit -v {megabytes << 10}; exec "$0" -m patchseal audit manifest . chat report'
    done = subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status, done
