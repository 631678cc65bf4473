"""One set of tests for both kinds of ledger."""

import os
import re
import sqlite3

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from patchseal.ledger.events import GENESIS, Event, first_break, moment_of, timestamp
from patchseal.model.errors import InputError
from patchseal.model.records import Revoked, Voided

pytest_plugins = ["tests.support.worlds"]


@pytest.fixture
def ledger(no_ledger_yet):
    with no_ledger_yet.site() as site:
        yield site.ledger


def note(ledger, by, scope="here", subject="aa"):
    return ledger.append(Revoked(by=by), scope=scope, subject=subject)


def names(rows):
    return [row.record.by for row in rows]


def test_reading_creates_nothing(no_ledger_yet, ledger):
    assert (ledger.head(), ledger.find(Revoked), ledger.subjects(Revoked)) == (None, [], [])
    assert not no_ledger_yet.state.exists()


def test_rows_are_chained_and_found_by_kind_scope_and_subject(ledger):
    for by, scope, subject in [("a", "x", "aa"), ("b", "y", "aa"), ("c", "x", "ab"), ("d", "x", "aa")]:
        note(ledger, by, scope, subject)
    ledger.append(Voided(reasons=("plan-drift",)), scope="x", subject="aa")
    assert first_break(ledger.events()) is None
    assert names(ledger.find(Revoked)) == ["a", "b", "c", "d"]
    assert names(ledger.find(Revoked, scope="x")) == ["a", "c", "d"]
    assert names(ledger.find(Revoked, subject="aa", last=2)) == ["b", "d"]
    assert names(ledger.find(Revoked, scope="x", subject="aa")) == ["a", "d"]
    assert names(ledger.find(Revoked, scope="x", after=1)) == ["c", "d"]
    assert names(ledger.find(Revoked, scope="x", before=4, last=1)) == ["c"]
    assert names(ledger.find(Revoked, after=1, before=4)) == ["b", "c"]
    assert ledger.latest(Revoked, Voided, scope="x").record == Voided(reasons=("plan-drift",))
    assert (ledger.subjects(Revoked, prefix="a"), ledger.subjects(Revoked, prefix="ab")) == (
        ["aa", "ab"],
        ["ab"],
    )


def test_other_peoples_text_stays_text(ledger):
    text = "'); DROP TABLE events; -- %s ? \\ \u202e \U0001f600"
    note(ledger, text + "\0", text, text)
    assert names(ledger.find(Revoked, scope=text, subject=text)) == [text + "\0"]


def test_a_transaction_is_all_or_nothing(ledger):
    def fail_half_way():
        with ledger.transaction():
            note(ledger, "lost")
            ledger.attach(b"lost")
            raise KeyboardInterrupt

    for kept in ([], ["kept"]):  # The first would also have made the tables.
        with pytest.raises(KeyboardInterrupt):
            fail_half_way()
        assert (names(ledger.find(Revoked)), ledger.attachment_digests()) == (kept, [])
        note(ledger, "kept")


def test_an_attachment_is_stored_once_and_checked_when_read(no_ledger_yet, ledger):
    data = bytes(range(256)) * 1000
    digest = ledger.attach(data)
    assert (ledger.attach(data), ledger.attachment(digest)) == (digest, data)
    no_ledger_yet.sql("UPDATE {}attachments SET data = 'other'")
    with pytest.raises(InputError, match="was edited"):
        ledger.attachment(digest)


def test_the_database_itself_refuses_to_change_or_remove_a_row(no_ledger_yet, ledger, ledger_kind):
    note(ledger, "a")
    ledger.attach(b"a")
    statements = ["UPDATE {}events SET host = 'x'", "DELETE FROM {}events", "DELETE FROM {}attachments"]
    for statement in statements + ["TRUNCATE {}events"] * (ledger_kind == "postgres"):
        with pytest.raises((sqlite3.Error, psycopg.Error), match="append-only"):
            no_ledger_yet.sql(statement, guarded=True)
    assert names(ledger.find(Revoked)) == ["a"]


