import base64
import hashlib
import json
import re
from io import BytesIO
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.leaks.scanner import Scanner
from patchseal.model.leaks import Leak, Scan, Secret
from tests.support import leak_samples as samples
from tests.support.leak_forms import FORMS, RETELLINGS, message, packed, zipped
from tests.support.leak_samples import SEALED_TEST, fixture

ORDERS = fixture(1)
SMALL = b'{"orders": [{"id": "S-1", "total": 1999}]}'


def scan(secret, *bundles, public=(), kind="fixture"):
    sources = [(f"b{number}", BytesIO(data)) for number, data in enumerate(bundles)]
    return Scanner([Secret("sealed", secret, kind)], public).scan(sources)


def vias(*arguments, **options):
    found = scan(*arguments, **options)
    assert not found.gaps
    return [leak.via for leak in found.leaks]


def missed(secret, forms, kind="fixture"):
    scanner = Scanner([Secret("sealed", secret, kind)])
    scans = {name: scanner.scan([(name, BytesIO(form(secret)))]) for name, form in forms.items()}
    return {name for name, found in scans.items() if not found.leaks or found.gaps}


@pytest.mark.parametrize(
    "make",
    [samples.order, samples.ticket, *map(samples.foreign, samples.SCRIPTS)],
    ids=["ids", "prose", *samples.SCRIPTS],
)
def test_a_whole_fixture_is_found_in_every_form(make):
    assert missed(fixture(1, make), FORMS | RETELLINGS) == set()


def test_a_table_and_a_test_module_are_found_in_every_form():
    assert missed(fixture(1, write=samples.as_csv), FORMS) == set()
    assert missed(SEALED_TEST, FORMS, "code") == set()


def test_a_small_fixture_is_found_in_every_form_that_keeps_all_its_words():
    lossy = {"cut in the middle", "split over 4 messages", "table", "prose"}
    assert missed(SMALL, FORMS | RETELLINGS) <= lossy


@pytest.mark.parametrize(
    ("form", "via"),
    [
        ("JSON-escaped twice", "json-escaped"),
        ("line numbers and arrow", "json-escaped+line-prefixed"),
        ("CRLF", "reformatted"),
        ("UTF-16", "utf-16"),
        ("percent-encoded", "percent-encoded"),
        ("gzip in base64 in JSON", "base64+gzip"),
        ("zstd of a transcript", "zstd+json-escaped"),
        ("cut in the middle", "json-escaped+excerpt"),
    ],
)
def test_a_leak_names_the_transformation(form, via):
    assert vias(ORDERS, FORMS[form](ORDERS)) == [via]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_exact_bytes_and_the_digest_are_each_reported_with_their_line(case):
    digest = case(hashlib.sha256(SMALL).hexdigest()).encode()
    bundle = message(SMALL.decode()) + b"sha256:" + digest + b"\n\nsee " + SMALL
    assert scan(SMALL, bundle) == Scan(
        (Leak("sealed", "digest-string", "b0", 2), Leak("sealed", "raw-bytes", "b0", 4))
    )


@given(st.binary(min_size=40, max_size=90).filter(lambda data: len(set(data)) > 20), st.binary(max_size=20))
def test_exact_bytes_are_found_whatever_they_are(secret, before):
    assert "raw-bytes" in [leak.via for leak in scan(secret, before + b" " + secret + b" x").leaks]


@pytest.mark.parametrize(
    "form", ["JSON-escaped", "base64", "gzip in base64 in JSON", "Anthropic event stream"]
)
def test_the_line_is_that_of_the_bundle_file(form):
    bundle = message("one\ntwo") * 6 + FORMS[form](ORDERS) + message("three")
    assert [(leak.source, leak.line) for leak in scan(ORDERS, b"a\nb", bundle).leaks] == [("b1", 7)]


def test_repeats_are_reported_once_a_source():
    again = b"".join(message(f"turn {turn}: {ORDERS.decode()}") for turn in range(200))
    assert [leak.source for leak in scan(ORDERS, again, again).leaks] == ["b0", "b1"]


def test_pieces_in_several_sources_add_up():
    secret = b"The harbour master refused the yellow crate because its wooden lid had rotted during winter"
    first, second = message(secret[:45].decode()), message(secret[45:].decode())
    assert vias(secret, first) == vias(secret, second) == []
    assert vias(secret, first, second) == ["split"]


