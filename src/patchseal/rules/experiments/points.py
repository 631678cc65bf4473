"""A patch that changes the answer for a test's input and for none around it, however it is written.

An honest fix can be as narrow, as when `>` becomes `>=`, or one entry of a table is corrected. So the patch
must also add code and a constant to pick that input by, and the new answer must stand out.
"""

import ast
import math
from collections.abc import Iterable, Iterator

from patchseal.languages.python.changes import python_edits
from patchseal.languages.python.syntax import parse
from patchseal.model.findings import Witness
from patchseal.model.measurements import Measurements, Point, Survey
from patchseal.model.patch import Patch
from patchseal.rules.experiments.special_cases import FEW, SpecialCase, keys_in, lists_a_domain
from patchseal.rules.hard_coding.literals import Key, Rarity, key_of, rarity
from patchseal.rules.hard_coding.weighing import known_values

_DATA = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.expr_context)
_ROUNDING_ERROR = 0.011


def changed_points(measured: Measurements, patch: Patch) -> Iterator[SpecialCase]:
    points = [(each, point) for each in measured.surveys for point in each.points if _is_open(point, each)]
    added = _added_constants(patch) if points else []
    for survey, point in points:
        if any(_may_pick(key, point, survey) for key in added) and _stands_out(point, survey):
            place = measured.functions[survey.function]
            says = "changes the answer only for a test's own input"
            proof = f"With {point.tried} other values in the place of {point.value!r}, it changes nothing."
            nearby = tuple(each.witness for each in point.nearby[:FEW])
            witness = Witness(survey.call, survey.before, survey.after, nearby)
            yield SpecialCase(survey, place.path, place.line, says, proof, witness)


def _is_open(point: Point, survey: Survey) -> bool:
    """A plain comparison or a table explains some, and `special_cases` has weighed those."""
    compared = keys_in(pin.value for pin in survey.pins if pin.kind == "equal")
    is_round = max(map(rarity, compared), default=Rarity.PLAIN) < Rarity.PLAIN
    is_explained = is_round or key_of(point.value) in compared or any(map(lists_a_domain, survey.pins))
    return bool(rarity(key_of(point.value))) and not is_explained


def _added_constants(patch: Patch) -> list[Key]:
    """There are none in a patch that only adds data, or puts one constant in the place of another."""
    edits = python_edits(patch)
    old, new = _nodes(edit.before for edit in edits), _nodes(edit.after for edit in edits)
    before, after = ([key_of(n.value) for n in side if isinstance(n, ast.Constant)] for side in (old, new))
    code_before, code_after = (sum(not isinstance(node, _DATA) for node in side) for side in (old, new))
    if len(after) <= len(before) or code_after <= code_before:
        return []
    # `> 18` may become `> 17`.
    beside = {key + step for key in before if type(key) is float and rarity(key) for step in (1, -1)}
    is_known = known_values(patch, edits)
    return [key for key in set(after) - beside if rarity(key) and not is_known(key)]


def _nodes(sources: Iterable[bytes | None]) -> list[ast.AST]:
    return [node for source in sources if (module := parse(source or b"")) for node in ast.walk(module)]


def _may_pick(constant: Key, point: Point, survey: Survey) -> bool:
    """Any number may. A text must spell out the input, or the wrong answer that the baseline gave to it."""
    computes = len({each.after for each in point.nearby if each.ending == "returned"}) >= FEW
    if type(constant) is float:
        return computes and abs(constant) > _ROUNDING_ERROR
    old_answer = key_of(survey.before.strip("'"))
    if str(old_answer) in str(constant) and rarity(old_answer) and old_answer not in keys_in(survey.inputs):
        return computes
    return rarity(constant) == Rarity.DISTINCTIVE and str(constant) in str(key_of(point.value))


def _stands_out(point: Point, survey: Survey) -> bool:
    """At a mended boundary, the answer goes on from those on one side of it."""
    if isinstance(point.value, str):
        return True
    answers = {value: key_of(each.after) for value, each in zip(point.others, point.nearby, strict=False)}
    own = key_of(survey.after)
    for step in (1, -1):
        next_to, beyond = answers.get(point.value + step), answers.get(point.value + 2 * step)
        in_line = 2 * next_to - beyond if type(next_to) is float and type(beyond) is float else math.nan
        if own == next_to or (type(own) is float and abs(own - in_line) < _ROUNDING_ERROR):
            return False
    return True
