import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.console.markup import has_unseen, prose, text
from patchseal.model.text import visible


@pytest.mark.parametrize("char", "\u202e\u2066\u200b\u00ad\ufeff\x1b\r\n\x00\u3164\U000e0041\u00a0\u200a")
def test_unseen_characters_are_spelled_out(char):
    shown = text(f"a{char}b")
    assert re.fullmatch(rf'a<span class="unseen" title="[^"]+">&lt;U\+{ord(char):04X}&gt;</span>b', shown)
    assert visible(f"a{char}b") == f"a<U+{ord(char):04X}>b"


@pytest.mark.parametrize("ordinary", ["naïve café", "日本語", "\tindented", "👍"])
def test_ordinary_text_is_left_alone(ordinary):
    assert text(ordinary) == ordinary
    assert not has_unseen(f"{ordinary}\r\n{ordinary}\n")


def test_a_lone_carriage_return_is_no_line_ending():
    assert has_unseen("safe()\rhidden()\n")


def test_right_to_left_words_cannot_reorder_their_neighbours():
    assert text("f(שלום עולם, 1, 2)") == "f(<bdi>שלום עולם</bdi>, 1, 2)"


def test_backticks_mark_code():
    assert prose("Run `a <b>`.") == "Run <code>a &lt;b&gt;</code>."
    assert prose("One ` alone") == "One ` alone"


@given(st.text(st.characters(exclude_characters="\t") | st.sampled_from("<>&\"'א ")))
def test_markup_adds_only_its_own_tags(value):
    bare = re.sub(r'<span class="unseen" title="[\w -]+">|</span>|</?bdi>', "", text(value))
    assert not set(bare) & set("<>\"'")
    assert html.unescape(bare) == visible(value, keep="\t")


@pytest.mark.parametrize(
    "phrase", ["مَرْحَبًا، بِالْعَالَم", "שָׁלוֹם, עוֹלָם", "\u0645\u06cc\u200c\u062e\u0648", "יש 3 דברים"]
)
def test_a_right_to_left_phrase_stays_whole(phrase):
    assert text(f"x = '{phrase}'") == f"x = &#39;<bdi>{phrase}</bdi>&#39;"
    assert not has_unseen(phrase)


@pytest.mark.parametrize("written", ["山田\u3000太郎", "👨\u200d👩\u200d👧", "❤\ufe0f\u200d🔥", "क्\u200dष"])
def test_an_invisible_character_is_plain_where_its_script_uses_it(written):
    assert text(written) == written
    assert not has_unseen(written)


@pytest.mark.parametrize("written", ["if\u3000admin", "is\u200cadmin", "a\u200d👩", "\u200cم", "é\u200dé"])
def test_the_same_character_elsewhere_is_spelled_out(written):
    assert "unseen" in text(written)
    assert has_unseen(written)
