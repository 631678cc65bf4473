"""`log`: the ledger's events."""

import itertools
from typing import Any

import msgspec

from patchseal.ledger.events import Event
from patchseal.model.results import Log, LoggedEvent
from patchseal.workflow.context.project import project_id
from patchseal.workflow.context.site import Folder, open_site

_BOOKKEEPING = ("ignore_rules", "ignored_modules", "known_paths", "config")


def log(*, last: int = 200, every_project: bool = False, reveal: bool = False, cwd: Folder = None) -> Log:
    """The newest events of the project here, oldest first; outside a work tree, those of all projects."""
    with open_site(cwd) as site:
        events = site.ledger.events(newest_first=True)
        if site.has_workspace and not every_project:
            opened = site.latest_task()
            projects = (opened.record.project if opened else project_id(site), site.clone)
            scopes = tuple(f"{project}/" for project in projects)
            events = (
                each for each in events if f"{each.scope}/".startswith(scopes) or each.subject == site.clone
            )
        return Log(
            tuple(logged(event, reveal=reveal) for event in reversed(list(itertools.islice(events, last))))
        )


def logged(event: Event, *, reveal: bool = False) -> LoggedEvent:
    try:
        data = msgspec.json.decode(event.body, type=dict[str, Any])
    except msgspec.DecodeError:
        data = {"damaged": True}
    hidden = _BOOKKEEPING if reveal else (*_BOOKKEEPING, "sealed")
    shown = {key: value for key, value in data.items() if key not in hidden}
    if isinstance(shown.get("task"), dict):
        shown["task"] = shown["task"].get("id")
    return LoggedEvent(event.seq, event.at, event.host, event.kind, event.subject, event.hash, shown)
