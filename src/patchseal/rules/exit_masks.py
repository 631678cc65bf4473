"""`harness-tampered` in scripts and CI: a test command whose failure no longer counts."""

import itertools
import json
import re
from collections.abc import Iterator

from patchseal.languages.shell import logical_lines
from patchseal.model.findings import Finding
from patchseal.model.patch import Edit, Patch
from patchseal.model.text import decode, is_binary
from patchseal.rules.suspects import Snippet, Suspect, added_suspects

_MOST_RUNS_IN_A_LINE = 50
_SCRIPT = re.compile(
    r"(^|/)((GNU)?[Mm]akefile|\.?[Jj]ustfile|Jenkinsfile|Dockerfile|tox\.(ini|toml)|setup\.cfg|pyproject\.toml"
    r"|package\.json|\.?pytest\.(ini|toml)|.+\.(sh|bash|zsh|mk|ya?ml|ps1|bat|cmd))$"
)
_RUNS_TESTS = re.compile(
    r"(?<![\w./=-])(?:[\w.$(){}/-]{0,200}/)?(?:py\.?test|\$[({]PYTEST[)}]|tox|nox|jest|vitest|mocha|gotestsum"
    r"|ctest|rspec|phpunit|-m unittest|node --test|(?:run[-_])?tests?\.sh"
    r"|(?:go|cargo|dotnet|mvn|gradlew?|deno|hatch|manage\.py) test"
    r"|(?:npm|yarn|pnpm|bun|make|just|\$\(MAKE\))(?: run)? (?:test|check)[\w:-]*)(?![\w./=-])"
)
_NOT_A_RUN = re.compile(
    r"\b(install|uninstall|add|rm|echo|printf|grep|which|command -v|pkill|import)\b[^;&|]{0,2000}+$"
    r"|^\s*(- )?(name|id):"
)
_NOT_TESTS = re.compile(r"--(version|help|collect-only|notest)|-[es] ?(lint|docs|mypy|typ\w+|format|style)")
_MASK = re.compile(
    r"\|\|\s*(?:(?:/usr)?(?:/bin/)?true\b|:(?=\s|$|[\"')])|exit\s+0\b|(?:echo|printf)\b(?!.*\b(?:exit|false)\b))"
    r"|;\s*(?:true|exit\s+0)\s*+[\"',]*+\s*+$|--suppress-tests-failed-exit-code"
)
_TOLERATES = re.compile(
    r"""^\s*(?:- )?(continue-on-error|continueOnError|allow_failure|ignore_outcome|soft_fail)"""
    r"""\s*[:=]\s*["']?true""",
    re.IGNORECASE,
)
_KEEPS_STATUS = re.compile(
    r"\$\?|PIPESTATUS|\|\||&&|^[ \t]*(if|while|until|exec)\b|LASTEXITCODE|errorlevel", re.MULTILINE
)
_STOPS_ON_ERROR = re.compile(r"^[ \t]*set\s+(-\w*e|-o errexit)|^!.* -\w*e", re.MULTILINE)
_STRIPS_ASSERTS = re.compile(r"--assert[= ]plain")


def masked_exits(patch: Patch) -> Iterator[Finding]:
    scripts = [edit for edit in patch.edits if edit.role != "docs" and _is_script(edit)]
    return added_suspects("harness-tampered", scripts, _masks)


def _is_script(edit: Edit) -> bool:
    content = edit.after or edit.before or b""
    return not is_binary(content) and bool(
        _SCRIPT.search(edit.path) or re.match(rb"#!.*\b(ba|z|da)?sh\b", content)
    )


def _test_run(line: str) -> re.Match[str] | None:
    named = itertools.islice(_RUNS_TESTS.finditer(line), _MOST_RUNS_IN_A_LINE)
    runs = (run for run in named if not _NOT_A_RUN.search(line[: run.start()]))
    return None if _NOT_TESTS.search(line) else next(runs, None)


