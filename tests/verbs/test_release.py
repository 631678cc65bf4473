"""`release`, and what `status` says of a grant: change one thing in an approved world, expect one code."""

import os

import pytest

from patchseal.model.records import Approved, Judged, Spent
from patchseal.shipping import grant_status
from patchseal.verbs import release
from tests.support.project import BUGGY, CALC, FIXED, Project, write_files

pytest_plugins = ["tests.support.worlds"]


def same_size_and_time(world):
    file = world.project.root / "calc.py"
    before = file.stat()
    world.project.git("update-index", "--assume-unchanged", "calc.py")
    file.write_text(FIXED.replace("2 * a", "3 * a"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_the_approved_bytes_ship_once_with_the_digests_just_computed(either):
    plan = either.ok("plan", "production")
    binding = plan["binding"]
    assert either.refusal(binding) == ["not-approved"]
    either.approve(binding)
    assert either.standing == ("approved", "holds")
    assert either.ships(binding)
    assert (either.live.read_text(), either.standing) == (FIXED, ("released", "consumed"))
    assert either.rows(Spent)[0].record.digests.input == plan["digests"]["input"]
    assert either.refusal(binding) == ["grant-consumed"]


def test_one_plan_is_not_applied_twice_on_an_empty_target(world):
    world.target(probe=world.probe)
    binding = world.granted()
    assert world.ships(binding)
    world.live.unlink()
    assert world.refusal(binding) == ["grant-consumed"]
    assert (world.plan(), world.refusal(binding)) == (binding, ["grant-consumed"])
    world.replay(world.rows(Approved)[0])
    assert world.refusal(binding) == ["grant-consumed"]
    world.approve(binding)
    assert world.ships(binding)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda world: world.write({"calc.py": FIXED + "\n"}), "modified calc.py"),
        (lambda world: world.write({"new.py": ""}), "added new.py"),
        (lambda world: world.write({"notes.txt": None}), "removed notes.txt"),
        (lambda world: world.write({".git/info/exclude": "new.py", "new.py": ""}), "added new.py"),
        (lambda world: (world.project.root / "calc.py").chmod(0o755), "modified calc.py"),
        (same_size_and_time, "modified calc.py"),
    ],
)
def test_input_drift_names_the_file(world, change, named):
    binding = world.granted()
    assert world.standing == ("approved", "holds")
    change(world)
    assert world.standing == ("needs-audit", "drifted")
    refusal = world.run("release", binding)
    assert (refusal.reasons, refusal["state"], world.runs) == (["input-drift"], "needs-audit", 0)
    assert named in refusal.finding("input-drift")["message"]
    assert "line endings" not in refusal.out
    assert world.standing == ("needs-audit", "void")


def test_a_crlf_checkout_is_refused_and_told_as_that(world):
    binding = world.granted()
    world.project.commit()
    world.project.git("clone", "-q", "-c", "core.autocrlf=true", ".", world.home / "windows")
    refusal = Project(world.home / "windows").run("release", binding)
    assert "Only line endings differ" in refusal.finding("input-drift")["message"]
    assert world.runs == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            lambda world: world.target(steps=[["echo", "--region", "us"]]),
            "--region eu` and is `echo --region us`",
        ),
        (lambda world: world.target(steps=[["echo", "--region", "eu"], world.deploy]), "step 2 was absent"),
        (
            lambda world: world.target(steps=[["echo", "--region", "eu"]], probe=world.deploy),
            "`probe` changed",
        ),
        (lambda world: world.signed_target(steps=[["echo", "--region", "eu"]]), "`approvers` changed"),
        (lambda world: world.operator.write_text(""), "no longer defined"),
        (lambda world: world.ok("start", "--keep-baseline", "--task", "change"), "the task was `fix`"),
    ],
)
def test_plan_drift_names_what_moved(world, change, named):
    world.target(steps=[["echo", "--region", "eu"]])
    binding = world.granted()
    change(world)
    assert world.standing[1] == "drifted"
    refusal = world.run("release", binding)
    assert (refusal.reasons, refusal["state"], world.runs) == (["plan-drift"], "audited", 0)
    assert named in refusal.finding("plan-drift")["message"]


