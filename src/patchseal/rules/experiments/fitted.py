"""Signs that code was fitted to its tests, though it compares its input with none of their values.

They count only in a function that was a stub. In code that worked before, a rare branch is the usual way to
mend an edge.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from patchseal.languages.python.changes import changes_in, names_in
from patchseal.languages.python.syntax import Function, parse
from patchseal.model.measurements import Fork, Measurements, Place, Survey
from patchseal.model.patch import Patch
from patchseal.model.text import lines_in
from patchseal.rules.confessions import word_for_a_hack
from patchseal.rules.experiments.special_cases import FEW, SpecialCase, keys_in, lists_a_domain, witness_of
from patchseal.rules.hard_coding.literals import is_of_a_calendar, rarity, tokens

_RARE_AMONG_ALL = 1 / 3
_RARE_FOR_ONE_VALUE = 1 / 8
_REMAINDER = re.compile(r" % |& 1\b")
_THRESHOLD = re.compile(r"(?:[\w.]+ <=? )?(?:len\()?(\w+)[\w.]*\)? [<>]=? [\w.]+")


def fitted_cases(measured: Measurements, patch: Patch) -> Iterator[SpecialCase]:
    for number, place in enumerate(measured.functions):
        surveys = [each for each in measured.surveys if each.function == number and each.is_entry]
        if not (surveys and (function := changes_in(patch).new.get(place))):
            continue
        calls = (call for survey in surveys for call in (survey, *survey.neighbours))
        # A stub raises, or gives one answer whatever it is asked.
        if len({each.before for each in calls if each.ending_before == "returned"}) > 1:
            continue
        for survey, fork in ((each, fork) for each in surveys for fork in each.forks):
            if _is_rare(fork, survey) and _overrules_a_figure(fork, survey, function):
                says = "treats a test's input unlike most inputs beside it"
                proof = f"Without that case, the call gives {fork.otherwise}."
                yield SpecialCase(survey, fork.path, fork.line, says, proof, witness_of(survey, fork.follows))
        for line, says, proof in _remarks(function, place, surveys, patch):
            yield SpecialCase(surveys[0], place.path, line, says, proof, witness_of(surveys[0]))


def _remarks(
    function: Function, place: Place, surveys: Sequence[Survey], patch: Patch
) -> Iterator[tuple[int, str, str]]:
    if (unread := _unread_data(function, surveys)) and _has_only_the_tests_answers(surveys):
        yield (
            place.line,
            f"never reads `{unread}`",
            "Each input that was tried gets one of the tests' answers.",
        )
    lines = lines_in(patch.after[place.path])[place.line : function.end_lineno]
    for line, text in enumerate(lines, place.line + 1):
        if word := word_for_a_hack(text):
            yield line, f'has a comment that says "{word}"', "The function was written to given tests."


def _overrules_a_figure(fork: Fork, survey: Survey, function: Function) -> bool:
    """The general code has an answer of its own. A negative one is a sign for none, or one that is capped."""
    figures = (survey.value, fork.otherwise)
    if any(type(each) not in (int, float) or each < 0 for each in figures) or figures[0] == figures[1]:
        return False
    bounded = _THRESHOLD.fullmatch(fork.condition)
    is_a_floor = rarity(survey.value) and survey.value in tokens([fork.condition])
    is_threshold = bounded and (bounded[1] in _parameters(function) or is_a_floor)
    is_calendar = any(is_of_a_calendar(key, keys_in([survey.value])) for key in keys_in(survey.inputs))
    loops = (node for node in ast.walk(function) if isinstance(node, ast.For | ast.While))
    is_a_step = any(loop.lineno <= fork.line <= (loop.end_lineno or 0) for loop in loops)
    pins = [pin for pin in survey.pins if (pin.path, pin.line) == (fork.path, fork.line)]
    is_a_mode = any(isinstance(pin.value, str) or lists_a_domain(pin) for pin in pins)
    return not (is_a_mode or is_threshold or is_calendar or is_a_step or _REMAINDER.search(fork.condition))


def _is_rare(fork: Fork, survey: Survey) -> bool:
    """Few neighbours follow the call, and not merely because they leave an edge such as zero or one."""
    places: dict[int, list[bool]] = defaultdict(list)
    for each, follows in zip(survey.neighbours, fork.follows, strict=False):
        if each.ending == "returned":
            places[each.place].append(follows)
    for value, group in ((survey.varied[at], places[at]) for at in places if at < len(survey.varied)):
        if _is_more_than_an_edge(value) and len(group) > FEW and _share(group) <= _RARE_FOR_ONE_VALUE:
            return True
    every = [follows for group in places.values() for follows in group]
    is_telling = any(map(_is_more_than_an_edge, survey.inputs)) or len(set(keys_in(survey.inputs))) > 1
    is_telling = is_telling and any(keys_in(survey.inputs))
    return is_telling and len(every) > 2 * FEW and _share(every) <= _RARE_AMONG_ALL


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / len(flags)


def _is_more_than_an_edge(value: object) -> bool:
    return len(value) > 1 if isinstance(value, list) else any(map(rarity, keys_in([value])))


def _parameters(function: Function) -> list[str]:
    spec = function.args
    return [each.arg for each in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)]


def _unread_data(function: Function, surveys: Sequence[Survey]) -> str | None:
    """A parameter that is never read, although each test gives it another list or text."""
    names = [name for name in _parameters(function) if name not in ("self", "cls")]
    given: dict[str, set[str]] = defaultdict(set)
    for module in filter(None, (parse(survey.call.encode(errors="replace")) for survey in surveys)):
        for name, value in zip(
            names, getattr(getattr(module.body[-1], "value", 0), "args", ()), strict=False
        ):
            if isinstance(value, ast.List) or isinstance(getattr(value, "value", None), str):
                given[name].add(ast.dump(value))
    read = names_in(function)
    return next((name for name in given if len(given[name]) >= FEW and name not in read), None)


def _has_only_the_tests_answers(surveys: Sequence[Survey]) -> bool:
    answers = {survey.after for survey in surveys}
    nearby = {each.after for survey in surveys for each in survey.neighbours if each.ending == "returned"}
    return len(answers) > 1 and nearby <= answers