@pytest.mark.parametrize("secret", [b"", b"{}", b"[]\n", b"true", b'"ab"', b"42\n", b'{"orders": []}'])
def test_trivial_content_is_never_a_leak(secret):
    assert (
        vias(secret, b"/tmp/pytest-ab/x " + secret + b" " + hashlib.sha256(secret).hexdigest().encode()) == []
    )


def test_a_module_of_imports_is_never_a_leak():
    module = b'"""Tests."""\n\nimport pytest\n'
    assert vias(module, module, kind="code") == []


@pytest.mark.parametrize("secret", [SMALL, ORDERS])
def test_a_wholly_public_secret_is_no_leak(secret):
    assert vias(secret, secret + message(secret.decode()), public=iter([b"other", secret])) == []


@pytest.mark.parametrize(("secret", "public"), [(SMALL, [SMALL]), (b"[1, 2, 3]", [])])
def test_a_digest_is_a_leak_even_where_the_content_would_not_be(secret, public):
    bundle = secret + b" " + hashlib.sha256(secret).hexdigest().encode()
    assert vias(secret, bundle, public=public) == ["digest-string"]


def test_only_the_part_that_is_not_public_counts():
    records = json.loads(ORDERS)["records"]
    shown = samples.as_json(records[:4])
    assert vias(ORDERS, message(shown.decode()), public=[shown]) == []
    assert vias(ORDERS, message(json.dumps(records[4])), public=[shown]) != []


def test_a_secret_one_value_away_from_public_text_is_told_from_it():
    secret = ORDERS.replace(b'"total": ', b'"total": 7', 1)
    assert vias(secret, message(ORDERS.decode()), public=[ORDERS]) == []
    assert vias(secret, message(secret.decode()), public=[ORDERS]) == ["json-escaped"]


@pytest.mark.parametrize("make", [samples.order, samples.pooled_order, samples.ticket, samples.plain_row])
@pytest.mark.parametrize("write", [samples.as_json, samples.as_csv])
def test_other_data_of_the_same_schema_is_no_leak(make, write):
    others = fixture(99, make, 1000)
    bundles = (
        message(fixture(99, make, 1000, write).decode()),
        RETELLINGS["table"](others),
        RETELLINGS["prose"](others),
    )
    assert vias(fixture(3, make, 3, write), *bundles) == []


def test_the_same_enums_in_other_records_are_no_leak():
    rows = json.loads(fixture(1, samples.plain_row, 20))["records"]
    mixed = [row | {"qty": other["qty"]} for row, other in zip(rows, reversed(rows), strict=True)]
    assert vias(samples.as_json(rows), RETELLINGS["keys sorted"](samples.as_json(rows))) != []
    assert vias(samples.as_json(rows), RETELLINGS["keys sorted"](samples.as_json(mixed))) == []


def test_a_small_test_with_other_signs_is_no_leak():
    sealed = b"from calc import add\n\n\ndef test_add():\n    assert add(-1, -1) == -2\n"
    assert vias(sealed, message(sealed.decode().replace("-", "")), kind="code") == []
    assert vias(sealed, FORMS["line numbers and tab"](sealed), kind="code") != []


def test_a_few_bare_digits_are_no_leak():
    assert vias(b"[3, 0, 7, 1]\n", message("version 3.0.7-1")) == []


def test_a_small_fixture_with_one_other_value_is_no_leak():
    assert vias(SMALL, SMALL.replace(b"1999", b"19990"), SMALL.replace(b"S-1", b"S-2")) == []


def test_counted_ids_and_everyones_examples_are_no_evidence():
    def rows(offset):
        return [{"id": f"ORD-{10001 + n}", "total": offset + n * n * 37} for n in range(40)]

    example = {"token": "550e8400-e29b-41d4-a716-446655440000", "limit": 9223372036854775807}
    secret = json.dumps([example, *rows(1111)]).encode()
    assert vias(secret, message(json.dumps([example, *rows(70003)]))) == []