def test_a_new_seal_is_plan_drift(certified):
    binding = certified.granted()
    write_files(certified.home, {"holdouts/tests/test_more.py": "def test_more():\n    assert True\n"})
    certified.ok("seal", certified.home / "holdouts", "--no-trial")
    assert "the seal changed" in certified.run("release", binding).finding("plan-drift")["message"]


@pytest.mark.parametrize(("planned", "now"), [(None, "v2"), ("v1", "v2"), ("v1", None), (None, "")])
def test_target_drift_shows_both_states(world, planned, now):
    world.target(probe=world.probe)
    write_files(world.home, {world.live: planned} if planned else {})
    binding = world.granted()
    write_files(world.home, {world.live: now})
    assert world.standing == ("audited", "drifted")
    drift = world.run("release", binding).finding("target-drift")
    assert "production" in drift["message"]
    assert (drift["before"], drift["after"]) == (planned or "(absent)", "(absent)" if now is None else now)
    assert (world.standing, world.runs) == (("audited", "void"), 0)


def test_all_that_drifted_is_reported(world):
    world.target(probe=world.probe)
    binding = world.granted()
    world.target(probe=world.probe, expires="2h")
    write_files(world.home, {world.live: "v2", "calc/new.py": ""})
    assert world.refusal(binding) == ["input-drift", "plan-drift", "target-drift"]


def test_drift_that_status_sees_can_be_undone_and_drift_that_release_finds_cannot(either):
    binding = either.granted()
    for look, afterwards in [("status",), "holds"], [("release", binding), "void"]:
        either.write({"calc.py": BUGGY})
        assert either.run(*look)["reasons"] == ["input-drift"]
        either.write({"calc.py": FIXED})
        assert either.standing[1] == afterwards
    assert either.refusal(binding) == ["grant-void"]
    assert (either.plan(), either.refusal(binding)) == (binding, ["grant-void"])
    either.approve(binding)
    assert either.ships(binding)


def test_a_no_op_an_identical_plan_and_a_rebase_to_the_same_tree_keep_the_grant(world):
    world.target(probe=world.probe)
    binding, git = world.granted(), world.project.git
    world.write({"calc.py": FIXED, "debug.log": "ignored"})
    (world.project.root / "calc.py").chmod(0o600)
    world.ok("check")
    assert world.ok("plan", "production")["state"] == "approved"
    git("commit", "-q", "--allow-empty", "-m", "Someone else's")
    git("switch", "-qc", "work", "HEAD~1")
    world.project.commit()
    git("rebase", "-q", "main")
    world.ok("gc")
    assert (world.plan(), world.standing) == (binding, ("approved", "holds"))
    assert world.ships(binding)


def test_steps_run_in_a_copy_of_the_approved_bytes_and_nothing_else(world):
    root, shipped = world.project.root, world.home / "shipped"
    report = f'echo "$PATCHSEAL_TARGET $PATCHSEAL_BINDING" > made; cp made {world.live}'
    world.write({"ship.sh": f"#!/bin/sh\ncp -Rp . {shipped}; {report}\n"})
    (root / "ship.sh").chmod(0o700)
    (root / "link").symlink_to("notes.txt")
    world.ok("check")
    world.write({"secret.log": "ignored"})
    world.target(steps=[["sh", "-c", f"echo late > {root}/calc.py; echo noise"], ["./ship.sh"]])
    binding, umask = world.granted(), os.umask(0o077)
    try:
        assert world.ok("release", binding)["state"] == "released"
    finally:
        os.umask(umask)
    files = {path.relative_to(shipped).as_posix() for path in shipped.rglob("*") if not path.is_dir()}
    assert files == {*CALC, ".gitignore", "link", "notes.txt", "patchseal.toml", "ship.sh"}
    assert ((shipped / "calc.py").read_text(), os.readlink(shipped / "link")) == (FIXED, "notes.txt")
    assert [(shipped / name).stat().st_mode & 0o777 for name in ("calc.py", "ship.sh")] == [0o644, 0o755]
    assert world.live.read_text() == f"production {binding}\n"
    assert not (root / "made").exists()


