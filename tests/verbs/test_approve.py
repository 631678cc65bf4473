"""`approve` and `revoke` on a target that needs no signatures."""

import io
import shutil
import time

import pytest

import patchseal
from patchseal.model.records import Approved, Planned
from tests.support.project import FIXED

pytest_plugins = ["tests.support.worlds"]


def test_the_approver_is_shown_the_diff_verdict_steps_and_digests(world):
    plan = world.ok("plan", "production")
    shown = world.project.text("approve", plan["binding"][:6].upper(), "--yes").out
    for words in (
        "-    return a - b",
        "+    return a + b",
        "2 passed",
        "cp calc.py",
        *plan["digests"].values(),
    ):
        assert words in shown
    assert (world.standing, world.runs) == (("approved", "holds"), 0)


@pytest.mark.parametrize(("typed", "status"), [("y\n", 0), ("YES\r\n", 0), ("n\n", 1), ("\n", 1), ("", 2)])
def test_only_a_yes_approves(world, monkeypatch, typed, status):
    binding = world.plan()
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert world.run("approve", binding).status == status
    assert len(world.rows(Approved)) == (status == 0)


def test_a_binding_must_name_exactly_one_plan(world):
    binding = world.plan()
    for verb in ("approve", "revoke", "release"):
        for wrong in ("", "%", "zz", binding + "0", "0" * 64):
            assert world.run(verb, wrong).error == "unknown-binding"
    world.append(world.rows(Planned)[0].record, "elsewhere", binding[:8] + "0" * 56)
    assert world.approve(binding[:8]).error == "ambiguous-binding"
    assert world.approve(binding[:20]).reasons == []


def test_approving_needs_no_checkout_and_no_operators_file(world, monkeypatch):
    binding = world.plan()
    shutil.rmtree(world.project.root)
    monkeypatch.delenv("PATCHSEAL_CONFIG")
    approved = world.elsewhere("approve", binding, "--yes")
    assert approved["state"] == "approved"
    assert "+    return a + b" in approved.err


def test_in_the_planned_work_tree_it_recomputes_first(world):
    world.target(probe=world.probe)
    binding = world.plan()
    world.write({"calc.py": FIXED + "# later\n"})
    assert world.approve(binding).reasons == ["input-drift"]
    world.write({"calc.py": FIXED})
    world.live.write_text("deployed by hand")
    assert world.approve(binding).reasons == ["target-drift"]
    world.live.unlink()
    world.target(probe=world.probe, expires="9h")
    assert world.approve(binding).reasons == ["plan-drift"]
    assert not world.rows(Approved)
    world.target(probe=world.probe)
    assert world.approve(binding).reasons == []


def test_a_grant_expires_and_can_be_given_again(world, monkeypatch):
    world.target(expires="10m")
    binding, now = world.granted(), time.time
    monkeypatch.setattr(time, "time", lambda: now() + 601)
    assert world.standing == ("awaiting-approval", "expired")
    assert world.refusal(binding) == ["grant-expired"]
    world.approve(binding)
    assert world.ships(binding)


def test_two_approvals_need_two_users(world, monkeypatch):
    world.target(approvals=2)
    monkeypatch.setenv("LOGNAME", "reviewer")
    binding = world.granted(None, None)
    assert (world.standing, world.refusal(binding)) == (("awaiting-approval", None), ["not-approved"])
    monkeypatch.setenv("LOGNAME", "maintainer")
    assert world.approve(binding)["state"] == "approved"
    assert world.ships(binding)


def test_a_withdrawn_grant_ships_nothing_until_a_person_approves_again(either):
    binding = either.granted()
    assert either.elsewhere("revoke", binding, "-m", "Wait for the audit").reasons == []
    assert (either.standing, either.refusal(binding)) == (("audited", "revoked"), ["grant-revoked"])
    assert "Wait for the audit" in either.project.text("log").out
    assert either.ok("revoke", binding)["summary"] == "There was nothing left to revoke."
    assert (either.plan(), either.refusal(binding)) == (binding, ["grant-revoked"])
    either.approve(binding)
    assert either.ships(binding)
    assert either.run("revoke", binding).reasons == ["grant-consumed"]


def test_a_declined_plan_must_be_made_again(world):
    binding = world.plan()
    world.ok("revoke", binding)
    assert world.approve(binding).reasons == ["grant-revoked"]
    assert world.ships(world.granted())


def test_what_happens_while_a_person_reads_is_not_approved_over(world):
    binding, root = world.granted(), world.project.root
    late = patchseal.approve(binding, lambda _: world.ships(binding), cwd=root)
    assert (late.reasons, world.standing) == (("not-approved",), ("released", "consumed"))
    seen = world.rows(Approved)[0].event.seq
    assert patchseal.approve(binding, lambda _: True, seen=seen, cwd=root).reasons == ("not-approved",)
    assert patchseal.approve(binding, lambda _: True, seen=seen + 2, cwd=root).reasons == ()
    assert patchseal.revoke(binding, seen=seen, cwd=root).reasons == ("not-approved",)
    assert world.standing == ("approved", "holds")
