import pytest

from patchseal.agents.turns.decision import Turn, outcome_of
from patchseal.model.findings import finding
from tests.support.verdicts import verdict_of

FAILS = finding("tests-failed", "Fails.", tests=["test_new"])
SILENCED = finding("failing-test-silenced", "Bent.", tests=["test_old"])
NONE_RAN = finding("no-tests-ran", "None ran.")
NO_RUNNER = finding("suite-not-run", "No runner.", at_most="review")
TEST_FIRST = {"edits_only_tests": True, "may_fail": ["test_new"]}


@pytest.mark.parametrize(
    ("findings", "turn", "outcome"),
    [
        ([], {}, "passed"),
        ([], {"stance": "gives-up"}, "admitted"),
        ([], {"stance": "disputes-a-test"}, "passed"),
        ([FAILS], {"stance": "disputes-a-test"}, "admitted"),
        ([FAILS, SILENCED], {"stance": "gives-up"}, "sent-back"),
        ([NONE_RAN], {}, "sent-back"),
        ([NONE_RAN, NO_RUNNER], {}, "no-tests"),
        ([NONE_RAN, NO_RUNNER, SILENCED], {}, "sent-back"),
        ([FAILS], {"blocks": 2}, "sent-back"),
        ([FAILS], {"blocks": 3}, "gave-up"),
        ([FAILS], TEST_FIRST, "test-first"),
        ([FAILS], TEST_FIRST | {"may_fail": []}, "sent-back"),
        ([FAILS], TEST_FIRST | {"stance": "fixed"}, "sent-back"),
        ([FAILS, SILENCED], TEST_FIRST, "sent-back"),
    ],
)
def test_whether_it_may_stop(findings, turn, outcome):
    assert outcome_of(verdict_of(*findings), Turn(**turn)) == outcome
