"""What a simple command really runs, behind the launchers that people put before it."""

from __future__ import annotations

import itertools
import os
import re

from patchseal.languages.shell import Command

_KEYWORDS = frozenset({"!", "{", "if", "then", "else", "elif", "do", "while", "until"})
# Each runs a command that stands somewhere among its arguments.
_LAUNCHERS = {
    *("env", "sudo", "doas", "su", "command", "exec", "builtin", "nohup", "nice", "ionice", "time"),
    *("timeout", "stdbuf", "setsid", "xargs", "watch", "flock", "unbuffer", "busybox", "uvx", "npx"),
}
# These run such a command only after `run` or `exec`.
_MANAGERS = {
    *("uv", "pipx", "poetry", "pdm", "hatch", "pipenv", "rye", "pixi"),
    *("conda", "mamba", "micromamba", "mise", "direnv"),
}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "pwsh"}
_INTERPRETERS = {"python", "pypy", "node", "perl", "ruby"}
_TAKES_A_SCRIPT = _SHELLS | {"script", "su", "flock"}
_SEARCHERS = {"rg", "ag", "ack", "grep", "egrep", "fgrep"}
_ALWAYS_RECURSIVE = {"rg", "ag", "ack", "tar", "rsync"}
_RECURSIVE_WITH_A_FLAG = {"grep", "egrep", "fgrep", "cp", "zip", "diff", "scp"}
_OPTIONS_WITH_A_VALUE = {
    *("--from", "--with", "--spec", "--python", "--project", "--directory", "--package", "--extra"),
    *("--group", "--name", "--prefix", "--user", "--unset", "--chdir", "--signal"),
    *("-p", "-n", "-u", "-C", "-s", "-k", "-I", "-g"),
}


def name_of(word: str) -> str:
    """`/usr/bin/python3.12` is python, and `patchseal@1.0` is patchseal."""
    return re.sub(r"([@=].*|[\d.]{0,20}(\.exe)?)$", "", os.path.basename(word), count=1)


def unwrapped(words: list[str]) -> list[str]:
    """The words from the real program on. `python -m patchseal` becomes `patchseal`."""
    while words:
        name = name_of(words[0])
        if words[0] in _KEYWORDS or re.match(r"\w+=", words[0]):
            words = words[1:]
        elif name in _TAKES_A_SCRIPT and _script_option(words) is not None:
            return words
        elif name in _LAUNCHERS:
            words = _past_options(words[1:])
        elif name in _MANAGERS and (verb := next((w for w in words if w in ("run", "exec")), None)):
            words = _past_options(words[words.index(verb) + 1 :])
        elif name == "find" and (verb := next((w for w in words if w in ("-exec", "-execdir")), None)):
            words = words[words.index(verb) + 1 :]
        elif name in ("python", "pypy") and (module := _module_run_by(words)):
            words = module
        else:
            break
    return words


def scripts_of(command: Command, words: list[str]) -> list[str]:
    """The shell scripts that the unwrapped command is given to run."""
    name = name_of(words[0])
    if name == "eval":
        return [" ".join(words[1:])]
    if name in _TAKES_A_SCRIPT and (at := _script_option(words)) is not None:
        return [word for word in words[at + 1 :] if not word.startswith("-")][:1]
    if name in _SHELLS:
        return _input_of(command)
    # `env -S` and `watch` take the whole command as one word.
    return [words[0]] if len(words) < len(command.words) and " " in words[0] else []


def code_of(command: Command, words: list[str]) -> list[str]:
    """The program text that an interpreter is given to run."""
    if name_of(words[0]) not in _INTERPRETERS:
        return []
    inline = [code for flag, code in itertools.pairwise(words) if re.fullmatch(r"-\w*[ce]", flag)]
    return inline or _input_of(command)


def folders_read_by(command: Command, words: list[str]) -> list[str]:
    """The arguments that the command reads whole, with all that lies below them."""
    name, operands = name_of(words[0]), [word for word in words[1:] if not word.startswith("-")]
    if command.words[0] == "find" and name != "find":
        return list(itertools.takewhile(lambda word: not word.startswith("-"), command.words[1:]))
    has_flag = any(re.fullmatch(r"-(?>[a-zA-Z]*?[rR])[a-zA-Z]*|--recursive", word) for word in words)
    if name not in _ALWAYS_RECURSIVE and not (name in _RECURSIVE_WITH_A_FLAG and has_flag):
        return []
    if name in _SEARCHERS:
        return operands[1:] or ([] if command.piped else ["."])  # The first is the pattern.
    return operands[:-1] if name in ("cp", "scp", "rsync") else operands


def _input_of(command: Command) -> list[str]:
    source = command.piped
    if source is None:
        return command.input
    is_echoed = source.words[:1] in (["echo"], ["printf"])
    return [*command.input, *source.input, *([" ".join(_past_options(source.words[1:]))] * is_echoed)]


def _script_option(words: list[str]) -> int | None:
    return next((at for at, word in enumerate(words) if re.fullmatch(r"-[a-z]*c|-Command", word)), None)


def _past_options(words: list[str]) -> list[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or words[at][:1].isdigit()):
        # Launchers differ: `-n` takes a value in `nice`, and none in `sudo`.
        has_value = words[at] in _OPTIONS_WITH_A_VALUE and (
            words[at].startswith("--") or "patchseal" not in map(name_of, words[at + 1 : at + 2])
        )
        at += 2 if has_value else 1
    return words[at:]


def _module_run_by(words: list[str]) -> list[str]:
    for at, word in enumerate(words[1:], 1):
        if found := re.fullmatch(r"-[BEIOPSsubq]*m(.*)", word):
            module, *rest = [found[1], *words[at + 1 :]] if found[1] else words[at + 1 :] or [""]
            return [module.removesuffix(".__main__"), *rest]
        if not word.startswith("-") and words[at - 1] not in ("-X", "-W"):
            return words[at:] if name_of(word) == "patchseal" else []
    return []
