"""Witnesses, and what the experiments and the mutants showed, as lines that every format uses."""

from patchseal.model.findings import Witness
from patchseal.model.measurements import ExperimentReport, Mutants
from patchseal.model.text import counted, listed

_MOST_REASONS = 3
_WIDEST_CALL = 48


def witness_lines(witness: Witness | None) -> list[str]:
    calls = (witness, *witness.neighbours) if witness else ()
    width = min(max((len(each.call) for each in calls), default=0), _WIDEST_CALL)
    return [f"{each.call:<{width}}  {_outcome(each)}" for each in calls]


def experiment_lines(report: ExperimentReport | None) -> list[str]:
    if report is None:
        return []
    lines = [f"{counted(len(report.checked), 'changed function')}, old against new"] if report.checked else []
    lines += (line for each in report.changed_calls for line in witness_lines(each))
    by_reason: dict[str, list[str]] = {}
    for each in report.not_checked:
        by_reason.setdefault(each.reason, []).append(each.function or each.path)
    reasons = [f"not checked: {listed(names)} ({reason})" for reason, names in by_reason.items()]
    more = len(reasons) - _MOST_REASONS
    return lines + reasons[:_MOST_REASONS] + ([f"and for {counted(more, 'more reason')}"] if more > 0 else [])


def mutant_lines(mutants: Mutants | None) -> list[str]:
    if mutants is None:
        return []
    parts = [f"{mutants.caught} of {mutants.tried} caught"] if mutants.tried else []
    if mutants.not_checked:
        parts.append(f"{mutants.not_tried or 'some'} not tried: {mutants.not_checked}")
    lines = ["; ".join(parts) or "the patch changes no Python that can be mutated"]
    for each in mutants.survivors:
        fate = "survives" if each.is_reached else "no test was seen to reach it"
        lines.append(f"{each.path}:{each.line}  {each.change}: {fate}")
    return lines


def _outcome(witness: Witness) -> str:
    now = witness.after if witness.after.startswith("raises ") else f"-> {witness.after}"
    return f"{now}  (unchanged)" if witness.before == witness.after else f"{now}  (before: {witness.before})"
