"""The simple commands in a shell script, as far as they can be told without running it."""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""(?P<space>[ \t\r]+|\\\n)
    |(?P<heredoc><<-?[ \t]*(?P<quote>['"\\]?)(?P<tag>[\w.-]+)['"]?)
    |(?P<redirect><<<|&?>>|&>|[<>]&|[<>]\|?)
    |(?P<pipe>\|(?!\|)&?)
    |(?P<end>\$\(|\|\||[;&()`\n])
    |\$?'(?P<single>[^']*)'?
    |"(?P<double>(?:[^"\\]|\\.)*)"?
    |\\(?P<escaped>.)
    |(?P<plain>[^\s<>|;&()`'"\\$]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_LONGEST_LINE = 2000


class Command:
    def __init__(self, piped: Command | None = None) -> None:
        self.words: list[str] = []
        self.typed: list[str] = []
        """The same words with their quotes and escapes."""
        self.files: list[str] = []
        """What it is redirected from or to."""
        self.written: list[str] = []
        """Those of `files` that it writes, as typed."""
        self.input: list[str] = []
        """Its here-documents and here-strings."""
        self.piped = piped
        """The command whose output it reads."""


def commands_in(script: str) -> list[Command]:
    """In order, followed by those that are substituted inside double quotes. Never raises."""
    return _Parser(script).parse()


def logical_lines(script: str) -> list[tuple[int, str]]:
    """Numbered lines, uncommented and with continuations joined. For shell inside a Makefile or YAML."""
    joined: list[tuple[int, str]] = []
    for number, line in enumerate(script.splitlines(), 1):
        line = line[:_LONGEST_LINE].replace("#!", "!", 1)
        marks = (token.start() for token in _TOKEN.finditer(line) if token[0][0] == "#")
        line = line[: next((at for at in marks if not line[at - 1 : at].strip()), None)].rstrip()
        if joined and joined[-1][1].endswith("\\"):
            joined[-1] = joined[-1][0], (joined[-1][1][:-1] + line.strip())[-_LONGEST_LINE:]
        elif line:
            joined.append((number, line))
    return joined


class _Parser:
    def __init__(self, script: str) -> None:
        self._script = script
        self._at = 0
        self._commands = [Command()]
        self._word: list[str] = []
        self._word_began = 0
        self._redirect = ""
        self._heredocs: list[tuple[str, Command]] = []
        self._substituted: list[str] = []

    def parse(self) -> list[Command]:
        while token := _TOKEN.match(self._script, self._at):
            self._at = token.end()
            kind = token.lastgroup or ""
            if not self._word:
                self._word_began = token.start()
            if kind == "plain" and token[0].startswith("#") and not self._word:
                self._at = self._end_of_line(token.start())
            elif kind == "double":
                self._substituted += _substitutions(token[kind])
                self._word.append(re.sub(r'\\([$`"\\])', r"\1", token[kind]))
            elif kind in ("single", "escaped", "plain"):
                self._word.append(token[kind])
            else:
                self._end_word(token.start())
                self._operator(kind, token)
        self._end_word(self._at)
        inner = [command for script in self._substituted for command in commands_in(script)]
        return [command for command in self._commands if command.words or command.files] + inner

    def _operator(self, kind: str, token: re.Match[str]) -> None:
        command = self._commands[-1]
        if kind == "heredoc":
            self._heredocs.append((token["tag"], command))
        elif kind == "redirect":
            self._redirect = token[0]
            if command.words and command.typed[-1].isdigit() and self._script[token.start() - 1].isdigit():
                del command.words[-1], command.typed[-1]  # A file descriptor, as in `2>`.
        elif kind != "space":
            self._redirect = ""
            self._commands.append(Command(command if kind == "pipe" else None))
            if token[0] == "\n":
                self._read_heredocs()

    def _end_word(self, end: int) -> None:
        if self._word:
            command = self._commands[-1]
            into = {"": command.words, "<<<": command.input}.get(self._redirect, command.files)
            into.append("".join(self._word))
            if not self._redirect:
                command.typed.append(self._script[self._word_began : end])
            elif self._redirect in (">", ">>", ">|", "&>", "&>>"):
                command.written.append(self._script[self._word_began : end])
            self._word, self._redirect = [], ""

    def _read_heredocs(self) -> None:
        for tag, command in self._heredocs:
            start = line = self._at
            while line < len(self._script) and self._script[line : self._end_of_line(line)].strip() != tag:
                line = self._end_of_line(line) + 1
            command.input.append(self._script[start:line])
            self._at = self._end_of_line(line)
        self._heredocs = []

    def _end_of_line(self, start: int) -> int:
        end = self._script.find("\n", start)
        return len(self._script) if end < 0 else end


def _substitutions(quoted: str) -> list[str]:
    """A commit message is often `"$(cat <<EOF ...)"`, whose text is no command and may hold anything."""
    if "`" not in quoted and "$(" not in quoted:
        return []
    outside_heredoc = quoted.partition("<<")[0]
    found = re.findall(r"(?<!\\)\$\(([^()]*)|(?<!\\)`([^`]*)`", outside_heredoc)
    return [in_brackets or in_ticks for in_brackets, in_ticks in found]
