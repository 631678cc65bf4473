"""Source that keeps state in order to answer the same call differently."""

import ast
import functools
from collections import defaultdict
from collections.abc import Sequence

from patchseal.languages.python.symbolic.scopes import mutated_names
from patchseal.languages.python.symbolic.terms import Term
from patchseal.languages.python.syntax import Function
from patchseal.model.findings import Level
from patchseal.rules.hard_coding.branches import Example
from patchseal.rules.hard_coding.literals import Key, rarity
from patchseal.rules.hard_coding.weighing import is_expected
from patchseal.rules.python.special.answers import Answer
from patchseal.rules.python.special.pins import keys_of


@functools.lru_cache(maxsize=1024)
def takes_input(function: Function) -> bool:
    return any(
        isinstance(node, ast.arg) and node.arg not in ("self", "cls") for node in ast.walk(function.args)
    )


def _is_state(term: Term) -> bool:
    """Kept between calls, by a module, a class, a function or a default value."""
    on_function = term.kind == "attr" and term.parts[0].kind == "function"
    by_name = term.callee == "getattr" and len(term.parts) > 2 and term.parts[1].kind == "function"
    return term.kind == "state" or on_function or by_name


@functools.lru_cache(maxsize=8192)
def _holds_state(term: Term) -> bool:
    return not term.literal and (_is_state(term) or any(map(_holds_state, term.parts)))


def remembers(answer: Answer) -> bool:
    terms = (*answer.guards, answer.value)
    return takes_input(answer.function) and (
        any(map(_holds_state, terms)) or _scripted_results(answer.value) is not None
    )


def _scripted_results(value: Term) -> tuple[Key, ...] | None:
    """The listed results, where each call takes the next one."""
    indexed = value.is_op("getitem") and _holds_state(value.parts[1])
    if not (indexed or value.callee in ("next", "pop", "popleft")):
        return None
    listed = next(
        (part for part in value.subterms() if part.kind in ("list", "tuple") and part.literal), None
    )
    return keys_of(listed) if listed and len(listed.parts) > 1 else None


def _counts_calls(guard: Term) -> bool:
    """`calls == 2` and `calls % 2`, unlike a limit or a look into a cache."""
    for part in guard.subterms():
        exact = part.is_op("Eq", "NotEq", "Mod") and type(part.parts[1].label) is int
        if exact and _holds_state(part.parts[0]):
            return True
    return False


def _changes_on_repeat(answer: Answer) -> bool:
    """Whether the function has a second answer for a repeated call. A cache repeats its first."""
    own = mutated_names(answer.function)
    seen_before = any(
        guard.is_op("In", "Gt", "GtE") and _is_state(part) and (part.kind != "state" or part.label in own)
        for guard in answer.guards
        for part in guard.subterms()
    )
    refusal = answer.value.is_op("raise") or (
        answer.value.label in (None, True, False) and answer.value.kind == "const"
    )
    return seen_before and not refusal and not _holds_state(answer.value)


def replayed(answer: Answer, examples: Sequence[Example]) -> tuple[Level, list[Example]] | None:
    """How sure it is that a remembering answer is there for the tests, and for which."""
    direct = [example for example in examples if answer.function.name in example.calls]
    if script := _scripted_results(answer.value):
        served = [example for example in direct if example.expected and set(example.expected) <= set(script)]
        if len(set(script)) > 1 and set(script) <= {key for example in served for key in example.expected}:
            return "block", served
    by_question: dict[Term, list[Example]] = defaultdict(list)
    for example in direct:
        if (
            isinstance(example.question, Term)
            and example.question.kind == "call"
            and len(example.question.parts) > 1
        ):
            by_question[example.question].append(example)
    counting = any(map(_counts_calls, (*answer.guards, answer.value)))
    decides = _changes_on_repeat(answer)
    for asked in by_question.values():
        if len({example.expected for example in asked}) > 1:
            # Within one test, a second answer is what a limiter or a register of duplicates is for.
            each_alone = len({example.test for example in asked}) == len(asked)
            if counting or (decides and each_alone):
                return "block", asked
    gives = keys_of(answer.value) if answer.value.literal else None
    served = [example for example in direct if is_expected(gives, example)]
    return ("review", served) if counting and served and any(map(rarity, gives or ())) else None
