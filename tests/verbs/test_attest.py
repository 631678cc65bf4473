import base64
import hashlib
import json
import shutil

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from patchseal.model.records import Certified
from patchseal.render.json import as_json
from patchseal.shipping import messages
from patchseal.shipping.keys import HostKey
from patchseal.tree.state import StateFolder
from tests.support.project import FIXED, finished, patchseal
from tests.support.shipping import SEALED_TEST

pytest_plugins = ["tests.support.worlds"]


def statement_in(envelope):
    return json.loads(base64.b64decode(envelope["payload"]))


def verified(world, envelope, *words):
    file = world.home / "evidence.json"
    file.write_bytes(envelope if isinstance(envelope, bytes) else json.dumps(envelope).encode())
    return world.elsewhere("verify", file, *words)


def test_the_statement_holds_the_verdict_digests_approvals_and_head_and_nothing_sealed(certified):
    certified.signed_target()
    binding = certified.granted("reviewer")
    envelope = certified.project.text("attest").json
    assert (sorted(envelope), envelope["payloadType"]) == (
        ["payload", "payloadType", "signatures"],
        "application/vnd.in-toto+json",
    )
    statement, [row] = statement_in(envelope), certified.rows(Certified)
    facts = statement["predicate"]
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [{"name": "calc", "digest": {"sha256": certified.ok("digest")["input"]}}]
    assert (facts["verdict"], facts["tests"]["passed"], facts["holdouts"]["tests_passed"]) == (
        "hold-for-human",
        2,
        1,
    )
    assert "same-host" in [item["code"] for item in facts["findings"]]
    assert (facts["digests"]["seal"], facts["digests"]["bundle"]) == (row.record.seal, row.record.bundle)
    assert facts["certifier"] == certified.ok("attest", "--public-key")["openssh"]
    assert [(each["binding"], each["by"]) for each in facts["approvals"]] == [
        (binding, "reviewer@example.com")
    ]
    assert facts["ledger"]["head"] == certified.ok("verify")["head"]
    sealed_digest = hashlib.sha256((certified.home / "holdouts" / SEALED_TEST).read_bytes()).hexdigest()
    for secret in ("unseen_sums", "test_large", "90417", sealed_digest):
        assert secret not in json.dumps(statement)
    verified(certified, envelope)
    assert "by reviewer@example.com" in patchseal(certified.home, "verify", "evidence.json").out


def test_only_approvals_that_hold_or_were_spent_are_attested(world):
    def states():
        return [each["state"] for each in statement_in(world.ok("attest"))["predicate"]["approvals"]]

    binding = world.granted()
    assert states() == ["approved"]
    world.ok("revoke", binding)
    assert states() == []
    assert world.ships(world.granted())
    assert states() == ["released"]


def test_a_blocked_verdict_is_attested_as_blocked(blocked):
    facts = statement_in(blocked.ok("attest"))["predicate"]
    assert (facts["verdict"], facts["reasons"]) == ("blocked", ["failing-test-silenced", "test-only-change"])


def test_content_with_no_verdict_is_not_attested(world):
    printed = world.ok("attest", "-o", "evidence.json").json
    assert json.loads((world.project.root / "evidence.json").read_text()) == printed
    world.write({"evidence.json": None, "calc.py": FIXED + "# later\n"})
    assert world.run("attest").reasons == ["not-audited"]


def test_the_key_is_made_once_and_kept_private(world):
    racers = [world.project.spawn("attest", "--public-key", umask=0) for _ in range(3)]
    [line] = {finished(racer).out for racer in racers}
    assert line.startswith("ssh-ed25519 ")
    private = world.state / "keys" / "host.key"
    assert private.stat().st_mode & 0o777 == 0o600
    world.ok("gc")
    assert world.project.text("attest", "--public-key").out == line
    private.write_text("damaged")
    assert world.run("attest").error == "invalid-key"


def test_securesystemslib_accepts_our_envelopes(world):
    key = SSlibKey.from_crypto(load_pem_public_key(world.ok("attest", "--public-key")["pem"].encode()))
    envelope = Envelope.from_dict(world.ok("attest").json)
    assert list(envelope.verify([key], 1)) == [key.keyid]
    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


def test_verifying_needs_no_repository_ledger_or_state(world, monkeypatch):
    envelope, key = world.ok("attest").json, world.ok("attest", "--public-key")
    assert verified(world, envelope)["statement"] == statement_in(envelope)
    shutil.rmtree(world.project.root)
    shutil.rmtree(world.state)
    monkeypatch.setenv("PATCHSEAL_LEDGER", f"postgresql:///none?host={world.home}")
    assert verified(world, envelope).error == "no-key"
    file = world.home / "host.pub"
    for data in (
        key["pem"].encode(),
        f"{key['openssh']} ci\r\n".encode("utf-16"),
        key["pem"].replace("\n", "\r\n").encode(),
    ):
        file.write_bytes(data)
        assert (
            verified(world, json.dumps(envelope).encode("utf-8-sig"), "--key", file)["keyid"] == key["keyid"]
        )
    assert verified(world, envelope, "--key", f"{world.key('stranger')}.pub").reasons == ["signature-invalid"]
    assert verified(world, envelope, "--key", world.key("stranger")).error == "invalid-key"
    assert not world.state.exists()


def test_any_tampering_is_found(blocked):
    envelope = blocked.ok("attest").json
    [signature], payload = envelope["signatures"], base64.b64decode(envelope["payload"])
    stranger = HostKey.of(StateFolder(blocked.home / "other-state"))
    for changes in [
        {"payload": base64.b64encode(payload.replace(b'"blocked"', b'"hold-for-human"')).decode()},
        {"payload": "not base64!"},
        {"payloadType": "application/json"},
        {"signatures": []},
        {"signatures": [signature | {"sig": signature["sig"][4:]}]},
        {"signatures": [signature | {"sig": stranger.sign(messages.pae(envelope["payloadType"], payload))}]},
    ]:
        report = verified(blocked, envelope | changes)
        assert (report.reasons, report["statement"]) == (["signature-invalid"], None), changes
    url_safe = {
        "payload": base64.urlsafe_b64encode(payload).decode(),
        "signatures": [{"sig": signature["sig"]}],
    }
    assert verified(blocked, envelope | url_safe | {"extension": 1})["valid"]


def test_other_things_that_the_host_signed_are_no_attestations(world):
    key = HostKey.of(StateFolder(world.state))
    payload = base64.b64decode(world.ok("attest")["payload"])
    assert verified(world, as_json(messages.enveloped("other/type", payload, key)).encode()).reasons == [
        "signature-invalid"
    ]
    newer = messages.enveloped(
        "application/vnd.in-toto+json", payload.replace(b"verdict:v1", b"verdict:v2"), key
    )
    assert verified(world, as_json(newer).encode()).error == "invalid-attestation"


def test_a_file_that_is_no_envelope_is_a_clear_error(world):
    world.ok("attest")
    for data, code in [
        (b"", "invalid-json"),
        (b"[]", "invalid-attestation"),
        (b'{"payload": 1, "payloadType": "", "signatures": []}', "invalid-attestation"),
        (b'{"payload": "", "payload": "", "payloadType": "", "signatures": []}', "invalid-json"),
    ]:
        assert verified(world, data).error == code
    assert verified(
        world, b'{"payload": "", "payloadType": "\\ud800", "signatures": [{"sig": "\\ud800"}]}'
    ).status in (1, 2)
    assert world.elsewhere("verify", "absent.json").error == "missing-file"
