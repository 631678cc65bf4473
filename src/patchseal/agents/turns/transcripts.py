"""The transcripts that hooks saw. One that is missing, or that lags behind its conversation, is a gap."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from patchseal.model.claims import Account
from patchseal.model.conversation import Conversation
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.leaks import Gap
from patchseal.model.records import TranscriptSeen
from patchseal.session.site import Site

_ENDING_LENGTH = 80


def remembered_bundle(site: Site) -> tuple[list[Path], list[Gap]]:
    """The open task's transcripts. If none is on disk they are given all the same, to be refused."""
    opened = site.latest_task()
    if opened is None:
        return [], []
    task = opened.record
    seen = site.ledger.find(TranscriptSeen, scope=task.verdict_scope)
    found = {item.record.path: _whereabouts(Path(item.record.path)) for item in seen}
    if not any(found.values()):
        return [Path(name) for name in found], []
    stops = site.ledger.find(Conversation, scope=task.plan_scope, after=seen[0].event.seq)
    gaps = []
    for name, path in found.items():
        endings = [item.record.said for item in stops if item.record.transcript == name and item.record.said]
        if path is None:
            gaps.append(Gap(name, "a hook named it as the transcript, and it is missing or empty"))
        elif endings and _lags(path, endings[-1], endings):
            gaps.append(Gap(name, "it ends before the agent's last message"))
    return list(dict.fromkeys(filter(None, found.values()))), gaps


def ending_of(message: str) -> str:
    """A digest of how a message ends: hooks and transcripts differ in how much of a reply they join."""
    letters = "".join(message.split())[-_ENDING_LENGTH:]
    return sha256(letters.encode(errors="backslashreplace"))[:16] if letters else ""


def account_if_finished(transcript: str) -> Account:
    """The transcript's account, without its last message if the agent went on after that."""
    path = _whereabouts(Path(transcript)) if transcript else None
    if path is not None:
        from patchseal.agents.transcripts.final import read_account

        with contextlib.suppress(InputError):
            account = read_account(path)
            return Account("", account.workdir, account.undone) if _lags(path, "", ()) else account
    return Account("")


def _whereabouts(path: Path) -> Path | None:
    """In a linked work tree Claude Code can name the wrong project's folder, beside the right one."""
    candidates = [path]
    if path.parent.parent.name == "projects" and not os.path.exists(path):
        with contextlib.suppress(OSError):
            candidates = [folder / path.name for folder in sorted(path.parent.parent.iterdir())]
    return next((each for each in candidates if os.path.isfile(each) and os.path.getsize(each)), None)


def _lags(path: Path, last: str, earlier: Collection[str]) -> bool:
    """Whether it lacks the message whose ending is `last`, and closes on no other new message either."""
    from patchseal.agents.transcripts.formats import reader_of
    from patchseal.agents.transcripts.reader import Call, Result, Said
    from patchseal.agents.transcripts.source import Source, UnreadableError

    source, closing = Source(path), ""
    try:
        reader = reader_of(source)
        if reader is None:
            return False
        for event in reader.events(source):
            if isinstance(event, Said) and event.text.strip():
                closing = ending_of(event.text)
                if closing == last:
                    return False
            elif isinstance(event, Call | Result):
                closing = ""
    except (UnreadableError, OSError):
        return True
    return not closing or closing in earlier
