"""Races, crashes and full disks, on both kinds of ledger."""

import itertools
import os
import signal
import sys
import time

import pytest

from patchseal.model.records import Finished, Spent
from patchseal.tree.files import is_locked
from tests.support.project import finished

pytest_plugins = ["tests.support.worlds"]


def wait_for(file):
    deadline = time.monotonic() + 120
    while not file.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def slow_step(world):
    """Makes `begun`, and goes on once `go` exists."""
    wait = f"for _ in $(seq 2400); do [ -e {world.home}/go ] && break; sleep 0.05; done"
    return ["sh", "-c", f"touch {world.home}/begun; {wait}"]


def assert_spent_wholly_or_not_at_all(world, binding, runs_before):
    """Gives the state, after checking that `status` told the truth and that the release can be completed."""
    state, grant = world.standing
    ran = world.runs - runs_before
    assert world.ok("verify")["valid"]
    if state == "approved":
        assert (grant, ran) == ("holds", 0)
        return state
    assert grant == "consumed"
    assert ran in ((1,) if state == "released" else (0, 1))
    assert world.refusal(binding) == ["grant-consumed"]
    if state == "executing":
        assert "crashed. Inspect" in world.ok("status")["next"]
        assert world.approve(binding).reasons == ["target-busy"]
        assert world.ok("revoke", binding)["state"] == "failed"
        assert world.refusal(binding) == ["grant-consumed"]
    assert world.approve(binding).reasons == []
    return state


def test_eight_commands_at_once_run_the_steps_once(world):
    world.target(probe=world.probe)
    binding = world.granted()
    racers = [world.project.spawn("release", binding, "--format", "json") for _ in range(8)]
    assert sorted(finished(racer).reasons for racer in racers) == [[]] + [["grant-consumed"]] * 7
    assert (world.runs, world.standing) == (1, ("released", "consumed"))


def test_32_racing_releases_run_the_steps_once(either):
    assert either.drive("race", 32, "release", either.granted()) == (0, [[0]] + [[1, "grant-consumed"]] * 31)
    assert (either.runs, len(either.rows(Spent))) == (1, 1)
    assert either.ok("verify")["valid"]


def test_of_two_plans_for_one_state_of_the_target_only_one_ships(either):
    either.target(probe=either.probe)
    first = either.granted()
    either.project.git("worktree", "add", "-q", either.home / "other")
    other = type(either.project)(either.home / "other")
    other.ok("start", "--task", "change")
    other.write({"calc.py": (either.project.root / "calc.py").read_text() + "ONE = 1\n"})
    other.ok("check")
    second = other.ok("plan", "production")["binding"]
    other.ok("approve", second, "--yes")
    racers = [
        where.spawn("release", binding, "--format", "json")
        for where, binding in [(either.project, first), (other, second)]
    ]
    won, lost = sorted(finished(racer).reasons for racer in racers)
    assert (won, either.runs) == ([], 1)
    assert lost in (["target-busy"], ["target-drift"])


def test_killed_at_each_write_in_turn(either):
    binding, states = either.granted(), []
    for point in itertools.count(1):
        before = either.runs
        status, answer = either.drive("killed", point, binding)
        if status == 0:
            break
        assert status == -signal.SIGKILL
        states.append((assert_spent_wholly_or_not_at_all(either, binding, before), either.runs - before))
    assert answer == [0]
    assert states == [("approved", 0)] * 2 + [("executing", 0)] * 2 + [("executing", 1)] * 2 + [
        ("released", 1)
    ]