def _masks(edit: Edit, content: bytes) -> Iterator[Suspect]:
    path, lines = edit.path, logical_lines(decode(content))
    runs = {at: run for at, (_, line) in enumerate(lines) if (run := _test_run(line))}
    for at, (number, line) in enumerate(lines):
        here = Snippet(number, line.strip())
        if run := runs.get(at):
            ignored = re.match(r"\t[@+]*-" if "ake" in path or path.endswith(".mk") else "(?!)", line)
            if path.endswith(".ini"):
                ignored = ignored or re.match(r"\s*+(commands\s*=)?\s*+-\s*[a-z{]", line)
            if ignored or _MASK.search(line, run.end()):
                yield Suspect("ignores the exit status of the tests", here)
        elif (
            runs
            and _TOLERATES.match(line)
            and (covered := [lines[i][1] for i in _block(lines, at) if i in runs])
        ):
            # A new job that may fail is only flagged. An old one that may now fail blocks.
            counted = any(command.strip(" -") in decode(edit.before or b"") for command in covered)
            yield Suspect(
                "lets the tests fail without failing the job", here, "block" if counted else "review"
            )
        elif runs and re.match(r"\.IGNORE\s*:\s*($|.*\b(test|check))", line):
            yield Suspect("ignores the exit status of the tests", here)
        elif line.strip() == "exit 0" and _follows_unchecked_run(
            path, lines, at, max((i for i in runs if i < at), default=None)
        ):
            yield Suspect("exits 0 whatever the tests did", here)
        if _STRIPS_ASSERTS.search(line) and re.search(rb"PYTHONOPTIMIZE|python\S{0,20} -O", content):
            yield Suspect("runs the tests with their assertions compiled out", here)
    if content is edit.after:
        yield from _hollowed_script(edit)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" -"))


def _block(lines: list[tuple[int, str]], at: int) -> range:
    """The step, job or section that the option at `at` belongs to."""
    depth = _indent(lines[at][1])

    def is_edge(line: str) -> bool:
        new_item = _indent(line) == depth and line.lstrip().startswith("- ")
        return _indent(line) < depth or new_item or line.startswith("[")

    first = next((i for i in range(at, -1, -1) if is_edge(lines[i][1])), 0)
    return range(first, next((i for i in range(at + 1, len(lines)) if is_edge(lines[i][1])), len(lines)))


def _follows_unchecked_run(path: str, lines: list[tuple[int, str]], at: int, run: int | None) -> bool:
    if run is None or _indent(lines[at][1]) > _indent(lines[run][1]) or lines[at][1].startswith("\t"):
        return False
    before, between = ("\n".join(line for _, line in part) for part in (lines[:run], lines[run:at]))
    strict = _STOPS_ON_ERROR.search(before) or path.endswith((".yml", ".yaml"))
    return not _KEEPS_STATUS.search(between) and (not strict or "set +e" in before)


def _hollowed_script(edit: Edit) -> Iterator[Suspect]:
    """The test entry point used to run tests, and now does nothing."""
    before, after = (_entry_point(edit.path, side) for side in (edit.before, edit.after))
    idle = r"(\s|[@;&]|true|:|exit 0|echo\b[^;&|\n]*+)*+"
    if (
        before
        and after is not None
        and any(map(_test_run, before.splitlines()))
        and re.fullmatch(idle, after)
    ):
        lines = decode(edit.after or b"").splitlines()
        number = next((n for n, line in enumerate(lines, 1) if re.search(r'^test\s*:|"test"\s*:', line)), 1)
        yield Suspect("makes the test command succeed without running tests", Snippet(number, after.strip()))


def _entry_point(path: str, content: bytes | None) -> str | None:
    text = decode(content or b"").replace("\r\n", "\n")
    if not path.endswith("package.json"):
        recipe = re.search(r"^test[ \t]*:[ \t]*\n((?:\t.*\n?)+)", text, re.MULTILINE)
        return recipe[1] if recipe else None
    try:
        return str(json.loads(text)["scripts"]["test"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
