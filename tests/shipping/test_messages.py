import base64
import json

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.digests import canonical
from patchseal.shipping.messages import from_base64, pae


def test_the_encoding_is_the_one_that_the_specifications_vector_signs():
    encoded = pae("http://example.com/HelloWorld", b"hello world")
    assert encoded == b"DSSEv1 29 http://example.com/HelloWorld 11 hello world"
    raw = from_base64(
        "A3JqsQGtVsJ2O2xqrI5IcnXip5GToJ3F+FnZ+O88SjtR6rDAajabZKciJTfUiHqJPcIAriEGAHTVeCUjW2JIZA=="
    )
    key = ec.EllipticCurvePublicNumbers(
        46950820868899156662930047687818585632848591499744589407958293238635476079160,
        5640078356564379163099075877009565129882514886557779369047442380624545832820,
        ec.SECP256R1(),
    ).public_key()
    signature = utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
    key.verify(signature, encoded, ec.ECDSA(hashes.SHA256()))


def test_lengths_count_bytes():
    assert pae("é", "€".encode()) == "DSSEv1 2 é 3 €".encode()


@given(st.binary())
def test_both_alphabets_are_read(data):
    url_safe = base64.urlsafe_b64encode(data).decode()
    for text in (base64.b64encode(data).decode(), url_safe, url_safe.rstrip("=")):
        assert from_base64(text) == data


@pytest.mark.parametrize("text", ["a", "ab!d", "é", "YQ==YQ=="])
def test_other_text_is_not_base64(text):
    assert from_base64(text) is None


def test_canonical_json_orders_by_utf16_and_writes_numbers_as_javascript_does():
    value = {"\uff5e": 1.0, "\U0001f600": [1e16, 1e-7, -0.0], "a": "\n\x7f"}
    assert canonical(value) == '{"a":"\\n\x7f","\U0001f600":[10000000000000000,1e-7,0],"\uff5e":1}'.encode()


def test_canonical_json_matches_the_published_vectors(shared_data):
    files = sorted((shared_data / "jcs" / "input").iterdir())
    assert files
    for file in files:
        assert (
            canonical(json.loads(file.read_bytes()))
            == (shared_data / "jcs" / "output" / file.name).read_bytes()
        )
