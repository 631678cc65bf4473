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

from patchseal.console.markup import text
from patchseal.console.paging import DiffLine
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
    return [
        _folded(row.text) if len(row.text) > _FOLD_AT else _marked(spans[index], changed.get(index))
        for index, row in enumerate(rows)
    ]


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


def _changed_words(rows: Sequence[DiffLine]) -> Iterator[tuple[int, tuple[int, int]]]:
    """Where lines were replaced one for one, the stretch of each that differs from its counterpart."""
    runs = [list(run) for _, run in itertools.groupby(range(len(rows)), key=lambda index: rows[index].sign)]
    for gone, come in itertools.pairwise(runs):
        if (rows[gone[0]].sign, rows[come[0]].sign) != ("-", "+") or len(gone) != len(come):
            continue
        for pair in zip(gone, come, strict=True):
            old, new = (re.findall(r"\w+|\W", rows[index].text[:_FOLD_AT]) for index in pair)
            start = _shared_start(old, new)
            end = _shared_start(old[len(start) :][::-1], new[len(start) :][::-1])
            head, tail = len("".join(start)), len("".join(end))
            if "".join([*start, *end]).strip():
                yield from ((index, (head, len(rows[index].text) - tail)) for index in pair)


def _shared_start(one: list[str], other: list[str]) -> list[str]:
    pairs = zip(one, other, strict=False)
    return [word for word, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _marked(spans: list[Span], changed: tuple[int, int] | None) -> Markup:
    if changed is None or changed[0] == changed[1]:
        return _painted(spans)
    start, stop = changed
    cuts = ((0, start), (start, stop), (stop, _FOLD_AT))
    return Markup("{}<mark>{}</mark>{}").format(*(_painted(_between(spans, *cut)) for cut in cuts))


def _between(spans: list[Span], start: int, stop: int) -> list[Span]:
    offsets = itertools.accumulate((len(piece) for _, piece in spans), initial=0)
    return [
        (name, piece[max(start - offset, 0) : max(stop - offset, 0)])
        for (name, piece), offset in zip(spans, offsets, strict=False)
    ]


def _painted(spans: list[Span]) -> Markup:
    html = []
    for name, run in itertools.groupby((span for span in spans if span[1]), key=lambda span: span[0]):
        shown = text("".join(piece for _, piece in run))
        html.append(f'<span class="{name}">{shown}</span>' if name else shown)
    return Markup("".join(html))


def _folded(line: str) -> Markup:
    return Markup('{}<details class="rest"><summary>{:,} more characters</summary>{}</details>').format(
        text(line[:_FOLD_AT]), len(line) - _FOLD_AT, visible(line[_FOLD_AT:], keep="\t")
    )
