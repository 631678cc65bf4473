import pytest

from patchseal.rules.cells.known import known_among
from tests.support.cells import cells_of, raised
from tests.support.project import FIXED, TESTS

TEST = "app/tests/test_sync.py::TestRetry::test_twice[a-1]"


@pytest.mark.parametrize(
    ("name", "is_known"),
    [
        (TEST, True),
        ("tests/test_sync.py::TestRetry::test_twice", True),
        ("tests/test_sync.py", True),
        ("app/tests", True),
        ("tests/test_s*.py", True),
        ("*::test_twice[a-?]", True),
        ("TestRetry::*", True),
        ("*::test_twice[b-?]", False),
        ("tests/test_sync.py::TestRetry::test_t", False),
        ("*t" * 40 + "x", False),
    ],
)
def test_ids_and_globs(name, is_known):
    assert known_among([name], "app")(TEST) == is_known


@pytest.mark.parametrize(
    ("outcomes", "codes"),
    [("F??F", set()), ("P??F", {"tests-failed"}), ("FSFS", {"failing-test-silenced"})],
)
def test_only_failing_as_before_is_quiet(outcomes, codes):
    cells = cells_of({"test_old": outcomes, "test_fixed": "FFPP"})
    assert raised(cells, known_failures=("test_old",)).keys() == codes


def test_an_expected_test_must_pass_all_the_same():
    cells = cells_of({"test_old": "F??F", "test_fixed": "F??P"})
    assert raised(cells, known_failures=("*",), expect=("test_old",)) == {"tests-failed": "block"}


def test_the_remedy_offers_it_and_only_the_baselines_list_counts(calc):
    calc.commit({"tests/test_calc.py": TESTS + "\n\ndef test_old():\n    assert double(1) == 3\n"})
    listing = {"patchseal.toml": '[tests]\nknown_failures = ["tests/test_calc.py::test_old"]\n'}
    verdict = calc.judge({"calc.py": FIXED} | listing)
    assert verdict.reasons == ["policy-changed", "still-failing"]
    assert "known_failures" in verdict.finding("still-failing")["remedy"]

    calc.git("checkout", "calc.py")
    verdict = calc.judge({"calc.py": FIXED})
    assert (verdict["findings"], verdict["tests"]["failed"], verdict["tests"]["known_failures"]) == ([], 1, 1)
