"""One result from those of several suites. This is pure.

Each suite saw the whole patch and only its own tests, so some of its findings are not true of the whole.
"""

import shlex
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from patchseal.judge.case import Case
from patchseal.judge.examination import Examination, joined
from patchseal.judge.suites.choice import Choice
from patchseal.judge.suites.discovery import NO_TESTS, Member, Members
from patchseal.languages.definitions import is_named
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import TEST_SIDE
from patchseal.model.text import encodable
from patchseal.model.verdict import SuiteReport
from patchseal.rules.evidence import without_superseded

# Each says that something is missing, which any one suite can supply.
_ONLY_IF_EVERY_SUITE_AGREES = ("test-only-change", "vacuous-change", "unproven-fix")
_ABOUT_A_WHOLE_RUN = ("run-incomplete", "no-tests-ran", "cells-unavailable")


class Ran(Struct, frozen=True):
    choice: Choice
    result: Examination
    covers: tuple[Member, ...] = ()
    """Inner suites whose tests were among its own."""


class NotRun(Struct, frozen=True):
    choice: Choice
    obstacle: str


def merged(
    members: Members, ran: Mapping[Member, Ran], not_run: Mapping[Member, NotRun], case: Case
) -> Examination:
    whole = joined([each.result for each in ran.values()])
    findings: list[Finding] = []
    for member, own in ran.items():
        for item in own.result.findings:
            if _holds_for_the_whole(item, member, members, ran, case):
                findings.append(_placed(_leveled(item, own, ran), member))
    findings = without_superseded(list(dict.fromkeys(findings)))
    findings = [item for item in findings if not _is_run_by_another(item, whole)]
    findings += _not_run_findings(not_run, case)
    if not ran:
        findings.append(finding("no-tests-ran", "No suite that this patch needs could run."))
    return replace(whole, findings=findings, suites=tuple(_reports(members, ran, not_run)))


def _holds_for_the_whole(
    item: Finding, member: Member, members: Members, ran: Mapping[Member, Ran], case: Case
) -> bool:
    owners = members.owners(item.path) if item.path else []
    is_foreign = bool(owners) and not {member, *ran[member].covers} & set(owners)
    if item.code == "change-not-run":
        return not is_foreign
    is_missing_test = item.test in case.request.task.expect and not item.reproduce
    if item.code == "tests-failed" and is_missing_test:
        # Its own suite says if it is skipped. The others only know that they do not have it.
        has_it = [
            each for each in ran.values() if any(is_named(t, item.test or "") for t in each.result.tally.ids)
        ]
        return not has_it or ran[member] in has_it
    if item.code in _ONLY_IF_EVERY_SUITE_AGREES:
        return all(any(other.code == item.code for other in each.result.findings) for each in ran.values())
    if is_foreign and item.path and not item.reproduce and case.role_of(item.path) in TEST_SIDE:
        # The suite that runs a test knows more of it than one that only read it.
        return item.code not in ("test-file-not-collected", "test-hollow") and ran.keys().isdisjoint(owners)
    return True


def _is_run_by_another(item: Finding, whole: Examination) -> bool:
    lines = whole.coverage.get(item.path or "")
    return item.code == "change-not-run" and bool(lines and lines.run)


def _leveled(item: Finding, own: Ran, ran: Mapping[Member, Ran]) -> Finding:
    """An old failure blocks only where it seems to be the task."""
    if item.code != "still-failing" or own.result.tally.fixed:
        return item
    is_done_elsewhere = any(each.result.tally.fixed for each in ran.values())
    return item if own.choice.changed and not is_done_elsewhere else replace(item, level="review")


def _placed(item: Finding, member: Member) -> Finding:
    """It names the suite where nothing else in it would."""
    name = encodable(member.suite.name)
    if item.reproduce and item.reproduce.startswith("patchseal rerun "):
        item = replace(item, reproduce=f"{item.reproduce} --suite {shlex.quote(name)}")
    return (
        replace(item, message=f"In suite {name}: {item.message}") if item.code in _ABOUT_A_WHOLE_RUN else item
    )


def _not_run_findings(not_run: Mapping[Member, NotRun], case: Case) -> Iterator[Finding]:
    for member, each in not_run.items():
        path = each.choice.changed
        is_code = path is not None and case.role_of(path) not in ("docs", "meta", "policy")
        if is_code or (path is None and each.obstacle != NO_TESTS):
            message = f"Suite {member.suite.name} was needed because {each.choice.why}, and did not run: "
            yield finding("suite-not-run", f"{message}{each.obstacle.removesuffix('.')}.", path=path)


def _reports(
    members: Members, ran: Mapping[Member, Ran], not_run: Mapping[Member, NotRun]
) -> Iterator[SuiteReport]:
    covered_by = {inner: outer for outer, each in ran.items() for inner in each.covers}
    for member in members.all:
        name, folder = encodable(member.suite.name), encodable(member.folder)
        if member in ran:
            yield replace(ran[member].result.suites[0], why=encodable(ran[member].choice.why))
        elif outer := covered_by.get(member):
            why = encodable(f"its tests ran with those of {outer.suite.name}")
            yield replace(ran[outer].result.suites[0], name=name, folder=folder, why=why)
        else:
            why = not_run[member].obstacle if member in not_run else "the patch does not reach it"
            yield SuiteReport(name, folder, member.runner, False, encodable(why), needed=member in not_run)