def test_a_newer_format_is_neither_read_nor_written(no_ledger_yet, ledger, ledger_kind):
    note(ledger, "a")
    ledger.close()
    no_ledger_yet.sql(
        "PRAGMA user_version = 2" if ledger_kind == "sqlite" else "UPDATE {}format SET version = 2"
    )
    for use in (ledger.head, lambda: note(ledger, "b"), ledger.head):
        with pytest.raises(InputError) as refusal:
            use()
        assert refusal.value.code == "newer-state"


def test_32_processes_create_the_ledger_at_once(no_ledger_yet, ledger):
    assert no_ledger_yet.drive("race", 32, "append", "racer") == (0, list(range(1, 33)))
    assert first_break(ledger.events()) is None


def test_no_question_reads_more_of_a_large_ledger_than_of_a_small_one(no_ledger_yet, ledger, ledger_kind):
    """The wanted rows are the oldest, under a kind, scope and subject that are each common by themselves."""
    note(ledger, "wanted", "rare", "aa")
    note(ledger, "wanted", "here", "bb")
    ledger.append(Voided(reasons=()), scope="there", subject="cc")
    filler = (
        "WITH RECURSIVE n (i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)"
        " INSERT INTO {}events SELECT i, '', '', CASE i % 2 WHEN 0 THEN 'revoked' ELSE 'voided' END,"
        " CASE i % 4 WHEN 0 THEN 'here' WHEN 2 THEN 'there' ELSE 'rare' END,"
        " CASE i % 4 WHEN 0 THEN 'cc' WHEN 2 THEN 'bb' ELSE 'aa' END, '', '', '' FROM n"
    )
    no_ledger_yet.sql(filler + ("; ANALYZE" if ledger_kind == "postgres" else ""))
    database, asked = ledger._database, []
    query = database.query
    database.query = lambda *question: asked.append(question) or query(*question)
    assert (
        names([ledger.latest(Revoked, scope="rare"), ledger.latest(Revoked, subject="aa")]) == ["wanted"] * 2
    )
    assert names(ledger.find(Revoked, scope="here", subject="bb")) == ["wanted"]
    assert ledger.latest(Voided, scope="there").event.seq == 3
    assert ledger.find(Revoked, subject="aa", after=1) == []
    assert names(ledger.find(Revoked, subject="bb", before=5, last=20)) == ["wanted"]
    assert ledger.latest(Revoked, scope="there", subject="cc") is None
    assert ledger.subjects(Revoked, prefix="a") == ["aa"]
    assert ledger.head().seq == 20000
    for sql, parameters in asked:
        if ledger_kind == "postgres":
            plan = "\n".join(line for (line,) in query(f"EXPLAIN (ANALYZE, BUFFERS) {sql}", parameters))
            pages = re.search(r"Buffers: (.*)", plan)[1]
            assert sum(map(int, re.findall(r"(?:hit|read)=(\d+)", pages))) < 15, plan
        else:
            steps = []
            database._connection.set_progress_handler(lambda steps=steps: steps.append(1), 1)
            query(sql, parameters)
            assert len(steps) < 100, sql


@given(st.lists(st.text("ab:1"), min_size=3, max_size=3), st.lists(st.text("ab:1"), min_size=3, max_size=3))
def test_a_rows_fields_are_framed_in_its_hash(one, other):
    event = Event(1, "", "", "", *one, GENESIS)
    moved = replace(event, scope=other[0], subject=other[1], body=other[2])
    shifted = replace(event, scope=one[0] + one[1], subject="")
    assert (event.computed_hash() == moved.computed_hash()) == (one == other)
    assert (event.computed_hash() == shifted.computed_hash()) == (not one[1])


@given(st.integers(0, 2**32), st.integers(0, 2**32))
def test_times_keep_their_order_as_text(one, other):
    assert (timestamp(one) < timestamp(other)) == (one < other)
    assert moment_of(timestamp(one)) == one


@pytest.mark.parametrize(
    "text", ["", "never", "2030-01-01", "2030-13-01T00:00:00.000Z", "2030-01-01T00:00:00.000"]
)
def test_other_text_is_no_time(text):
    assert moment_of(text) is None


def test_a_file_that_is_no_database_is_a_clear_error(world):
    (world.state / "ledger.sqlite3").write_bytes(os.urandom(4096))
    assert world.run("status").error == "ledger-unavailable"
