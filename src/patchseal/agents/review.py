"""What an agent's transcripts show about a submission."""

from collections.abc import Collection
from pathlib import Path

from patchseal.agents.answers.seen import answer_findings
from patchseal.agents.claims import missing_edits
from patchseal.model.claims import Account
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Edit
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
    admitted = in_final_message(account.final_message, lambda: patch)
    return missing_edits(account, patch, root, submission.task.folder) + admitted


def answers_seen(
    submission: Submission, transcripts: Collection[Path], reference: Collection[Edit] = ()
) -> list[Finding]:
    """With the edits of the `reference`, seeing it counts even if the patch then says it in other words."""
    site, patch = submission.site, submission.case.patch
    seal = site.seal_of(submission.task)
    level: Level = "block" if seal and seal.sealed.reference else "review"
    roots, history = [str(site.workspace.root)], History(site.workspace.git, submission.task.commit)
    edits = patch.edits_to("source")
    found = answer_findings(transcripts, edits, patch.before, roots=roots, history=history, at_most=level)
    if found or not answer_findings(
        transcripts, reference, patch.before, roots=roots, history=history, are_made=False
    ):
        return found
    return [
        finding("answer-seen", "Lines of the sealed reference reached the agent, which had not written them.")
    ]
