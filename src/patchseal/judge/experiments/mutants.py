"""`check --mutate`: small changes to the changed lines, and which of them no test notices."""

import ast
import itertools
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from patchseal.execution.probe.footprints import marks
from patchseal.execution.probe.mutation import Mutation, mutations
from patchseal.judge.case import Case
from patchseal.judge.coverage import changed_code, tests_by_line
from patchseal.judge.experiments.recording import decoded, events_in
from patchseal.judge.results import files_of, passed_in
from patchseal.languages.python.syntax import parse
from patchseal.model.config import seconds
from patchseal.model.footprints import Footprints
from patchseal.model.measurements import Mutants, Survivor
from patchseal.model.outcomes import CaseResult, Run, Selection
from patchseal.model.patch import Patch
from patchseal.model.text import encodable
from patchseal.runners.builtin.pytest import PLUGIN
from patchseal.runners.detection import PYTHON_RUNNERS
from patchseal.runners.runner import CommandRunner, Job, RunRequest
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
    for path, lines in changed_code(patch).items():
        tree = parse(patch.after[path]) or ast.Module([], [])
        for each in itertools.islice(mutations(tree, {line.number for line in lines}), 100 * MOST_MUTANTS):
            by_line.setdefault((path, each.node.lineno), []).append((path, each))
    groups = list(by_line.values())
    spread = groups[:: max(len(groups) // MOST_MUTANTS, 1)]
    ranked = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*spread)))
    return sorted(itertools.islice(ranked, MOST_MUTANTS), key=lambda pair: (pair[0], pair[1].node.lineno))


def try_mutants(case: Case, copy: Copy, run: Run, executable: str | None, obstacle: str | None) -> Mutants:
    """`run` is cell D. With an `obstacle`, nothing runs, and it is the reason given."""
    chosen, tests = chosen_mutations(case.patch), passed_in(run)
    if case.runner.name not in PYTHON_RUNNERS:
        return Mutants(not_tried=len(chosen), not_checked="mutants need pytest, unittest or Django")
    if obstacle or not chosen:
        return Mutants(not_tried=len(chosen), not_checked=obstacle if chosen else None)
    footprints = run.footprints or Footprints()
    by_line = tests_by_line(case.patch, footprints)
    reaching = [tests & by_line[path, each.node.lineno] for path, each in chosen]
    if run.footprints and not any(each.is_at_import for _, each in chosen):
        tests = set().union(*reaching)
    case.resources.progress("Trying mutants")
    tried = _run(case, copy, chosen, reaching, {test: run.cases[test] for test in tests}, executable)
    # Python compiles a script by itself, so a test that starts one never meets its mutants.
    for number in [number for number, each in tried.items() if not each.is_caught]:
        if reaching[number] & footprints.holding([marks.SCRIPT + chosen[number][0]], footprints.tests).keys():
            del tried[number]
    survivors = tuple(
        Survivor(encodable(path), each.node.lineno, encodable(each.change), tried[number].is_reached)
        for number, (path, each) in enumerate(chosen)
        if number in tried and not tried[number].is_caught
    )
    not_tried = len(chosen) - len(tried)
    reason = (
        "their tests take too long, do not pass in the sandbox, or run the file as a script"
        if not_tried
        else None
    )
    return Mutants(len(tried), len(tried) - len(survivors), survivors, not_tried, reason)


def _run(
    case: Case,
    copy: Copy,
    chosen: list[tuple[str, Mutation]],
    reaching: list[set[str]],
    tests: Mapping[str, CaseResult],
    executable: str | None,
) -> dict[int, _Tried]:
    numbers, files = range(len(chosen)), files_of(tests.values())
    if not tests:
        return {number: _Tried(number, False, False) for number in numbers}
    by_path: dict[str, dict[str, int]] = {}
    for number, (path, each) in enumerate(chosen):
        by_path.setdefault(path, {})[each.key] = number
    settings: dict[str, Any] = {"mutants": by_path, "tests": sorted(tests), "files": sorted(files)}
    settings["numbers"], settings["reaching"] = list(numbers), list(map(sorted, reaching))
    settings["at_import"] = [number for number, (_, each) in enumerate(chosen) if each.is_at_import]
    config, plugin = case.suite.config, "patchseal_probe.mutants_pytest"
    with case.setup.sandbox(copy, case.request.current, executable) as stage:
        request = RunRequest(seconds(config.timeout), Selection.of_files(files))
        if config.build:
            stage.run(config.build, request.timeout)
        assert isinstance(case.runner, CommandRunner)
        call = case.runner.invocation(Job(stage, config, case.patch.after, request, stage.scratch / "report"))
        command = [plugin if word == PLUGIN else word for word in call.command]
        env = {name: plugin if value == PLUGIN else value for name, value in call.env.items()}
        settings = (call.settings or {}) | settings | {"runs": _RUNS, "seconds": _SECONDS}
        ending = stage.run(command, request.timeout, settings=settings, env=env)
        log.debug("%d mutants, %.2f s: --mutate asks for them", len(chosen), ending.seconds)
        return {
            each.number: each
            for each in decoded(events_in(stage.channel), "mutant", _Tried)
            if each.number in numbers
        }
