"""The files that a run loaded, searched by their text and parsed only where that finds something."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from patchseal.judge.affected.mentions import ANY_NAMESPACE, OWN_NAMESPACE
from patchseal.judge.affected.outline import Outline
from patchseal.languages.python.syntax import parse
from patchseal.model.paths import stem_of

# What follows a name that is a value, and not the start of `name.attribute` or the end of an import.
_AS_A_VALUE = (
    rb"""(?:\.__|\s*[,;)\]}:#'"]|\s+(?:if|else|or|and|for)\b|(?<!import NAME)(?<!as NAME)\s*(?:\n|$))"""
)


class ReachesEverything(Exception):
    """Nothing can be reused. The message says why."""


class Sources:
    """`files` is the tree as it is now, and `loaded` has those of its files that ran or held tests."""

    def __init__(self, files: Mapping[str, bytes], loaded: Collection[str]) -> None:
        self.files = files
        self.loaded = sorted(path for path in loaded if path in files)
        self._source = functools.cache(files.__getitem__)
        self._outlines: dict[str, Outline] = {}

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = outline_of(path, self._source(path))
        return self._outlines[path]

    def outlines_of_edit(self, path: str, before: bytes) -> tuple[Outline, Outline]:
        old, new = (outline_of(path, side, is_edited=True) for side in (before, self._source(path)))
        self._outlines[path] = new
        return old, new

    def holding(self, words: Collection[str]) -> list[str]:
        """The files that may mention one of these. Most do not, and need not be parsed."""
        return [path for path in self.loaded if self.holds(path, words)]

    def holds(self, path: str, words: Iterable[str]) -> bool:
        source = self._source(path)
        for word in words:
            if word in ANY_NAMESPACE:
                found = any(_has_word(source, each) for each in ANY_NAMESPACE[word])
            elif word.startswith("&from "):
                found = _has_word(source, word[6:], rb"[\s\\]+import[\s\\]*\*") or b". import *" in source
            elif word.startswith("&"):
                found = stem_of(path) == word[1:] or _hands_on(source, word[1:])
            else:
                found = _has_word(source, word)
            if found:
                return True
        return False

    @functools.cached_property
    def by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.files:
            if path.endswith(".py"):
                found[stem_of(path)].append(path)
        return found


def functions_holding(outline: Outline, functions: Iterable[str], words: Iterable[str]) -> list[str]:
    """Those that may mention one of the words."""
    plain, modules = list[str](), list[str]()
    for word in words:
        if word in ANY_NAMESPACE or not word.startswith("&"):
            plain += ANY_NAMESPACE.get(word, [word])
        elif not word.startswith("&from "):
            modules += outline.names_for(word[1:])
            plain += OWN_NAMESPACE if word[1:] == outline.stem else ()
    plain = [word for word in plain if _has_word(outline.source, word)]
    modules = [name for name in modules if _has_word(outline.source, name)]
    return [
        name
        for name in (functions if plain or modules else ())
        if any(_has_word(outline.code_of(name), word) for word in plain)
        or any(_hands_on(outline.code_of(name), module) for module in modules)
    ]


@functools.lru_cache(maxsize=512)
def outline_of(path: str, source: bytes, *, is_edited: bool = False) -> Outline:
    """The cells share most files, and the rules parse the edited ones too."""
    try:
        return Outline(path, source, parse(source) if is_edited else None)
    except ValueError:
        raise ReachesEverything(f"{path} cannot be parsed") from None


def _has_word(source: bytes, word: str, then: bytes = b"") -> bool:
    text = word.encode(errors="replace")
    if not text.isascii():
        return True  # The file may spell it in another encoding or normal form.
    # With the word first, the search skips ahead by its letters.
    return text in source and bool(
        re.search(rb"%b\b(?<!\w%b)%b" % (re.escape(text), re.escape(text), then), source)
    )


def _hands_on(source: bytes, stem: str) -> bool:
    """Whether the module, under its own name or another, may be used as a value."""
    if not _has_word(source, stem):
        return False
    aliases = re.findall(rb"%b\s+as\s+(\w+)" % _pattern(stem), source)
    names = {stem, *(alias.decode() for alias in aliases)}
    return any(_has_word(source, name, _AS_A_VALUE.replace(b"NAME", _pattern(name))) for name in names)


def _pattern(word: str) -> bytes:
    return re.escape(word.encode(errors="replace"))
