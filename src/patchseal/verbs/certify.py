"""`certify`: `check`, then the hold-outs and the audit of what the agent saw. It uses no cache."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from patchseal.agents.review import answers_seen
from patchseal.agents.transcripts.bundle import gather
from patchseal.agents.turns.transcripts import remembered_bundle
from patchseal.holdouts import cohort
from patchseal.holdouts.archive import Archive, archive
from patchseal.holdouts.evidence import SealedEvidence, sealed_evidence
from patchseal.holdouts.reference import edits_in
from patchseal.judge.request import Request
from patchseal.model.cohort import Report
from patchseal.model.digests import is_digest
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, TaskKind
from patchseal.model.leaks import Gap
from patchseal.model.records import Certified, Sealed
from patchseal.model.results import RevealedVerdict
from patchseal.model.verdict import Digests, Verdict
from patchseal.rules.grading import graded, lowerable, regraded
from patchseal.session.project import project_id
from patchseal.session.site import Folder, Progress, Site, open_site
from patchseal.session.submission import Submission
from patchseal.session.tasks import record_task
from patchseal.shipping.keys import HostKey
from patchseal.shipping.messages import of_certification
from patchseal.tree.files import write_atomically


def certify(
    bundles: Sequence[str | os.PathLike[str]] = (),
    *,
    no_bundle: bool = False,
    base: str | None = None,
    task: TaskKind | None = None,
    expect: Sequence[str] = (),
    expect_seal: str | None = None,
    reveal: bool = False,
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Verdict:
    """Does what `check` does, with no cache, then runs the hold-outs and searches for leaks of them.

    Args:
        bundles: The files or folders that the model saw. With `no_bundle`, the verdict reports their lack.
        base: As for `check`, and so are `task` and `expect`.
        expect_seal: The digest that the hold-outs must have, where no `start` pinned it.
        reveal: Return a `RevealedVerdict`, which names hold-outs and must be kept from the agent.
    Raises:
        InputError: `no-seal`, `missing-bundle`, `empty-bundle`, or any error of `check`.
    """
    expected = _as_digest(expect_seal)
    with open_site(cwd, progress) as site:
        project = project_id(site) if base is not None else site.task().project
        files, gaps = _bundle(site, bundles, no_bundle)
        sealed = site.seal(site.seal_owner(project))
        submission = Submission.open(site, base, task, cached=False, expect=expect)
        checked = submission.judge()
        if not submission.is_recorded:
            record_task(site, submission.task)
        bundle = archive(files, site.state)
        evidence = sealed_evidence(submission, sealed, expected, bundle, gaps)
        reference = evidence.holdouts.reference if evidence.holdouts else None
        seen = answers_seen(submission, files, edits_in(reference) if reference else ())
        digests = Digests(
            submission.task.baseline, submission.current.digest, sealed.seal, bundle.digest if files else None
        )
        checked = msgspec.structs.replace(checked, digests=digests, holdouts=evidence.counts)

        def verdict_with(findings: list[Finding]) -> Verdict:
            return _joined(checked, [*seen, *findings], submission.request)

        verdict = verdict_with(cohort.concealed(evidence.findings))
        _record(submission, verdict, sealed, bundle, evidence)
        return _revealed(verdict_with(evidence.findings), evidence) if reveal else verdict


def _as_digest(text: str | None) -> str | None:
    digest = None if text is None else text.strip().lower().removeprefix("sha256:")
    if digest is not None and not is_digest(digest):
        raise InputError(
            "usage", "--expect-seal takes the 64 hexadecimal digits that `patchseal seal` printed."
        )
    return digest


def _bundle(
    site: Site, bundles: Sequence[str | os.PathLike[str]], no_bundle: bool
) -> tuple[list[Path], list[Gap]]:
    if no_bundle:
        if bundles:
            raise InputError("usage", "--bundle and --no-bundle contradict each other. Give one of them.")
        return [], [Gap("--no-bundle", "nothing shows what the model saw")]
    gaps: list[Gap] = []
    if not bundles:
        bundles, gaps = remembered_bundle(site)
    if not bundles:
        remedy = (
            "Give the agent's transcript with --bundle PATH. If there is none, pass --no-bundle, "
            "and have a person waive `bundle-incomplete`."
        )
        raise InputError("missing-bundle", f"There is no bundle to audit. {remedy}")
    gathered = gather([site.cwd / path for path in bundles])
    return list(gathered.files), [*gaps, *gathered.gaps]


def _joined(checked: Verdict, findings: list[Finding], request: Request) -> Verdict:
    """The verdict of `check`, with what the hold-outs and the bundle add to it."""
    assert checked.holdouts
    levels = lowerable(checked, request.config.policy.levels)
    kept = [item for item in checked.findings if item.code != "unproven-fix" or not checked.holdouts.fixed]
    added = graded(findings, request.task.kind, levels)
    return regraded(checked.with_findings([*kept, *added]), request.waivers)


def _record(
    submission: Submission, verdict: Verdict, sealed: Sealed, bundle: Archive, evidence: SealedEvidence
) -> None:
    site, task = submission.site, submission.task
    if evidence.results.rows:
        report = site.state.folder("reports") / f"{submission.current.digest}.json"
        write_atomically(report, [msgspec.json.format(msgspec.json.encode(Report(evidence.results.rows)))])
    secret = {
        *sealed.sealed.digests.values(),
        *(evidence.holdouts.digests.values() if evidence.holdouts else ()),
    }
    key, judged = HostKey.of(site.state), submission.record_of(verdict)
    with site.ledger.transaction():
        record = Certified(
            **msgspec.structs.asdict(judged),
            seal=sealed.seal,
            bundle=verdict.digests.bundle,
            bundle_files=tuple(digest for digest in bundle.file_digests if digest not in secret),
        )
        signature = key.sign(of_certification(task.project, record))
        record = msgspec.structs.replace(record, certifier=key.public.openssh, signature=signature)
        site.ledger.append(record, scope=task.verdict_scope, subject=record.input)


def _revealed(verdict: Verdict, evidence: SealedEvidence) -> RevealedVerdict:
    holdouts = evidence.holdouts
    return RevealedVerdict(
        **msgspec.structs.asdict(verdict),
        sealed_digests=holdouts.digests if holdouts else {},
        prompt_digests={name: known.digest for name, known in holdouts.facts.prompt.items()}
        if holdouts
        else {},
        leaks=evidence.leaks,
        results=evidence.results.rows,
        sealed_tests=evidence.results.tests,
    )
