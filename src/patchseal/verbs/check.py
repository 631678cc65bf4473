"""`check`: judge the tree against the baseline. It touches nothing sealed, so an agent may read it."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from patchseal.model.claims import Account
from patchseal.model.findings import Finding, TaskKind
from patchseal.model.verdict import Verdict
from patchseal.session.site import Folder, Progress, open_site
from patchseal.session.submission import Submission


def check(
    *,
    base: str | None = None,
    task: TaskKind | None = None,
    expect: Sequence[str] = (),
    transcripts: Sequence[str | os.PathLike[str]] = (),
    affected: bool = False,
    mutate: bool = False,
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Verdict:
    """Judges the open task's patch and records the verdict. A blocked patch is a result, not an error.

    Args:
        base: Judge everything since the merge base with this ref, in a task of the kind `task`.
        expect: The ids of tests that must pass, besides any that `start` named.
        transcripts: Files whose final message is compared with what changed on disk, and whose tool
            results are searched for the patch's own lines.
        affected: Run only the tests that the change can reach, and reuse the other results.
        mutate: Also try mutants of the changed lines, for the verdict's `mutants`. They never block.
    Raises:
        InputError: `no-task`, `unknown-ref`, `shallow-clone`, `no-pytest` or `missing-transcript`.
    """
    with open_site(cwd, progress) as site:
        accounts = {site.cwd / path: _account(site.cwd / path) for path in transcripts}
        site.begin_tidying_copy()
        submission = Submission.open(site, base, task, cached=True, expect=expect)
        submission.request = replace(submission.request, mutate=mutate)
        return submission.check(_told(submission, accounts) if accounts else (), affected=affected)


def _account(transcript: Path) -> Account:
    from patchseal.agents.transcripts.final import read_account

    return read_account(transcript)


def _told(submission: Submission, accounts: dict[Path, Account]) -> list[Finding]:
    from patchseal.agents.review import answers_seen, claim_findings

    claims = (
        item for path, account in accounts.items() for item in claim_findings(submission, path, account)
    )
    return [*claims, *answers_seen(submission, accounts)]
