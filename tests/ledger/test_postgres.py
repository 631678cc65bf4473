import os
import resource
import signal
import sys

import pytest

from patchseal.ledger.events import first_break
from patchseal.model.errors import InputError
from patchseal.model.records import Revoked
from tests.support import postgres
from tests.support.project import FIXED, patchseal

pytest_plugins = ["tests.support.worlds"]


def test_three_machines_certify_approve_and_release(make_world, monkeypatch):
    world = make_world("certified", "postgres")
    certifier = world.ok("attest", "--public-key")["openssh"]
    world.signed_target(certifiers=[certifier], probe=world.probe)
    binding = world.plan()
    world.project.git("switch", "-qc", "fix")
    shipper = world.clone("far/away/shipper")
    shipper.git("remote", "set-head", "origin", "main")

    with monkeypatch.context() as laptop:
        laptop.setenv("PATCHSEAL_HOME", str(world.home / "laptop-state"))
        laptop.delenv("PATCHSEAL_CONFIG")
        approved = world.elsewhere("approve", binding[:8], "--yes", "--key", world.key("reviewer"))
        assert approved["state"] == "approved"
        assert "+    return a + b" in approved.err

    monkeypatch.setenv("PATCHSEAL_HOME", str(world.home / "shipper-state"))
    grant = shipper.ok("status")["grant"]
    assert (grant["status"], grant["approvers"]) == ("holds", ["reviewer@example.com"])
    assert shipper.ok("plan", "production")["binding"] == binding
    assert shipper.ok("release", binding)["state"] == "released"
    assert (world.live.read_text(), world.runs) == (FIXED, 1)

    monkeypatch.setenv("PATCHSEAL_HOME", str(world.state))
    assert world.standing == ("released", "consumed")
    assert world.refusal(binding) == ["grant-consumed"]
    assert world.ok("verify")["valid"]
    assert not list(world.home.glob("*/ledger.sqlite3"))


def test_an_unreachable_database_runs_nothing_and_shows_no_password(make_world, postgres_server, monkeypatch):
    world = make_world("checked", "postgres")
    binding, good, secret = world.granted(), os.environ["PATCHSEAL_LEDGER"], "s3cret"
    nowhere = f"host={world.home}"
    for url, code in [
        (f"postgresql://gate:{secret}@/ledger?{nowhere}", "ledger-unavailable"),
        (f"postgresql:///ledger?{nowhere}&password={secret}", "ledger-unavailable"),
        (postgres_server.url("postgres", secret), "ledger-unavailable"),
        (postgres_server.url("absent"), "ledger-unavailable"),
        (f"postgresql://gate:{secret}%zz@/ledger?{nowhere}", "invalid-ledger"),
        (f"postgresql://gate:{secret}%ff@/ledger?{nowhere}", "invalid-ledger"),
        (f"postgresql://gate:a@{secret}@/ledger?{nowhere}", "invalid-ledger"),
        (f"postgresql://gate:a/{secret}@/ledger?{nowhere}", "invalid-ledger"),
        (f"postgresql://gate:{secret}@/ledger?{nowhere}&colour=red", "invalid-ledger"),
        (f"mysql://gate:{secret}@/ledger", "invalid-ledger"),
    ]:
        monkeypatch.setenv("PATCHSEAL_LEDGER", url)
        answer, text = world.run("release", binding), world.project.text("status")
        assert (answer.error, text.status) == (code, 2), url
        said = answer.out + answer.err + text.out + text.err
        assert secret not in said
        assert postgres.PASSWORD not in said
    assert world.runs == 0
    assert not (world.state / "ledger.sqlite3").exists()
    monkeypatch.setenv("PATCHSEAL_LEDGER", good)
    assert world.ships(binding)


