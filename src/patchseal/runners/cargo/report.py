"""What one `cargo test --message-format=json` printed: cargo's messages as JSON, and libtest's as text.

libtest has no stable format for machines. A test's own child process can write into the middle of its lines,
so a failure is taken from the list at the end, and a binary counts only if its summary adds up.
"""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from patchseal.model.traces import Trace, trace_in

_BINARY = re.compile(
    r"^ +(?:Running (?:unittests )?.{0,500}? \((.{1,4096})\)|Doc-tests (\S+))$", re.MULTILINE
)
_BEGINS = re.compile(r"^running \d+ tests?$", re.MULTILINE)
_KIND = r"(?: - should panic| - compile fail| - compile)?"
_TEST = re.compile(
    rf"test (\S+ - .{{0,500}}?\(line \d+\)|\S+){_KIND} \.\.\. (ok$|ignored\b|FAILED$)?", re.MULTILINE
)
_LISTED = re.compile(r"^(.+): test$", re.MULTILINE)
_SUMMARY = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored;", re.MULTILINE)
_OUTPUT = re.compile(r"^---- (.+) stdout ----\n((?:(?!---- .+ stdout ----\n).*\n)*)", re.MULTILINE)
_PANIC = re.compile(r"panicked at .*:\n(.*(?:\n +left: .*\n +right: .*)?)")
_FAILED_BINARY = re.compile(r"^error: (?:doc)?test failed, to rerun pass", re.MULTILINE)


class Target(Struct, frozen=True):
    name: str
    kind: tuple[str, ...]
    src_path: str
    test: bool = True
    doctest: bool = False
    required_features: tuple[str, ...] = msgspec.field(default=(), name="required-features")


class _Span(Struct):
    file_name: str
    line_start: int
    is_primary: bool = False
    expansion: "_Expansion | None" = None


class _Expansion(Struct):
    span: _Span


class _Diagnostic(Struct):
    level: str
    message: str
    spans: list[_Span]
    rendered: str | None = None


class _Message(Struct):
    reason: str
    target: Target | None = None
    executable: str | None = None
    manifest_path: str = ""
    message: _Diagnostic | None = None
    success: bool = False


class BuildError(Struct, frozen=True):
    target: Target
    file: str
    """From the root of the workspace."""
    line: int
    message: str


class Result(Struct, frozen=True):
    outcome: Literal["pass", "fail", "skip"]
    detail: str = ""
    trace: Trace = ()


class Binary(Struct, frozen=True):
    """One test program's run, or that of a library's doctests."""

    target: Target | None
    doctests_of: str
    results: dict[str, Result]
    listed: list[str]
    """What `--list` printed."""
    uses_libtest: bool
    ran_to_its_end: bool
    has_failed: bool
    last_output: str


class Report(Struct, frozen=True):
    is_built: bool
    errors: list[BuildError]
    manifests: list[str]
    """Of every package that went into the build."""
    binaries: list[Binary]
    text: str
    """For people."""


def read_report(data: bytes) -> Report:
    messages, lines, decoder = [], [], msgspec.json.Decoder(_Message)
    is_building = True
    for line in data.decode(errors="replace").split("\n"):
        try:
            message = decoder.decode(line) if is_building and line.startswith("{") else None
        except (msgspec.DecodeError, RecursionError):
            message = None
        if message:
            messages.append(message)
            is_building = message.reason != "build-finished"
        if not message or (message.message and message.message.level == "error"):
            lines.append(message.message.rendered or "" if message and message.message else line)
    text = "\n".join(lines)
    targets = {each.executable.rpartition("/")[2]: each.target for each in messages if each.executable}
    _, *parts = _BINARY.split(text)
    binaries = [
        _binary(targets.get((program or "").rpartition("/")[2]), library or "", printed)
        for program, library, printed in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    return Report(
        is_built=any(each.reason == "build-finished" and each.success for each in messages),
        errors=list(_errors(messages)),
        manifests=sorted({each.manifest_path for each in messages if each.manifest_path}),
        binaries=[binary for binary in binaries if binary.target or binary.doctests_of],
        text=text,
    )


def _errors(messages: list[_Message]) -> Iterator[BuildError]:
    for each in messages:
        if each.target and each.message and each.message.level.startswith("error"):
            for span in (span for span in each.message.spans if span.is_primary):
                # An error inside a macro belongs to the place that called it.
                while span.expansion:
                    span = span.expansion.span
                yield BuildError(each.target, span.file_name, span.line_start, each.message.message)


def _binary(target: Target | None, doctests_of: str, printed: str) -> Binary:
    # Doctests come in several runs.
    runs = [_results(run) for run in _BEGINS.split(printed)[1:]]
    lines = [line.strip() for line in _FAILED_BINARY.split(printed)[0].splitlines() if line.strip()]
    return Binary(
        target=target,
        doctests_of=doctests_of,
        results={name: result for results, _ in runs for name, result in results.items()},
        listed=_LISTED.findall(printed),
        uses_libtest=bool(runs),
        ran_to_its_end=all(adds_up for _, adds_up in runs),
        has_failed=bool(_FAILED_BINARY.search(printed)),
        last_output=lines[-1] if lines else "",
    )


def _results(run: str) -> tuple[dict[str, Result], bool]:
    """The results, and whether they are all that there are."""
    progress, _, outputs = run.partition("\nfailures:\n")
    summaries = list(_SUMMARY.finditer(run))
    marks = dict(_TEST.findall(progress))
    said = {name: (_detail(text), trace_in(text)) for name, text in _OUTPUT.findall(outputs)}
    certain = {
        name: Result(
            "pass" if mark == "ok" else "fail" if mark == "FAILED" else "skip", *said.get(name, ("", ()))
        )
        for name, mark in marks.items()
        if mark
    }
    if not summaries:
        return certain, False
    listing = run[: summaries[-1].start()].rpartition("\nfailures:\n")[2] if outputs else ""
    failed = {line.strip() for line in listing.splitlines() if line.startswith("    ")}
    results = {name: Result("skip" if mark == "ignored" else "pass") for name, mark in marks.items()}
    results |= {name: Result("fail", *said.get(name, ("", ()))) for name in sorted(failed)}
    outcomes = [result.outcome for result in results.values()]
    counts = tuple(str(outcomes.count(outcome)) for outcome in ("pass", "fail", "skip"))
    return (results, True) if counts == summaries[-1].groups() else (certain, False)


def _detail(output: str) -> str:
    panic = _PANIC.search(output)
    return " ".join((panic[1] if panic else output.strip().partition("\n")[0]).split())[:300]
