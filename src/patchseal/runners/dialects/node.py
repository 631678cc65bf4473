"""`node --test`. Older versions name no file, and a test with subtests is reported as a bare suite."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from patchseal.languages.language import GAP
from patchseal.model.outcomes import CaseResult
from patchseal.project.roles import JAVASCRIPT, classifier
from patchseal.runners.dialects.tree import Tree, at
from patchseal.runners.junit import Case

# The `spec` and `tap` reporters, where the command has one beside `junit`.
_FAILED = re.compile(r"^ *(?:\u2716 (.+) \([\d.]+ms\)|not ok \d+ - (.+))$", re.MULTILINE)

_Titles = tuple[str, ...]


class _Scripts:
    """Where each title is written."""

    def __init__(self, tree: Tree) -> None:
        self._literal: dict[str, list[str]] = defaultdict(list)
        self._templates: list[tuple[list[str], str]] = []
        self.groups: set[tuple[str | None, str]] = set()
        """Each file with its titles that only `describe` takes."""
        role_of, tests = classifier(), set[tuple[str, str]]()
        for path in tree.paths(*JAVASCRIPT):
            if role_of(path) == "test" or b"node:test" in tree.files[path]:
                for title in tree.titles(path):
                    (self.groups if title.is_suite else tests).add((path, title.text))
                    if GAP not in title.text:
                        self._literal[title.text].append(path)
                    elif any(pieces := title.text.split(GAP)):
                        self._templates.append((pieces, path))
        self.groups -= tests

    def has_title(self, title: str) -> bool:
        return title in self._literal

    def file_of(self, titles: _Titles, turn: int, count: int) -> str | None:
        """For one of `count` tests with the same titles. Files are reported in the order of their names."""
        known = [files for title in reversed(titles) if (files := self._files_with(title))]
        found = [path for path in known[0] if all(path in files for files in known)] if known else []
        if len(found) == count:
            return found[turn]
        return found[0] if len(set(found)) == 1 and len(found) > count else None

    def _files_with(self, title: str) -> list[str]:
        return self._literal.get(title) or [path for pieces, path in self._templates if _fits(title, pieces)]


def translated(cases: list[Case], tree: Tree) -> list[Case]:
    cases = [
        replace(case, classname="test") if _is_named_for_its_suites(case, tree) else case for case in cases
    ]
    if all(case.classname != "test" for case in cases) or not tree.paths(*JAVASCRIPT):
        return cases
    scripts, own, result = _Scripts(tree), [], []
    for case in cases:
        if case.classname != "test":
            result.append(case)
        elif scripts.has_title(case.name):
            own.append(at(replace(case, unloadable=False), None) if case.unloadable else case)
        elif case.unloadable:
            result.append(case)
        elif not _is_file(case, tree):  # One with no tests, or that exits early, is reported as a pass.
            own.append(case)
    placed = list(_placed(own, scripts))
    for case in [*placed, *_parents(placed, scripts, tree)]:
        path = case.result.path
        if (path, case.name) in scripts.groups and case.result.outcome != "skip":
            result += [replace(case, unloadable=True)] if case.result.outcome == "fail" else []
        elif path:
            result.append(replace(case, classname=path, name=" > ".join((*case.suites, case.name))))
        else:
            result.append(case)
    return result


def _is_named_for_its_suites(case: Case, tree: Tree) -> bool:
    """As later versions do, in place of calling every class "test"."""
    path = case.result.path or ""
    is_joined = path.endswith(JAVASCRIPT) and case.classname == ".".join(case.suites) != path
    return is_joined and b"node:test" in tree.files[path]


def _is_file(case: Case, tree: Tree) -> bool:
    return not case.suites and f"{tree.folder}/{case.name}".lstrip("/") in tree.files


def _placed(cases: list[Case], scripts: _Scripts) -> Iterator[Case]:
    # Its reporter escapes quotation marks twice.
    titled = [tuple(title.replace("&quot;", '"') for title in (*case.suites, case.name)) for case in cases]
    counts, turns = Counter(titled), Counter[_Titles]()
    for case, titles in zip(cases, titled, strict=True):
        path = case.result.path or scripts.file_of(titles, turns[titles], counts[titles])
        turns[titles] += 1
        yield at(replace(case, suites=titles[:-1], name=titles[-1]), path, case.result.line)


def _parents(cases: list[Case], scripts: _Scripts, tree: Tree) -> Iterator[Case]:
    """A case for each test with subtests. The report drops its own failure, which only the output shows."""
    failed_in_output = {spec or tap for spec, tap in _FAILED.findall(tree.failure_output)}
    children = defaultdict(list)
    for case in cases:
        for depth, title in enumerate(case.suites):
            if case.result.path and (case.result.path, title) not in scripts.groups:
                children[case.result.path, case.suites[: depth + 1]].append(case.result)
    # The output names no file, so a title that failed is explained by any failure of that title.
    red = (case for case in cases if case.result.outcome == "fail")
    unexplained = failed_in_output - {title for case in red for title in (*case.suites, case.name)}
    for (path, titles), results in children.items():
        failure = next((result for result in results if result.outcome == "fail"), None)
        outcome = CaseResult("fail" if failure or titles[-1] in unexplained else "pass", path)
        yield Case(
            "test", titles[:-1], titles[-1], replace(outcome, detail=failure.detail if failure else "")
        )


def _fits(title: str, pieces: list[str]) -> bool:
    """Whether a template, given as the text around its gaps, can yield the title."""
    if not title.startswith(pieces[0]):
        return False
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (position := title.find(piece, position)) < 0:
            return False
        position += len(piece)
    return title[position:].endswith(pieces[-1])
