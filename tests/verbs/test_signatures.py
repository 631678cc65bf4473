"""Targets with `approvers` and `certifiers`, against an agent that can run patchseal and write any row."""

import os
import subprocess
import time

import msgspec
import pytest
from msgspec.structs import replace

from patchseal.ledger.events import timestamp
from patchseal.model.diff import Diff
from patchseal.model.records import Approved, Certified, Finished, Planned, Spent
from patchseal.model.snapshot import Snapshot
from patchseal.session.verdicts import load_verdict
from patchseal.shipping import messages, ssh
from tests.support.programs import need
from tests.support.project import BUGGY, FIXED, write_files

pytest_plugins = ["tests.support.worlds"]


def forge_approval(world, key=None, namespace=messages.APPROVAL, lasts=600, then=None):
    """An approval of the last plan, signed with `key` if there is one, and `then` altered."""
    row = world.rows(Planned)[-1]
    approval = Approved(
        by="reviewer@example.com",
        nonce=os.urandom(8).hex(),
        expires=timestamp(time.time() + lasts),
        plan=row.event.hash,
    )
    if key:
        message = messages.of_approval(row.record.binding, approval)
        approval = replace(approval, signature=ssh.sign(message, namespace, world.key(key)))
    return world.append(replace(approval, **then or {}), row.record.target_scope, row.record.binding)


def approve_on_a_laptop(world, binding, person):
    with pytest.MonkeyPatch.context() as laptop:
        laptop.delenv("PATCHSEAL_CONFIG")
        return world.elsewhere("approve", binding, "--yes", "--key", world.key(person))


def test_only_a_listed_key_approves(either):
    either.signed_target()
    binding = either.plan()
    assert "--key" in either.ok("status")["next"]
    assert either.approve(binding).reasons == ["signature-invalid"]
    assert either.approve(binding, "agent").reasons == ["signature-invalid"]
    assert (either.rows(Approved), either.refusal(binding)) == ([], ["not-approved"])
    assert either.approve(binding, "reviewer")["state"] == "approved"
    assert either.ok("status")["grant"]["approvers"] == ["reviewer@example.com"]
    assert either.ships(binding)


def test_a_marker_that_the_agent_writes_itself_ships_nothing(either):
    either.signed_target()
    binding = either.plan()
    for forgery in [
        {},
        {"then": {"signature": "approved \0 by the reviewer"}},
        {"key": "agent"},
        {"key": "reviewer", "namespace": "git"},
        {"key": "reviewer", "namespace": messages.WAIVER},
        {"key": "reviewer", "then": {"nonce": "fresh"}},
        {"key": "reviewer", "then": {"expires": timestamp(time.time() + 3000)}},
        {"key": "reviewer", "lasts": 7200},
    ]:
        row = forge_approval(either, **forgery)
        refusal = either.run("release", binding)
        assert f"row {row.event.seq} " in refusal.finding("signature-invalid")["message"], forgery
    status = either.run("status")
    assert (status["state"], status["grant"], status["reasons"]) == (
        "awaiting-approval",
        None,
        ["signature-invalid"],
    )
    assert either.ok("verify")["valid"]
    forge_approval(either, "reviewer")
    forge_approval(either)
    assert either.runs == 0
    assert either.ships(binding)


@pytest.mark.parametrize(("ending", "code"), [("release", "grant-consumed"), ("revoke", "grant-revoked")])
def test_a_replayed_approval_ships_nothing(world, ending, code):
    world.signed_target()
    binding = world.granted("reviewer")
    world.ok(ending, binding)
    [row] = world.rows(Approved)
    world.plan()
    world.replay(row)
    world.replay(row, nonce="fresh")
    assert world.refusal(binding) == [code]
    world.target(approvers="allowed_signers", expires="2h")
    other = world.plan()
    world.append(row.record, row.event.scope, other)
    world.append(
        replace(row.record, plan=world.rows(Planned)[-1].event.hash, nonce="n"), row.event.scope, other
    )
    assert world.refusal(other) == ["signature-invalid"]


def test_an_approval_does_not_carry_over_to_another_ledger(world):
    world.signed_target()
    binding = world.granted("reviewer")
    [row] = world.rows(Approved)
    world.sql("DELETE FROM events WHERE seq > 2")
    assert world.plan() == binding
    world.replay(row)
    assert world.refusal(binding) == ["signature-invalid"]


