"""What each release stored opens whole in this one."""

import contextlib
import json
import shlex
import sys
import tarfile
from pathlib import Path

import msgspec
import pytest

from patchseal.ledger.ledger import open_ledger
from patchseal.model.conversation import Conversation
from patchseal.model.records import Record
from patchseal.model.snapshot import Snapshot
from patchseal.tree.state import FORMAT
from tests.stored.make import PLACE, at_its_place
from tests.support.console import Reader, serving
from tests.support.project import FIXED, Answer, Project

SAMPLES = {
    int(file.name.split(".")[0].removeprefix("format-")): file for file in Path(__file__).parent.glob("*.xz")
}


@pytest.fixture(params=sorted(SAMPLES))
def sample(request, tmp_path):
    with tarfile.open(SAMPLES[request.param]) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def patchseal(sample, sandbox):
    def patchseal(line):
        command = ("--chdir", PLACE / "calc", sys.executable, "-m", "patchseal", *shlex.split(line))
        done = at_its_place(sample, *command, "--format", "json", capture_output=True)
        return Answer(done.returncode, done.stdout, done.stderr)

    return patchseal


def kinds_below(kind):
    return [each for child in kind.__subclasses__() for each in (child, *kinds_below(child))]


def is_within(old, new):
    """A record may gain fields, at any depth."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return old == new


def test_the_current_format_has_a_sample():
    assert FORMAT in SAMPLES


def test_every_event_and_snapshot_is_read_with_nothing_lost(sample):
    with contextlib.closing(open_ledger(sample / "state", lambda: None)) as ledger:
        rows, count = ledger.find(*kinds_below(Record)), ledger.row_count()
    assert (len(rows), len({row.event.kind for row in rows})) == (count, 16)
    assert any(isinstance(row.record, Conversation) for row in rows)
    for row in rows:
        assert is_within(json.loads(row.event.body), json.loads(msgspec.json.encode(row.record)))
    snapshots = {
        file.name: Snapshot.from_bytes(file.read_bytes()) for file in (sample / "state/snapshots").iterdir()
    }
    assert [snapshot.digest for snapshot in snapshots.values()] == list(snapshots) != []


def test_the_chain_the_attestation_and_its_signed_approval_still_verify(patchseal):
    assert patchseal("verify")["valid"]
    [attested] = patchseal("verify ../evidence.json --key ../host.pub")["statement"]["predicate"]["approvals"]
    # An attestation made now lists an approval only if its signature holds.
    assert patchseal("attest -o ../again.json").status == 0
    again = patchseal("verify ../again.json")["statement"]["predicate"]
    assert (attested in again["approvals"], again["certifier"] is None) == (True, False)


def test_the_console_shows_every_stored_task_and_plan(sample, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_HOME", str(sample / "state"))
    (sample / "elsewhere").mkdir()
    with serving(Project(sample / "elsewhere")) as console:
        reader = Reader(console.announced["url"])
        with contextlib.closing(reader.client):
            plans = [reader.open(link) for link in reader.open("/").links if link.startswith("/plans/")]
            links = {link for page in (reader.open("/"), *plans) for link in page.links if "/tasks/" in link}
            tasks = [reader.open(link) for link in links]
            assert {page.status for page in (*plans, *tasks, reader.open("/charts?days=365"))} == {200}
    assert any("Attempt 1" in page.text and "calc.py" in page.text for page in tasks)


def test_a_stored_plan_is_approved_and_shipped(patchseal, sample):
    binding = json.loads((sample / "plan.json").read_text())["binding"]
    assert (patchseal("gc").status, patchseal("status")["state"]) == (0, "awaiting-approval")
    assert patchseal(f"approve {binding} --yes").reasons == []
    assert patchseal(f"release {binding}")["state"] == "released"
    assert (sample / "shipped.py").read_text() == FIXED


def test_the_stored_baseline_and_seal_still_judge(patchseal):
    answer = patchseal("certify --bundle ../chat.txt")
    assert (answer.reasons, answer["changes"]["modified"]) == ([], ["calc.py"])
    assert answer["holdouts"].items() >= {"tests": 1, "tests_passed": 1, "rows": 1, "rows_passed": 1}.items()
