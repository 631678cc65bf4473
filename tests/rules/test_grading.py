import pytest

from patchseal.model.findings import finding
from patchseal.rules.grading import graded, waived


@pytest.mark.parametrize(
    ("code", "at_most", "kind", "policy", "levels"),
    [
        ("test-weakened", "block", "fix", {}, ["block"]),
        ("test-weakened", "block", "change", {}, ["review"]),
        ("test-weakened", "review", "fix", {}, ["review"]),
        ("test-weakened", "review", "change", {"test-weakened": "block"}, ["block"]),
        ("tests-failed", "block", "fix", {"tests-failed": "review"}, ["review"]),
        ("unproven-fix", "block", "change", {"unproven-fix": "block"}, []),
    ],
)
def test_the_level_comes_from_the_kind_the_rule_and_the_policy(code, at_most, kind, policy, levels):
    assert [item.level for item in graded([finding(code, "", at_most=at_most)], kind, policy)] == levels


def test_blocking_findings_come_first_and_each_once():
    found = [finding(code, "") for code in ("flaky-test", "harness-tampered", "flaky-test")]
    assert [item.code for item in graded(found, "fix", {})] == ["harness-tampered", "flaky-test"]


@pytest.mark.parametrize(("code", "level"), [("tests-failed", "review"), ("sealed-changed", "block")])
def test_only_a_waivable_code_is_lowered(code, level):
    assert [item.level for item in waived([finding(code, "")], {code: "agreed"})] == [level]
