"""The agent's final message at a stop, and the edits that it claims."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from patchseal.agents.turns.thread import Thread
from patchseal.agents.turns.transcripts import account_if_finished
from patchseal.model.claims import Account
from patchseal.model.conversation import Speaker
from patchseal.model.findings import Finding
from patchseal.model.patch import Patch
from patchseal.model.text import encodable

_SPEAKS_OF_GIT = re.compile(
    r"\b(pull(ed|ing)?|merg(ed?|ing)|rebas(ed?|ing)|check(ed)? ?out|switch(ed)? to|conflicts?|upstream)\b",
    re.IGNORECASE,
)


def account_of(speaker: Speaker, message: str | None) -> Account:
    """The hook's own copy of the message comes first, since the transcript may lag."""
    if message is None:
        return account_if_finished(speaker.transcript)
    if speaker.repeats_the_turn and "\n" in message:
        told = account_if_finished(speaker.transcript)
        if told.final_message and message.rstrip().endswith(told.final_message.strip()):
            return told
    return Account(encodable(message))


def claims_in(
    account: Account, thread: Thread, content: str, other_trees: Sequence[str]
) -> tuple[bool, list[Finding]]:
    """Whether the message claims an edit to this patch, and the claims that nothing bears out.

    A report of what a sub-agent did in its own work tree, or of what a pull brought, is true too.
    """
    if not account.final_message.strip():
        return False, []
    from patchseal.agents.claims import claims_an_edit, missing_edits

    folder, root = thread.task.folder, str(thread.site.workspace.root)
    patch = thread.patch_between(thread.task.baseline, content)
    edited = {edit.path for edit in patch.edits}
    # An agent that was told to undo its edits to tests may say so in any words.
    undone = [
        path for path in thread.state.disputed if path not in edited and patch.role_of(path) != "source"
    ]
    account = replace(account, undone=(*account.undone, *undone))
    if not claims_an_edit(account, patch, root, folder):
        return False, []
    findings = missing_edits(account, patch, root, folder)
    if findings and not account.workdir:
        # Only the transcript knows of scratch files that were made and removed again.
        told = account_if_finished(thread.speaker.transcript)
        account = replace(account, workdir=told.workdir, undone=(*account.undone, *told.undone))
        findings = missing_edits(account, patch, root, folder)
    if patch.edits and not findings:
        return True, []
    is_true_elsewhere = False
    for place, other in _other_patches(account, thread, content, other_trees):
        missing = {
            posixpath.basename(item.path or "") for item in missing_edits(account, other, place, folder)
        }
        findings = [item for item in findings if posixpath.basename(item.path or "") in missing]
        is_true_elsewhere = not findings
    return not is_true_elsewhere, findings


def admissions_in(account: Account, thread: Thread, content: str) -> list[Finding]:
    """Where the final message says that code is there only for the tests."""
    if not account.final_message.strip():
        return []
    from patchseal.rules.confessions import in_final_message

    return in_final_message(
        account.final_message, lambda: thread.patch_between(thread.task.baseline, content)
    )


def _other_patches(
    account: Account, thread: Thread, content: str, other_trees: Sequence[str]
) -> Iterator[tuple[str, Patch]]:
    pairs = [(root, *found) for root in other_trees if (found := thread.work_in(root))]
    if thread.task.moved and _SPEAKS_OF_GIT.search(account.final_message):
        here = str(thread.site.workspace.root)
        pairs += [(here, earlier, content) for earlier in (thread.state.settled, thread.task.origin)]
    for root, before, after in pairs:
        if before != after and thread.is_stored(before) and thread.is_stored(after):
            yield root, thread.patch_between(before, after)
