"""Which results of a run belong to which sealed test file."""

import re
from collections.abc import Callable, Collection, Mapping

from patchseal.execution.probe.channel import TIMED_OUT
from patchseal.languages.definitions import language_of, short_name
from patchseal.model.outcomes import NEVER_FINISHED, Run
from patchseal.model.text import decode

Statuses = dict[str, str]


def statuses_in(run: Run, path: str) -> Statuses:
    statuses = {test: "skip" for test in run.deselected if test.startswith(f"{path}::")}
    own = (test for test, case in run.cases.items() if case.path == path or test.startswith(f"{path}::"))
    return statuses | {test: _status(run, test) for test in own}


def completed(
    by_file: Mapping[str, Statuses],
    run: Run,
    sources: Mapping[str, bytes],
    visible_files: Collection[str],
    run_without_holdouts: Callable[[], Run],
) -> dict[str, Statuses]:
    """Adds what a JUnit report leaves unsaid: results whose file is unknown, and tests that never reported.

    The whole suite ran, so a result of unknown origin is sealed if the suite without hold-outs lacks it.
    """
    result = {path: dict(statuses) for path, statuses in by_file.items()}
    texts = {path: decode(source) for path, source in sources.items()}
    doubtful = {
        test: case
        for test, case in run.cases.items()
        if case.path is None or (case.outcome == "fail" and case.path not in sources)
    }
    visible = run_without_holdouts().cases if doubtful else {}
    for test, case in doubtful.items():
        mentions = [path for path, text in texts.items() if short_name(test).partition("[")[0] in text]
        if test not in visible or (case.path is None and visible[test].outcome != case.outcome):
            owner = min(mentions or result, key=lambda path: len(result[path]))
            result[owner][test] = _status(run, test)
        elif case.path is None and (replaced := [path for path in mentions if path in visible_files]):
            result[replaced[0]][test] = _status(run, test)
    for path, statuses in result.items():
        # A runner that is ended halfway through a file reports only the tests before that point.
        reported = "\n".join(statuses)
        names = _always_defined(path, sources[path])
        statuses |= {f"{path}::{name}": "missing" for name in names if reported and name not in reported}
    return result


def _always_defined(path: str, source: bytes) -> list[str]:
    """Tests with a plain name, at the top of a Go or JavaScript file, or marked as ignored in Rust."""
    return [
        title.text
        for title in language_of(path).titles(source)
        if not title.is_suite and re.fullmatch(r"\w[\w ,.-]*\w", title.text)
        if "ignore" in title.marks or (title.is_unconditional and not title.marks)
    ]


def _status(run: Run, test: str) -> str:
    case = run.cases[test]
    if TIMED_OUT in case.detail or case.detail == NEVER_FINISHED:
        return "timeout"
    return "error" if test in run.unloadable else "fail" if test in run.flaky else case.outcome
