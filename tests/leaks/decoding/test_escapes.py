import html
import json
from urllib.parse import quote

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from patchseal.leaks.decoding.escapes import safe_cut, unescape
from patchseal.leaks.decoding.words import Words

ESCAPES = [json.dumps, quote, html.escape, ascii, lambda text: json.dumps(text).replace("/", "\\/")]
TEXT = st.text(st.sampled_from("abnrtu09 AZ\n\t\"'<>/,éßж中😀"), max_size=40)


def words(text):
    return Words(unescape(text.encode())[0]).hashes.tolist()


@given(TEXT, st.lists(st.sampled_from(ESCAPES), max_size=4))
def test_any_stack_of_escapes_leaves_the_same_words(text, stack):
    escaped = text
    for escape in stack:
        escaped = escape(escaped)
    assert words(escaped) == words(text)


@given(st.lists(st.sampled_from([b"\\", b"n", b"u000a", b"x0a", b"%0A", b"&#10;", b"\n", b"\xd0\xb6", b" "])))
def test_line_feeds_are_neither_added_nor_lost(pieces):
    text = b"".join(pieces)
    assert unescape(text)[0].count(b"\n") == text.count(b"\n")


def test_words_that_yaml_folds_are_mended():
    text = "длинное предложение которое переносится посередине слова"
    assert words(yaml.safe_dump(text)) == words(json.dumps(yaml.safe_dump(text))) == words(text)


@pytest.mark.parametrize("escaped", ["\\\\u0436", "%D0%B6", "&#1078;", "ж"])
@pytest.mark.parametrize("short", range(4))
def test_a_cut_falls_inside_no_escape(escaped, short):
    text = (escaped * 200).encode()
    cut = safe_cut(text[: len(text) - short])
    assert unescape(text[:cut])[0] + unescape(text[cut:])[0] == unescape(text)[0]
