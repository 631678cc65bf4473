"""A tree made ready to run commands in: relocated, with its dependencies reachable and secrets hidden."""

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from patchseal.execution import bubblewrap
from patchseal.execution.dependencies import Dependencies
from patchseal.execution.git_stub import write_git_stub
from patchseal.execution.injection import install_part, install_probe
from patchseal.execution.interpreter import Installation
from patchseal.execution.probe.channel import SETTINGS_VARIABLE
from patchseal.execution.process import Ending, run_to_end
from patchseal.execution.recording import Watched, read_recording, start_recording
from patchseal.execution.temporary import LEAST_ROOM_BYTES, private_folder, refuse_full, temporary_home
from patchseal.execution.variables import cleared, for_tools, inherited, places_in
from patchseal.model.footprints import Footprints
from patchseal.model.paths import upwards
from patchseal.project.layout import Layout
from patchseal.tree.files import read_file
from patchseal.tree.workspace import Workspace

Mechanism = Literal["bubblewrap", "finder", "in-place"]

MAX_CHANNEL_BYTES = 512 << 20


def read_channel(file: Path) -> bytes:
    """What a probe or reporter wrote there. Tested code can write there too, or put something else there."""
    return read_file(file, "runner's report", MAX_CHANNEL_BYTES) if file.is_file() else b""


class Sandbox(Struct, frozen=True):
    """For a project whose every run is sealed off as the hold-outs' are."""

    python: Installation
    most_memory: int


class Openings(Struct, frozen=True):
    """What the operator lets into a sealed run."""

    ports: tuple[int, ...] = ()
    variables: tuple[str, ...] = ()


class Project(Struct, frozen=True):
    """What all runs of one patch share."""

    workspace: Workspace
    folder: str
    layout: Layout
    python: str | None
    linked: tuple[str, ...]
    """Large ignored folders, which are reached and not copied."""
    symlinks: frozenset[str]
    hidden: tuple[Path, ...]
    variables: Mapping[str, str]
    sandbox: Sandbox | None = None
    ignored_digests: Mapping[str, str] = {}
    """Of the ignored files that are copied along."""
    borrowed: frozenset[str] = frozenset()
    """The ignored paths that lie in the main checkout."""
    new_modules: tuple[str, ...] = ()
    """The names of those that the patch adds at the top of the project's folder."""

    @property
    def lender(self) -> Path:
        return (self.workspace.main_checkout or self.workspace).root


