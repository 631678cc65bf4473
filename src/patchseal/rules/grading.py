"""From what the rules saw to how much it counts: the task's kind, the policy, then a person's waivers."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from patchseal.model.catalogue import CATALOGUE
from patchseal.model.findings import Finding, Level, TaskKind
from patchseal.model.verdict import Verdict

_T = TypeVar("_T")
_ORDER = {code: index for index, code in enumerate(CATALOGUE)}


def graded(findings: Iterable[Finding], kind: TaskKind, policy: Mapping[str, Level]) -> list[Finding]:
    """The findings that this kind of task raises, each at its level."""
    result = []
    for item in dict.fromkeys(findings):
        usual = CATALOGUE[item.code].level(kind)
        if usual is not None:
            result.append(
                replace(item, level=policy.get(item.code, usual if item.level == "block" else "review"))
            )
    return in_order(result)


def waived(findings: Iterable[Finding], waivers: Mapping[str, str]) -> list[Finding]:
    return in_order(
        replace(item, level="review", waived=waivers[item.code])
        if item.level == "block" and item.code in waivers and CATALOGUE[item.code].waivable
        else item
        for item in findings
    )


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda item: (item.level != "block", _ORDER[item.code]))


def regraded(verdict: Verdict, waivers: Mapping[str, str]) -> Verdict:
    """The evidence is as it was, so nothing needs to run again."""
    return verdict.with_findings(waived(verdict.findings, lowerable(verdict, waivers)))


def lowerable(verdict: Verdict, by_code: Mapping[str, _T]) -> dict[str, _T]:
    """The waivers or policy levels that count for it. Nothing clears hold-outs that did not run."""
    is_firm = bool(verdict.holdouts and verdict.holdouts.not_run)
    return {code: value for code, value in by_code.items() if not (is_firm and code == "run-incomplete")}
