import pytest

from patchseal.model.records import Planned

pytest_plugins = ["tests.support.worlds"]

_SWAP = "; ".join(
    f"UPDATE {{}}events SET seq = {to} WHERE seq = {at}" for at, to in [(3, 99), (4, 3), (99, 4)]
)


@pytest.fixture
def shipped(either):
    """Six rows: started, judged, planned, approved, spent, finished."""
    assert either.ships(either.granted())
    return either


@pytest.mark.parametrize(
    ("statement", "row", "words"),
    [
        ("UPDATE {}events SET body = body || ' ' WHERE seq IN (4, 6)", 4, "was edited"),
        ("UPDATE {}events SET kind = 'other' WHERE seq = 6", 6, "was edited"),
        (_SWAP, 3, "reordered"),
        ("DELETE FROM {}events WHERE seq IN (1, 5)", 1, "is missing"),
    ],
)
def test_the_first_bad_row_is_named(shipped, statement, row, words):
    assert shipped.ok("verify")["rows"] == 6
    shipped.sql(statement)
    report = shipped.run("verify")
    assert (report.reasons, report["first_bad_row"]) == (["ledger-broken"], row)
    assert f"Row {row} " in report.finding("ledger-broken")["message"]
    assert words in shipped.project.text("verify").out


def test_a_row_that_is_no_longer_text_is_named(world):
    for seq, value in [(2, "CAST(x'ff00' AS TEXT)"), (1, "x'ff00'")]:
        world.sql(f"UPDATE events SET body = {value} WHERE seq = {seq}")
        assert world.run("verify")["first_bad_row"] == seq


def test_a_cut_off_tail_shows_only_against_a_head_kept_elsewhere(shipped):
    head = shipped.ok("verify")["head"]
    shipped.plan()
    assert shipped.ok("verify", "--head", head)["valid"]
    shipped.sql("DELETE FROM {}events WHERE seq > 4")
    assert shipped.ok("verify")["valid"]
    assert shipped.run("verify", "--head", head).reasons == ["ledger-broken"]


@pytest.mark.parametrize("statement", ["UPDATE {}attachments SET data = 'x'", "DELETE FROM {}attachments"])
def test_an_edited_or_missing_diff_is_found(either, statement):
    binding = either.plan()
    either.sql(f"{statement} WHERE digest = '{either.rows(Planned)[0].record.diff}'")
    assert "of row 3" in either.run("verify").finding("ledger-broken")["message"]
    assert either.approve(binding).error == "ledger-broken"


def test_removing_the_record_of_a_release_does_not_free_its_grant(shipped):
    binding = shipped.plan()
    shipped.sql("DELETE FROM {}events WHERE kind IN ('spent', 'finished')")
    assert shipped.run("release", binding).error == "ledger-broken"
    assert shipped.runs == 1


def test_an_empty_ledger_is_intact_and_wrong_calls_are_refused(no_ledger_yet):
    report = no_ledger_yet.elsewhere("verify")
    assert (report.reasons, report["rows"], report["head"]) == ([], 0, None)
    for words in (["--head", "abc"], ["--head", ""], ["--key", "k"], ["file", "--head", "0" * 64]):
        assert no_ledger_yet.elsewhere("verify", *words).error == "usage"
