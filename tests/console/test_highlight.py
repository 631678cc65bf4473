import html
import re

from hypothesis import given
from hypothesis import strategies as st

from patchseal.console.highlight import highlighted
from patchseal.console.paging import DiffLine
from patchseal.model.text import visible

NAMES = [
    "a.py",
    "a.js",
    "a.ts",
    "a.html",
    "a.json",
    "a.yml",
    "a.toml",
    "a.c",
    "a.go",
    "a.rs",
    "Makefile",
    "a",
]
PIECES = [*"<>&\"'`#\\/*{}( =1a\r\u202e\ufeff\u2028א", '"""', "def ", "<script>", "<!--"]


def words_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


@given(
    st.sampled_from(NAMES),
    st.lists(st.builds(DiffLine, st.sampled_from(" +-@"), st.lists(st.sampled_from(PIECES)).map("".join))),
)
def test_colour_never_changes_the_text(name, rows):
    assert [words_of(each) for each in highlighted(name, rows)] == [visible(row.text, "\t") for row in rows]


def test_the_word_that_changed_is_marked():
    old, new = highlighted(
        "t.py", [DiffLine("-", "assert total == 1000"), DiffLine("+", "assert total == 1001")]
    )
    assert old == '<span class="k">assert</span> total == <mark><span class="n">1000</span></mark>'
    assert '<mark><span class="n">1001</span></mark>' in new


def test_a_removed_quote_does_not_make_new_code_look_like_a_string():
    rows = [
        DiffLine("-", '"""'),
        DiffLine("+", "import os"),
        DiffLine(" ", "import sys"),
        DiffLine("-", '"""'),
    ]
    assert all('<span class="k">import</span>' in each for each in highlighted("t.py", rows)[1:3])


def test_a_very_long_line_is_folded_and_whole():
    [shown] = highlighted("t.js", [DiffLine("+", "x" * 3000 + "<end>\u202e")])
    assert "1,006 more characters" in shown
    assert words_of(shown).count("x") == 3000
    assert words_of(shown).endswith("<end><U+202E>")


def marks(rows):
    return [
        list(map(words_of, re.findall("<mark>(.*?)</mark>", each))) for each in highlighted("t.txt", rows)
    ]


def test_each_changed_word_is_marked_apart_also_where_lines_were_added():
    rows = [
        DiffLine("-", "send(to, 1, retry=3)"),
        DiffLine("+", "log()"),
        DiffLine("+", "send(to, 2, retry=4)"),
    ]
    assert marks(rows) == [["1", "3"], [], ["2", "4"]]


def test_a_last_line_with_no_newline_is_marked_too():
    remark = DiffLine("\\", "No newline at end of file")
    assert marks([DiffLine("-", "x = 1"), remark, DiffLine("+", "x = 2"), remark]) == [["1"], [], ["2"], []]


def test_a_mark_does_not_cut_a_right_to_left_phrase():
    old, _ = highlighted("t.txt", [DiffLine("-", "אחת שתיים שלוש"), DiffLine("+", "אחת ארבע שלוש")])
    assert old == "<bdi>אחת <mark>שתיים</mark> שלוש</bdi>"


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_a_change_anywhere_in_a_long_line_is_outside_the_folds(before, after):
    rows = [DiffLine(sign, f"{'a ' * before}x = {word}{' b' * after}") for sign, word in ("-1", "+2")]
    shown = highlighted("t.txt", rows)[1]
    assert "<mark>2</mark>" in re.sub("<details.*?</details>", "", shown)
    assert words_of(re.sub("<summary>.*?</summary>", "", shown)) == rows[1].text
