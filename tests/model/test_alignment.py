import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.alignment import changes_between


def applied(before, after):
    result, at = [], 0
    for change in changes_between(before, after):
        assert at <= change.old_start
        assert len(result) + change.old_start - at == change.new_start
        result += before[at : change.old_start] + after[change.new_start : change.new_end]
        at = change.old_end
    return result + before[at:]


@given(st.integers(), st.sampled_from([2, 10, 1000]), st.sampled_from([5, 60, 500]))
def test_the_changes_turn_one_side_into_the_other(seed, kinds, length):
    choose = random.Random(seed)
    before, after = (choose.choices(range(kinds), k=choose.randrange(length)) for _ in range(2))
    assert applied(before, after) == after


@pytest.mark.parametrize("line", [lambda number: number, lambda number: number % 7, lambda _: "same"])
def test_every_second_line_of_a_long_file_is_all_that_changes(line):
    before = [line(number) for number in range(19_000)]
    after = [f"new {number}" if number % 2 else each for number, each in enumerate(before)]
    assert applied(before, after) == after
    assert sum(change.new_end - change.new_start for change in changes_between(before, after)) <= 9500 * 1.5
