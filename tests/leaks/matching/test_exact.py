from hypothesis import given
from hypothesis import strategies as st

from patchseal.leaks.matching.exact import Needles

LETTERS = st.text("abA", min_size=1, max_size=70).map(str.encode)


@given(st.lists(LETTERS, min_size=1, max_size=5), st.lists(LETTERS | st.integers(0, 4), max_size=8))
def test_every_occurrence_is_found_and_nothing_else(needles, parts):
    text = b"".join(needles[part % len(needles)] if isinstance(part, int) else part for part in parts)
    expected = {
        (n, at) for n, needle in enumerate(needles) for at in range(len(text)) if text.startswith(needle, at)
    }
    assert set(Needles(needles).find(text)) == expected