def test_a_missing_driver_names_the_extra(tmp_path, state, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_LEDGER", f"postgresql:///ledger?host={tmp_path}")
    monkeypatch.delitem(sys.modules, "patchseal.ledger.postgres", raising=False)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    answer = patchseal(tmp_path, "verify", "--format", "json")
    assert answer.error == "missing-extra"
    assert "`postgres` extra" in answer.out


def test_a_role_that_may_only_select_and_insert_is_enough(make_world, monkeypatch):
    world = make_world("checked", "postgres")
    world.sql("CREATE ROLE machine LOGIN PASSWORD 'kept-apart'")
    world.sql("GRANT SELECT, INSERT ON {}events, {}attachments, {}format TO machine")
    url = os.environ["PATCHSEAL_LEDGER"].replace(f"gate:{postgres.PASSWORD}", "machine")
    monkeypatch.setenv("PATCHSEAL_LEDGER", url)
    monkeypatch.setenv("PGPASSWORD", "kept-apart")
    assert world.ships(world.granted())


def test_a_release_outlasts_its_connection(make_world):
    world = make_world("checked", "postgres")
    end_others = (
        "import os, psycopg; psycopg.connect(os.environ['PATCHSEAL_LEDGER']).execute("
        "'SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()')"
    )
    world.target(steps=[[sys.executable, "-c", end_others], world.deploy])
    assert world.ships(world.granted())
    assert world.standing == ("released", "consumed")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process")
@pytest.mark.parametrize("ledger_kind", ["postgres"])
def test_a_server_that_cannot_write_loses_no_recorded_event(no_ledger_yet, postgres_server):
    with no_ledger_yet.site() as site:
        ledger = site.ledger
        kept = [ledger.append(Revoked(by=str(number)), scope="s", subject="s") for number in range(3)]
        [(backend,)] = ledger._database.query("SELECT pg_backend_pid()")
        postgres_server.limit_file_size(backend)
        with pytest.raises(InputError) as refusal:
            ledger.append(Revoked(by="x", reason=os.urandom(50_000).hex()), scope="s", subject="s")
        assert refusal.value.code == "ledger-unavailable"
        postgres_server.wait_until_ready()
        assert ledger.find(Revoked) == kept
        assert ledger.append(Revoked(by="later"), scope="s", subject="s").event.seq == 4
        assert first_break(ledger.events()) is None


@pytest.mark.parametrize("ledger_kind", ["postgres"])
def test_a_connection_that_was_closed_while_idle_is_made_again(no_ledger_yet):
    with no_ledger_yet.site() as site:
        ledger = site.ledger

        def drop():
            [(backend,)] = ledger._database.query("SELECT pg_backend_pid()")
            postgres.sql(os.environ["PATCHSEAL_LEDGER"], f"SELECT pg_terminate_backend({backend}, 60000)")

        kept = [ledger.append(Revoked(by="first"), scope="s", subject="s")]
        drop()
        kept.append(ledger.append(Revoked(by="second"), scope="s", subject="s"))
        drop()
        assert ledger.find(Revoked) == kept

        def append_across_a_drop():
            with ledger.transaction():
                drop()
                ledger.append(Revoked(by="without the lock"), scope="s", subject="s")

        with pytest.raises(InputError):
            append_across_a_drop()
        assert ledger.find(Revoked) == kept


@pytest.mark.parametrize("ledger_kind", ["postgres"])
def test_a_server_that_stops_answering_is_not_waited_for(no_ledger_yet, monkeypatch):
    with no_ledger_yet.site() as site:
        ledger = site.ledger
        ledger.append(Revoked(by="first"), scope="s", subject="s")
        [(backend,)] = ledger._database.query("SELECT pg_backend_pid()")

        def append_to_a_stopped_server():
            with ledger.transaction():
                monkeypatch.setattr("patchseal.ledger.postgres.SILENCE_SECONDS", 0.3)
                os.kill(backend, signal.SIGSTOP)
                ledger.append(Revoked(by="second"), scope="s", subject="s")

        try:
            with pytest.raises(InputError, match="gave no answer"):
                append_to_a_stopped_server()
        finally:
            os.kill(backend, signal.SIGCONT)
