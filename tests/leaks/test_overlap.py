import json

import pytest

from patchseal.leaks.scanner import overlapping
from patchseal.model.leaks import Secret
from tests.support import leak_samples as samples
from tests.support.leak_samples import fixture


@pytest.mark.parametrize("make", [samples.order, samples.pooled_order, samples.ticket])
@pytest.mark.parametrize("write", [samples.as_json, samples.as_csv])
def test_one_shared_record_is_an_overlap(make, write):
    sealed, others = (json.loads(fixture(seed, make))["records"] for seed in (1, 2))
    prompt = {"mixed": write([*others[:2], sealed[3], *others[2:]]), "apart": write(others)}
    leaks = overlapping([Secret("sealed", write(sealed))], prompt)
    assert [(leak.fixture, leak.source) for leak in leaks] == [("sealed", "mixed")]


@pytest.mark.parametrize("write", [samples.as_json, samples.as_csv])
def test_records_that_share_products_and_stock_phrases_are_no_overlap(write):
    prompt = {str(seed): fixture(seed, samples.pooled_order, 4, write) for seed in range(100, 103)}
    for seed in range(20):
        assert overlapping([Secret("sealed", fixture(seed, samples.pooled_order, 3, write))], prompt) == ()


def test_a_shared_header_is_no_overlap():
    header = {
        "$schema": "https://schemas.example.com/billing/order-export/v3.json",
        "description": "Orders exported from the billing service, with amounts in cents",
    }
    sealed, shown = (json.dumps(header | json.loads(fixture(seed))).encode() for seed in (1, 2))
    assert overlapping([Secret("sealed", sealed)], {"shown": shown}) == ()
