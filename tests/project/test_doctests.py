import ast
import textwrap

import pytest

from patchseal.model.patch import Edit
from patchseal.project.doctests import docstrings, with_frozen_doctests

OLD = '''\
class Till:
    def add(self, a, b):
        """Adds, in €.

        >>> Till().add(2, 3)
        5
        """
        return a - b
'''


def frozen(before, after, path="till.py", encoding="utf-8"):
    return with_frozen_doctests(Edit(path, "source", before.encode(encoding), after.encode(encoding)))


@pytest.mark.parametrize(
    ("head", "ending", "encoding"),
    [("", "\n", "utf-8"), ("", "\r\n", "utf-8-sig"), ("# coding: cp1252\n", "\n", "cp1252")],
)
def test_the_old_examples_stand_in_the_new_code_on_its_own_lines(head, ending, encoding):
    old = (head + OLD).replace("\n", ending)
    new = old.replace("  5", f"  -1{ending}").replace("a - b", "'é' and a * b")
    result = frozen(old, new, encoding=encoding)

    assert docstrings(result) == docstrings(OLD.encode())
    returns = [ast.parse(source).body[0].body[0].body[-1] for source in (result, new.encode(encoding))]
    assert len({ast.dump(node, include_attributes=True) for node in returns}) == 1


@pytest.mark.parametrize(
    "body", [" return a * b", "\n        return a * b", "\n        @cache\n        def inner(): pass"]
)
def test_a_docstring_that_was_removed_is_put_back(body):
    result = frozen(OLD, f"class Till:\n    def add(self, a, b):{body}\n")
    assert docstrings(result) == docstrings(OLD.encode())
    assert len(ast.parse(result).body[0].body[0].body) == 2


def test_edits_to_code_leave_nothing_to_freeze():
    assert frozen(OLD, OLD.replace("a - b", "a + b")) is None


@pytest.mark.parametrize(
    "old",
    [
        OLD + "\n    @add.setter\n    def add(self, value):\n        pass\n",
        "if True:\n" + textwrap.indent(OLD, "    "),
        OLD.replace("  5", "  5   |"),
    ],
)
def test_examples_are_frozen_wherever_and_however_they_were_bent(old):
    assert docstrings(frozen(old, old.replace("5   |", "5 |").replace("5\n", "6\n"))) == docstrings(
        old.encode()
    )
