"""A failure of a whole file, class or `describe`, as in a hook, which reports list as one more test."""

from collections import defaultdict

from msgspec.structs import replace

from patchseal.runners.dialects.tree import Tree, ended
from patchseal.runners.junit import Case

_WHOLE_CLASS = ("", "initializationError", "classMethod")  # Surefire and Gradle
_WHOLE_FILE = "Test execution failure: could be caused by test hooks"  # jest


def translated(cases: list[Case], _: Tree) -> list[Case]:
    """The group's tests fail with it. If none of them began, their file did not load."""
    by_file = defaultdict(list)
    for index, case in enumerate(cases):
        by_file[case.result.path].append(index)
    result: list[Case | None] = list(cases)
    for index, case in enumerate(cases):
        if case.result.outcome != "fail" or case.result.path is None:
            continue
        others = [each for each in by_file[case.result.path] if each != index and not cases[each].unloadable]
        is_whole = _stands_for_its_file(case)
        members = [each for each in others if is_whole or _is_within(cases[each], case)]
        if not (members or is_whole):
            continue
        began = [each for each in members if cases[each].result.outcome != "skip"]
        result[index] = None if began else replace(case, unloadable=True)
        for each in began or members:
            if not began:
                result[each] = None
            elif cases[each].result.outcome == "pass":
                result[each] = ended(cases[each], "fail", case.result.detail)
    return [case for case in result if case is not None]


def _stands_for_its_file(case: Case) -> bool:
    is_class = case.name == case.classname and " " not in case.name and "." in case.name
    return case.unloadable or is_class or case.name in _WHOLE_CLASS or _WHOLE_FILE in case.name


def _is_within(member: Case, group: Case) -> bool:
    """For vitest, whose suite is the file. With `node --test` a parent is a test of its own."""
    return group.suites == (group.classname,) and member.name.startswith(f"{group.name} > ")
