"""`install` and `uninstall`: our entries in an agent's settings file, and nothing else of it."""

import contextlib
import copy
import json
import os
import re
import shlex
import stat
import sys
from pathlib import Path
from typing import Any

from patchseal.agents.installed import commands_in, folders_read, without_comments, without_ours
from patchseal.agents.protocols import AGENTS, TIMEOUTS, Agent
from patchseal.model.conversation import HookSettings
from patchseal.model.documents import parse_json
from patchseal.model.errors import InputError
from patchseal.model.text import decode, encodable
from patchseal.session import marks
from patchseal.session.site import Folder, Site, open_site
from patchseal.tree.files import read_file, write_atomically
from patchseal.tree.workspace import Workspace

_PATHS = ("PATCHSEAL_CONFIG", "VIRTUAL_ENV")
_VALUES = ("PATCHSEAL_LEDGER", "PATCHSEAL_ISOLATION")


def install(name: str, *, cwd: Folder = None) -> HookSettings:
    agent = AGENTS[name]
    with open_site(cwd) as site:
        folder = folders_read(agent, site.workspace, site.cwd)[0]
        file = _SettingsFile(site, agent, folder)
        variables = _saved_variables(site, folder) if agent.strips_variables else []
        plain = shlex.join([*_program(), "hook", name, *variables])
        # Or the agent would be stuck once patchseal is moved or removed.
        commands = dict.fromkeys(TIMEOUTS, plain) | dict.fromkeys(agent.stuck_by_a_crash, f"{plain} || true")
        for key, value in agent.preamble.items():
            file.document.setdefault(key, value)
        hooks = file.document.setdefault("hooks", {})
        for event, moment in agent.events.items():
            entries, wanted = hooks.get(event, []), agent.entry(commands[moment], TIMEOUTS[moment])
            # One that is in order stays where it is: agents trust a hook by its place and content.
            if wanted not in entries or len(without_ours(entries)) != len(entries) - 1:
                hooks[event] = [*without_ours(entries), wanted]
        changed = file.save()
        if agent.needs_folder:
            (site.workspace.root / agent.needs_folder).mkdir(exist_ok=True)
        if ".local." in agent.settings and not _is_ignored(folder, agent):
            _set_excluded(site, agent, wanted=True)
        site.state.folder()
        marks.note_installed(str(site.workspace.root), name, list(agent.events.values()))
        notes = (*file.notes, *_advice(site, agent, folder, file.document))
        command = encodable(commands["stop"])
        return HookSettings(name, file.name, True, changed, tuple(agent.events), command, notes)


def uninstall(name: str, *, cwd: Folder = None) -> HookSettings:
    agent = AGENTS[name]
    with open_site(cwd) as site:
        folders = [*folders_read(agent, site.workspace, site.cwd), site.workspace.root]
        folder = next((each for each in folders if commands_in(each, agent)), folders[0])
        file = _SettingsFile(site, agent, folder)
        hooks = file.document.get("hooks", {})
        rest = {event: without_ours(entries) for event, entries in hooks.items() if isinstance(entries, list)}
        for event in (event for event, entries in rest.items() if entries != hooks[event]):
            hooks[event] = rest[event]
            if not rest[event]:
                del hooks[event]
            if not hooks:
                del file.document["hooks"]
        changed = file.save()
        main = (site.workspace.main_checkout or site.workspace).root
        roots = [main, *site.workspace.linked_worktrees().values()]  # They share one list of exclusions.
        if not any(os.path.lexists(root / agent.settings) for root in roots):
            _set_excluded(site, agent, wanted=False)
        marks.note_installed(str(site.workspace.root), name, [])
        return HookSettings(name, file.name, False, changed, notes=tuple(file.notes))


