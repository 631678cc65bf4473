"""Languages that are read with regular expressions."""

import functools
import re

from patchseal.languages.language import Definition, Language
from patchseal.model.text import decode, lines_in

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
# `//go:build` and the like are directives, not comments.
_C_TOKEN = re.compile(rf"(//(?!go:| ?\+build|/ ?<)[^\n]*|/\*.*?\*/)|({_STRING}|\w+|\+\+|--|\S)", re.DOTALL)
_TITLE = re.compile(r"""^\s*(?:func (Test(?!Main\b)\w*)\(|(?:it|test)(?:\.\w+)*\(\s*(["'`])(.+?)\2)""")
_ASSERTION = re.compile(
    r"\b(?:expect|assert|check|verify)\w*(?:\.\w+)*\(|\.should\b|\bt\.(?:is|true|deepEqual)\("
    r"|\bt\.(?:Error|Fatal|Fail)\w*\(|\brequire\.\w+\(|\w\(t,"
)
LOOSE_ASSERTION = re.compile(
    r"\.(?:toBeDefined|toBeTruthy|not\.toBeNull|not\.toBeUndefined)\(|expect\.anything\("
    r"|expect\((?:true|1)\)|assert(?:\.ok)?\(true\)"
    r"|\b(?:assert|require)\.(?:NotNil|NotEmpty|NotZero)\(|\bif false\b|&& false\b"
)
_COMMENT = re.compile(r"^[ \t]*(?://.*|/\*(?s:.*?)\*/)", re.MULTILINE)


class CLike(Language):
    def tests(self, source: bytes) -> dict[str, Definition]:
        return _tests(source)

    def tokens(self, source: bytes) -> list[str]:
        return [token for _, token in _C_TOKEN.findall(decode(source)) if token]


class HashCommented(Language):
    def tokens(self, source: bytes) -> list[str]:
        lines = (line.rstrip(" \t") for line in decode(source).split("\n"))
        return [line for line in lines if line.strip() and not line.lstrip().startswith("#")]


def uncommented(source: bytes | None) -> str:
    """The text without whole-line comments, line for line."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), decode(source or b""))


def firm_assertions(text: str) -> int:
    return len(_ASSERTION.findall(text)) - len(LOOSE_ASSERTION.findall(text))


@functools.lru_cache(maxsize=512)
def _tests(source: bytes) -> dict[str, Definition]:
    """A test runs until the indentation is back at its own."""
    found, lines, code = {}, lines_in(source), uncommented(source).split("\n")
    for index, line in enumerate(lines):
        if title := _TITLE.match(line[:400]):
            end = index + 1
            while end < len(lines) and (not lines[end].strip() or _indent(lines[end]) > _indent(line)):
                end += 1
            body = "".join("".join([line[title.end() :], *lines[index + 1 : end]]).split())
            assertions = firm_assertions("\n".join(code[index:end]))
            found[title[1] or title[3]] = Definition(index + 1, tuple(lines[index:end]), body, assertions)
    return found


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
