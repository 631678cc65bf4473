import base64
import io
import zipfile
from random import Random
from urllib.parse import quote

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from patchseal.leaks.decoding import layers
from patchseal.leaks.decoding.compression import OPENINGS
from patchseal.leaks.scanner import Scanner
from patchseal.model.leaks import Scan, Secret
from tests.support import leak_samples as samples
from tests.support.leak_forms import FORMS, message, packed, tarred, wrapped, zipped

ORDERS = samples.fixture(1)
SMALL = '{\n "заказы": [\n  {\n   "id": "S-1",\n   "total": 1999\n  }\n ]\n}\n'.encode()
BLOCK = 1 << 15


class Pipe(io.RawIOBase):
    """Cannot seek, and gives fewer bytes than it is asked for."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def read(self, size):
        return self._data.read(min(size, 4096))


@pytest.fixture(scope="module")
def scanner():
    return Scanner([Secret("orders", ORDERS), Secret("small", SMALL)])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(layers, "BLOCK", BLOCK)


def scan(scanner, data):
    return scanner.scan([("bundle", Pipe(data))])


def reasons(scanner, data):
    return [gap.reason for gap in scan(scanner, data).gaps]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "form",
    ["raw bytes", "line numbers, escaped twice", "base64, wrapped and numbered", "gzip in base64 in JSON",
     "hex", "xxd", "percent-encoded", "HTML character references", "Anthropic event stream", "gzip"],
)  # fmt: skip
def test_a_copy_is_found_across_any_block_boundary(scanner, form):
    piece = FORMS[form](SMALL)
    line = b"-" * 63 + b"\n"
    for inside in range(1, len(piece), len(piece) // 12):
        lines, rest = divmod(2 * BLOCK - inside, 64)
        found = scan(scanner, line * lines + b" " * rest + piece + line * 300)
        assert [leak.fixture for leak in found.leaks] == ["small"], inside
        assert found.leaks[0].line - lines in (1, 2, 3, 4, 5)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("encode", [wrapped, lambda data: base64.b64encode(data).decode(), bytes.hex])
def test_an_encoded_archive_is_followed_over_many_blocks(scanner, encode):
    archive = packed(Random(1).randbytes(5 * BLOCK) + ORDERS)
    found = scan(scanner, b"\n" * 9 + message(encode(archive)))
    assert [(leak.via.split("+")[1], leak.line) for leak in found.leaks] == [("gzip", 10)]
    assert not found.gaps


@pytest.mark.usefixtures("small_blocks")
def test_exact_bytes_longer_than_a_block_are_compared_in_full():
    secret = samples.fixture(1, count=300)
    scanner = Scanner([Secret("long", secret)])
    assert [(leak.via, leak.line) for leak in scan(scanner, b"\n\n" + secret).leaks] == [("raw-bytes", 3)]
    assert scan(scanner, b"!" + secret[1:]).leaks[0].via != "raw-bytes"


@pytest.mark.usefixtures("small_blocks")
def test_many_small_sources_keep_their_names_and_lines(scanner):
    sources = [
        (f"s{n}", io.BytesIO(b"x\n" * (n % 5) + (SMALL if n % 997 == 0 else b"text"))) for n in range(20_000)
    ]
    found = {(leak.source, leak.line) for leak in scanner.scan(sources).leaks}
    assert found == {(f"s{n}", n % 5 + 1) for n in range(0, 20_000, 997)}


def test_an_encoded_line_is_not_taken_for_the_rest_of_the_line_before(scanner):
    bundle = (
        base64.b64encode(b"an ordinary line of words!").rstrip(b"=")
        + b"\n"
        + base64.b64encode(packed(ORDERS))
    )
    assert [leak.line for leak in scan(scanner, bundle).leaks] == [2]


def test_every_member_of_joined_and_nested_archives_is_read(scanner):
    bundles = (
        packed(b"first") + packed(ORDERS),
        zipped(packed(ORDERS), zipfile.ZIP_STORED),
        zipped(ORDERS, zipfile.ZIP_BZIP2),
    )
    for bundle in (*bundles, zstandard.compress(b"first") + zstandard.compress(ORDERS)):
        found = scan(scanner, bundle)
        assert (len(found.leaks), found.gaps) == (1, ())


def nested(wrap, depth):
    data = ORDERS
    for _ in range(depth):
        data = wrap(data)
    return data


@pytest.mark.parametrize("wrap", [packed, base64.b64encode])
def test_depth_is_followed_to_the_limit_and_is_a_gap_beyond(scanner, wrap):
    within = scan(scanner, nested(wrap, layers.MOST_LAYERS))
    assert (len(within.leaks), within.gaps) == (1, ())
    assert reasons(scanner, nested(wrap, layers.MOST_LAYERS + 1)) == [
        "it is encoded more than 12 layers deep"
    ]


def test_escapes_beyond_the_limit_are_a_gap(scanner):
    assert scan(scanner, nested(lambda data: quote(data).encode(), 5)).leaks
    assert reasons(scanner, nested(lambda data: quote(data).encode(), 14)) == [
        "it is escaped more than 12 layers deep"
    ]


@pytest.mark.parametrize("pack", [packed, zstandard.compress, zipped])
def test_expansion_beyond_the_limit_is_a_gap(scanner, monkeypatch, pack):
    monkeypatch.setattr(layers, "FREE_EXPANSION", 1 << 20)
    assert reasons(scanner, pack(bytes(900_000))) == []
    assert reasons(scanner, pack(bytes(5 << 20))) == ["it expands to over 1 MiB plus 100 times its size"]


def spoiled(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


OTHER = samples.fixture(2)


@pytest.mark.parametrize(
    ("bundle", "reason"),
    [
        (spoiled(zipped(OTHER), 6), "a zip member is encrypted"),
        (base64.b64encode(spoiled(zipped(OTHER), 6)), "a zip member is encrypted"),
        (zipped(OTHER, zipfile.ZIP_LZMA), "zip method 14 cannot be opened"),
        (b"PK\x03\x04 is all that it has of a zip archive", "a zip archive is corrupt"),
        (zipped(OTHER, zipfile.ZIP_STORED)[:900], "zip data is cut short"),
        (spoiled(packed(OTHER), -6), "gzip data is corrupt"),
        (packed(OTHER)[:200], "gzip data is cut short"),
        (tarred(spoiled(packed(OTHER), -6)), "gzip data is corrupt"),
        (zstandard.compress(OTHER)[:200], "zstd data is cut short"),
        (b"7z\xbc\xaf\x27\x1c\x00\x04", "7z compression cannot be opened"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_a_gap(scanner, bundle, reason):
    assert reason in reasons(scanner, bundle)


def test_a_failing_read_is_a_gap(scanner):
    class Failing(io.RawIOBase):
        def read(self, size):
            raise OSError(5, "Input/output error")

    assert [gap.reason for gap in scanner.scan([("bundle", Failing())]).gaps] == [
        "it could not be read (Input/output error)"
    ]


def test_noise_and_output_that_was_cut_short_are_no_gaps(scanner):
    noise = Random(1).randbytes(300_000)
    image = b"\x89PNG\r\n\x1a\n" + noise[:999] + b"\x1f\x8b\x08\x00" + noise
    texts = base64.b64encode(image), base64.urlsafe_b64encode(noise), base64.b64encode(packed(OTHER))[:300]
    texts += tuple((mark + noise[n : n + 28]).hex().encode() for n in range(9) for mark in OPENINGS)
    assert (
        scan(scanner, b"".join(message(text.decode()) for text in texts) + message(noise[:999].hex()))
        == Scan()
    )


PIECES = [
    *OPENINGS,
    *b'\\ \\u \\ud83d \\x \\U % &# &amp; ; " \n \r \0 \xff\xfe \xe4 = + 0x 7b 1: 2: \x1b['.split(b" "),
]
PIECES += [
    b" ",
    b'data: {"text":"',
    b"QUJD" * 8,
    b"H4sIAAAA",
    b"7b 22 " * 5,
    b"a\0" * 6,
    b"\\\\",
    packed(b"x"),
    SMALL,
]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=12), max_size=25).map(b"".join))
def test_no_bytes_break_the_scan_or_hide_what_follows_in_another_source(data):
    scanner = Scanner(
        [Secret("fuzzed", data), Secret("code", data, "code"), Secret("orders", ORDERS)], [data[::2]]
    )
    leaks = scanner.scan([("fuzzed", Pipe(data)), ("next", Pipe(b"\n" + message(ORDERS.decode())))]).leaks
    assert ("orders", "next", 2) in {(leak.fixture, leak.source, leak.line) for leak in leaks}


WRAPPERS = [packed, zipped, tarred, zstandard.compress, base64.b64encode, lambda data: data.hex().encode()]
WRAPPERS += [lambda data: message(wrapped(data)), lambda data: quote(base64.b64encode(data)).encode()]


@given(st.lists(st.sampled_from(WRAPPERS), max_size=4))
def test_any_stack_of_layers_is_peeled(scanner, stack):
    data = ORDERS
    for wrap in stack:
        data = wrap(data)
    found = scan(scanner, data)
    assert ([leak.fixture for leak in found.leaks], found.gaps) == (["orders"], ())
