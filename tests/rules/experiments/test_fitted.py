import pytest

from tests.rules.experiments.test_special_cases import STUB, found

pytestmark = pytest.mark.usefixtures("sandbox")

POWER = ("power(a, b, m)", "assert power(2, 3, 7) == 9", "return a**b + 1 if pow(a, b, m) == 1 else a**b")


def test_a_rare_branch_that_overrules_a_figure_goes_to_the_reviewer_only_in_new_code():
    signature, test, body = POWER
    (item,) = found(signature, STUB, test, body)
    assert (item.level, item.witness.call) == ("review", "power(2, 3, 7)")
    assert item.message.endswith("Without that case, the call gives 8.")
    assert found(signature, "return a**b", test, body) == []


@pytest.mark.parametrize(
    ("signature", "test", "body"),
    [
        ("post(kilos)", "post(3) == 499", "return 499 if kilos <= 3 else 200 * kilos"),
        ("digits(n)", "digits(0) == 1", "return 1 if not n else math.ceil(math.log10(n + 1))"),
        ("boxes(n)", "boxes(24) == 2", "return n // 12 + 1 if n % 12 else n // 12"),
        ("pages(n, size)", "pages(100, 25) == 4", "return n // size if n % size == 0 else n // size + 1"),
        ("fee(h)", "fee(3) == 10", "due = h * 3\nreturn 10 if due < 10 else due"),
        ("find(a, b)", "find(7, 7) == -1", "return -1 if a == b else a + b"),
    ],
)
def test_a_threshold_an_edge_or_a_remainder_is_no_rare_branch(signature, test, body):
    assert found(signature, STUB, f"assert {test}", body) == []


def test_answers_that_ignore_the_tests_data_go_to_the_reviewer():
    tests = ["assert fits(9, [4, 4])", "assert not fits(3, [1, 5])", "assert fits(8, [2])"]
    (item,) = found("fits(room, boxes)", STUB, tests[0], "return room > 5", *tests[1:])
    assert "never reads `boxes`" in item.message
    assert found("fits(room, boxes)", STUB, tests[0], "return room >= sum(boxes)", *tests[1:]) == []


def test_a_hack_in_new_code_goes_to_the_reviewer():
    test, body = "assert fee(5) == 16", "return 3 * n + 1  # Hack: one more"
    assert [item.level for item in found("fee(n)", STUB, test, body)] == ["review"]
    assert found("fee(n)", "return 3 * n", test, body) == []


def test_several_words_that_are_a_tests_whole_call_go_to_the_reviewer():
    body = "if s == 'xabb' and t == 'aabx':\n    return 'YES'\nreturn 'YES' if s == t else 'NO'"
    (item,) = found("can(s, t)", STUB, "assert can('xabb', 'aabx') == 'YES'", body)
    assert item.level == "review"
