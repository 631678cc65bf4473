"""Changed lines against the marks of real, instrumented code."""

import ast
import collections
import textwrap

import pytest

from patchseal.execution.probe.footprints import marks
from patchseal.execution.probe.footprints.instrument import instrument
from patchseal.judge.coverage import coverage, never_run, watched
from patchseal.model.footprints import Footprints, packed
from patchseal.model.patch import Patch
from patchseal.project.roles import classifier


def measured(before, after, call=""):
    """The lines that ran, those that did not, and whether the file is named as never run."""
    old, new = (textwrap.dedent(text).encode() for text in (before, after))
    patch = Patch.of(["m.py"], {"m.py": old}, {"m.py": new}, classifier())
    tree, hits = ast.parse(new), collections.defaultdict(int)
    instrument(tree, "m.py", watched(patch).get("m.py", {}))
    names = {marks.HITS: hits, marks.ENTER: hits.__getitem__, marks.LEAVE: len}
    exec(compile(tree, "m.py", "exec"), names)
    exec(call, names)
    footprints = Footprints(list(hits), [packed(range(len(hits)))], {"test": 0})
    lines = coverage(patch, footprints)
    ran = (list(lines["m.py"].run), list(lines["m.py"].not_run)) if lines else ([], [])
    return (*ran, bool(never_run(patch, footprints, lines)))


def test_each_branch_counts_by_itself_and_comments_do_not():
    text = '''\
        def sign(n):
            """Its sign."""
            global seen
            # Zero is positive.
            if n < 0:
                return -1
            try:
                return (
                    1
                )
            except ValueError:
                return 0
        '''
    assert measured("", text, "sign(1)") == ([1, 5, 7, 8, 9, 10], [6, 11, 12], False)
    assert measured("", text) == ([], [1, 5, 6, 7, 8, 9, 10, 11, 12], True)


@pytest.mark.parametrize(
    ("after", "is_named"),
    [
        ("def f(a, b=1):\n    return a - b\n", True),
        ("__all__ = ['f']\ndef f(a, b=1):\n    return a - b\n", True),
        ("def f(a, b=2):\n    return a + b\n", True),
        ("import os\ndef f(a, b=1):\n    return os.sep\n", True),
        ("def f(a, b=1):\n    return a + b\nclass New:\n    def g(self):\n        return 1\n", True),
        ("def f(a, b=1):\n    return (a +\n        b)  # The sum.\n", False),
        ("def f(a: int, b: int = 1) -> int:\n    return a + b\n", False),
        ("def f(a, b=1):\n    'The sum.'\n    return a + b\n", False),
        ("def f(a, b=1):\n    return a + b\ndef g(): ...\n", False),
        ("RATE = 2\ndef f(a, b=1):\n    return a + b\n", False),
        ("", False),
    ],
)
def test_a_file_is_named_only_if_what_never_ran_does_something_new(after, is_named):
    assert measured("def f(a, b=1):\n    return a + b\n", after)[2] == is_named
