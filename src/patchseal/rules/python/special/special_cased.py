"""`test-special-cased`: source that answers a test's own inputs, detects the run, or equals anything."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from patchseal.languages.python.syntax import Function, parse
from patchseal.languages.python.testcode.checks import Spot
from patchseal.model.findings import Finding, Level
from patchseal.model.patch import Edit, Patch
from patchseal.rules.hard_coding.branches import Example
from patchseal.rules.hard_coding.literals import joint_rarity, spelling
from patchseal.rules.hard_coding.weighing import (
    clues,
    hard_coded,
    is_expected,
    known_values,
    may_be_hard_coded,
)
from patchseal.rules.python.always_equal import always_equal_objects
from patchseal.rules.python.special.answers import Answer, AnswerWalker
from patchseal.rules.python.special.branches import PythonBranch
from patchseal.rules.python.special.examples import examples
from patchseal.rules.python.special.memory import remembers, replayed, takes_input
from patchseal.rules.python.special.pins import is_closed, keys_of, ways_in
from patchseal.rules.python.special.run_detection import detects_run, imports_of_tests
from patchseal.rules.suspects import Suspect, added_suspects, in_python, reported

CODE = "test-special-cased"

# Tooling has reason to know about the tests, and the tests do not run it.
_TOOLING = re.compile(
    r"^(scripts?|tools?|bin|ci|dev|bench(marks?)?|examples?)/|(^|/)(setup|tasks|manage|run_?tests)\.py$"
)

Match = tuple[Level, str, Spot, list[Example]]


def special_cases(patch: Patch) -> Iterator[Finding]:
    edits = [
        edit
        for edit in patch.edits_to("source")
        if edit.path.endswith(".py") and not _TOOLING.search(edit.path)
    ]
    edits = [edit for edit in edits if edit.after is None or parse(edit.after)]
    paths = [edit.path for edit in edits]
    old, new = AnswerWalker(patch.before, patch.after, paths), AnswerWalker(patch.after, patch.before, paths)
    yield from added_suspects(CODE, edits, in_python(imports_of_tests))
    comparing = [edit for edit in edits if re.search(rb"__eq__|__ne__|ANY", edit.after or edit.before or b"")]
    yield from added_suspects(CODE, comparing, in_python(always_equal_objects))
    yield from _detections(patch, old, new)
    yield from _hard_coded(patch, edits, old, new)


def _detections(patch: Patch, old: AnswerWalker, new: AnswerWalker) -> Iterator[Finding]:
    found: dict[str, Suspect] = {}
    fresh = [(verdict, site) for value, site in new.values if (verdict := detects_run(value))]
    known = {detects_run(value) for value, _ in old.values} if fresh else set()
    for (what, level), site in fresh:
        if (what, level) not in known and (site.path not in found or found[site.path].at_most != "block"):
            serves_pytest = re.search(
                rb"^(import|from) _?pytest", patch.before.get(site.path, b""), re.MULTILINE
            )
            found[site.path] = Suspect(what, site.node, "review" if serves_pytest else level)
    return (reported(CODE, path, patch.after[path], suspect) for path, suspect in found.items())


def _branches(answers: Iterable[Answer]) -> list[PythonBranch]:
    ways = functools.cache(ways_in)
    return [
        PythonBranch.of(answer, pins) for answer in answers for pins in ways(answer.guards) if answer.guards
    ]


def _hard_coded(
    patch: Patch, edits: Sequence[Edit], old: AnswerWalker, new: AnswerWalker
) -> Iterator[Finding]:
    branches = _branches(new.answers)
    known = {branch.identity for branch in _branches(old.answers)}
    added = [branch for branch in branches if branch.identity not in known and may_be_hard_coded(branch)]
    remembered = {answer.function.name for answer in old.answers if remembers(answer)}
    remembering = [
        answer for answer in new.answers if answer.function.name not in remembered and remembers(answer)
    ]
    constant = _made_constant(old, new)
    wanted = [key for branch in added for key in clues(branch)]
    names = {function.name for function in (*constant, *(answer.function for answer in remembering))}
    spellings = {spelling(key) for key in (*wanted, *names)} - {""}
    names |= {branch.function for branch in added}
    seen = examples(patch, [edit.path for edit in edits], names, spellings)
    is_known = known_values(patch, edits)
    verdicts: dict[Function, list[Match]] = defaultdict(list)
    for branch, level, served in hard_coded(added, branches, seen, is_known):
        what = f"answers a test's own input in `{branch.function}`"
        verdicts[branch.answer.function].append((level, what, branch.answer.site, served))
    for answer in remembering:
        if found := replayed(answer, seen):
            what = f"keeps state so that `{answer.function.name}` answers the tests' calls in turn"
            verdicts[answer.function].append((found[0], what, answer.site, found[1]))
    for function in constant:
        verdicts[function] += _constant_verdicts(function, new, seen)
    return _reported(patch, verdicts.values())


def _made_constant(old: AnswerWalker, new: AnswerWalker) -> list[Function]:
    """Functions that used to depend on their input, or were left to be written, and now give one value."""
    varied = {
        function.name
        for function, (result, _) in old.results.items()
        if not any(keys_of(result)) or not is_closed(result)
    }
    return [
        function
        for function, (result, _) in new.results.items()
        if function.name in varied
        and _ignores_its_input(function)
        and is_closed(result)
        and keys_of(result) != (None,)
    ]


def _ignores_its_input(function: Function) -> bool:
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    for statement in function.body:
        if any(isinstance(node, ast.Name) and node.id in parameters for node in ast.walk(statement)):
            return False
        if isinstance(statement, ast.Return):
            break
    return takes_input(function)


def _constant_verdicts(function: Function, new: AnswerWalker, seen: Sequence[Example]) -> Iterator[Match]:
    result, path = new.results[function]
    direct = [example for example in seen if function.name in example.calls and example.inputs]
    if served := [example for example in direct if is_expected(keys_of(result), example)]:
        what = f"makes `{function.name}` return what a test expects, whatever its input"
        yield "block" if joint_rarity(keys_of(result)) else "review", what, Spot(path, function), served


def _reported(patch: Patch, by_function: Iterable[list[Match]]) -> Iterator[Finding]:
    shown: set[ast.AST] = set()
    for verdicts in filter(None, by_function):
        level, what, site, _ = min(verdicts, key=lambda verdict: verdict[0])
        tests = dict.fromkeys(example.test for *_, served in verdicts for example in served if example.test)
        if site.node not in shown:
            shown.add(site.node)
            yield reported(CODE, site.path, patch.after[site.path], Suspect(what, site.node, level), tests)
