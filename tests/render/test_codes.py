import pytest

from patchseal.model.catalogue import CATALOGUE
from patchseal.render.codes import codes_page
from patchseal.render.screen import Screen
from patchseal.render.text import write


@pytest.mark.parametrize("entry", CATALOGUE.values(), ids=list(CATALOGUE))
def test_each_code_has_a_before_and_after_example(entry):
    assert entry.before.endswith("\n"), "add `before = '''…'''` to its entry in catalogue.toml"
    assert entry.after.endswith("\n"), "add `after = '''…'''` to its entry in catalogue.toml"
    assert entry.before != entry.after


def test_explain_keeps_the_lines_of_an_example_on_a_narrow_screen():
    screen = Screen(width=30)

    write(CATALOGUE["test-weakened"], screen)

    assert screen.text().splitlines()[-6:] == [
        "",
        "  Before    -    assert total([4, 6]) == 10",
        "            +    assert total([4, 6]) is not None",
        "",
        "  After          assert total([4, 6]) == 10",
        "            +    assert total([]) == 0",
    ]


def test_the_page_shows_both_examples():
    entry = CATALOGUE["test-weakened"]
    assert f"Before:\n\n```diff\n{entry.before}```\n\nAfter:\n\n```diff\n{entry.after}```" in codes_page()
