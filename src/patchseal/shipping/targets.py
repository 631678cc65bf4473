"""A target as it is now: its rules, the terms that a plan for it would have, and its state.

Its state command (`probe` in the configuration) runs in a copy of the committed baseline, without the patch.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchseal.execution.injection import install_probe
from patchseal.execution.process import how_it_ended, run_to_end
from patchseal.model.config import Command, TargetConfig
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import PlanTerms, Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import decode, encodable, without_secrets
from patchseal.project.layout import layout_of
from patchseal.session.project import committed_config
from patchseal.session.site import Site
from patchseal.session.verdicts import waivers_on
from patchseal.shipping.key_files import committed_key_files
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.copy import Copy
from patchseal.tree.files import write_atomically

TIMEOUT_SECONDS = 120
_NOTHING_THERE = re.compile(rb"no such file|does not exist|not ?found", re.IGNORECASE)


class TargetState(Struct, frozen=True):
    key: str
    """What the target digest covers."""
    shown: str
    tip: str | None = None
    """Of a git target's branch, if that exists."""


NO_STATE_COMMAND = TargetState("unprobed", "(the target has no probe)")
ABSENT = TargetState("absent", "(absent)")


def with_branch(reported: TargetState, branch: str, tip: str | None) -> TargetState:
    """A git target's state: its branch, and what its probe says if it has one."""
    shown = f"{branch} is at {tip}" if tip else f"{branch} does not exist"
    shown = shown if reported == NO_STATE_COMMAND else f"{shown}; {reported.shown}"
    return TargetState(f"branch {tip or 'absent'} {reported.key}", shown, tip)


class StateReader(Struct, frozen=True):
    original: Path
    copy: Path
    baseline: Snapshot
    folder: str
    scratch: Path

    def state(self, target: str, command: Command) -> TargetState:
        output = self.scratch / "output"
        try:
            with output.open("wb") as file:
                ending = run_to_end(
                    [self._relocated(word, index == 0) for index, word in enumerate(command)],
                    cwd=self.copy / self.folder,
                    env=self._environment(),
                    timeout=TIMEOUT_SECONDS,
                    stdout=file,
                )
        except (FileNotFoundError, PermissionError) as error:
            problem = f"cannot start `{command[0]}` in the committed baseline: {error.strerror}"
            raise _failed(target, problem) from None
        with output.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            start = file.read(400)
        if ending.status == 0:
            return TargetState(f"output {digest}", decode(start).strip())
        # As `cat` ends where nothing was ever deployed. Any other failure leaves the state unknown.
        if ending.status == 1 and not start and _NOTHING_THERE.search(ending.output):
            return ABSENT
        how = how_it_ended(ending.status) if ending.status else f"took over {TIMEOUT_SECONDS} s"
        raise _failed(target, " ".join([how, *decode(ending.output[-300:]).split()]))

    def _relocated(self, word: str, is_program: bool) -> str:
        """A path to one of the work tree's files means that file of the baseline."""
        path = word.removeprefix(f"{self.original}/")
        is_script = is_program and not re.search(r"(^|/)(\.?venv|node_modules)/", path)
        return (
            str(self.copy / path) if path != word and (is_script or path in self.baseline.entries) else word
        )

    def _environment(self) -> dict[str, str]:
        # An editable install would otherwise import the patched tree.
        plugin_folder = self.scratch / "probe"
        layout = layout_of(self.baseline.entries, (), self.folder)
        install_probe(plugin_folder, self.original, self.copy, layout, ())
        path = os.pathsep.join(filter(None, [str(plugin_folder), os.environ.get("PYTHONPATH")]))
        return {**os.environ, "PYTHONPATH": path, "PWD": str(self.copy / self.folder), "LC_MESSAGES": "C"}


def _failed(target: str, problem: str) -> InputError:
    return InputError(
        "probe-failed",
        f"`targets.{target}.probe` {problem}. Make it print the target's state and exit 0.",
    )


def targets_for(site: Site, task: Task) -> tuple[dict[str, TargetConfig], str]:
    """The operator's and the committed baseline's targets, and the folder in which their commands run."""
    if task.commit and not site.workspace.git.commit_of(task.commit):
        problem = f"This clone lacks commit {task.commit[:12]}, from which the targets come."
        raise InputError("missing-object", f"{problem} Fetch it, or run `git fetch --unshallow`.")
    committed = committed_config(site, task.commit, task.folder)
    return site.config(committed.table).targets, committed.folder


def terms_now(site: Site, task: Task, name: str, rules: TargetConfig, folder: str, content: str) -> PlanTerms:
    latest = site.ledger.latest(Task, subject=task.worktree)
    steps = rules.steps
    if rules.git:
        from patchseal.shipping.git_target import step_for

        steps = (step_for(site, rules.git), *steps)
    key_files = committed_key_files(site, task, name, rules, folder)
    return PlanTerms(
        steps=steps,
        rules=_as_recorded(rules),
        task=latest.record.kind if latest and latest.record.lineage == task.lineage else task.kind,
        seal=site.seal_digest(task),
        waivers=waivers_on(site, task, content),
        folder=encodable(folder),
        key_files={file: sha256(data) for file, data in key_files.items()},
    )


def state_of_target(
    site: Site, task: Task, name: str, rules: TargetConfig, folder: str
) -> TargetState | Finding:
    """The target's state, or `target-unstable` if two probes in a row differ."""

    state = NO_STATE_COMMAND
    if rules.probe:
        site.progress(f"Probing {name}")
        with _state_reader(site, task, folder) as reader:
            state, again = reader.state(name, rules.probe), reader.state(name, rules.probe)
        if state.key != again.key:
            message = f"Two probes of {name} in a row differ."
            return finding("target-unstable", message, before=state.shown, after=again.shown)
    if rules.git:
        from patchseal.shipping.git_target import remote_of

        with remote_of(site, rules.git) as remote:
            state = with_branch(state, rules.git.branch, remote.tip())
    return state


def _as_recorded(rules: TargetConfig) -> TargetConfig:
    """The steps are a term of their own, and so is a remote's URL, without its password."""
    return replace(
        rules, steps=(), git=rules.git and replace(rules.git, remote=without_secrets(rules.git.remote))
    )


def _committed_snapshot(site: Site, commit: str | None) -> Snapshot:
    """A commit's content as a checkout here would write it, worked out once."""
    if commit is None:
        return Snapshot({})
    site.hold()
    pointer = site.state.path / "commits" / f"{site.clone}-{commit}"
    with contextlib.suppress(OSError, InputError):
        return site.store.snapshot(pointer.read_text())
    snapshot = snapshot_of_commit(site.workspace, commit, site.store, {})
    if not site.state.is_read_only:
        site.store.keep(snapshot, ())
        write_atomically(site.state.folder("commits") / pointer.name, [snapshot.digest.encode()])
    return snapshot


@contextlib.contextmanager
def _state_reader(site: Site, task: Task, folder: str) -> Iterator[StateReader]:

    baseline, name = _committed_snapshot(site, task.commit), f"probe-{site.worktree}"
    with site.state.lock(f"bench-{name}"), site.state.scratch() as scratch:
        home = scratch / "copy" if site.state.is_read_only else site.state.folder("copies", name)
        copy = Copy(home / "tree", site.store, home / "written")
        copy.sync(baseline.entries)
        yield StateReader(site.workspace.root, copy.folder, baseline, folder, scratch)
