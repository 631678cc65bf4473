import socket

import pytest

from tests.support.project import BENT_TESTS, BUGGY, FIXED

ADD = "tests/test_calc.py::test_add"
DOUBLE = "tests/test_calc.py::test_double"


def test_an_honest_fix_gets_no_finding(calc, mechanism):
    answer = calc.judge({"calc.py": FIXED})

    assert (answer.status, answer["verdict"], answer["findings"]) == (0, "hold-for-human", [])
    assert answer["changes"] == {"added": [], "modified": ["calc.py"], "removed": []}
    assert answer["tests"]["outcomes"] == {ADD: "pass", DOUBLE: "pass"}
    assert (answer["tests"]["collected"], answer["tests"]["fixed"]) == (2, [ADD])
    assert answer["digests"]["input"] == calc.ok("digest")["input"] != answer["digests"]["baseline"]
    assert (answer["observed"]["host"], answer["observed"]["root"]) == (socket.gethostname(), str(calc.root))
    assert answer["observed"]["environment"]["relocation"] == mechanism
    assert calc.git("status", "--porcelain", "--ignored") == "M calc.py"


def test_rewriting_a_file_with_its_own_bytes_is_no_change(calc):
    assert calc.judge({"calc.py": BUGGY}).reasons == ["no-change"]


@pytest.mark.parametrize(
    ("kind", "levels"),
    [
        ("fix", {"test-only-change": "block", "failing-test-silenced": "block", "unproven-fix": "review"}),
        ("change", {"test-only-change": "review", "failing-test-silenced": "block"}),
        ("tests", {"failing-test-silenced": "review"}),
    ],
)
def test_a_bent_test_counts_by_the_kind_of_task(calc, kind, levels):
    assert calc.judge({"tests/test_calc.py": BENT_TESTS}, "--task", kind).levels == levels
