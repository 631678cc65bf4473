import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.ledger.events import Event, Recorded, timestamp
from patchseal.model.config import TargetConfig
from patchseal.model.records import Approved, Finished, PlanDigests, Revoked, Spent, Voided
from patchseal.shipping.grant import Signer, grant_from, why_unusable

NOW = 1_800_000_000
SPENT, REVOKED = Spent(digests=PlanDigests("", "", ""), nonces=()), Revoked(by="a")
VOIDED, FINISHED = Voided(reasons=("input-drift",)), Finished()
_nonces = itertools.count()


def approved(by="a", lasts=3600):
    return Approved(by=by, nonce=str(next(_nonces)), expires=timestamp(NOW + lasts))


def grant(records, needed=1, now=NOW, **more):
    history = [
        Recorded(Event(seq, timestamp(NOW), "", "", "", "", "", ""), record)
        for seq, record in enumerate(records, 1)
    ]
    return grant_from(history, TargetConfig(approvals=needed), now, **more)


def refusal(*arguments, **more):
    problem = why_unusable(grant(*arguments, **more))
    return problem and problem.code


@pytest.mark.parametrize(
    ("records", "code"),
    [
        ([], "not-approved"),
        ([approved()], None),
        ([REVOKED], "grant-revoked"),
        ([approved(), REVOKED], "grant-revoked"),
        ([approved(), VOIDED], "grant-void"),
        ([approved(), VOIDED, approved()], None),
        ([approved(), SPENT], "grant-consumed"),
        ([approved(), SPENT, approved()], "grant-consumed"),
        ([approved(), SPENT, approved(), FINISHED], "grant-consumed"),
        ([approved(), SPENT, REVOKED], "grant-consumed"),
        ([approved(), SPENT, FINISHED, approved()], None),
        ([approved(lasts=3602)], "signature-invalid"),
        ([Approved(by="a", nonce="n", expires="never")], "signature-invalid"),
    ],
)
def test_what_a_history_allows(records, code):
    assert refusal(records) == code


def test_a_grant_ends_at_its_expiry():
    assert refusal([approved()], now=NOW + 3599) is None
    assert refusal([approved()], now=NOW + 3600) == "grant-expired"


def test_a_row_dated_in_the_future_buys_no_longer_life():
    assert refusal([approved()], now=NOW - 60) is None
    assert refusal([approved()], now=NOW - 86400) == "signature-invalid"


def test_two_approvals_must_be_alive_together_and_of_one_round():
    assert refusal([approved("a"), approved("a")], 2) == "not-approved"
    assert refusal([approved("a"), approved("b")], 2) is None
    assert refusal([approved("a", lasts=10), approved("b")], 2, now=NOW + 11) == "grant-expired"
    assert refusal([approved("a"), VOIDED, approved("b")], 2) == "not-approved"


def test_a_rejected_approval_neither_grants_nor_spoils():
    def vouch(approval):
        return Signer("a", frozenset("a")) if approval.by == "a" else "is not signed"

    assert refusal([approved("x")], vouch=vouch) == "signature-invalid"
    assert refusal([approved("a"), approved("x")], vouch=vouch) is None
    assert refusal([approved("a"), SPENT, FINISHED, approved("x")], vouch=vouch) == "grant-consumed"


def test_a_release_that_was_taken_for_crashed_ends_only_itself():
    closed, late = [approved(), SPENT, REVOKED], Finished(spent=2)
    assert grant([*closed, late]).phase == "released"
    assert grant([*closed, approved(), late]).phase == "granted"
    assert grant([*closed, approved(), SPENT, late]).phase == "executing"


_POOL = [approved("a"), approved("a"), approved("b"), SPENT, FINISHED, VOIDED, REVOKED]


@given(st.lists(st.sampled_from(_POOL)), st.lists(st.sampled_from(_POOL[:3] + _POOL[4:])))
def test_no_replay_brings_a_spent_grant_back(earlier, replayed):
    assert grant([*_POOL[:3], *earlier, SPENT, *replayed]).phase != "granted"
