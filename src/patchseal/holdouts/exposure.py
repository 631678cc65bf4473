"""Searching all that the agent saw or could reach for the hold-outs, and burning those that are found."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from msgspec import Struct

from patchseal.holdouts import secrecy
from patchseal.holdouts.archive import Archive
from patchseal.holdouts.history import SuspectObjects
from patchseal.holdouts.holdouts import Holdouts, fingerprint
from patchseal.holdouts.provenance import burned_findings
from patchseal.model.findings import Finding
from patchseal.model.leaks import Gap, Leak, gap_findings
from patchseal.model.records import Burned
from patchseal.model.text import encodable
from patchseal.session.submission import Submission


class Exposure(Struct, frozen=True):
    findings: list[Finding]
    leaks: tuple[Leak, ...]


def search_for(
    holdouts: Holdouts, submission: Submission, bundle: Archive, known_gaps: list[Gap]
) -> Exposure:
    site, baseline = submission.site, submission.case.patch.before
    secrets = secrecy.secrets_of(holdouts, baseline)
    site.progress("Searching the bundle for hold-outs")
    seen, overlaps = secrecy.search_bundle(secrets, holdouts, bundle.files, baseline.values())
    site.progress("Searching the tree and its history for hold-outs")
    history = SuspectObjects(site.workspace.git, site.state, secrets, holdouts.prompt.values())
    reachable = secrecy.scan_workspace(
        secrets, holdouts, lambda: chain(_on_disk(submission), history), baseline
    )
    leaks = seen.leaks + reachable.leaks
    keys = {secret.name: fingerprint(secret.data).content_key for secret in secrets}
    leaking = {leak.fixture for leak in leaks}
    findings = [
        *overlaps,
        *secrecy.leak_findings("sealed-bytes-in-prompt-bundle", seen.leaks),
        *secrecy.leak_findings("sealed-bytes-in-workspace", reachable.leaks),
        *burned_findings(submission, keys, leaking),
        *gap_findings([*known_gaps, *seen.gaps]),
    ]
    if leaking:
        burned = Burned(sealed=tuple(sorted(keys[name] for name in leaking)))
        site.ledger.append(burned, scope=submission.task.project, subject=submission.task.id)
    return Exposure(findings, leaks)


def _on_disk(submission: Submission) -> Iterator[tuple[str, BinaryIO]]:
    """The tree with its small ignored files, and what the patch replaced."""
    root = submission.site.workspace.root
    for path, entry in (submission.current.entries | submission.case.setup.ignored_files).items():
        if entry.kind != "submodule" and os.path.isfile(root / path) and os.access(root / path, os.R_OK):
            with (root / path).open("rb") as stream:
                yield encodable(path), stream
    for edit in submission.case.patch.edits:
        if edit.before:
            yield secrecy.as_source(f"{encodable(edit.path)} (in the baseline)", edit.before)
