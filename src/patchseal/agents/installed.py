"""Our hooks in an agent's settings: which entries they are, and whether the agent would run them."""

import os
import re
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from patchseal.agents.protocols import AGENTS, Agent
from patchseal.model.documents import parse_json
from patchseal.model.errors import InputError
from patchseal.model.text import decode, encodable
from patchseal.tree.files import read_file
from patchseal.tree.workspace import Workspace

_OURS = re.compile(r"""(?:^|[/\s])patchseal['"]? hook \w+(?: --variables (?:'.*'|\S+))?(?: \|\| true)?\s*$""")
_COMMENT_OR_STRING = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?\*/|(/\*.*)', re.DOTALL)


def without_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda found: found[1] or found[2] or "", text)


def without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        inner = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(inner, list) and (others := without_ours(inner)) != inner:
            kept += [entry | {"hooks": others}] if others else []
        elif not _our_command(entry):
            kept.append(entry)
    return kept


def folders_read(agent: Agent, workspace: Workspace, cwd: Path) -> list[Path]:
    """Where the agent looks for its settings if it starts in `cwd`. `install` writes in the first."""
    places = {"here": cwd, "root": workspace.root, "main": (workspace.main_checkout or workspace).root}
    return list(dict.fromkeys(places[name] for name in agent.looks_in))


def commands_in(folder: Path, agent: Agent) -> dict[str, str]:
    """Our command for each event, in that folder's settings."""
    hooks, found = _settings(folder, agent).get("hooks"), {}
    for event, entries in hooks.items() if isinstance(hooks, dict) else ():
        for entry in entries if isinstance(entries, list) else ():
            inner = entry.get("hooks") if isinstance(entry, dict) else None
            for command in filter(None, map(_our_command, inner if isinstance(inner, list) else [entry])):
                found[event] = command
    return found


def problems(workspace: Workspace, cwd: Path, expected: Collection[str]) -> tuple[str, ...]:
    """Why hooks would not run for an agent that starts in `cwd`. `expected` agents had theirs installed."""
    found = (
        problem
        for name, agent in AGENTS.items()
        for problem in _problems_of(agent, workspace, cwd, is_expected=name in expected)
    )
    return tuple(map(encodable, found))


def _problems_of(agent: Agent, workspace: Workspace, cwd: Path, *, is_expected: bool) -> Iterator[str]:
    read, remedy = folders_read(agent, workspace, cwd), f"Run `patchseal install {agent.name}` here."
    commands = {event: command for folder in read for event, command in commands_in(folder, agent).items()}
    if not commands:
        near = {cwd, workspace.root, (workspace.main_checkout or workspace).root}
        unread = [folder / agent.settings for folder in sorted(near) if commands_in(folder, agent)]
        if unread or is_expected:
            where = f"does not read {unread[0]}" if unread else f"finds none in {read[0] / agent.settings}"
            yield f"No hook runs for {agent.name} if it starts in this folder: it {where}. {remedy}"
        return
    if (needed := agent.needs_folder) and not (workspace.root / needed).is_dir():
        yield f"No hook runs for {agent.name} in a work tree that has no {needed} folder. {remedy}"
    for folder in read:
        if _settings(folder, agent).get("disableAllHooks") is True:
            yield f"No hook runs for {agent.name}: {folder / agent.settings} sets `disableAllHooks`."
    for program in sorted({_program_of(command) for command in commands.values()}):
        if os.path.isabs(program) and not os.access(program, os.X_OK):
            yield f"The hooks for {agent.name} run {program}, which is gone. {remedy}"
    if missing := [event for event in agent.events if event not in commands]:
        yield f"{agent.name} has no hook for {', '.join(missing)}. {remedy}"


def _our_command(entry: object) -> str | None:
    command = str(entry.get("command") or entry.get("bash")) if isinstance(entry, dict) else ""
    return command if _OURS.search(command) else None


def _program_of(command: str) -> str:
    try:
        return shlex.split(command)[0].replace("\0", "")
    except ValueError:
        return ""


def _settings(folder: Path, agent: Agent) -> dict[str, Any]:
    """Empty for a file that is missing or broken, from which the agent gets no hooks either."""
    file = folder / agent.settings
    if not os.path.isfile(file):
        return {}
    try:
        document = parse_json(without_comments(decode(read_file(file, "settings file"))).encode(), str(file))
    except InputError:
        return {}
    return document if isinstance(document, dict) else {}
