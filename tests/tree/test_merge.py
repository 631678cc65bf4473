import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.tree.merge import merged, without_the_first_edit


def lines(letters):
    return "".join(f"{letter}\n" for letter in letters).encode()


@pytest.mark.parametrize(
    ("first", "second", "expected", "is_whole"),
    [
        ("aXc", "aXY", "abY", True),
        ("aXc", "aXYc", "abYc", True),
        ("aXc", "aYXc", "aYbc", True),
        ("ac", "acY", "abcY", True),
        ("abcX", "bcX", "bc", True),
        ("aXc", "aYc", "abc", False),
        ("aXc", "aYcZ", "abcZ", False),
        ("aXXc", "aXYXc", "abc", False),
        ("ac", "aYc", "abc", False),
    ],
)
def test_only_the_second_edit_is_carried(first, second, expected, is_whole):
    assert without_the_first_edit(lines("abc"), lines(first), lines(second)) == (lines(expected), is_whole)


@given(st.text("abc"), st.text("abc"))
def test_where_one_edit_is_empty(one, other):
    assert without_the_first_edit(lines(one), lines(one), lines(other)) == (lines(other), True)
    assert without_the_first_edit(lines(one), lines(other), lines(other)) == (lines(one), True)


_TEXTS = st.lists(st.sampled_from([b"a\n", b"b c\n", b"d\r\n", b"\n", b"e"]), max_size=8).map(b"".join)


@given(_TEXTS, _TEXTS)
def test_an_edit_on_one_side_or_the_same_on_both_is_the_merge(base, edited):
    assert {merged(base, edited, base), merged(base, base, edited), merged(base, edited, edited)} == {edited}


def test_edits_to_one_line_are_merged_by_words_and_a_clash_is_theirs():
    assert merged(b"f(a, b)\n", b"f(x, b)\n", b"f(a, y)\n") == b"f(x, y)\n"
    assert merged(b"f(a, b)\n", b"f(x, b)\n", b"f(y, b)\n") == b"f(y, b)\n"
