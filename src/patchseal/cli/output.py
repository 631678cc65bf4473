"""Presenting a result: the result on stdout, progress on stderr."""

import contextlib
import functools
import importlib
import inspect
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TextIO, TypeVar

import click

from patchseal.model.errors import InputError
from patchseal.model.text import visible

T = TypeVar("T")

VERDICT_FORMATS = ("markdown", "sarif", "github", "html")
NOT_WRITTEN = "not-written"
_SAVED_FORMATS = ("json", "markdown", "sarif", "html")
_SAVES = "patchseal.saves"
_IS_VERBOSE = "patchseal.verbose"
_SILENT_SECONDS = 2.0
_REPEAT_SECONDS = 15.0


def command(
    *examples: str, formats: tuple[str, ...] = (), default: str | None = "text", **settings: Any
) -> Callable[[Callable[..., int]], click.Command]:
    """A command whose help ends with `examples`. Unless `default` is None, `--format` gives it `form`."""

    def decorate(function: Callable[..., int]) -> click.Command:
        made = click.command(context_settings=settings)(function)
        made.help = "\n".join(
            [inspect.cleandoc(made.help or ""), "\n\b\nExample:", *(f"  {x}" for x in examples)]
        )
        if default:
            kind, text = click.Choice(["text", "json", *formats]), "Output format."
            click.option("--format", "form", type=kind, default=default, show_default=True, help=text)(made)
        return _save_option(made) if formats == VERDICT_FORMATS else made

    return decorate


def tell(note: str) -> None:
    emit(f"patchseal: {visible(note)}", sys.stderr)


def with_progress(verb: Callable[..., T], *arguments: Any, **options: Any) -> T:
    with progress() as report:
        return verb(*arguments, **options, progress=report)


def _log_runs(context: click.Context, _: click.Parameter, is_verbose: bool) -> None:
    if not is_verbose or context.meta.get(_IS_VERBOSE):
        return
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            emit(f"patchseal: {visible(record.getMessage())}", sys.stderr)

    context.meta[_IS_VERBOSE] = True
    log, handler = logging.getLogger("patchseal"), Handler()
    context.call_on_close(functools.partial(log.setLevel, log.level))
    log.setLevel(logging.DEBUG)
    log.addHandler(handler)
    context.call_on_close(lambda: log.removeHandler(handler))


VERBOSE = click.Option(
    ["-v", "--verbose"],
    is_flag=True,
    expose_value=False,
    callback=_log_runs,
    help="Log each test run and its reason to stderr.",
)


def _note_saves(context: click.Context, _: click.Parameter, values: tuple[str, ...]) -> None:
    """Refuses a bad value now, before the tests have run."""
    saves = [(form, file) for form, _sign, file in (value.partition("=") for value in values)]
    for form, file in saves:
        if form not in _SAVED_FORMATS or not file:
            raise click.BadParameter("write json=FILE, markdown=FILE, sarif=FILE or html=FILE.")
        if os.path.isdir(file) or not os.access(os.path.dirname(file) or ".", os.W_OK):
            raise click.BadParameter(f"{file} is not a file in a folder that can be written.")
    context.meta[_SAVES] = saves
    if not context.resilient_parsing:
        context.call_on_close(lambda: _empty_unsaved(saves))


_save_option = click.option(
    "--save",
    multiple=True,
    metavar="FORMAT=FILE",
    expose_value=False,
    callback=_note_saves,
    help="Also write the verdict as json, markdown, sarif or html, outside the work tree. Repeatable.",
)


def _empty_unsaved(saves: list[tuple[str, str]]) -> None:
    """Empties a stale verdict's file, only after the run, since that file may lie in the judged tree."""
    for _form, file in saves:
        with contextlib.suppress(OSError):
            os.truncate(file, 0)


def present(result: object, form: str) -> int:
    """Prints the result, and gives the exit status, which no format changes."""
    context = click.get_current_context(silent=True)
    unsaved = context.meta.get(_SAVES, []) if context else []
    while unsaved:
        saved, file = unsaved[0]
        try:
            with open(file, "w", encoding="utf-8") as stream:
                stream.write(f"{_rendered(result, saved)}\n")
        except OSError as error:
            raise _not_written(file, error) from None
        del unsaved[0]
    emit(_rendered(result, form))
    if form == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        _add_to_summary(summary, _rendered(result, "markdown"))
    return 1 if getattr(result, "reasons", ()) else 0


def _add_to_summary(path: str, text: str) -> None:
    try:
        with open(path, "a", encoding="utf-8") as file:
            # What another program left there may not end its line.
            file.write(f"\n{text}\n")
    except OSError as error:
        emit(f"patchseal: could not write {visible(path)}: {error.strerror}.", sys.stderr)


def _rendered(result: object, form: str) -> str:
    """Each format but text and HTML is the function `as_FORMAT` of the module `render.FORMAT`."""
    if form == "text":
        return as_text(result, sys.stdout)
    module = "patchseal.console.report" if form == "html" else f"patchseal.render.{form}"
    return str(getattr(importlib.import_module(module), f"as_{form}")(result))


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
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader that has left, as `head` does, changes no verdict. Nor does lost progress.
        if stream is not sys.stderr and not isinstance(error, BrokenPipeError):
            raise _not_written("the output", error) from None


def _not_written(what: str, error: OSError) -> InputError:
    return InputError(
        NOT_WRITTEN, f"Could not write {what}: {error.strerror}. Free some space, or send it elsewhere."
    )


@contextlib.contextmanager
def progress(*, animated: bool = True) -> Iterator[Callable[[str], None]]:
    """A spinner at a terminal. In a log, a line now and then once the wait is long enough to notice."""
    context = click.get_current_context(silent=True)
    if context and context.meta.get(_IS_VERBOSE):
        yield lambda _: None  # The log says the same, and more.
        return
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
