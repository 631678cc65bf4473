import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.tree.merge import without_the_first_edit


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
