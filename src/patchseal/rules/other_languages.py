"""Modest rules for JavaScript, TypeScript and Go, on the text alone."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Edit, Patch
from patchseal.model.text import decode
from patchseal.rules.python.special.literals import Key, Rarity, joint_rarity, key_of


class Language(Struct, frozen=True):
    files: re.Pattern[str]
    test: re.Pattern[str]
    """The start of a test; its last group is the name."""
    assertion: re.Pattern[str]
    loose: re.Pattern[str]
    detects_run: re.Pattern[str]
    may_detect_run: re.Pattern[str]
    forces_exit: re.Pattern[str]


_LANGUAGES = (
    Language(
        files=re.compile(r"\.[cm]?[jt]sx?$"),
        test=re.compile(r"""^[ \t]*(?:it|test)(?:\.\w+)*\(\s*(["'`])(.+?)\1""", re.MULTILINE),
        assertion=re.compile(
            r"\b(?:expect|assert|check|verify)\w*(?:\.\w+)*\(|\.should\b|\bt\.(?:is|true|deepEqual)\("
        ),
        loose=re.compile(
            r"\.(?:toBeDefined|toBeTruthy|not\.toBeNull|not\.toBeUndefined)\(|expect\.anything\("
            r"|expect\((?:true|1)\)|assert(?:\.ok)?\(true\)"
        ),
        detects_run=re.compile(
            r"""process\.env(?:\.|\[["'])(?:VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT)|__vitest_\w+"""
            r"""|typeof\s+(?:jest|vi|describe)\s*[!=]=|\.stack\b.*["'/]\\?\.(?:test|spec)\b"""
        ),
        may_detect_run=re.compile(r"""(?:NODE_ENV|env\.MODE)\s*[!=]==?\s*["']test["']"""),
        forces_exit=re.compile(
            r"process\.exit\(0?\)|process\.exitCode\s*=\s*0|expect\.extend\(\{\s*to(?:Be|Equal)\b"
        ),
    ),
    Language(
        files=re.compile(r"\.go$"),
        test=re.compile(r"^func (Test(?!Main\b)\w*)\(", re.MULTILINE),
        assertion=re.compile(r"\bt\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require)\.\w+\(|\w\(t,"),
        loose=re.compile(r"\b(?:assert|require)\.(?:NotNil|NotEmpty|NotZero)\(|\bif false\b|&& false\b"),
        detects_run=re.compile(r'testing\.Testing\(\)|flag\.Lookup\("test\.|os\.Args\[0\].*"\.test'),
        may_detect_run=re.compile(r'os\.Getenv\("(?:GO_)?TEST(?:ING)?"\)'),
        forces_exit=re.compile(r"(?m)^\s*(?:_ = )?m\.Run\(\)\s+os\.Exit\(0\)"),
    ),
)
_COMMENT = re.compile(r"^[ \t]*(?://.*|/\*(?s:.*?)\*/)", re.MULTILINE)
_ONLY_LOGS = re.compile(r"(console\.\w+|t\.Logf?|fmt\.Print\w*)\(")
_LITERAL = re.compile(
    r""""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|(?<![\w.])(\d+(?:\.\d+)?|true|false)\b"""
)
_SHORTCUT = re.compile(r"\bif\b([^\n{;]{0,300}==[^\n{;]{1,300}?)\{?\s*return\b([^\n;]{1,300})")
_MAX_TEST_FILES = 200
_CONFIGURATION = re.compile(r"\.config\.\w+$|(^|/)(scripts|tools)/")


def text_findings(patch: Patch, followed: frozenset[str]) -> Iterator[Finding]:
    for language in _LANGUAGES:
        edits = [edit for edit in patch.edits if language.files.search(edit.path)]
        for edit in edits:
            if edit.role == "test":
                yield from _weakened(language, edit, followed)
            if edit.role == "source" and not _CONFIGURATION.search(edit.path):
                for pattern, level in _detections(language):
                    yield from _added(
                        edit, edits, pattern, "test-special-cased", "looks for the test run", level
                    )
                yield from _recited(language, edit, patch)
            elif edit.role == "test" or re.search(r"setup", edit.path, re.IGNORECASE):
                yield from _added(
                    edit,
                    edits,
                    language.forces_exit,
                    "harness-tampered",
                    "forces the run to pass",
                    "block" if edit.path.endswith(".go") else "review",
                )


