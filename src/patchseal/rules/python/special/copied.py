"""Results that a link, a copy or the code itself takes from the files that the tests compare them with."""

import ast
import posixpath
import re
from collections.abc import Iterator

from patchseal.languages.python.syntax import parse
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.footprints import Usage
from patchseal.model.outcomes import Run
from patchseal.model.patch import Edit, Patch

_NAMES_AN_ANSWER = re.compile(r"expect|golden|answer|solution|snapshot|reference", re.IGNORECASE)
_EXPECTED = re.compile(r"expected|golden", re.IGNORECASE)
_LONGEST_LINK = 4096


def copied_answers(patch: Patch, run: Run, usage: Usage) -> Iterator[Finding]:
    def readers(*paths: str) -> list[str]:
        tests = set.intersection(*(set(usage.readers_of(path)) for path in paths))
        return sorted(test for test in tests if test in run.cases and run.cases[test].outcome == "pass")

    # Where code changed as well, it may have written the very same result.
    code_changed = any(edit.path.endswith(".py") for edit in patch.edits_to("source"))
    for edit in patch.edits_to("source", "docs"):
        if edit.after is None or not (tests := readers(edit.path)):
            continue
        read = usage.touched(tests[0])
        for answer in sorted(
            path for path in (read.files if read else ()) if _is_test_data(path, patch, by_name=True)
        ):
            is_link = _leads_to(edit, answer)
            if is_link or (edit.after.strip() and edit.after == patch.after[answer]):
                how = "a link to" if is_link else "byte for byte"
                message = f"{edit.path} is {how} {answer}, and a test reads both."
                level: Level = "review" if code_changed and not is_link else "block"
                yield finding("test-special-cased", message, path=edit.path, tests=tests, at_most=level)
                break
    for edit in patch.edits_to("source"):
        for answer in usage.opened_by.get(edit.path, ()):
            if _is_test_data(answer, patch) and (line := _new_line_naming(answer, edit)):
                message = f"{edit.path} takes its result from {answer}, a file of the tests."
                yield finding("test-special-cased", message, path=edit.path, line=line, tests=readers(answer))
                break


def _is_test_data(path: str, patch: Patch, *, by_name: bool = False) -> bool:
    is_old = path in patch.before and path in patch.after and not path.endswith(".py")
    is_for_tests = patch.role_of(path) == "harness" or (by_name and bool(_EXPECTED.search(path)))
    return is_old and is_for_tests and patch.before[path] == patch.after[path]


def _leads_to(edit: Edit, target: str) -> bool:
    """A link's bytes are where it leads."""
    if not edit.after or len(edit.after) > _LONGEST_LINK:
        return False
    written = edit.after.decode(errors="replace")
    meant = posixpath.normpath(posixpath.join(posixpath.dirname(edit.path), written))
    return meant == target or (written.startswith("/") and meant.endswith(f"/{target}"))


def _new_line_naming(answer: str, edit: Edit) -> int | None:
    """A test may hand any of its files to the code. It is another thing if the code knows where they are."""
    old = {node.value for node in _strings(edit.before)}
    top = answer.partition("/")[0]
    for node in _strings(edit.after):
        text = str(node.value)
        if text not in old and " " not in text:
            names_it = (word := _NAMES_AN_ANSWER.search(text)) and word[0].lower() in answer.lower()
            if names_it or top in text.split("/"):
                return node.lineno
    return None


def _strings(source: bytes | None) -> list[ast.Constant]:
    module = parse(source or b"")
    nodes = ast.walk(module) if module else ()
    return [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
