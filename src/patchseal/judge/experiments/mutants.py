"""`check --mutate`: small changes to the changed lines, and which of them no test notices."""

import ast
import difflib
import itertools
from collections.abc import Collection

from msgspec import Struct

from patchseal.execution.probe.mutation import Mutation, mutations
from patchseal.judge.case import Case
from patchseal.judge.experiments.recording import Recording, decoded, events_in
from patchseal.judge.results import files_of, passed_in
from patchseal.languages.python.changes import python_edits
from patchseal.languages.python.syntax import parse
from patchseal.model.config import seconds
from patchseal.model.measurements import Mutants, Survivor
from patchseal.model.outcomes import Run
from patchseal.model.patch import Patch
from patchseal.model.text import encodable, lines_in
from patchseal.runners.builtin.pytest import PLUGIN, RUNNER
from patchseal.runners.runner import Job, RunRequest
from patchseal.runners.suite import log
from patchseal.tree.copy import Copy

MOST_MUTANTS = 20
# With start-up, and the run that learns what each test reaches, that is three runs and five seconds.
_RUNS = 2
_SECONDS = 3.5


class _Tried(Struct, frozen=True):
    number: int
    is_caught: bool
    is_reached: bool


def chosen_mutations(patch: Patch) -> list[tuple[str, Mutation]]:
    """Up to `MOST_MUTANTS`, with every changed line served once before any is served twice."""
    by_line: dict[tuple[str, int], list[tuple[str, Mutation]]] = {}
    for edit in python_edits(patch):
        tree = parse(edit.after or b"") or ast.Module([], [])
        old, new = ([line.strip() for line in lines_in(side)] for side in (edit.before, edit.after))
        blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        lines = {line + 1 for tag, _, _, start, end in blocks if tag != "equal" for line in range(start, end)}
        for each in itertools.islice(mutations(tree, lines), 100 * MOST_MUTANTS):
            by_line.setdefault((edit.path, each.node.lineno), []).append((edit.path, each))
    groups = list(by_line.values())
    spread = groups[:: max(len(groups) // MOST_MUTANTS, 1)]
    ranked = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*spread)))
    return sorted(itertools.islice(ranked, MOST_MUTANTS), key=lambda pair: (pair[0], pair[1].node.lineno))


def try_mutants(case: Case, copy: Copy, run: Run, recording: Recording, obstacle: str | None) -> Mutants:
    """`run` is cell D. With an `obstacle`, nothing runs, and it is the reason given."""
    chosen = chosen_mutations(case.patch)
    obstacle = obstacle or (None if case.runner.name == "pytest" else "mutants need pytest")
    if obstacle or not chosen:
        return Mutants(not_tried=len(chosen), not_checked=obstacle if chosen else None)
    tests = passed_in(run)
    if not any(each.is_at_import for _, each in chosen) and "" not in recording.reaching_tests:
        tests &= recording.reaching_tests
    case.resources.progress("Trying mutants")
    tried = _run(case, copy, chosen, tests, files_of(run.cases[test] for test in tests), recording.executable)
    survivors = tuple(
        Survivor(encodable(path), each.node.lineno, encodable(each.change), tried[number].is_reached)
        for number, (path, each) in enumerate(chosen)
        if number in tried and not tried[number].is_caught
    )
    not_tried = len(chosen) - len(tried)
    reason = "their tests take too long, or do not pass in the sandbox" if not_tried else None
    return Mutants(len(tried), len(tried) - len(survivors), survivors, not_tried, reason)


def _run(
    case: Case,
    copy: Copy,
    chosen: list[tuple[str, Mutation]],
    tests: Collection[str],
    files: Collection[str],
    executable: str | None,
) -> dict[int, _Tried]:
    numbers = range(len(chosen))
    if not tests:
        return {number: _Tried(number, False, False) for number in numbers}
    by_path: dict[str, dict[str, int]] = {}
    for number, (path, each) in enumerate(chosen):
        by_path.setdefault(path, {})[each.key] = number
    settings = {"mutants": by_path, "numbers": list(numbers), "tests": sorted(tests), "files": sorted(files)}
    settings["at_import"] = [number for number, (_, each) in enumerate(chosen) if each.is_at_import]
    config, plugin = case.suite.config, "patchseal_probe.mutants"
    with case.setup.sandbox(copy, case.request.current, executable) as stage:
        request = RunRequest(seconds(config.timeout))
        if config.build:
            stage.run(config.build, request.timeout)
        call = RUNNER.invocation(Job(stage, config, case.patch.after, request, stage.scratch / "report"))
        command = [plugin if word == PLUGIN else word for word in call.command]
        env = {name: plugin if value == PLUGIN else value for name, value in call.env.items()}
        ending = stage.run(
            command, request.timeout, settings=settings | {"runs": _RUNS, "seconds": _SECONDS}, env=env
        )
        log.debug("%d mutants, %.2f s: --mutate asks for them", len(chosen), ending.seconds)
        return {
            each.number: each
            for each in decoded(events_in(stage.channel), "mutant", _Tried)
            if each.number in numbers
        }
