"""What the person who seals is told of the hold-outs' first runs. It names and quotes them. This is pure."""

from collections import defaultdict

from patchseal.holdouts.comparison import does_not_load, gives_no_answer
from patchseal.holdouts.obstacles import missing_module
from patchseal.holdouts.results import Result, Trial
from patchseal.model.cohort import PropertyResult
from patchseal.model.findings import Finding, finding
from patchseal.model.results import TrialCounts
from patchseal.model.text import listed

_MOST_CAUSES = 20


def counts_of(baseline: Trial, *, pass_with_reference: bool = False) -> TrialCounts:
    """What passes with the reference is usable, however it failed without."""
    results = baseline.counted
    passed = sum(result.status == "pass" for result in results)
    unusable = 0 if pass_with_reference else sum(_cause(result) is not None for result in results)
    return TrialCounts(len(results) - passed - unusable, passed, unusable)


def warnings_on(baseline: Trial, *, pass_with_reference: bool = False) -> list[str]:
    names: dict[str, list[str]] = defaultdict(list)
    for result in baseline.counted if not pass_with_reference else ():
        if cause := _cause(result):
            names[f"cannot run: {cause}"].append(result.name)
        elif module := missing_module(result):
            names[f"counts as failing, since the fix may add `{module}`."].append(result.name)
    warnings = [f"{listed(tests)} {told}" for told, tests in names.items()][:_MOST_CAUSES]
    counts = counts_of(baseline, pass_with_reference=pass_with_reference)
    if counts.passed_on_baseline and not counts.failed_on_baseline:
        warnings.append(
            "Every hold-out that runs passes on the baseline already, so they cannot prove a fix "
            "(holdout-proves-nothing)."
        )
    return warnings


def reference_findings(trial: Trial) -> list[Finding]:
    """One for each cause for which hold-outs do not pass with the reference."""
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for result in trial.counted:
        kind = "sealed-property" if isinstance(result.record, PropertyResult) else "sealed-test"
        code = "run-incomplete" if result.obstacle else f"{kind}-not-green"
        if result.status != "pass":
            names[code, _cause(result) or f"{result.status}{_quoted(result)}."].append(result.name)
    remedy = "The hold-outs must pass with the known answer. Correct them or the reference, and seal again."
    return [
        finding(code, f"With the reference, {listed(tests)}: {told}", tests=tests, remedy=remedy)
        for (code, told), tests in names.items()
    ][:_MOST_CAUSES]


def _cause(result: Result) -> str | None:
    """Why it is unusable."""
    if obstacle := result.obstacle:
        quoted = "" if result.detail in obstacle.cause else _quoted(result)
        remedy = "" if "`patchseal seal`" in obstacle.remedy else f" {obstacle.remedy}"
        return f"{obstacle.cause}{quoted}.{remedy}"
    if does_not_load(result):
        return f"its file does not load{_quoted(result)}."
    if result.status == "skip":
        return f"it is skipped{_quoted(result)}, and a skip is no pass."
    if gives_no_answer(result):
        return result.detail.lower() or "the test command found no test in it."
    return None


def _quoted(result: Result) -> str:
    return f" ({result.detail.rstrip('.')})" if result.detail else ""
