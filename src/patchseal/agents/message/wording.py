"""A line of Markdown as plain sentences, in which each path is one token."""

import re

from msgspec import Struct

PATH = r"§\d+"
"""A path in `Sentence.text`: the number is its place in `Sentence.paths`."""

_MAX_LINE = 4000
_PLAIN = str.maketrans({"§": "", "\u2019": "'"})
_BULLET = re.compile(r"\s*(?:(?:[-*+•|]|\d+[.)]|#+|\[[xX]\])\s+|[^\w\s`*_./~\[(<>\"'$\\-]+\s*)*")
_LINK = re.compile(r"\[([^\[\]]*)\]\(<?([^()\s<>]*)>?\)")
_SUFFIX = r"(?::L?\d+(?:[-\u2013:,]\d+)*|#L\d+(?:C\d+)?(?:-L?\d+)?|::[\w:\[\]-]+|:[A-Za-z_][\w.]*(?:\(\))?)?"
_NAME = r"(?:[\w@+-]*(?:\.[\w-]+)*\.[A-Za-z]\w*|Makefile|Dockerfile|LICENSE|Gemfile|README|CHANGELOG)"
_BARE = rf"(?:[A-Za-z]:)?(?:[\w.~$@+…-]*[/\\])*+{_NAME}"
_QUOTED = re.compile(
    rf"((?:[A-Za-z]:)?(?:(?:[^\s/\\:*<>=|]+(?: \w+)?)?[/\\])*+{_NAME}|[\w.-]+(?:/[\w.-]+)+){_SUFFIX}"
)
_TOKEN = re.compile(
    rf"`+([^`]+)`+|https?://\S*\w|\b(?:e\.g|i\.e|etc|vs)\.|(?<![\w./\\*-])({_BARE}){_SUFFIX}(?![\w(/*])"
    r'|"[^"]* [^"]*"|“[^”]* [^”]*”'
)


class Sentence(Struct, frozen=True):
    text: str
    """In lower case, with `§N` for a path and `¤` for any other code or quotation."""
    paths: tuple[str, ...]
    line: str

    def paths_in(self, text: str) -> list[str]:
        return [self.paths[int(token[1:])] for token in re.findall(PATH, text)]


def sentences_of(line: str) -> list[Sentence]:
    paths: list[str] = []

    def token(match: re.Match[str]) -> str:
        quoted = match[1] and _QUOTED.fullmatch(match[1].strip())
        if path := (quoted[1] if quoted else match[2]):
            paths.append(path)
            # A digit that follows must not run into the path's number.
            return f"§{len(paths) - 1}" + " " * match.string[match.end() : match.end() + 1].isdigit()
        return "¤"

    def link(match: re.Match[str]) -> str:
        names_a_file = _QUOTED.fullmatch(match[1].strip("`*")) and "://" not in match[2]
        return f"`{match[2]}`" if names_a_file and _QUOTED.fullmatch(match[2]) else match[1]

    text = _BULLET.sub("", line[:_MAX_LINE], count=1).translate(_PLAIN).replace("**", "")
    text = _TOKEN.sub(token, _LINK.sub(link, re.sub(r"(?<!\w)\*(?=\w)|(?<=\w)\*(?!\w)", "", text)))
    text = re.sub(rf"['\"]({PATH})['\"]", r"\1", " ".join(text.lower().replace("\u2013", "—").split()))
    return [Sentence(part, tuple(paths), line.strip()) for part in re.split(r"(?<=[.!?]) ", text) if part]


def lone_path(line: str) -> str:
    """The path, if a line holds little else: a heading, a label or a comment that names a file."""
    bare = re.sub(r"^\s*(?://|/\*|<!--|--)|\*/\s*$|-->\s*$", "", line)
    for sentence in sentences_of(bare)[:1]:
        if re.fullmatch(rf"(?:(?:file|path|filename):? )?{PATH}:?(?: \([^()]*\))?:?", sentence.text):
            return sentence.paths[0]
    return ""
