import json
from io import BytesIO
from random import Random

import pytest

from patchseal.leaks.exposure import already_public, exposed, suspects
from patchseal.model.leaks import Secret
from tests.support import leak_samples as samples
from tests.support.leak_forms import packed
from tests.support.leak_samples import SEALED_TEST

PATH = "tests/test_billing.py"
ERRORS = [
    "refund exceeds the captured amount, so ask the customer for another card "
    "or offer a voucher for the remaining balance instead",
    "the warehouse has already shipped this parcel and its delivery address "
    "can no longer be changed by anyone",
]
SOURCE = "def refund(order):\n" + "".join(f'    raise ValueError("{error}")\n' for error in ERRORS)
ORDERS = samples.as_json([samples.order(Random(1)) | {"errors": ERRORS}, samples.order(Random(2))])
NEW_TESTS = [
    b"\n\ndef test_voucher_survives_partial_chargeback():\n"
    b"    assert chargeback(48213, voucher='WINTER-7741') == (39027, 9186)\n",
    b"\n\ndef test_foreign_currency_keeps_original_rate():\n"
    b"    assert convert(91537, 'NOK', rate=0.08731) == 7992\n",
]
EXTENDED = Secret(PATH, SEALED_TEST + b"".join(NEW_TESTS), "code")
PROJECT = {"billing.py": SOURCE.encode(), "README.md": "\n".join(ERRORS).encode(), PATH: SEALED_TEST}


def found(secret, files, baseline=None):
    scan = exposed([secret], lambda: ((name, BytesIO(data)) for name, data in files.items()), (), baseline)
    return [leak.source for leak in scan.leaks]


def test_what_a_fixture_shares_with_the_project_is_not_exposure():
    assert found(Secret("orders.json", ORDERS), PROJECT | {"tests/orders.json": samples.fixture(7)}) == []


@pytest.mark.parametrize(
    "blob",
    [ORDERS, packed(ORDERS), ORDERS[-300:], b"import os\nANSWERS = %r\n" % json.loads(ORDERS)["records"][1]],
    ids=["whole", "packed", "part", "in source"],
)
def test_a_fixture_in_history_is_exposed(blob):
    assert found(Secret("orders.json", ORDERS), PROJECT | {"git blob 1": blob}) == ["git blob 1"]


def test_prose_pasted_whole_into_source_is_exposed():
    text = samples.fixture(1, samples.ticket)
    assert found(Secret("tickets.json", text), {"answers.py": b"import os\nTEXT = %r\n" % text}) == [
        "answers.py"
    ]


@pytest.mark.parametrize("baseline", [None, PROJECT])
class TestAnExtendedCopyOfAVisibleModule:
    def test_is_not_exposed_by_that_module(self, baseline):
        assert found(EXTENDED, PROJECT | {"git blob 1": SEALED_TEST}, baseline) == []

    def test_nor_under_another_name(self, baseline):
        assert found(Secret("test_billing_hidden.py", EXTENDED.data, "code"), PROJECT, baseline) == []

    def test_nor_when_it_only_changes_an_expected_value(self, baseline):
        assert found(Secret(PATH, SEALED_TEST.replace(b"7213", b"7214"), "code"), PROJECT, baseline) == []

    def test_nor_by_the_version_before_the_patch_edited_a_test(self, baseline):
        patched = {PATH: SEALED_TEST.replace(b"15472", b"15473"), "git blob 1": SEALED_TEST}
        assert found(EXTENDED, PROJECT | patched, baseline) == []

    @pytest.mark.parametrize(
        "blob", [EXTENDED.data, b"# draft\n" + EXTENDED.data[20:], b"Notes" + NEW_TESTS[0]]
    )
    def test_is_exposed_by_its_own_tests(self, baseline, blob):
        assert found(EXTENDED, PROJECT | {"git blob 1": blob}, baseline) == ["git blob 1"]

    def test_is_exposed_when_it_replaces_that_module(self, baseline):
        assert found(EXTENDED, PROJECT | {PATH: EXTENDED.data}, baseline) == [PATH]


def test_the_patch_cannot_make_a_sealed_test_visible():
    assert found(EXTENDED, PROJECT | {PATH: SEALED_TEST + NEW_TESTS[0]}, PROJECT) == [PATH]


def test_shared_helpers_are_not_exposure_but_half_a_module_is():
    helper = f"import pytest\n\n\n@pytest.fixture\ndef errors():\n    return {ERRORS[:1]!r}\n".encode()
    secret = Secret("test_tax.py", helper + SEALED_TEST + b"".join(NEW_TESTS), "code")
    files = {
        "tests/test_other.py": helper + b"\n\ndef test_other():\n    assert 1\n",
        "git blob 1": secret.data[300:900],
    }
    assert found(secret, files) == ["git blob 1"]


def test_an_unchanged_conftest_is_no_hold_out():
    conftest = SOURCE.encode()
    assert found(Secret("tests/conftest.py", conftest, "code"), {"tests/conftest.py": conftest}) == []


VISIBLE = {"tests/test_other_name.py": SEALED_TEST}


def test_a_test_that_the_baseline_has_under_another_name_is_public():
    secret = Secret("tests/test_held.py", SEALED_TEST + NEW_TESTS[0], "code")
    assert found(secret, VISIBLE | {"git blob 1": SEALED_TEST}, VISIBLE) == []
    assert already_public([secret], VISIBLE) == {"tests/test_held.py": ["tests/test_other_name.py"]}


def test_its_own_tests_still_count_beside_the_public_one():
    secret = Secret("tests/test_held.py", SEALED_TEST + b"".join(NEW_TESTS), "code")
    assert found(secret, {"tests/test_other_name.py": SEALED_TEST + NEW_TESTS[0]}, VISIBLE) == list(VISIBLE)


def test_a_holdout_with_nothing_of_its_own_is_exposed_by_the_baseline():
    assert found(Secret(PATH, SEALED_TEST, "code"), PROJECT, PROJECT) == [PATH]
    assert found(Secret("orders.json", ORDERS), {"data.json": ORDERS}, {"data.json": ORDERS}) == ["data.json"]


def test_a_record_that_the_baseline_has_is_public_and_the_others_are_not():
    first, second = (samples.as_json([record]) for record in json.loads(ORDERS)["records"])
    secret, baseline = Secret("orders.json", ORDERS), {"tests/one.json": first}
    assert found(secret, baseline, baseline) == []
    assert found(secret, baseline | PROJECT | {"new.json": second}, baseline) == ["new.json"]
    assert already_public([secret], baseline) == {"orders.json": ["tests/one.json"]}


def test_suspects_are_all_that_any_baseline_could_leave_exposed():
    files = {"whole": EXTENDED.data, "one test": NEW_TESTS[0], "record": ORDERS[-300:], "other": b"x = 1"}
    sources = ((name, BytesIO(data)) for name, data in files.items())
    assert suspects([EXTENDED, Secret("orders.json", ORDERS)], sources, ()) == files.keys() - {"other"}
