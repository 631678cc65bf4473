import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.text import decode, encodable, is_unseen, visible


def test_ordinary_text_in_any_script_is_left_alone():
    assert visible("naïve 試験 עברית 🙂") == "naïve 試験 עברית 🙂"


def test_what_cannot_be_seen_is_spelled():
    assert visible("a\u202eb\u00a0c\x1b\t", keep="\t") == "a<U+202E>b<U+00A0>c<U+001B>\t"


@given(st.binary(max_size=20))
def test_any_bytes_can_be_shown_and_stored(data):
    for text in (decode(data), os.fsdecode(data)):
        assert encodable(text).encode().decode() == encodable(text)
        assert not any(map(is_unseen, visible(text)))


def test_an_empty_file_with_a_mark_is_read_without_a_warning(caplog):
    assert (decode("".encode("utf-8-sig")), caplog.text) == ("", "")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["plain\r\n", "café “試験” 🙂\n", '<?xml encoding="koi8-r"?> é'])
def test_unicode_reads_the_same_with_or_without_a_mark(text, codec, mark):
    assert decode((mark + text).encode(codec)) == text


@pytest.mark.parametrize("text", ["é", "café “5 €” Müller\n", "ÀÉÎÕÜ" * 50])
def test_a_windows_code_page_is_read_without_guessing(text):
    assert decode(text.encode("cp1252")) == text
