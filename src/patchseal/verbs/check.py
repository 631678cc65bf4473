"""`check`: judge the tree against the baseline. It touches nothing sealed, so an agent may read it."""

import os
from collections.abc import Sequence
from pathlib import Path

from patchseal.model.claims import Account
from patchseal.model.findings import TaskKind
from patchseal.model.verdict import Verdict
from patchseal.session.case import Case
from patchseal.session.judgement import check_case
from patchseal.session.site import Folder, Progress, open_site


def check(
    *,
    base: str | None = None,
    task: TaskKind | None = None,
    transcripts: Sequence[str | os.PathLike[str]] = (),
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Verdict:
    """Judges the open task's patch and records the verdict. A blocked patch is a result, not an error.

    Args:
        base: Judge everything since the merge base with this ref, in a task of the kind `task`.
        transcripts: Files whose final message is compared with what changed on disk.
    Raises:
        InputError: `no-task`, `unknown-ref`, `shallow-clone`, `no-pytest` or `missing-transcript`.
    """
    with open_site(cwd, progress) as site:
        accounts = [_account(site.cwd / path) for path in transcripts]
        site.begin_tidying_copy()
        return check_case(Case.open(site, base, task, cached=True), accounts)


def _account(transcript: Path) -> Account:
    from patchseal.agents.transcripts.final import read_account

    return read_account(transcript)