class Stage:
    """With `sealed`, the run gets a cleared environment and, under bubblewrap, the sandbox."""

    def __init__(
        self,
        project: Project,
        tree: Path,
        scratch: Path,
        mechanism: Mechanism,
        sealed: Installation | None = None,
        openings: Openings | None = None,
    ) -> None:
        sealed = project.sandbox.python if project.sandbox else sealed
        self.project = project
        self.scratch = scratch
        self.python = sealed.executable if sealed else project.python
        self.root = tree if mechanism == "finder" else project.workspace.root
        """The root as the running code sees it."""
        self.is_copy = mechanism != "in-place"
        self.channel = scratch / os.urandom(8).hex()
        self.tree = tree
        """Where its files really lie."""
        self._cache = tree.with_name(f"{tree.name}.cache") if self.is_copy else scratch / "cache"
        self._mechanism = mechanism
        self._sealed = sealed
        own = tuple(path for path in project.linked if path not in project.borrowed)
        self._dependencies = Dependencies(project.workspace.root, tree, own)
        self._borrowed = tuple(path for path in project.linked if path in project.borrowed)
        if self.is_copy:
            Dependencies(project.lender, tree, self._borrowed).link()
        self._openings = openings = openings or Openings()
        self._kept = for_tools(project.variables, openings.variables) if sealed else {}
        self.unanswered_ports: set[int] = set()
        """Open ports that a run called, and on which nothing listened."""
        self._probe = scratch / "probe"
        self._temporary = (
            scratch if sealed else temporary_home(project.variables, scratch, project.workspace.root)
        )
        install_probe(self._probe, project.workspace.root, self.root, project.layout, project.linked)
        if mechanism == "finder":
            self._dependencies.link()
            self._dependencies.retarget(project.symlinks)
            if not sealed:
                write_git_stub(project.workspace, tree)

    def script(self, module: str) -> list[str]:
        """The command that runs `main` of one of the probe's modules."""
        if "." in module:
            install_part(self._probe, module.partition(".")[0])
        file = self._probe / f"run_{module}.py"
        file.write_text(
            f"if __name__ == '__main__':\n    from patchseal_probe.{module} import main\n    main()\n"
        )
        return [self.python or "python", str(file)]

    def record_footprints(self, watched: Watched) -> None:
        """From now on, every Python process of this stage records what it runs and reads."""
        folder, bytecode = self.scratch / "footprints", self.build_cache("__pycache__")
        start_recording(self._probe, folder, self.root, self.project.linked, watched, bytecode)

    def footprints(self) -> Footprints | None:
        return read_recording(self.scratch / "footprints")

    def run(
        self,
        command: Sequence[str],
        timeout: float,
        *,
        settings: dict[str, Any] | None = None,
        env: dict[str, str] | None = None,
        on_tick: Callable[[], None] = lambda: None,
    ) -> Ending:
        """Runs a command in the project's folder. `settings` are for the probe."""
        variables = self._environment() | (env or {})
        if settings is not None:
            file = self.scratch / "settings.json"
            file.write_text(json.dumps(settings | {"root": str(self.root), "channel": str(self.channel)}))
            variables[SETTINGS_VARIABLE] = str(file)
        cwd = self.tree / self.project.folder
        cwd.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as cleanup:
            reachable = []
            if not self._sealed:
                folder = cleanup.enter_context(private_folder(self._temporary, self.scratch))
                variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
                reachable = bubblewrap.mount(folder, folder, writable=True)
            if self._mechanism == "bubblewrap":
                walls = [*self._mounts(cleanup), *reachable, "--chdir", variables["PWD"]]
                command = [*walls, *self._forwarding(cleanup), *command]
            most = self.project.sandbox.most_memory if self.project.sandbox else None
            ending = run_to_end(
                command, cwd=cwd, env=variables, timeout=timeout, on_tick=on_tick, most_memory=most
            )
            self.refuse_full_disks()
        return ending

    def refuse_full_disks(self, least_bytes: int = LEAST_ROOM_BYTES) -> None:
        refuse_full(self.scratch.parent, least_bytes)
        refuse_full(self._temporary, least_bytes)

    def build_cache(self, name: str) -> Path:
        """A folder for a runner's own use, which lasts as long as the copy does."""
        (self._cache / name).mkdir(parents=True, exist_ok=True)
        return self._cache / name

    def can_start(self, program: str) -> bool:
        if "/" not in program:
            return shutil.which(program, path=self._environment().get("PATH")) is not None
        trees = (self.tree, self.project.workspace.root)
        if Path(program).is_relative_to(self.root):
            program = os.path.relpath(program, self.root / self.project.folder)
        return any(os.access(tree / self.project.folder / program, os.X_OK) for tree in trees)

    def _forwarding(self, cleanup: contextlib.ExitStack) -> list[str]:
        if not self._openings.ports:
            return ["--"]
        from patchseal.execution.ports import forwarding

        return cleanup.enter_context(forwarding(self._openings.ports, self.scratch, self.unanswered_ports))

    def _mounts(self, cleanup: contextlib.ExitStack) -> list[str]:
        root, hidden = self.project.workspace.root, self.project.hidden
        if self._sealed:
            needed = [*self._sealed.folders, *places_in(self._kept)]
            needed += [sys.base_prefix] if self._openings.ports else []  # For the program that opens them.
            # A program on PATH often keeps its library one folder up.
            needed += [os.path.dirname(folder) for folder in needed if folder.endswith("/bin")]
            outside = [Path(p) for p in needed if os.path.isabs(p) and not Path(p).is_relative_to(root)]
            outside += [self.project.lender / path for path in self._borrowed]
            git = [self.project.workspace.common_folder]
            words = bubblewrap.sandbox([*git, *hidden], outside)
        else:
            words = bubblewrap.relocating(hidden)
        words += bubblewrap.mount(self.scratch, self.scratch, writable=True)
        if self._cache.is_dir():
            words += bubblewrap.mount(self._cache, self._cache, writable=True)
        words += bubblewrap.mount(self.tree, root, writable=True)
        if self._sealed:
            for path in self._dependencies.for_sandbox():
                words += bubblewrap.mount(root / path, root / path, writable=False)
            return words
        for path in (".git", *self._dependencies.paths):
            words += bubblewrap.mount(root / path, root / path, writable=path != ".git")
        return words + bubblewrap.hiding(self._dependencies.shared_caches(cleanup))

    def _node_programs(self) -> list[str]:
        """The folders that `npm test` would put on PATH, the nearest first."""
        root, folder = self.project.workspace.root, self.project.folder
        if not (self.tree / folder / "package.json").exists():
            return []
        places = (Path(above, "node_modules/.bin") for above in upwards(folder))
        return [str(self.root / place) for place in places if os.path.isdir(root / place)]

    def _environment(self) -> dict[str, str]:
        if self._sealed:
            (self.scratch / "home").mkdir(exist_ok=True)
            env = cleared(self._kept, self.scratch / "home", self._sealed.user_base)
        else:
            env = inherited(self.project.variables)
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self._probe), env.get("PYTHONPATH")]))
        env["PWD"] = str(self.root / self.project.folder)
        if self.python and os.path.exists(f"{os.path.dirname(self.python)}/../pyvenv.cfg"):
            env["PATH"] = os.pathsep.join([os.path.dirname(self.python), env.get("PATH", os.defpath)])
        if programs := self._node_programs():
            env["PATH"] = os.pathsep.join([*programs, env.get("PATH", os.defpath)])
        if any(os.path.basename(path) == ".venv" for path in self.project.linked):
            # `uv run` would point the user's own environment at the copy, or reach for the network.
            env["UV_NO_SYNC"] = "1"
        if self._mechanism == "in-place":
            env["PYTHONPYCACHEPREFIX"] = str(self.scratch / "bytecode")
        return env
