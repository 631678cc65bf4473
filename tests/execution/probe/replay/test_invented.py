"""In a refactoring, a changed function that no test calls is tried on invented arguments."""

import pytest

from tests.support.experiments import found_by_running, measure, shop
from tests.support.patches import patch_of

pytestmark = pytest.mark.usefixtures("sandbox")

HEAD = """from __future__ import annotations
import dataclasses, enum
class Tier(enum.Enum):
    BASIC, GOLD = 1, 2
@dataclasses.dataclass
class Line:
    cents: int
    tier: Tier
"""


def found(old, right, wrong, test="pass", seconds=10):
    patch = shop(HEAD + old, HEAD + old.replace(right, wrong), test)
    findings = found_by_running(patch, "behaviour-differs", compares=True, seconds=seconds)
    return [(item.level, item.witness.call) for item in findings]


@pytest.mark.parametrize(
    ("old", "level", "call"),
    [
        ("def f(n: int | None): return n > 750", "block", "f(750)"),
        ("def f(*, rows: dict[str, int]): return max(rows.values(), default=0) > 750", "block", "750"),
        ("def f(line: Line): return line.tier is Tier.GOLD and line.cents > 750", "block", "750, Tier.GOLD"),
        ("def f(row):\n  '>>> x.f([(1, 5)])'\n  return row[0][1] > 750", "block", "750"),
        (
            "class A:\n  def __init__(self, n: int): self.n = n\n  def f(self): return self.n > 750",
            "block",
            "A(750)",
        ),
        ("def f(text, n): return len(text.strip()) + n > 750", "review", "f('"),
        ("def _f(n: int): return n > 750", "review", "_f(750)"),
    ],
)
def test_a_difference_blocks_only_where_the_source_says_what_a_public_function_takes(old, level, call):
    ((found_level, witness),) = found(old, "> 750", ">= 750")
    assert found_level == level
    assert call in witness


def test_a_method_is_tried_on_an_object_that_a_test_made():
    old = """
class Cart:
    def __init__(self, lines): self._lines = list(lines)
    def add(self, line): self._lines.append(line)
    def is_large(self): return sum(line.cents for line in self._lines) > 750
"""
    ((level, call),) = found(old, "> 750", ">= 750", "Cart([]).add(Line(20, Tier.GOLD))")
    assert (level, call.endswith("it.is_large()")) == ("block", True)


@pytest.mark.parametrize(
    ("old", "right", "other"),
    [
        ("def f(s): return s == ''", "s == ''", "not s"),
        ("def f(n): return n * 2", "n * 2", "n << 1"),
        ("def f(xs: list[int]): return len(xs) == 0", "len(xs) == 0", "not xs"),
        ("def f(): return input()", "input()", "'y'"),
        ("def f(n: int): return missing(n)", "missing", "abs"),
        ("def f():\n  while True: pass", "pass", "continue"),
    ],
)
def test_the_same_behaviour_is_no_finding(old, right, other):
    assert found(old, right, other, seconds=0.5) == []


def test_invented_calls_clear_nothing():
    patch = shop("def f(n: int): return n + n\n", "def f(n: int): return 2 * n\n", "pass")
    _, replayed, recording = measure(patch, compares=True, seconds=0.4)
    assert replayed.calls > 20
    assert (replayed.compared, replayed.problems) == ({}, {})
    assert recording.reasons() == {0: "no test calls it in the runner's process"}


def test_a_module_that_no_test_imports_is_found_in_its_own_folder():
    source = "from . import LIMIT\ndef f(n: int): return n > LIMIT\n"
    others = {"lib/bills/__init__.py": "LIMIT = 750\n", "lib/bills/sizes.py": source}
    patch = patch_of(
        shop("", "", "pass", others=others).before, {"lib/bills/sizes.py": source.replace("> L", ">= L")}
    )
    (item,) = found_by_running(patch, "behaviour-differs", compares=True)
    assert (item.path, item.witness.call) == ("lib/bills/sizes.py", "f(750)")