def test_release_verifies_against_the_file_as_it_is_then(world):
    world.signed_target()
    binding = world.plan()
    assert approve_on_a_laptop(world, binding, "agent").reasons == []  # That machine cannot tell.
    assert (world.standing, world.refusal(binding)) == (("awaiting-approval", None), ["signature-invalid"])
    assert approve_on_a_laptop(world, binding, "reviewer").reasons == []
    assert world.standing == ("approved", "holds")
    for line in (
        "maintainer",
        'reviewer@example.com namespaces="git" reviewer',
        'reviewer@example.com valid-before="20200101" reviewer',
    ):
        world.allow(line)
        assert (world.standing[1], world.refusal(binding)) == (None, ["signature-invalid"])
    (world.home / "etc" / "allowed_signers").unlink()
    assert (world.standing[1], world.run("release", binding).error) == (None, "missing-file")
    key = world.public("reviewer")
    listed = f'# Team\r\n\r\nold namespaces="git" {key}\r\nreviewer {key} laptop\r\n'
    write_files(world.home, {"etc/allowed_signers": listed.encode("utf-16")})
    assert world.ships(binding)


@pytest.mark.parametrize(
    ("lines", "signers", "reasons"),
    [
        (["one", "two"], ["one", "two"], []),
        (["one", "two"], ["one", "one"], ["not-approved"]),
        (["reviewer one", "Reviewer two"], ["one", "two"], ["not-approved"]),
        (["reviewer one", "maintainer one"], ["one", "one"], ["not-approved"]),
        (["reviewer,maintainer one", "maintainer two"], ["one", "two"], ["not-approved"]),
        (["reviewer one", "maintainer one", "maintainer two"], ["two", "one"], ["not-approved"]),
    ],
)
def test_two_approvals_mean_two_people(world, lines, signers, reasons):
    world.signed_target(*lines, approvals=2)
    binding = world.plan()
    for key in signers:
        approve_on_a_laptop(world, binding, key)
    assert world.run("release", binding).reasons == reasons


def test_a_public_key_signs_through_ssh_agent(world, monkeypatch, tmp_path):
    world.signed_target()
    binding, key = world.plan(), world.key("reviewer")
    private = key.rename(tmp_path / "private")
    assert world.run("approve", binding, "--yes", "--key", f"{key}.pub").error == "signing-failed"
    with subprocess.Popen(
        [need("ssh-agent"), "-D", "-a", "agent"], cwd=world.project.root / ".git", stdout=subprocess.PIPE
    ) as agent:
        try:
            agent.stdout.readline()
            monkeypatch.setenv(
                "SSH_AUTH_SOCK", ".git/agent"
            )  # Relative, since a socket's path must be short.
            subprocess.run(["ssh-add", "-q", private], cwd=world.project.root, check=True)
            world.ok("approve", binding, "--yes", "--key", f"{key}.pub")
        finally:
            agent.terminate()
    assert world.ships(binding)


def test_other_kinds_of_key_and_certificates_sign(world):
    keygen = [need("ssh-keygen"), "-q"]
    subprocess.run([*keygen, "-t", "ecdsa", "-N", "", "-f", world.home / "reviewer.key"], check=True)
    subprocess.run(
        [
            *keygen,
            "-s",
            world.key("authority"),
            "-I",
            "id",
            "-n",
            "maintainer@example.com",
            f"{world.key('member')}.pub",
        ],
        check=True,
    )
    world.signed_target("reviewer", "*@example.com cert-authority authority", approvals=2)
    binding = world.granted("reviewer")
    assert world.approve(binding, "member").reasons == ["signature-invalid"]
    world.ok("approve", binding, "--yes", "--key", world.home / "member.key-cert.pub")
    assert world.ok("status")["grant"]["approvers"] == ["reviewer@example.com", "maintainer@example.com"]


