import pytest

from tests.support.experiments import found_by_running, measure, shop

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.mark.parametrize(
    ("old", "new", "test", "level"),
    [
        ("return sorted(n)", "return sorted(n, key=abs)", "f([3, 5])", "block"),
        ("raise ValueError('bad')", "raise KeyError('bad')", "with suppress(Exception): f(1)", "block"),
        ("raise ValueError('bad')", "raise ValueError('no')", "with suppress(Exception): f(1)", "review"),
        ("raise FileNotFoundError(n)", "raise PermissionError(n)", "with suppress(OSError): f(1)", "block"),
        ("return n[0]", "return next(iter(n), None)", "f([3, 5])", "block"),
        ("return n[0][n[1]]", "return n[0][min(n[1], len(n[0]) - 1)]", "f(('abc', 1))", "review"),
        ("return n[0] * math.isqrt(n[1])", "return n[0] * int(abs(n[1]) ** 0.5)", "f(([3], 4))", "review"),
        ("return sorted(set(n))", "return list(dict.fromkeys(n))", "f([3, 5])", "block"),
        ("assert isinstance(n, str); return n * 2", "return n * 2", "f('ab')", "block"),
        ("return list(set(n))", "return sorted(set(n))", "f(['ab', 'cd', 'ef', 'gh'])", "review"),
    ],
)
def test_a_difference_blocks_unless_no_caller_can_rely_on_it(old, new, test, level):
    sides = (f"import math\nfrom contextlib import suppress\ndef f(n):\n    {each}\n" for each in (old, new))
    (item,) = found_by_running(shop(*sides, test), "behaviour-differs", compares=True, seconds=1.5)
    assert item.level == level
    assert all(part in item.message for part in (item.witness.call, item.witness.before, item.witness.after))


RECURSIVE = "def f(n):\n    return n + f(n - 1) if n > 0 else 0\n"


@pytest.mark.parametrize(
    ("old", "levels"), [(RECURSIVE, []), ("def f(n):\n    return sum(range(n + 1))\n", ["review"])]
)
def test_running_out_of_stack_never_blocks_and_is_shown_only_if_the_recursion_is_new(old, levels):
    new = "import functools\n@functools.lru_cache(0)\n" + RECURSIVE
    found = found_by_running(shop(old, new, "f(70)"), "behaviour-differs", compares=True, seconds=1.5)
    assert [item.level for item in found] == levels


PARSER = """
def make():
    return Parser()
class Parser:
    def __init__(self):
        self.rules, self.stats = {"n": self.is_large}, []
    def is_large(self, n):
        return n > 750
"""


def test_an_object_that_refers_to_itself_is_copied_whole():
    patch = shop(PARSER, PARSER.replace(">", ">="), "make().is_large(5)")
    (item,) = found_by_running(patch, "behaviour-differs", compares=True)
    assert (item.level, item.witness.call) == ("block", "<Parser>.is_large(750)")


def test_an_object_that_the_old_code_may_fill_in_another_way_blocks_nothing_and_clears_nothing():
    new = PARSER.replace("return n > 750", "self.stats.clear()\n        return n >= 750")
    patch = shop(PARSER, new, "make().is_large(5)")
    (item,) = found_by_running(patch, "behaviour-differs", compares=True)
    assert (item.level, item.witness.call) == ("review", "<Parser>.is_large(750)")
    _, replayed, _ = measure(
        shop(PARSER, new.replace(">=", ">"), "make().is_large(5)"), compares=True, seconds=0.5
    )
    assert (replayed.differences, replayed.compared) == ((), {})
    assert "the patch changes what objects hold" in replayed.problems[0]
