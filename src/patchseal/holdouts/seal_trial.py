"""Trying hold-outs on the baseline, and on the reference, before they are sealed. It records nothing."""

import os
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from patchseal.holdouts import first_trial
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.reference import with_reference
from patchseal.holdouts.secrecy import as_source, public_parts, scan_workspace, secrets_of
from patchseal.holdouts.trial import trials
from patchseal.model.errors import InputError
from patchseal.model.findings import reasons_of
from patchseal.model.records import Task
from patchseal.model.results import Seal, TrialCounts
from patchseal.model.text import encodable, listed
from patchseal.session.site import Site
from patchseal.session.submission import Submission
from patchseal.session.tasks import task_from_disk


def tried(
    site: Site,
    holdouts: Holdouts,
    result: Seal,
    task: Task | None = None,
    *,
    runs: bool = True,
    show: Callable[[str], None] | None = None,
) -> Seal:
    """`result`, with what the runs show. A `task` gives the baseline; by default it is that of the work here.

    Raises InputError only where there is a reference, which must be seen to work.
    """
    try:
        task = task or _baseline(site)
        tree = site.store.snapshot(task.baseline)
        result = replace(
            result, warnings=(*result.warnings, *_on_public_text(holdouts, site.store.contents(tree)))
        )
        if holdouts.reference is not None:
            tree = with_reference(holdouts.reference, tree, site.store, site.state)
        if runs:
            return _after_runs(Submission(site, task, tree, cached=False), holdouts, result, show)
    except InputError as error:
        if holdouts.reference is not None:
            raise
        if not runs:
            return result
        unusable = len(holdouts.tests) + len(holdouts.fixtures) * len(holdouts.properties)
        warning = encodable(f"The hold-outs cannot run here. {error.message}")
        return replace(result, trial=TrialCounts(0, 0, unusable), warnings=(*result.warnings, warning))
    return result


def is_a_patch_under_ci(site: Site) -> bool:
    """Whether the tree is other than the default branch's, in a job whose log its author may read."""
    git = site.workspace.git
    if not os.environ.get("CI") or git.commit_of("HEAD") is None:
        return False
    default = git.default_branch()
    return default is None or git.ask("merge-base", "--is-ancestor", "HEAD", default) is None


def _baseline(site: Site) -> Task:
    """The tree as it is; but while an open task's work is under way on this commit, that task's baseline."""
    task, opened = task_from_disk(site, None, "fix")[0], site.latest_task()
    if opened and task.commit == opened.record.commit and task.baseline != opened.record.baseline:
        return replace(task, baseline=opened.record.baseline, kept_baseline=True)
    return task


def _after_runs(
    submission: Submission, holdouts: Holdouts, result: Seal, show: Callable[[str], None] | None
) -> Seal:
    site, case, has_reference = submission.site, submission.case, holdouts.reference is not None
    trees = {"the baseline": submission.baseline}
    trees |= {"the reference": case.under_frozen_harness} if has_reference else {}
    found = []
    with trials(holdouts, case, is_shown=show is not None) as run:
        for label, tree in trees.items():
            site.progress(f"Running the hold-outs on {label}")
            found.append(run.on(tree, label))
            if show:
                show(f"The hold-outs on {label}:\n{found[-1].output}")
        last = run.diagnosed(found[-1], tree, is_trusted=True)
    findings = first_trial.reference_findings(last) if has_reference else []
    baseline, are_usable = found[0] if has_reference else last, has_reference and not findings
    warnings = first_trial.warnings_on(baseline, pass_with_reference=are_usable)
    if submission.task.kept_baseline:
        warnings.append("The tree has changed since the open task began, so they were tried on its baseline.")
    return replace(
        result,
        trial=first_trial.counts_of(baseline, pass_with_reference=are_usable),
        warnings=(*result.warnings, *map(encodable, warnings)),
        reasons=reasons_of(findings),
        findings=tuple(findings),
    )


def _on_public_text(holdouts: Holdouts, baseline: Mapping[str, bytes]) -> Iterator[str]:
    parts = public_parts(holdouts, baseline)
    holders = sorted({path for paths in parts.values() for path in paths})
    secrets = secrets_of(holdouts, baseline) if parts else []
    scan = scan_workspace(secrets, holdouts, lambda: (as_source(p, baseline[p]) for p in holders), baseline)
    exposed = {leak.fixture for leak in scan.leaks}
    for name, paths in parts.items():
        outcome = (
            "`certify` will block with sealed-bytes-in-workspace" if name in exposed else "It is not held out"
        )
        yield encodable(f"Text of {name} is public already, in {listed(paths)}. {outcome}.")
