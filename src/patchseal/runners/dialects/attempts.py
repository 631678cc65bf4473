"""Reports that list one test several times, or list as a pass one that never ran."""

import re

from msgspec.structs import replace

from patchseal.project.roles import JAVASCRIPT
from patchseal.runners.dialects.tree import Tree, ended
from patchseal.runners.junit import Case

# unittest's reporters name each failed subtest after its method, with its message and parameters.
_SUBTEST = re.compile(r"(\w+) [\[(].*[\])]", re.DOTALL)


def translated(cases: list[Case], tree: Tree) -> list[Case]:
    result: list[Case] = []
    places: dict[str, int] = {}
    for case in cases:
        path = case.result.path or ""
        if path.endswith(JAVASCRIPT):
            result.append(ended(case, "skip", "todo") if _is_todo(case, path, tree) else case)
        elif not path.endswith((".py", "_test.go")) or case.unloadable or "pytest" in case.suites:
            result.append(case)
        else:
            if path.endswith(".py") and (subtest := _SUBTEST.fullmatch(case.name)):
                case = replace(case, name=subtest[1])
            place = places.setdefault(case.id, len(result))
            result[place : place + 1] = [_joined(result[place], case) if place < len(result) else case]
    return result


def _joined(earlier: Case, later: Case) -> Case:
    """In Go a later entry is a later attempt, as with `gotestsum --rerun-fails`; in Python, a subtest."""
    outcomes = {earlier.result.outcome, later.result.outcome}
    if outcomes == {"pass", "fail"} and (later.result.path or "").endswith(".go"):
        return replace(earlier if earlier.result.outcome == "pass" else later, retried=True)
    return max(earlier, later, key=lambda case: ("skip", "pass", "fail").index(case.result.outcome))


def _is_todo(case: Case, path: str, tree: Tree) -> bool:
    """jest-junit gives `test.todo` no mark."""
    if case.result.outcome != "pass" or b".todo" not in tree.files[path]:
        return False
    written = {title.text for title in tree.titles(path) if "todo" in title.marks and not title.is_suite}
    return case.name.rpartition(" > ")[2].strip() in written or (
        " > " not in case.name and any(case.name.endswith(f" {title}") for title in written)
    )
