"""A ledger event as people and scripts are shown it."""

from typing import Any

import msgspec

from patchseal.ledger.events import Event
from patchseal.model.results import LoggedEvent

_BOOKKEEPING = (
    "ignore_rules",
    "ignored_modules",
    "ignored_digests",
    "frozen_at",
    "known_paths",
    "config",
    "summary",
    "context",
    "anchor",
    "arrivals",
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
