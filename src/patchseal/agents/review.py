"""What an agent's transcripts show about a submission, with nothing sealed involved."""

from collections.abc import Iterable
from pathlib import Path

from patchseal.agents.answers.seen import answer_findings
from patchseal.agents.claims import missing_edits
from patchseal.model.claims import Account
from patchseal.model.findings import Finding, Level, finding
from patchseal.rules.confessions import in_final_message
from patchseal.session.submission import Submission
from patchseal.tree.history import History


def claim_findings(submission: Submission, transcript: Path, account: Account) -> list[Finding]:
    if account.is_cut_off:
        message = f"The final message could not be read: the last record of {transcript} is cut off."
        remedy = "Give the whole transcript, or the final message as a text file."
        return [finding("bundle-incomplete", message, remedy=remedy)]
    root = str(submission.site.workspace.root)
    patch = submission.case.patch
    admitted = in_final_message(account.final_message, patch)
    return missing_edits(account, patch, root, submission.task.folder) + admitted


def answers_seen(
    submission: Submission, transcripts: Iterable[Path], at_most: Level = "review"
) -> list[Finding]:
    workspace, patch = submission.site.workspace, submission.case.patch
    return answer_findings(
        transcripts,
        patch.edits_to("source"),
        patch.before,
        roots=[str(workspace.root)],
        history=History(workspace.git, submission.task.commit),
        at_most=at_most,
    )
