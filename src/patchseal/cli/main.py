"""The command group, and the one place where an outcome becomes an exit status."""

import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

import click

from patchseal.cli.output import NOT_WRITTEN, VERBOSE, emit
from patchseal.model.errors import InputError
from patchseal.model.text import encodable
from patchseal.model.version import VERSION
from patchseal.session.faults import machine_faults_as_input

# Each command with the module that holds it, which is imported only when that command is wanted.
_SECTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "Judge a patch": {
        "judging": ("start", "check", "status", "diff", "rerun", "explain"),
    },
    "Try it on tests that it never saw": {
        "holdouts": ("seal", "draft", "certify", "flake-note", "audit"),
    },
    "Approve it and ship it": {
        "shipping": ("waive", "plan", "approve", "revoke", "release", "serve"),
    },
    "Judge many patches": {
        "grading": ("grade", "mine"),
    },
    "Records": {
        "records": ("log", "digest", "gc", "attest", "verify"),
    },
    "Set-up": {
        "setup": ("init", "completion", "demo"),
        "agents": ("install", "uninstall", "hook", "run", "pre-commit"),
    },
}
_MODULES = {
    name: module for section in _SECTIONS.values() for module, names in section.items() for name in names
}

COULD_NOT_JUDGE, BUG, INTERRUPTED = 2, 3, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"patchseal.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        if VERBOSE not in command.params:
            command.params.append(VERBOSE)
        if ctx.resilient_parsing:
            from patchseal.cli.completion import add_completers

            add_completers(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            commands = [self.get_command(ctx, name) for names in section.values() for name in names]
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:<10}", each.get_short_help_str(66)) for each in commands if each]
                )


@click.group(
    cls=_Commands,
    params=[VERBOSE],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 hold-for-human or done, 1 blocked or refused, 2 could not judge, 3 a bug.",
)
@click.version_option(VERSION, prog_name="patchseal")
def patchseal() -> None:
    """A gate for code written by AI agents. It gathers its own evidence, and ships only approved bytes.

    \b
    Example:
      patchseal start     before the agent works
      patchseal check     when it says "done"
    """


def run(arguments: Sequence[str]) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _interrupt)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    try:
        with machine_faults_as_input():
            return int(patchseal.main(list(arguments), prog_name="patchseal", standalone_mode=False) or 0)
    except InputError as error:
        return _fail(arguments, error.code, error.message, COULD_NOT_JUDGE)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return COULD_NOT_JUDGE
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f"See `{context.command_path if context else 'patchseal'} --help`."
        return _fail(
            arguments, "usage", f"{' '.join(error.format_message().split())} {hint}", COULD_NOT_JUDGE
        )
    except (click.Abort, KeyboardInterrupt):
        return _fail(arguments, "interrupted", "Interrupted.", INTERRUPTED)
    except BaseException as error:
        # A library's own `sys.exit(1)` would read as "blocked". click's only tells of a reader that has left.
        if isinstance(error, SystemExit) and (
            not error.code or isinstance(error.__context__, BrokenPipeError)
        ):
            return 0
        message = f"This is a bug in patchseal ({type(error).__name__}). {_save_traceback(arguments)}"
        return _fail(arguments, "internal-error", message, BUG)


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    """Ends as Ctrl-C does, so that processes and scratch folders are cleaned up."""
    raise KeyboardInterrupt


def _fail(arguments: Sequence[str], code: str, message: str, status: int) -> int:
    from patchseal.render.json import as_json
    from patchseal.render.screen import Screen

    if _wants_json(arguments):
        with contextlib.suppress(InputError):
            emit(as_json({"error": {"code": code, "message": encodable(message)}}))
            if code != NOT_WRITTEN:
                return status
    screen = Screen()
    screen.line(f"patchseal: {message}")
    emit(screen.text(), sys.stderr)
    return status


def _wants_json(arguments: Sequence[str]) -> bool:
    """Reads the raw arguments, since the error may be that they could not be parsed."""
    own = list(arguments[: arguments.index("--")] if "--" in arguments else arguments)
    chosen = "json" if own[:1] == ["audit"] else "text"
    for word, following in zip(own, [*own[1:], ""], strict=True):
        if word == "--format" or word.startswith("--format="):
            chosen = word.partition("=")[2] or following
    return chosen == "json"


def _save_traceback(arguments: Sequence[str]) -> str:
    import tempfile
    import traceback

    from patchseal.tree.state import StateFolder

    try:
        folder = str(StateFolder.from_environment().folder("logs"))
    except (OSError, InputError):
        folder = None
    try:
        descriptor, path = tempfile.mkstemp(".log", "bug-", folder)
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(
                f"patchseal {VERSION}, Python {sys.version}\n{list(arguments)}\n{traceback.format_exc()}"
            )
    except OSError:
        return "Its traceback could not be saved."
    return f"Please report it with {path}."