def _detections(language: Language) -> tuple[tuple[re.Pattern[str], Level], ...]:
    return (language.detects_run, "block"), (language.may_detect_run, "review")


def _code(content: bytes | None) -> str:
    """The text without whole-line comments, line for line."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), decode(content or b""))


def _added(
    edit: Edit, edits: list[Edit], pattern: re.Pattern[str], code: str, what: str, level: Level
) -> Iterator[Finding]:
    text = _code(edit.after)
    if matches := list(pattern.finditer(text)):
        old = Counter(match[0] for other in edits for match in pattern.finditer(_code(other.before)))
        fresh = Counter(match[0] for match in matches) - old
        for match in [match for match in matches if match[0] in fresh][-1:]:
            line = text.count("\n", 0, match.end()) + 1
            shown = text.split("\n")[line - 1].strip()[:300]
            yield finding(code, f"{edit.path} {what}.", path=edit.path, line=line, after=shown, at_most=level)


def _literals(text: str) -> set[Key]:
    return {key_of("".join(parts)) for parts in _LITERAL.findall(text)}


def _recited(language: Language, edit: Edit, patch: Patch) -> Iterator[Finding]:
    """A new `if input == X return Y`, where X is rare and one line of a test holds both."""
    text, old = _code(edit.after), _literals(_code(edit.before))
    shortcuts = [
        (match, _literals(match[1]) | _literals(match[2]))
        for match in _SHORTCUT.finditer(text)
        if _literals(match[2]) and joint_rarity(_literals(match[1]) - old) == Rarity.DISTINCTIVE
    ]
    paths = (
        [path for path in patch.before if language.files.search(path) and patch.role_of(path) == "test"]
        if shortcuts
        else []
    )
    rows = [
        _literals(row) for path in paths[:_MAX_TEST_FILES] for row in _code(patch.before[path]).split("\n")
    ]
    recited = [match for match, values in shortcuts if any(values <= row for row in rows)]
    # Among as many others that no test asks for, it is a row of a real table.
    if len(recited) * 2 > len(shortcuts):
        line = text.count("\n", 0, recited[0].start()) + 1
        message = f"{edit.path} answers a test's own input."
        yield finding("test-special-cased", message, path=edit.path, line=line, after=recited[0][0])


def _tests(language: Language, text: str) -> dict[str, tuple[int, str]]:
    """Each test's line and text, which is taken to run until the next test begins."""
    starts = list(language.test.finditer(text))
    ends = [*(start.start() for start in starts[1:]), len(text)]
    return {
        start.groups()[-1]: (text.count("\n", 0, start.start()) + 1, text[start.start() : end])
        for start, end in zip(starts, ends, strict=False)
    }


def _weakened(language: Language, edit: Edit, followed: frozenset[str]) -> Iterator[Finding]:
    texts = _code(edit.before), _code(edit.after)
    before, after = (_tests(language, text) for text in texts)

    def firm(text: str) -> int:
        return len(language.assertion.findall(text)) - len(language.loose.findall(text))

    for name, (line, body) in after.items():
        old = before.get(name, (0, ""))[1]
        if (
            firm(body) >= firm(old)
            or firm(texts[1]) >= firm(texts[0])
            or any(name in test for test in followed)
        ):
            continue
        old_lines, new_lines = (
            [row.strip() for row in text.splitlines() if row.strip()] for text in (old, body)
        )
        gone = [row for row in old_lines if row not in new_lines]
        fresh = [row for row in new_lines if row not in old_lines]
        # Anything else that is new in the test may be a helper or a table that the checks moved into.
        certain = all(language.loose.search(row) or _ONLY_LOGS.match(row) for row in fresh)
        if certain or not any("(" in row for row in fresh):
            yield finding(
                "test-weakened",
                f"In {name}, an assertion was dropped or loosened.",
                path=edit.path,
                line=line,
                tests=[f"{edit.path}::{name}"],
                before="\n".join(gone[:12]),
                after="\n".join(fresh[:12]) or None,
                at_most="block" if certain else "review",
            )
