import pytest

from patchseal.rules.cells.table import build_table
from tests.support.cells import FILE, cells_of, source_patch

BODY = "    items = [3, 4, 5]\n    assert total(items, tax=0, rounding='up') == 12\n"


def table(outcomes, patch=None, **runs):
    rows = build_table(cells_of(outcomes, **runs), patch or source_patch())
    return {row.test.partition("::")[2] or row.test: (row.a, row.b, row.c, row.d) for row in rows}


@pytest.mark.parametrize(
    ("letters", "fixed"),
    [("F??P", True), ("-F-P", True), ("PFPP", True), ("P??P", False), ("-P-P", False), ("FPFP", False)],
)
def test_a_fix_is_red_on_the_old_code_and_green_in_both_forms_on_the_new(letters, fixed):
    (row,) = build_table(cells_of({"test_it": letters}), source_patch())
    assert row.is_fixed == fixed


def test_where_c_did_not_run_the_frozen_test_is_the_one_that_ran_in_d():
    assert table({"test_it": "F??P"}) == {"test_it": ("fail", None, "pass", "pass")}


def test_a_test_in_a_new_file_has_no_frozen_form():
    assert table({"tests/test_new.py::test_it": "?F?P"}) == {"test_it": ("absent", "fail", "absent", "pass")}


@pytest.mark.parametrize(
    ("was", "body", "followed"),
    [
        ("P", BODY, True),
        ("F", BODY.replace("12", "13"), True),
        ("P", BODY.replace("12", "13"), False),
        ("F", "    pass\n", False),
    ],
)
def test_a_renamed_test_is_followed_by_its_body_and_a_failing_one_by_a_like_body(was, body, followed):
    patch = source_patch({FILE: f"def test_old():\n{BODY}"}, {FILE: f"def test_new():\n{body}"})
    rows = table({"test_old": f"{was}-{was}-", "test_new": "-P-P"}, patch)
    assert set(rows) == ({"test_new"} if followed else {"test_old", "test_new"})


def test_a_test_that_moved_to_another_file_is_one_row():
    rows = table({"test_it": "F-F-", "tests/test_cart.py::test_it": "-P-P"})
    assert rows == {"test_it": ("fail", "pass", "fail", "pass")}


def test_deleting_a_numbered_case_does_not_pass_its_failure_to_the_next():
    rows = build_table(cells_of({"test_it[row0]": "FPFP", "test_it[row1]": "P-P-"}), source_patch())
    assert {(row.a, row.d) for row in rows} == {("fail", "absent"), ("pass", "pass")}


def test_a_file_that_loads_in_no_frozen_cell_still_has_a_row():
    broken = {"unloadable": {"tests/test_cart.py": "ImportError"}}
    rows = table({"test_it": "PPPP"}, A=broken, C=broken)
    assert rows["tests/test_cart.py"] == ("unloadable", None, "unloadable", "absent")
