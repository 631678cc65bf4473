"""For each runner, a command that writes JUnit XML to `{junit}` and keeps the runner's exit status."""

import re
import shlex
from collections.abc import Sequence

from msgspec import Struct

from patchseal.model.readiness import RunnerName

_NPX = ("npx", "--offline", "--no", "--")
_JEST_JUNIT = (
    "JEST_JUNIT_OUTPUT_FILE={junit}",
    "JEST_JUNIT_CLASSNAME={filepath}",
    "JEST_JUNIT_TITLE={classname} > {title}",
    "JEST_JUNIT_ANCESTOR_SEPARATOR= > ",
    "JEST_JUNIT_ADD_FILE_ATTRIBUTE=true",
    "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true",
)
_REPORTERS = {
    "vitest": ("--reporter=default", "--reporter=junit", "--outputFile.junit={junit}"),
    "jest": ("--ci", "--reporters=default", "--reporters=jest-junit"),
    "node": (
        *("--test-reporter=spec", "--test-reporter-destination=stdout"),
        *("--test-reporter=junit", "--test-reporter-destination={junit}"),
    ),
}
_NEXTEST = """\
printf '[profile.patchseal.junit]\\npath = "%s"\\n' "$0" >"$0.toml"
exec cargo nextest run --workspace --no-fail-fast --profile patchseal --tool-config-file "patchseal:$0.toml"
"""
_MAVEN = """\
reports='*/target/surefire-reports/TEST-*.xml'
find . -path "$reports" -exec rm {{}} +
{program} --batch-mode --fail-at-end test
status=$?
mkdir "$0" && find . -path "$reports" | tar cf - -T - | tar xf - -C "$0"
exit $status
"""
_OWN_REPORTER = re.compile(r"--(reporters?|outputFile(\.\w+)?|test-reporter(-destination)?)")
_INTERACTIVE = re.compile(r"--(watch|watchAll|ui)(=.*)?|cross-env|npx")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=.*")
_EXPANDS = re.compile(r"[^'\"]*[*?].*|[^']*\$.*")


class Recipe(Struct, frozen=True):
    runner: RunnerName
    command: tuple[str, ...] | None = None
    build: tuple[str, ...] | None = None
    programs: dict[str, str] = {}
    """What must be on PATH, each with the way to get it."""
    packages: tuple[str, ...] = ()
    """What must be in node_modules."""


def for_go(*, with_go_junit_report: bool) -> Recipe:
    go = {"go": "Install Go."}
    if with_go_junit_report:
        # A pipe would lose the status of `go test`.
        script = 'go test -v -count=1 ./... >"$0.log" 2>&1\nstatus=$?\ncat "$0.log"\n'
        script += 'go-junit-report <"$0.log" >"$0"\nexit $status\n'
        return Recipe("go", ("sh", "-c", script, "{junit}"), programs=go)
    command = ("gotestsum", "--junitfile={junit}", "--", "-count=1", "./...")
    return Recipe(
        "go", command, programs=go | {"gotestsum": "Run `go install gotest.tools/gotestsum@latest`."}
    )


def for_nextest() -> Recipe:
    programs = {"cargo": "Install Rust.", "cargo-nextest": "Run `cargo install --locked cargo-nextest`."}
    return Recipe("nextest", ("sh", "-c", _NEXTEST, "{junit}"), programs=programs)


def for_maven(*, with_wrapper: bool) -> Recipe:
    script = _MAVEN.format(program="./mvnw" if with_wrapper else "mvn")
    programs = {} if with_wrapper else {"mvn": "Install Maven."}
    return Recipe("maven", ("sh", "-c", script, "{junit}"), programs=programs)


def for_javascript(runner: RunnerName, call: Sequence[str], build: Sequence[str]) -> Recipe:
    """`call` and `build` are steps of the `test` script, as shell words with their quotes, or empty."""
    words = _without_reporters(call) or (["node", "--test"] if runner == "node" else [runner])
    variables = []
    while _VARIABLE.fullmatch(words[0]):
        variables.append(words.pop(0))
    if runner == "node":
        after = words.index("--test") + 1
        words[after:after] = _REPORTERS[runner]  # It takes what follows a file for a file.
    else:
        if words[0] == "vitest":
            words[1 : 2 if words[1:2] in (["run"], ["watch"], ["dev"]) else 1] = ["run"]
        words += _REPORTERS[runner]
    variables += map(_quoted, _JEST_JUNIT if runner == "jest" else ())
    start = [*(["env", *variables] if variables else ()), *(() if words[0] == "node" else _NPX)]
    return Recipe(
        runner,
        _as_command([*start, *words]),
        _as_command([*(_NPX if build[0] == "tsc" else ()), *build]) if build else None,
        {"node": "Install Node.js."},
        {"vitest": ("vitest",), "jest": ("jest", "jest-junit")}.get(runner, ()),
    )


def _without_reporters(call: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in zip(["", *call], call, strict=False)
        if not _OWN_REPORTER.fullmatch(word.partition("=")[0])
        and (word.startswith("-") or not _OWN_REPORTER.fullmatch(before))
        and not _INTERACTIVE.fullmatch(word)
    ]


def _quoted(word: str) -> str:
    return shlex.quote(word) if " " in word else word


def _as_command(words: Sequence[str]) -> tuple[str, ...]:
    """Through a shell only where a word has a pattern or a variable for it to expand."""
    line = " ".join(words)
    if any(_EXPANDS.fullmatch(word) for word in words):
        return ("sh", "-c", line.replace("{junit}", '"$0"'), *(["{junit}"] if "{junit}" in line else ()))
    return tuple(shlex.split(line))
