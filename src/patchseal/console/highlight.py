"""Colour for a diff's rows. It is only ever decoration: a row's text is the same with it and without."""

import functools
import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence

from markupsafe import Markup
from pygments.lexer import Lexer  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]
from pygments.token import Token  # type: ignore[import-untyped]

from patchseal.console.markup import styled
from patchseal.console.paging import DiffLine
from patchseal.model.alignment import changes_between, shared_start
from patchseal.model.text import visible

# A short list of well-worn lexers, since the patch chooses both the file's name and what they are fed.
_ENDINGS = {
    "bash": "sh bash zsh",
    "c": "c h",
    "cpp": "cc cpp cxx hpp hh",
    "csharp": "cs",
    "css": "css",
    "docker": "dockerfile",
    "go": "go",
    "html": "html htm",
    "ini": "ini cfg",
    "java": "java",
    "javascript": "js mjs cjs jsx",
    "json": "json",
    "kotlin": "kt kts",
    "make": "makefile mk",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "sql": "sql",
    "swift": "swift",
    "toml": "toml",
    "typescript": "ts tsx mts",
    "xml": "xml svg",
    "yaml": "yml yaml",
}
_LANGUAGES = {ending: language for language, endings in _ENDINGS.items() for ending in endings.split()}
_CLASSES = (
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Operator.Word, "k"),
    (Token.String, "s"),
    (Token.Number, "n"),
    (Token.Name.Builtin, "n"),
    (Token.Name.Function, "f"),
    (Token.Name.Class, "f"),
    (Token.Name.Decorator, "f"),
    (Token.Name.Tag, "f"),
)
_LONGEST_LEXED_LINE = 400
_FOLD_AT = 2000
_MARGIN = 80
_MOST_WINDOWS = 20
_MOST_LINES_TRIED = 4
_WORD = re.compile(r"\w{1,80}|\W")

Stretch = tuple[int, int]
Span = tuple[str, str]
"""A CSS class, and the text that has it."""


def highlighted(path: str, rows: Sequence[DiffLine], *, colour: bool = True) -> list[Markup]:
    """Each row's text as HTML."""
    spans = [[("", row.text)] for row in rows]
    language = _LANGUAGES.get(posixpath.basename(path).rpartition(".")[2].lower())
    if colour and language:
        for side in _sides(rows):
            lexed = _lexed(_lexer(language), [rows[index].text for index in side])
            for index, found in zip(side, lexed, strict=False):
                if "".join(piece for _, piece in found) == rows[index].text:
                    spans[index] = found
    changed = dict(_changed_words(rows))
    return [_line(spans[index], changed.get(index, [])) for index in range(len(rows))]


def marked_pair(before: str | None, after: str | None) -> tuple[Markup, Markup]:
    """The two sides of a finding's excerpt, with the words that differ marked."""
    old, new = (side.split("\n") if side else [] for side in (before, after))
    rows = highlighted("", [*(DiffLine("-", line) for line in old), *(DiffLine("+", line) for line in new)])
    return Markup("\n").join(rows[: len(old)]), Markup("\n").join(rows[len(old) :])


@functools.cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, startinline=True)


def _sides(rows: Sequence[DiffLine]) -> Iterator[list[int]]:
    """The old rows and the new rows of each hunk, since each side is a text of its own."""
    for _, group in itertools.groupby(range(len(rows)), key=lambda index: rows[index].sign == "@"):
        hunk = list(group)
        for sign in "-+":
            if any(rows[index].sign == sign for index in hunk):
                yield [index for index in hunk if rows[index].sign in (sign, " ")]


def _lexed(lexer: Lexer, lines: list[str]) -> list[list[Span]]:
    source = "".join(f"{line}\n" if len(line) <= _LONGEST_LEXED_LINE else "\n" for line in lines)
    found: list[list[Span]] = [[]]
    for _, token, value in lexer.get_tokens_unprocessed(source):
        for index, piece in enumerate(value.split("\n")):
            if index:
                found.append([])
            found[-1].append((_class_of(token), piece))
    return found


@functools.cache
def _class_of(token: tuple[str, ...]) -> str:
    return next((name for family, name in _CLASSES if token in family), "")


def _changed_words(rows: Sequence[DiffLine]) -> Iterator[tuple[int, list[Stretch]]]:
    """For each line that replaced a similar one, and for that one, the stretches that differ."""
    lines = (index for index, row in enumerate(rows) if row.sign != "\\")
    runs = [list(run) for _, run in itertools.groupby(lines, key=lambda index: rows[index].sign)]
    for gone, come in itertools.pairwise(runs):
        if (rows[gone[0]].sign, rows[come[0]].sign) != ("-", "+"):
            continue
        is_one_for_one, start = len(gone) == len(come), 0
        for place, old in enumerate(gone):
            near = [place] if is_one_for_one else range(start, min(start + _MOST_LINES_TRIED, len(come)))
            for other in near:
                before, after = rows[old].text, rows[come[other]].text
                if found := _differences(before, after, 0.25 if is_one_for_one else 0.6):
                    yield from zip((old, come[other]), found, strict=True)
                    start = other + 1
                    break


def _differences(before: str, after: str, least_shared: float) -> tuple[list[Stretch], list[Stretch]] | None:
    """None where the lines have so little in common that marks would only distract."""
    head = shared_start(before, after)
    tail = shared_start(before[head:][::-1], after[head:][::-1])
    # Only the middle is cut into words, with room for a whole word at each end.
    head, tail = max(head - _MARGIN, 0), max(tail - _MARGIN, 0)
    words = [_WORD.findall(side, head, len(side) - tail) for side in (before, after)]
    old, new = (list(itertools.accumulate(map(len, side), initial=head)) for side in words)
    changes = changes_between(*words)
    gone = [(old[each.old_start], old[each.old_end]) for each in changes if each.old_start < each.old_end]
    come = [(new[each.new_start], new[each.new_end]) for each in changes if each.new_start < each.new_end]
    size = len(before.strip()) + len(after.strip())
    changed = sum(stop - start for start, stop in (*gone, *come))
    return (gone, come) if changed <= (1 - least_shared) * size else None


def _line(spans: list[Span], changed: list[Stretch]) -> Markup:
    line = "".join(piece for _, piece in spans)
    if len(line) <= _FOLD_AT:
        return _painted(spans, changed)
    # Of a very long line only the start and the surroundings of its changes are in view.
    wanted = [
        (start - _MARGIN, min(stop, start + _FOLD_AT) + _MARGIN) for start, stop in changed[:_MOST_WINDOWS]
    ]
    html, done = [], 0
    for start, stop in [(0, _MARGIN if changed else _FOLD_AT), *wanted, (len(line), len(line))]:
        if start - done > _MARGIN or (start == len(line) > done):
            fold = Markup('<details class="rest"><summary>{:,} more characters</summary>{}</details>')
            html.append(fold.format(start - done, visible(line[done:start], keep="\t")))
            done = start
        marks = [(first - done, last - done) for first, last in changed if first < stop and last > done]
        html.append(_painted([("", line[done:stop])], marks))
        done = max(done, min(stop, len(line)))
    return Markup("").join(html)


def _painted(spans: list[Span], changed: list[Stretch]) -> Markup:
    styles = [(False, name) for name, piece in spans for _ in piece]
    for start, stop in changed:
        part = slice(max(start, 0), stop)
        styles[part] = [(True, name) for _, name in styles[part]]
    return styled("".join(piece for _, piece in spans), styles)
