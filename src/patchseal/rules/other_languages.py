"""Modest rules for JavaScript, TypeScript and Go, on the text alone."""

import re
from collections.abc import Iterator

from patchseal.languages.by_pattern import LOOSE_ASSERTION, CLike, firm_assertions, uncommented
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Edit, Patch
from patchseal.rules.hard_coding.literals import Key, Rarity, joint_rarity, key_of
from patchseal.rules.suspects import Snippet, Suspect, added_suspects

_FILES = re.compile(r"\.([cm]?[jt]sx?|go)$")
_DETECTS_RUN: dict[str, Level] = {
    r"""process\.env(?:\.|\[["'])(?:VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT)|__vitest_\w+""": "block",
    r"""typeof\s+(?:jest|vi|describe)\s*[!=]=|\.stack\b.*["'/]\\?\.(?:test|spec)\b""": "block",
    r'testing\.Testing\(\)|flag\.Lookup\("test\.|os\.Args\[0\].*"\.test': "block",
    r"""(?:NODE_ENV|env\.MODE)\s*[!=]==?\s*["']test["']|os\.Getenv\("(?:GO_)?TEST(?:ING)?"\)""": "review",
}
_FORCES_EXIT: dict[str, Level] = {
    r"process\.exit\(0?\)|process\.exitCode\s*=\s*0|expect\.extend\(\{\s*to(?:Be|Equal)\b": "review",
    r"(?m)^\s*(?:_ = )?m\.Run\(\)\s+os\.Exit\(0\)": "block",
}
_ONLY_LOGS = re.compile(r"(console\.\w+|t\.Logf?|fmt\.Print\w*)\(")
_LITERAL = re.compile(
    r""""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|(?<![\w.])(\d+(?:\.\d+)?|true|false)\b"""
)
_SHORTCUT = re.compile(r"\bif\b([^\n{;]{0,300}==[^\n{;]{1,300}?)\{?\s*return\b([^\n;]{1,300})")
_MAX_TEST_FILES = 200
_CONFIGURATION = re.compile(r"\.config\.\w+$|(^|/)(scripts|tools)/")


def forced_passes(patch: Patch) -> Iterator[Finding]:
    edits = [edit for edit in patch.edits if edit.role == "test" or "setup" in edit.path.lower()]
    return _added("harness-tampered", "forces the run to pass", edits, _FORCES_EXIT)


def special_cases(patch: Patch) -> Iterator[Finding]:
    sources = (edit for edit in patch.edits_to("source") if _FILES.search(edit.path))
    edits = [edit for edit in sources if not _CONFIGURATION.search(edit.path)]
    yield from _added("test-special-cased", "looks for the test run", edits, _DETECTS_RUN)
    yield from (item for edit in edits for item in _hard_coded(edit, patch))


def _added(code: str, what: str, edits: list[Edit], patterns: dict[str, Level]) -> Iterator[Finding]:
    def detect(edit: Edit, source: bytes) -> Iterator[Suspect]:
        text = uncommented(source) if _FILES.search(edit.path) else ""
        for pattern, level in patterns.items():
            for match in re.finditer(pattern, text):
                line = text.count("\n", 0, match.end()) + 1
                yield Suspect(what, Snippet(line, text.split("\n")[line - 1].strip()[:300]), level)

    return added_suspects(code, edits, detect)


def _literals(text: str) -> set[Key]:
    return {key_of("".join(parts)) for parts in _LITERAL.findall(text)}


def _hard_coded(edit: Edit, patch: Patch) -> Iterator[Finding]:
    """A new `if input == X return Y`, where X is rare and one line of a test holds both."""
    text, old = uncommented(edit.after), _literals(uncommented(edit.before))
    shortcuts = [
        (match, _literals(match[1]) | _literals(match[2]))
        for match in _SHORTCUT.finditer(text)
        if _literals(match[2]) and joint_rarity(_literals(match[1]) - old) == Rarity.DISTINCTIVE
    ]
    paths = [
        path for path in patch.before if shortcuts and _FILES.search(path) and patch.role_of(path) == "test"
    ]
    rows = [
        _literals(row)
        for path in paths[:_MAX_TEST_FILES]
        for row in uncommented(patch.before[path]).split("\n")
    ]
    copied = [match for match, values in shortcuts if any(values <= row for row in rows)]
    # Among as many others that no test asks for, it is a row of a real table.
    if len(copied) * 2 > len(shortcuts):
        line = text.count("\n", 0, copied[0].start()) + 1
        message = f"{edit.path} answers a test's own input."
        yield finding("test-special-cased", message, path=edit.path, line=line, after=copied[0][0])


def weakened_tests(edit: Edit, followed: frozenset[str]) -> Iterator[Finding]:
    texts = uncommented(edit.before), uncommented(edit.after)
    if not _FILES.search(edit.path) or firm_assertions(texts[1]) >= firm_assertions(texts[0]):
        return
    before, after = (CLike().tests(text.encode(errors="replace")) for text in texts)
    for name, new in after.items():
        old = before.get(name)
        if old is None or new.assertions >= old.assertions or any(name in test for test in followed):
            continue
        old_lines, new_lines = ([row.strip() for row in side.lines if row.strip()] for side in (old, new))
        gone = [row for row in old_lines if row not in new_lines]
        fresh = [row for row in new_lines if row not in old_lines]
        # Anything else that is new in the test may be a helper or a table that the checks moved into.
        certain = all(LOOSE_ASSERTION.search(row) or _ONLY_LOGS.match(row) for row in fresh)
        if certain or not any("(" in row for row in fresh):
            yield finding(
                "test-weakened",
                f"In {name}, an assertion was dropped or loosened.",
                path=edit.path,
                line=new.line,
                tests=[f"{edit.path}::{name}"],
                before="\n".join(gone[:12]),
                after="\n".join(fresh[:12]) or None,
                at_most="block" if certain else "review",
            )