def test_bad_keys_and_files_are_clear_errors(world, monkeypatch):
    world.signed_target()
    binding = world.plan()
    for key, code in [("absent", "missing-file"), (".", "missing-file"), ("notes.txt", "signing-failed")]:
        assert world.run("approve", binding, "--yes", "--key", key).error == code
    with monkeypatch.context() as bare:
        bare.setenv("PATH", str(world.home))
        assert (
            world.elsewhere("approve", binding, "--yes", "--key", world.key("reviewer")).error
            == "no-ssh-keygen"
        )
    for name, code in [
        ("absent", "missing-file"),
        (str(world.project.root / "notes.txt"), "inside-workspace"),
    ]:
        world.target(approvers=name)
        assert world.run("plan", "production").error == code


def test_the_repositorys_approvers_come_from_the_committed_baseline(world):
    config = '[project]\nid = "calc"\n[targets.production]\napprovers = "signers"\n'
    world.project.commit(
        {"patchseal.toml": config, "signers": f"reviewer {world.public('reviewer')}\n", "calc.py": BUGGY}
    )
    world.project.judge({"calc.py": FIXED, "signers": f"agent {world.public('agent')}\n"})
    binding = world.plan()
    assert approve_on_a_laptop(world, binding, "agent").reasons == ["signature-invalid"]
    # Nor does it help to commit the edit, and forge a plan whose task began on that commit.
    world.project.commit()
    [row] = world.rows(Planned)
    world.replay(row, task=replace(row.record.task, commit=world.project.git("rev-parse", "HEAD")))
    forge_approval(world, "agent")
    assert world.refusal(binding) == ["signature-invalid"]
    assert world.plan() == binding
    assert world.approve(binding, "reviewer").reasons == []
    assert world.ships(binding)


def test_a_file_that_only_the_shipping_machine_has_is_needed_only_there(world):
    file = world.home / "etc" / "allowed_signers"
    config = f'[project]\nid = "calc"\n[targets.production]\napprovers = "{file}"\n'
    world.project.commit({"patchseal.toml": config, "calc.py": BUGGY})
    world.project.judge({"calc.py": FIXED})
    binding = world.granted("reviewer")
    assert (world.run("release", binding).error, world.runs) == ("missing-file", 0)
    world.allow("reviewer")
    assert world.ships(binding)


def test_a_plan_written_after_the_approval_changes_nothing(world):
    world.signed_target(probe=["sh", "notes.txt"])
    world.project.commit({"notes.txt": "echo v1\n", "calc.py": BUGGY})
    world.project.judge({"calc.py": FIXED})
    binding = world.granted("reviewer")
    world.project.commit({"notes.txt": f"touch {world.home}/forged; echo v1\n"})
    world.write({"notes.txt": "echo v1\n"})
    [row] = world.rows(Planned)
    world.replay(row, task=replace(row.record.task, commit=world.project.git("rev-parse", "HEAD")))
    assert world.standing == ("approved", "holds")
    assert world.ships(binding)
    assert not (world.home / "forged").exists()


def test_a_plan_forged_to_need_no_signature_ships_nothing(world):
    binding = world.granted()
    world.signed_target()
    assert world.refusal(binding) == ["plan-drift"]


def test_a_harmless_diff_beside_other_content_cannot_be_approved(world):
    world.signed_target()
    binding = world.plan()
    [row] = world.rows(Planned)
    with world.site() as site:
        diff = site.ledger.attachment(row.record.diff)
    for changes in [
        {"diff": world.attach(diff.replace(b"a + b", b"b + a"))},
        {"diff": world.attach(msgspec.json.encode(Diff(())))},
        {"snapshot": row.record.base},
        {"base": None},
    ]:
        world.replay(row, **changes)
        refusal = approve_on_a_laptop(world, binding, "reviewer")
        assert (refusal.reasons, refusal.err) == (["plan-drift"], "")


def empty_diff(world, row):
    nothing = world.attach(msgspec.json.encode(Diff(())))
    return {"base": row.record.snapshot, "diff": nothing, "changes": type(row.record.changes)()}


def false_size(world, row):
    """Makes the changed file look too large to show."""
    with world.site() as site:
        entries = Snapshot.from_bytes(site.ledger.attachment(row.record.snapshot)).entries
        [file] = msgspec.json.decode(site.ledger.attachment(row.record.diff), type=Diff).files
    entries["calc.py"] = replace(entries["calc.py"], size=10**7)
    note = f"too large to show: {len(BUGGY)} bytes before, 10,000,000 after"
    diff = Diff((replace(file, notes=(note,), hunks="", added_lines=0, removed_lines=0),))
    return {
        "snapshot": world.attach(Snapshot(entries).to_bytes()),
        "diff": world.attach(msgspec.json.encode(diff)),
    }


