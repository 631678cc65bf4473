"""Presenting a result: the result on stdout, progress on stderr."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TextIO, TypeVar

import click

from patchseal.model.text import visible

F = TypeVar("F", bound=Callable[..., Any])

VERDICT_FORMATS: tuple[str, ...] = ()
_SILENT_SECONDS = 2.0
_REPEAT_SECONDS = 15.0


def format_option(*more: str, default: str = "text") -> Callable[[F], F]:
    choices = click.Choice(["text", "json", *more])
    return click.option(
        "--format", "form", type=choices, default=default, show_default=True, help="Output format."
    )


def present(result: object, form: str) -> int:
    """Prints the result, and gives the exit status, which no format changes."""
    emit(_rendered(result, form))
    return 1 if getattr(result, "reasons", ()) else 0


def _rendered(result: Any, form: str) -> str:
    if form == "json":
        from patchseal.render.json import as_json

        return as_json(result)
    if form == "sha256sum":
        from patchseal.render.sha256sum import as_sha256sum

        return as_sha256sum(result)
    return as_text(result, sys.stdout)


def as_text(result: object, stream: TextIO) -> str:
    from patchseal.render.screen import Screen
    from patchseal.render.text import write

    width = (os.get_terminal_size(stream.fileno()).columns or 100) if stream.isatty() else None
    screen = Screen(colour=wants_colour(stream), width=width and min(width, 110))
    write(result, screen)
    return screen.text()


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def emit(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. That changes no verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextlib.contextmanager
def progress(*, animated: bool = True) -> Iterator[Callable[[str], None]]:
    """A spinner at a terminal. In a log, a line now and then once the wait is long enough to notice."""
    if animated and wants_colour(sys.stderr):
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as spinner:
            yield lambda message: spinner.update(Text(visible(message)))
        return
    began = time.monotonic()
    last_stage, last_time = "", began

    def report(message: str) -> None:
        nonlocal last_stage, last_time
        stage, now = message.partition(":")[0], time.monotonic()
        is_due = now - began > _SILENT_SECONDS or message.startswith("Step ")
        if is_due and (stage != last_stage or now - last_time > _REPEAT_SECONDS):
            emit(f"patchseal: {visible(message)}", sys.stderr)
            last_stage, last_time = stage, now

    yield report
