"""What a verdict says of a failure was seen."""

import pytest
from msgspec.structs import replace

from patchseal.model.outcomes import CaseResult, Observation, Run
from patchseal.model.traces import trace_in
from patchseal.rules.evidence import findings_from
from tests.support.cells import FILE, cells_of, evidence_of, raised, source_patch

TEST = f"{FILE}::test_it"
OLD = "import math\n\n\ndef fee(n):\n    rate = 1\n    return n * rate\n\n\ndef tax(n):\n    return math.e\n"
FEE, TAX = (("shop.py", 4, 6),), (("shop.py", 9, 10),)
EDITED = OLD.replace("rate = 1", "rate = 2")


def said(before, now, trace=(), source=EDITED, earlier_trace=(), **fields):
    cases = {
        "A": CaseResult("fail", FILE, 1, before, earlier_trace),
        "D": CaseResult("fail", FILE, 1, now, trace),
    }
    cells = dict.fromkeys("BC", Observation())
    cells |= {cell: Observation(Run({TEST: case}), whole=True) for cell, case in cases.items()}
    found = findings_from(evidence_of(source_patch({"shop.py": OLD}, {"shop.py": source}), cells, **fields))
    [item] = [item for item in found if item.test == TEST]
    return item.code, item.message


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("assert 1 == 2", "assert 1 == 2"),
        ("assert <Cart at 0x7f3a10> is None", "assert <Cart at 0x7f99c8> is None"),
        ("No such file: '/tmp/ps-1a/pytest-0/a.txt'", "No such file: '/tmp/ps-9f/pytest-0/a.txt'"),
        ("shop_test.go:12: took 31ms", "shop_test.go:14: took 48ms"),
    ],
)
def test_the_same_failure_is_called_so(before, now):
    assert said(before, now, FEE) == ("still-failing", f"Fails as it did before the patch: {TEST} ({now})")


@pytest.mark.parametrize(
    ("before", "now", "trace"),
    [
        ("assert 1 == 3", "assert 2 == 3", ()),
        ("assert 1 == 3", "KeyError: 'vat'", TAX),
        ("ValueError: 7 is too low", "ValueError: 8 is too low", FEE),
    ],
)
def test_another_failure_is_not_called_the_old_one(before, now, trace):
    code, message = said(before, now, trace)
    assert (code, f"the failure changed: {TEST} (was: {before}; now: {now})" in message) == (
        "still-failing",
        True,
    )


def test_the_same_words_from_another_line_of_the_test_are_another_failure():
    _, message = said("assert False", "assert False", ((FILE, 1, 5),), earlier_trace=((FILE, 1, 3),))
    assert "the failure changed" in message


def test_a_known_failure_is_told_once_it_changes():
    assert said("assert 1 == 3", "assert 2 == 3", known_failures=("*",))[0] == "still-failing"
    assert said("assert 1 == 3", "TypeError", FEE, known_failures=("*",))[0] == "tests-failed"


def test_nothing_is_claimed_of_a_failure_that_gives_no_reason():
    assert said("", "")[1] == f"Fails, and failed before the patch too: {TEST}"


@pytest.mark.parametrize(
    ("error", "trace", "source"),
    [
        ("TypeError: bad operand", FEE, EDITED),
        ("NameError: name 'rate' is not defined", (("shop.py", 4, 5),), OLD.replace("    rate = 1\n", "")),
        ("NameError: name 'math' is not defined", TAX, OLD.replace("import math", "import cmath")),
    ],
)
def test_a_new_error_in_changed_code_is_the_patchs_own(error, trace, source):
    code, message = said("assert 1 == 3", error, trace, source)
    assert (code, f"was: assert 1 == 3; now: {error}" in message) == ("tests-failed", True)


@pytest.mark.parametrize(("line", "code"), [(1, "tests-failed"), (9, "still-failing")])
def test_so_is_a_new_error_that_keeps_a_module_from_loading(line, code):
    now = {"unloadable": {FILE: "SyntaxError"}, "load_traces": {FILE: (("shop.py", line, line),)}}
    cells = cells_of(
        {"tests/test_cart.py::test_other": "F??P"}, A={"unloadable": {FILE: "ImportError"}}, D=now
    )
    [item] = findings_from(evidence_of(source_patch(), cells))
    assert (item.code, "changed" in item.message) == (code, True)


def test_a_baseline_that_gave_no_result_is_not_said_to_have_passed():
    cells = cells_of({"test_it": "-??F", "test_other": "F??P"}, A={"incomplete": "It hung."})
    [item] = findings_from(evidence_of(source_patch(), cells))
    assert (item.code, "did not before" in item.message) == ("tests-failed", False)


@pytest.mark.parametrize(
    ("outcomes", "details", "expected"),
    [
        ("SFFP", {"A": "xfailed", "C": "[XPASS(strict)] a bug"}, {}),
        ("SFFP", {"A": "xfailed", "C": "Unexpected success"}, {}),
        ("PFFP", {"C": "Expect test to fail"}, {}),
        ("S??P", {"A": "xfailed", "D": "xpassed"}, {}),
        ("FPFP", {"A": "[XPASS(strict)]", "C": "[XPASS(strict)]"}, {"unproven-fix": "block"}),
        (
            "FPFP",
            {"A": "assert 0", "C": "assert 0"},
            {"failing-test-silenced": "block", "unproven-fix": "block"},
        ),
        ("S??P", {"A": "Skipped: needs a server"}, {"unproven-fix": "block"}),
    ],
)
def test_a_marker_that_expects_a_failure_is_seen_through(outcomes, details, expected):
    cells = cells_of({"test_it": outcomes})
    for cell, detail in details.items():
        cases = cells[cell].run.cases
        cases[TEST] = replace(cases[TEST], detail=detail)
    assert raised(cells) == expected


@pytest.mark.parametrize(
    ("printed", "places"),
    [
        ('  File "src/a b.py", line 7, in f\n  File "/usr/lib/os.py", line 2', [("src/a b.py", 7)]),
        (
            "    at add (src/calc.js:2:10)\n    at node_modules/x/i.js:1:1\n at ./b.ts:4:1",
            [("src/calc.js", 2), ("b.ts", 4)],
        ),
        ("\tat shop.Cart.total(Cart.java:31)", [("Cart.java", 31)]),
        ("thread 'adds' panicked at src/lib.rs:3:5:", [("src/lib.rs", 3)]),
    ],
)
def test_places_are_read_from_a_printed_traceback(printed, places):
    assert [(path, last) for path, _, last in trace_in(printed)] == places


@pytest.mark.parametrize(
    ("outcomes", "runs", "code", "words"),
    [
        ("FPFP", {}, "failing-test-silenced", "still fails"),
        ("FP-P", {"C": {"unloadable": {FILE: "ImportError"}}}, "failing-test-silenced", "does not load"),
        ("FF--", {}, "failing-test-silenced", "no longer collected"),
        ("P??P", {}, "unproven-fix", "No test that passes now fails"),
        (
            "-??P",
            {"A": {"incomplete": "The build exited with status 1."}},
            "unproven-fix",
            "broke off. The build",
        ),
    ],
)
def test_a_finding_says_which_of_its_causes_was_seen(outcomes, runs, code, words):
    found = findings_from(evidence_of(source_patch(), cells_of({"test_it": outcomes}, **runs)))
    assert [words in item.message for item in found if item.code == code] == [True]