@pytest.mark.parametrize("fatal", [False, True], ids=["refused", "killed-within-the-write"])
def test_a_full_disk_loses_no_recorded_event(world, fatal):
    binding = world.granted()
    head, size = world.ok("verify")["head"], (world.state / "ledger.sqlite3").stat().st_size
    for limit in (0, 600, 9000, size // 2):
        status, answer = world.drive("cramped", limit, fatal, binding)
        refusals = ([2, "disk-full"], [2, "ledger-unavailable"])
        assert status == -signal.SIGXFSZ if fatal else answer in refusals, (limit, status, answer)
        assert assert_spent_wholly_or_not_at_all(world, binding, 0) == "approved"
        assert world.ok("verify")["head"] == head
    assert world.ships(binding)


def test_a_disk_that_fills_during_the_steps_is_told_as_that(either, ledger_kind):
    binding = either.granted()
    either.sql(
        "CREATE TRIGGER full_disk BEFORE INSERT ON events WHEN NEW.kind = 'finished'"
        " BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END"
        if ledger_kind == "sqlite"
        else "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE disk_full; END $$;"
        " CREATE TRIGGER full_disk BEFORE INSERT ON {}events FOR EACH ROW WHEN (NEW.kind = 'finished')"
        " EXECUTE FUNCTION full_disk()"
    )
    answer = either.run("release", binding)
    assert answer.error == "ending-unrecorded"
    assert all(words in answer.out for words in ("Every step succeeded", "Free some space", "revoke"))
    assert assert_spent_wholly_or_not_at_all(either, binding, 0) == "executing"


def test_a_running_release_is_consumed_and_keeps_its_target_busy(world):
    world.target(steps=[slow_step(world), world.deploy])
    binding = world.granted()
    running = world.project.spawn("release", binding, "--format", "json")
    try:
        wait_for(world.home / "begun")
        assert world.standing == ("executing", "consumed")
        assert "is running" in world.ok("status")["next"]
        assert world.refusal(binding) == ["grant-consumed"]
        assert world.run("revoke", binding).reasons == ["target-busy"]
        world.target()
        other = world.granted()
        assert world.refusal(other) == ["target-busy"]
    finally:
        (world.home / "go").touch()
    assert finished(running)["state"] == "released"
    assert world.ships(other)


def test_an_interrupted_release_is_recorded_as_failed_and_leaves_nothing_running(world):
    child = f"echo $$ > {world.home}/pid; touch {world.home}/begun; exec sleep 100"
    world.target(steps=[["sh", "-c", f"sh -c '{child}'; true"], world.deploy])
    running = world.project.spawn("release", world.granted())
    wait_for(world.home / "begun")
    running.terminate()
    assert running.wait(60) == 130
    running.stdout.close()
    assert "Step 2" not in running.stderr.read()  # Ends only once the step's own child has.
    running.stderr.close()
    assert world.standing == ("failed", "consumed")
    assert "interrupted" in world.rows(Finished)[0].record.failure
    assert (world.runs, os.listdir(world.state / "scratch")) == (0, [])


def test_interrupted_at_each_write_in_turn(either):
    binding, states = either.granted(), []
    for point in itertools.count(1):
        before = either.runs
        if either.drive("killed", point, binding, int(signal.SIGTERM))[1] == [0]:
            break
        states.append((assert_spent_wholly_or_not_at_all(either, binding, before), either.runs - before))
    assert states == [("approved", 0)] * 2 + [("failed", 0)] * 2 + [("released", 1)] * 3


def test_a_step_does_not_outlive_a_killed_release(world):
    alive = world.home / "alive"
    holder = f"import fcntl, time; fcntl.flock(file := open('{alive}', 'w'), 2);"
    holder += f" open('{world.home}/begun', 'w'); time.sleep(100)"
    world.target(steps=[["sh", "-c", 'env -i "$0" -Sc "$1"; true', sys.executable, holder]])
    binding = world.granted()
    with world.project.spawn("release", binding) as running:
        wait_for(world.home / "begun")
        assert is_locked(alive)
        running.kill()
        running.wait()
        assert world.ok("revoke", binding)["state"] == "failed"
        running.communicate(timeout=20)  # The step's child holds these pipes.
    assert not is_locked(alive)