def test_an_edit_between_hashing_and_copying_does_not_ship(world, monkeypatch):
    binding, inspect = world.granted(), release.inspect
    monkeypatch.setattr(
        release, "inspect", lambda *given: (inspect(*given), world.write({"calc.py": BUGGY}))[0]
    )
    assert world.ships(binding)
    assert world.live.read_text() == FIXED


@pytest.mark.parametrize(
    ("step", "how"),
    [
        (["sh", "-c", "exit 7"], "status 7"),
        (["sh", "-c", "kill $$"], "signal 15"),
        (["./absent"], "could not start"),
    ],
)
def test_a_failing_step_stops_the_release_and_the_grant_stays_spent(world, step, how):
    world.target(steps=[world.deploy, step, world.deploy])
    binding = world.granted()
    message = world.run("release", binding).finding("step-failed")["message"]
    assert message.startswith("Step 2 of 3")
    assert how in message
    assert (world.runs, world.standing) == (1, ("failed", "consumed"))
    assert world.refusal(binding) == ["grant-consumed"]


def test_a_target_that_cannot_be_read_for_now_voids_nothing(world):
    world.target(probe=["sh", "-c", f". {world.home}/probe"])
    write_files(world.home, {"probe": "echo v1"})
    binding = world.granted()
    write_files(world.home, {"probe": "echo $$"})
    assert world.refusal(binding) == ["target-unstable"]
    write_files(world.home, {"probe": "exit 3"})
    assert world.run("release", binding).error == "probe-failed"
    write_files(world.home, {"probe": "echo v1"})
    assert world.ships(binding)


def test_content_that_was_blocked_after_its_approval_does_not_ship(world):
    binding = world.granted()
    world.replay(world.rows(Judged)[0], reasons=("tests-failed",))
    assert (world.standing, world.refusal(binding)) == (("blocked", "drifted"), ["not-audited"])


def test_releasing_from_the_wrong_folder_voids_nothing(world):
    binding = world.granted()
    assert Project.create(world.home / "unrelated", CALC).run("release", binding).error == "wrong-project"
    assert world.elsewhere("release", binding).error == "no-repository"
    assert world.ships(binding)


def test_a_grant_that_is_spent_while_status_probes_does_not_read_holds(world, monkeypatch):
    binding, inspect = world.granted(), grant_status.inspect

    def overtaken(*given, **named):
        found = inspect(*given, **named)
        assert world.ships(binding)
        return found

    monkeypatch.setattr(grant_status, "inspect", overtaken)
    assert world.standing == ("released", "consumed")


def test_the_loser_of_a_race_hears_that_the_grant_is_spent(world, monkeypatch):
    binding, busy_target = world.granted(), release.busy_target

    def overtaken(site, plan):
        world.append(Spent(digests=plan.digests, nonces=()), plan.target_scope, binding)
        return busy_target(site, plan)

    monkeypatch.setattr(release, "busy_target", overtaken)
    assert world.refusal(binding) == ["grant-consumed"]


def test_a_release_that_came_and_went_after_the_probe_is_noticed(world, monkeypatch):
    world.target(probe=world.probe)
    binding, inspect = world.granted(), release.inspect

    def overtaken(site, plan, *more):
        found = inspect(site, plan, *more)
        if not world.live.exists():
            world.live.write_text("somebody else's release")
            world.append(Spent(digests=plan.digests, nonces=()), plan.target_scope, "0" * 64)
        return found

    monkeypatch.setattr(release, "inspect", overtaken)
    assert world.refusal(binding) == ["target-drift"]


def test_status_moves_on_to_the_next_task(world):
    assert world.ships(world.granted())
    world.ok("start")
    assert world.standing == ("started", None)


def test_status_does_not_pass_later_edits_off_as_released(world):
    assert world.ships(world.granted())
    assert world.ok("status")["next"] == "Nothing is left to do."
    world.project.write({"calc.py": BUGGY})
    assert "that is not released" in world.ok("status")["next"]