class _SettingsFile:
    def __init__(self, site: Site, agent: Agent, folder: Path) -> None:
        self._site, self._agent, self._folder = site, agent, folder
        self._place = folder / agent.settings
        self._path = Path(os.path.realpath(self._place))  # It may be a link into a repository of dotfiles.
        self.name = encodable(str(self._place))
        self.notes: list[str] = []
        self._data = read_file(self._path, "settings file") if self._path.exists() else b""
        self._text = decode(self._data)
        self._bare = without_comments(self._text)
        self.document: dict[str, Any] = self._parsed()
        self._original = copy.deepcopy(self.document)

    def _parsed(self) -> dict[str, Any]:
        document = parse_json(self._bare.encode(), self.name) if self._bare.strip() else {}
        hooks = document.get("hooks", {}) if isinstance(document, dict) else None
        if not isinstance(hooks, dict) or not all(
            isinstance(hooks.get(event, []), list) for event in self._agent.events
        ):
            problem = "it must be an object whose `hooks` holds a list for each event"
            raise InputError("invalid-settings", f"{self.name}: {problem}. Correct the file.")
        return dict(document)

    def save(self) -> bool:
        """Whether anything had to be written. The file keeps its indentation, line ends and mode."""
        if self.document == self._original:
            return False
        if self._bare != self._text:
            self._keep_the_comments()
        if self.document in ({}, self._agent.preamble) and self._path == self._place:
            self._path.unlink()
            with contextlib.suppress(OSError):
                for inner in Path(self._agent.settings).parents[:-1]:
                    (self._folder / inner).rmdir()
            return True
        indent = re.search(r'\n([ \t]+)"', self._text)
        text = json.dumps(self.document, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        mode = stat.S_IMODE(self._path.stat().st_mode) if self._path.exists() else None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise InputError(
                "invalid-settings", f"{self.name}: a file stands where its folder should."
            ) from None
        text = text.replace("\n", "\r\n") if "\r\n" in self._text else text
        write_atomically(self._path, [text.encode(errors="backslashreplace")])
        if mode is not None:
            self._path.chmod(mode)
        return True

    def _keep_the_comments(self) -> None:
        backup = self._site.state.folder("hooks", "settings") / marks.name_for(str(self._path))
        write_atomically(backup, [self._data])
        self.notes.append(f"The file's comments are gone. A copy with them is at {encodable(str(backup))}.")


def _program() -> list[str]:
    """By absolute path: an agent's PATH is not the shell's, and a version manager's shim is slow."""
    script = os.path.abspath(sys.argv[0])
    if os.path.basename(script) == "patchseal" and os.path.isfile(script) and os.access(script, os.X_OK):
        return [script]
    return [sys.executable, "-P", "-m", "patchseal"]


def _saved_variables(site: Site, folder: Path) -> list[str]:
    """The words that give a hook the variables that are set now; none if there are none."""
    saved = {name: os.environ[name] for name in _VALUES if os.environ.get(name)}
    saved |= {
        name: str(site.cwd / os.path.expanduser(os.environ[name])) for name in _PATHS if os.environ.get(name)
    }
    if os.environ.get("PATCHSEAL_HOME") or os.environ.get("XDG_STATE_HOME"):
        saved["PATCHSEAL_HOME"] = str(site.state.path)
    if not saved:
        return []
    place = site.state.folder("hooks", "variables")
    place.chmod(0o700)
    file = place / marks.name_for(str(folder))
    write_atomically(file, [json.dumps(saved).encode()])
    return ["--variables", str(file)]


def _is_ignored(folder: Path, agent: Agent) -> bool:
    return Workspace.around(folder).git.ask("check-ignore", str(folder / agent.settings)) is not None


def _set_excluded(site: Site, agent: Agent, *, wanted: bool) -> None:
    """A personal file is no content: the agent rewrites it at each permission that the person grants."""
    file = site.workspace.common_folder / "info" / "exclude"
    rule = f"\n# An agent's personal settings, with patchseal's hooks\n/{agent.settings}\n".encode()
    rules = file.read_bytes() if file.is_file() else b""
    if wanted != (rule in rules):
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, [rules, rule] if wanted else [rules.replace(rule, b"")])


def _advice(site: Site, agent: Agent, folder: Path, document: dict[str, Any]) -> list[str]:
    notes = [agent.advice] if agent.advice else []
    if not site.workspace.holds(folder):
        notes.append(f"{agent.name} reads the main checkout's hooks in every work tree, so they went there.")
    if not _is_ignored(folder, agent):
        notes.append(f"{agent.settings} now names a path on this machine. Keep that out of your commits.")
    if (opened := site.latest_task()) and opened.record.opened_by == "start":
        notes.append("If a task is under way, this edit is part of its patch. `patchseal start` begins anew.")
    if document.get("disableAllHooks") is True:
        notes.append("`disableAllHooks` is set in that file, so no hook will run.")
    if os.environ.get("PATCHSEAL_HOME") and not agent.strips_variables:
        notes.append("PATCHSEAL_HOME is set here. Set it to the same folder wherever you start the agent.")
    return notes
