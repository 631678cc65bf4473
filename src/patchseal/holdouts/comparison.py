"""What the hold-outs' results on the baseline add to those on the patch. This is pure."""

from collections import defaultdict

from msgspec.structs import replace

from patchseal.execution.probe.channel import NO_PREDICATE
from patchseal.holdouts.obstacles import NOT_LOADED, NOT_REACHED, REPAIR, awaits_a_name
from patchseal.holdouts.results import Obstacle, Result, Trial
from patchseal.languages.definitions import language_of
from patchseal.model.findings import Finding, finding
from patchseal.model.text import counted


def with_old_obstacles(after: Trial, before: Trial) -> Trial:
    """A file that gives no test, in the same way with and without the patch, is no fault of the patch."""
    old = {(each.name, each.status): each.detail for each in before.results if each.is_whole_file}

    def settled(result: Result) -> Result:
        if (
            result.obstacle
            or not result.is_whole_file
            or old.get((result.name, result.status)) != result.detail
        ):
            return result
        if does_not_load(result):
            return replace(result, obstacle=NOT_LOADED)
        is_passed_over = result.status == "missing" and not result.detail
        has_tests = is_passed_over and language_of(result.path).tests(result.source)
        return replace(result, obstacle=NOT_REACHED) if has_tests else result

    return replace(after, results=tuple(map(settled, after.results)))


def does_not_load(result: Result) -> bool:
    """For another reason than that the fix has yet to add something."""
    return result.is_whole_file and result.status == "error" and not awaits_a_name(result)


def gives_no_answer(result: Result) -> bool:
    """Whether it was skipped, or never came up in a run that went to its end."""
    return result.status == "skip" or (result.status, result.detail) in (
        ("missing", ""),
        ("error", NO_PREDICATE),
    )


def without_blame(findings: list[Finding], after: Trial, before: Trial) -> list[Finding]:
    """Where all that is not green gives no answer on the baseline either, the remedy is not the patch's."""
    idle = {each.name for each in before.counted if gives_no_answer(each)}
    left = [each for each in after.counted if each.status != "pass" and not each.obstacle]
    if not left or not all(each.name in idle and gives_no_answer(each) for each in left):
        return findings
    remedy = f"It is skipped or missing without the patch too. {REPAIR}"
    return [replace(item, remedy=remedy) if item.code.endswith("-not-green") else item for item in findings]


def fixed(after: Trial, before: Trial) -> int:
    """How many pass now, and failed before: by themselves, or with a file that lacked the fix's names."""
    failed = [each for each in before.counted if each.status != "pass" and not gives_no_answer(each)]
    names, known = {each.name for each in failed}, {each.name for each in before.results}
    files = {each.path for each in failed if each.is_whole_file}
    passed = (each for each in after.counted if each.status == "pass")
    return sum(each.name in names or (each.name not in known and each.path in files) for each in passed)


def proves_nothing(before: Trial) -> bool:
    return {each.status for each in before.counted} == {"pass"}


def obstacle_findings(trial: Trial) -> list[Finding]:
    """One for each cause. Only their `tests` name hold-outs."""
    names: dict[Obstacle, list[str]] = defaultdict(list)
    for result in trial.counted:
        if result.obstacle:
            names[result.obstacle].append(result.name)
    return [
        finding(
            "run-incomplete",
            f"{counted(len(tests), 'hold-out')} could not run{'. For each,' if tests[1:] else ':'} "
            f"{it.cause}.",
            tests=tests,
            remedy=f"The patch was not judged by {'them' if tests[1:] else 'it'}. {it.remedy}",
        )
        for it, tests in names.items()
    ]
