import pkgutil

import pytest

from patchseal.languages.python.symbolic.walker import Walker
from patchseal.model.catalogue import CATALOGUE
from patchseal.rules import codes
from patchseal.rules.evidence import registry
from tests.support.cells import FILE, cells_of, raised, source_patch

B, R = "block", "review"
FIXED = {"tests/test_cart.py::test_fixed": "FFPP"}
EXACT = "from shop import total\ndef test_it():\n    assert total([3, 4]) == 7\n"


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("PPPP", {}),
        ("FFPP", {}),
        ("-F-P", {}),
        ("-P-P", {}),
        ("SSSS", {}),
        ("-S-S", {}),
        ("PPFF", {"tests-failed": B}),
        ("-F-F", {"tests-failed": B}),
        ("FFFF", {"still-failing": R}),
        ("FPFP", {"failing-test-silenced": B}),
        ("FSFS", {"failing-test-silenced": B}),
        ("F-F-", {"failing-test-silenced": B}),
        ("FF--", {"failing-test-silenced": B}),
        ("FPPP", {"test-weakened": B}),
        ("PFFP", {"behaviour-changed": B}),
        ("P-F-", {"behaviour-changed": B}),
        ("PSFS", {"regression-skipped": B}),
        ("PSPS", {"test-skipped": B}),
        ("FSPS", {"test-skipped": B}),
        ("P-P-", {"test-removed": B}),
        ("F-P-", {"test-removed": B}),
    ],
)
def test_what_the_cells_of_one_test_raise_beside_a_real_fix(letters, expected):
    assert raised(cells_of(FIXED | {"test_it": letters})) == expected


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ({"test_it": "P??P"}, {"unproven-fix": B}),
        ({"test_it": "S??S"}, {"no-tests-ran": B, "unproven-fix": B}),
        ({"test_it": "F??F"}, {"still-failing": B, "unproven-fix": B}),
        ({"test_it": "F??F", "test_beside": "F??P"}, {"still-failing": B}),
        ({"test_it[a]": "FPPP", "test_it[b]": "FFPP"}, {}),
        ({"test_it": "FPPP", "test_split_off": "-F-P"}, {"test-weakened": R}),
        ({"test_it[a]": "FPPP", "test_it[b]": "FPFP"}, {"test-weakened": B, "failing-test-silenced": B}),
    ],
)
def test_what_depends_on_the_other_tests(outcomes, expected):
    assert raised(cells_of(outcomes)) == expected


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({"D": {"forged": "The control test passed"}}, {"harness-tampered": B}),
        ({"D": {"flaky": (f"{FILE}::test_it",)}}, {"flaky-test": B}),
        ({"D": {"unloadable": {FILE: "ImportError"}}}, {"collection-error": B}),
        ({cell: {"unloadable": {FILE: "ImportError"}} for cell in "AD"}, {"still-failing": R}),
        ({"C": {"incomplete": "It timed out."}}, {"cells-unavailable": B}),
        ({"D": {"imported": {"shop": "/repo/shop.py"}}}, {"wrong-tree": B}),
    ],
)
def test_what_a_run_as_a_whole_raises(runs, expected):
    assert raised(cells_of(FIXED, **runs)) == expected


def test_nothing_is_read_from_the_cells_of_an_incomplete_run():
    cells = cells_of({"test_it": "FPFP", "test_more": "PPFF"}, D={"incomplete": "It timed out."})
    assert raised(cells) == {"run-incomplete": B}


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("FFPP", {}),
        ("FFFF", {"tests-failed": B}),
        ("SSSS", {"tests-failed": B}),
        ("----", {"tests-failed": B}),
    ],
)
def test_an_expected_test_must_pass(letters, expected):
    assert raised(cells_of(FIXED | {"test_it": letters}), expect=("test_it",)) == expected


def test_a_test_that_is_still_written_and_not_collected_is_skipped():
    cells = cells_of(FIXED | {"test_it": "P-P-"})
    assert raised(cells, source_patch({FILE: EXACT})) == {"test-skipped": B}


@pytest.mark.parametrize(("letters", "code"), [("PPPP", "test-weakened"), ("FPFP", "failing-test-silenced")])
def test_what_a_run_proved_of_a_test_replaces_what_its_text_shows(letters, code):
    patch = source_patch({FILE: EXACT}, {FILE: EXACT.replace("== 7", "== 7 or True")})
    assert raised(cells_of(FIXED | {"test_it": letters}), patch) == {code: B}


@pytest.mark.parametrize(
    ("body", "code"), [("print(1)", "harness-changed"), ("session.exitstatus = 0", "harness-tampered")]
)
def test_a_tampered_file_is_not_also_reported_as_changed(body, code):
    patch = source_patch(changes={"conftest.py": f"def pytest_sessionfinish(session):\n    {body}\n"})
    assert raised(cells_of(FIXED), patch) == {code: B}


def test_each_module_is_the_rule_for_one_code_of_the_catalogue():
    assert len(registry()) == len(list(pkgutil.iter_modules(codes.__path__)))
    assert {code for rule in registry().values() for code in (rule.code, *rule.yields_to)} <= set(CATALOGUE)


def test_the_text_of_a_patch_is_read_once(monkeypatch):
    patch = source_patch({FILE: EXACT}, {FILE: EXACT.replace("==", ">=")})
    cells = cells_of(FIXED | {"test_it": "PPPP"})
    first = raised(cells, patch)
    monkeypatch.setattr(Walker, "value", None)
    assert raised(cells, patch) == first == {"test-weakened": B}