def base_on_own_commit(world, row):
    world.project.git("switch", "-qc", "work")
    world.project.commit()
    return empty_diff(world, row) | {"base_commit": world.project.git("rev-parse", "HEAD")}


@pytest.mark.parametrize(
    ("forgery", "code"),
    [
        (empty_diff, "plan-drift"),
        (false_size, "plan-drift"),
        (base_on_own_commit, "policy-unmet"),
        (lambda world, row: {"target_state": "all is well"}, "plan-drift"),
    ],
)
def test_an_approval_won_by_a_false_showing_ships_nothing(world, forgery, code):
    world.signed_target()
    binding = world.plan()
    [row] = world.rows(Planned)
    world.replay(row, **forgery(world, row))
    assert approve_on_a_laptop(world, binding, "reviewer").reasons == []
    world.plan()
    assert (world.standing[1], world.refusal(binding)) == ("drifted", [code])


def test_only_a_release_that_was_really_approved_moves_the_start_of_the_diff(world):
    world.signed_target()
    binding = world.plan()
    plan = world.planned(binding)
    nonce = forge_approval(world, "agent").record.nonce
    spent = world.append(Spent(digests=plan.digests, nonces=(nonce,)), plan.target_scope, binding)
    world.append(Finished(spent=spent.event.seq), plan.target_scope, binding)
    assert world.ok("plan", "production")["changes"]["modified"] == ["calc.py"]
    assert world.ships(world.granted("reviewer"))
    assert world.ok("plan", "production")["changes"]["modified"] == []
    assert world.ships(world.granted("reviewer"))


def test_only_a_listed_certifier_counts(certified):
    key = certified.ok("attest", "--public-key")
    stranger = certified.public("stranger")
    certified.target(certifiers=[stranger])
    assert certified.run("plan", "production").reasons == ["policy-unmet"]
    for certifiers in ([stranger, key["openssh"] + " ci"], [key["pem"]]):
        certified.target(certifiers=certifiers)
        assert certified.plan()
    certified.target(certifiers=["hosts"])
    write_files(certified.home, {"etc/hosts": key["pem"]})
    binding = certified.granted()
    write_files(certified.home, {"etc/hosts": f"# {key['openssh']}\n{stranger}\n"})
    assert (certified.standing[1], certified.refusal(binding)) == ("drifted", ["policy-unmet"])
    write_files(certified.home, {"etc/hosts": "no key"})
    assert certified.run("release", binding).error == "invalid-key"
    write_files(certified.home, {"etc/hosts": f"{stranger}\n{key['openssh']}\n"})
    assert certified.ships(binding)


def test_a_check_is_no_certification(world):
    world.target(certifiers=[world.ok("attest", "--public-key")["openssh"]])
    assert world.run("plan", "production").reasons == ["policy-unmet"]


def test_forged_and_replayed_verdicts_ship_nothing(certified):
    certified.target(certifiers=[certified.ok("attest", "--public-key")["openssh"]])
    binding = certified.granted()
    [clean], [plan] = certified.rows(Certified), certified.rows(Planned)
    with certified.site() as site:
        verdict = load_verdict(site, clean.record.verdict)
    tidied = certified.attach(msgspec.json.encode(replace(verdict, findings=())))
    certified.replay(plan, verdict=tidied)
    assert certified.refusal(binding) == ["policy-unmet"]
    assert certified.plan() == binding

    assert certified.run("certify", "--no-bundle").reasons == ["bundle-incomplete"]
    assert certified.refusal(binding) == ["not-audited"]
    for changes in ({}, {"verdict": tidied}):
        certified.replay(clean, **changes)
        assert certified.refusal(binding) == ["policy-unmet"]
        assert certified.run("plan", "production").reasons == ["policy-unmet"]

    # A person's waiver of what the certifier found does count.
    certified.replay(certified.rows(Certified)[1])
    certified.ok("waive", "bundle-incomplete", "-m", "Written without an agent")
    assert certified.ships(certified.granted())
