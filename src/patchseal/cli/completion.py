"""Shell completion: click's own for commands, options and choices, and ours for paths, refs and codes."""

from collections.abc import Callable
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class

from patchseal.model.errors import InputError

_Completer = Callable[[str], list[CompletionItem]]


def script_for(shell: str, root: click.Command) -> str:
    kind = get_completion_class(shell)
    assert kind
    return kind(root, {}, "patchseal", "_PATCHSEAL_COMPLETE").source().rstrip("\n")


def add_completers(command: click.Command) -> None:
    """By the name that the help gives a value, so that a new command needs no more than that name."""
    for parameter in command.params:
        completer = _COMPLETERS.get(parameter.metavar or (parameter.name or "").upper())
        if completer and parameter.type is click.STRING:
            parameter.type = _Completed(completer)


class _Completed(click.types.StringParamType):
    def __init__(self, completer: _Completer) -> None:
        self._completer = completer

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return self._completer(incomplete)


def _paths(typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def _codes(typed: str) -> list[CompletionItem]:
    from patchseal.model.catalogue import CATALOGUE

    return [
        CompletionItem(code, help=entry.summary)
        for code, entry in CATALOGUE.items()
        if code.startswith(typed)
    ]


def _refs(typed: str) -> list[CompletionItem]:
    from patchseal.tree.workspace import Workspace

    try:
        listed = Workspace.around(Path.cwd()).git.ask("for-each-ref", "--format=%(refname:short)") or ""
    except (InputError, OSError):
        return []
    # A shell puts what it is offered on the command line unquoted, and a branch may be called `$(x)`.
    plain = (ref for ref in listed.split("\n") if all(char.isalnum() or char in "/._-+@" for char in ref))
    return [CompletionItem(ref) for ref in plain if ref and ref.startswith(typed)]


_COMPLETERS: dict[str, _Completer] = {
    **dict.fromkeys(("PATH", "FILE", "MANIFEST", "ROOT", "BUNDLE", "REPORT"), _paths),
    "CODE": _codes,
    "REF": _refs,
}
