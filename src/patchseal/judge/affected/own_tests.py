"""Which of a test module's own tests a changed statement in it concerns.

Code that names what the statement binds is followed like any other. This is about what the runner finds
without anybody naming it: the tests themselves, fixtures, set-up methods and marks.
"""

import ast
import re
from collections.abc import Iterable

from patchseal.execution.probe.footprints.state import SHARED_SET_UP
from patchseal.judge.affected.outline import Outline, Statement
from patchseal.languages.python.syntax import Function, last_name

_FOUND_BY_THE_RUNNER = re.compile(r"(?i)pytest(mark|_)|set_?up|tear_?down|__|load_tests$|\*")


def concerned_by(statement: Statement, sides: Iterable[Outline], *, has_effects: bool) -> set[str] | None:
    """The names of the tests and classes that must run, or None for all of the file.

    `sides` are the module as it is and, if it was edited, as it was.
    """
    sides = list(sides)
    if not statement.about:
        # A fixture is imported, and then named only as a parameter.
        is_unused = statement.source and not any(side.uses(statement.binds[0]) for side in sides)
        is_found = any(map(_FOUND_BY_THE_RUNNER.match, statement.binds))
        return None if has_effects or is_unused or is_found else set(statement.binds)
    top = statement.about.partition(".")[0]
    if _FOUND_BY_THE_RUNNER.match(top) or _is_fixture(top, sides):
        return None
    if has_effects and (statement.part == "member" or "test" not in top.lower()):
        return None
    return {concerned_by_function(statement.about, sides)}


def concerned_by_function(name: str, sides: Iterable[Outline]) -> str:
    """A test method stands alone, unless its class holds values that it could change for the others."""
    sides = list(sides)
    top, last = name.partition(".")[0], name.rpartition(".")[2]
    classes = [node for side in sides if (node := side.classes.get(top))]
    is_a_test = last.startswith("test") and any(name in side.functions for side in sides)
    shares = any(_is_shared(each) for node in classes for each in node.body)
    return name.replace(".", "::") if is_a_test and not shares and not _is_fixture(name, sides) else top


def is_made_from(test: str, name: str) -> bool:
    """Some decorators make several tests of one, and add to its name."""
    return test.partition("::")[2].startswith(name)


def _is_fixture(name: str, sides: list[Outline]) -> bool:
    nodes = (node for side in sides for node in side.functions.get(name, ()))
    return any(last_name(each).endswith("fixture") for node in nodes for each in node.decorator_list)


def _is_shared(member: ast.stmt) -> bool:
    if isinstance(member, Function):
        return member.name.startswith(SHARED_SET_UP)
    return not isinstance(getattr(member, "value", None), ast.Constant)