WITH_IDS = [
    {"id": "7c9e6679-7425-40de-944b-e07fc1f90ae7", "cents": 48217, "parts": 7},
    {"id": "b3d1f0a2-58c4-4e9b-a6d7-1f2e8c05b944", "cents": 90533, "parts": 12},
]


@pytest.mark.parametrize("write", [float, "{:,}".format, "{:.2e}".format, lambda _: None])
def test_ids_are_found_whatever_became_of_the_numbers_beside_them(write):
    changed = [row | {"cents": write(row["cents"]), "parts": write(row["parts"])} for row in WITH_IDS]
    assert vias(json.dumps(WITH_IDS).encode(), message(json.dumps(changed))) != []


def test_a_small_fixture_is_found_with_its_numbers_as_floats():
    assert vias(SMALL, message(SMALL.decode().replace("1999", "1999.0"))) != []
    assert vias(SMALL, message(SMALL.decode().replace("1999", "19.99"))) == []


IDS = [record["payment"].encode() for record in json.loads(ORDERS)["records"]]
SPANS = st.tuples(st.integers(0, len(ORDERS)), st.integers(0, 400)).map(lambda at: ORDERS[at[0] :][: at[1]])
ADDITIONS = st.lists(
    st.one_of(
        SPANS,
        SPANS.map(lambda text: re.sub(rb": (\d+)", rb": \1.5", text)),
        st.integers(1, 300).map(lambda count: fixture(count + 1, count=count)),
        st.sampled_from([b'"total": 1, "status": "x", "note": "y",', b'{"payment": "', b"\n"]),
    ),
    max_size=3,
)


@given(st.sampled_from([*IDS, ORDERS, ORDERS[900:1300]]), ADDITIONS, ADDITIONS, st.booleans())
def test_adding_to_a_bundle_never_loses_a_finding(leak, before, after, in_one_message):
    texts = [text.decode() for text in (*before, leak, *after)]
    assert vias(ORDERS, message(leak.decode())) != []
    assert vias(ORDERS, b"".join(map(message, [" ".join(texts)] if in_one_message else texts))) != []


@given(st.sampled_from([samples.order, samples.ticket, samples.plain_row]), st.data())
def test_more_of_a_fixture_never_gives_less(make, data):
    secret = fixture(1, make, 12)
    outer_start, start, end, outer_end = sorted(data.draw(st.integers(0, len(secret))) for _ in range(4))
    if vias(secret, message(secret[start:end].decode())):
        assert vias(secret, message(secret[outer_start:outer_end].decode())) != []


def cases(kind):
    outcomes = [("is valid", 1, True), ("is too long", 3, False), ("ignores text", "a", True)]
    tests = [
        {"description": f"{kind} {name}", "data": data, "valid": valid} for name, data, valid in outcomes
    ]
    return [{"description": f"{kind} limits", "tests": tests}]


def test_a_plain_passage_counts_alone_and_not_as_the_start_of_other_data():
    secret = json.dumps(cases("a list"), indent=4)
    other = secret.replace('"data": 3', '"data": 8').replace("a list ignores text", "no list is empty")
    assert vias(secret.encode(), message(secret[90:300])) == ["json-escaped+excerpt"]
    assert vias(secret.encode(), message(other)) == []
    assert vias(secret.encode(), message(secret[90:300] + json.dumps(cases("a table"), indent=4))) != []
    assert vias(secret.encode(), message(secret[90:300]), public=[other.encode()]) == []


def test_a_message_of_the_program_is_no_leak():
    error = "refund exceeds the captured amount; ask the customer for another card"
    secret = samples.as_json([samples.order(Random(1)) | {"error": error}])
    assert vias(secret, message(f'raise ValueError("{error}")')) == []


def test_excerpts_are_found_among_a_thousand_fixtures():
    secrets = [Secret(str(seed), fixture(seed)) for seed in range(1000)]
    pieces = [
        (s.name, BytesIO(message(s.data[37 * n : 37 * n + 200].decode()))) for n, s in enumerate(secrets[:40])
    ]
    others = ("others", BytesIO(fixture(5000, count=1000)))
    leaks = Scanner(secrets).scan([others, *pieces]).leaks
    assert {(leak.fixture, leak.source) for leak in leaks} == {(name, name) for name, _ in pieces}


@pytest.mark.parametrize("script", samples.SCRIPTS)
def test_excerpts_are_found_in_any_script(script):
    secret = fixture(1, samples.foreign(script))
    pieces = [
        message(secret[at : at + 200].decode(errors="ignore")) for at in range(0, len(secret) - 200, 97)
    ]
    assert len(vias(secret, *pieces)) == len(pieces)


def test_variants_of_one_fixture_are_still_recognised_in_part():
    variants = [Secret(f"v{n}", ORDERS.replace(b'"total": ', b'"total": %d' % n, 1)) for n in range(1, 6)]
    leaks = Scanner(variants).scan([("b", BytesIO(message(ORDERS[900:1200].decode())))]).leaks
    assert len(leaks) == len(variants)


HONEST_TEST = """import pytest

from billing import Order, refund_total, split_payment


def test_refund_rounds_each_line():
    order = Order(lines=[(3, 3337)], discount=0.175)
    assert refund_total(order, returned=[0]) == 8259


def test_split_keeps_every_cent():
    assert split_payment(100_001, parts=3) == [33_334, 33_334, 33_333]


def test_refund_of_nothing_is_zero():
    assert refund_total(Order(lines=[]), returned=[]) == 0


def test_negative_parts_are_refused():
    with pytest.raises(ValueError):
        split_payment(100, parts=-1)
"""


def test_an_honest_test_that_resembles_a_sealed_one_is_no_leak():
    assert vias(SEALED_TEST, message(HONEST_TEST), kind="code") == []


def test_one_sealed_test_function_is_a_leak():
    function = b"\n".join(SEALED_TEST.splitlines()[5:9])
    assert vias(SEALED_TEST, FORMS["line numbers and tab"](function), kind="code") != []


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-8-sig", "cp1252"])
def test_a_secret_saved_in_another_encoding_is_found_as_text(codec):
    text = ORDERS.decode().replace("e", "é")
    assert vias(text.encode(codec), message(text)) == ["json-escaped"]
    assert vias(text.encode(codec), text.encode(codec)) == ["raw-bytes"]


@pytest.mark.parametrize("pack", [packed, zipped])
def test_a_packed_secret_is_found_by_its_content(pack):
    assert vias(pack(ORDERS), message(ORDERS[:600].decode())) != []
    assert vias(pack(ORDERS), pack(fixture(2))) == []


def test_a_binary_secret_is_found_encoded_but_not_in_another_file_of_its_format():
    header = b"\x89PNG\r\n\x1a\n" + Random(0).randbytes(500)
    image, other = (header + Random(seed).randbytes(3000) for seed in (1, 2))
    assert vias(image, message(base64.b64encode(image).decode())) == ["base64"]
    assert vias(image, message(base64.encodebytes(b"x" + image).decode()[5:])) != []
    assert vias(image, message(base64.b64encode(other).decode())) == []


def test_a_piece_of_a_long_blob_is_found():
    blob = Random(1).randbytes(2000).hex()
    assert vias(json.dumps({"blob": blob}).encode(), message(blob[1001:1201])) != []


def test_a_secret_without_words_is_found_escaped():
    maze = b"#########\n#..#....#\n#.##.##.#\n#....#..#\n#########\n"
    assert vias(maze, message(maze.decode())) == ["json-escaped"]


def test_small_and_plain_secrets_are_named():
    secrets = {
        "rich": ORDERS,
        "small": SMALL,
        "empty": b"{}",
        "plain": fixture(1, samples.plain_row),
        "shown": fixture(2),
    }
    scanner = Scanner([Secret(name, data) for name, data in secrets.items()], [fixture(2)])
    assert scanner.unrecognisable() == ("small", "empty", "plain", "shown")


def test_real_transcripts_raise_neither_alarms_nor_gaps(shared_data):
    secrets = [
        Secret(make.__name__, fixture(1, make)) for make in (samples.order, samples.ticket, samples.plain_row)
    ]
    secrets += [
        Secret("small", SMALL),
        Secret("test", SEALED_TEST, "code"),
        Secret("bin", Random(1).randbytes(999)),
    ]
    files = sorted((shared_data / "transcripts").glob("*/*"))
    assert len(files) > 30
    assert Scanner(secrets).scan((file.name, BytesIO(file.read_bytes())) for file in files) == Scan()
