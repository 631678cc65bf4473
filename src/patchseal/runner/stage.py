"""A tree made ready to run commands in: relocated, with its dependencies reachable and secrets hidden."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from patchseal.rules.layout import Layout
from patchseal.runner import bubblewrap
from patchseal.runner.git_stub import write_git_stub
from patchseal.runner.injection import install_probe
from patchseal.runner.interpreter import Installation
from patchseal.runner.probe.channel import SETTINGS_VARIABLE
from patchseal.runner.process import Ending, run_to_end
from patchseal.tree.workspace import Workspace

Mechanism = Literal["bubblewrap", "finder", "in-place"]

# Each would let the caller's shell choose, forge or unsettle results.
_DROPPED = (
    *("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_CURRENT_TEST", "PYTEST_VERSION", "PYTEST_XDIST_WORKER"),
    *("PYTHONOPTIMIZE", "PYTHONINSPECT", "PYTHONPYCACHEPREFIX", "NODE_TEST_CONTEXT", "PATCHSEAL_"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"),
    # Tested code must not write to a CI job's summary, outputs or later steps.
    *("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE"),
    # Cargo trusts file dates, so one cell would run another's build.
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
)
_KEPT_IN_SANDBOX = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "LD_LIBRARY_PATH", "TZ", "JAVA_HOME", "GOROOT")
_KEPT_FOR_RUNNERS = ("GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN", "RUSTUP_TOOLCHAIN", "NODE_PATH", "MAVEN_HOME")
_NODE_CACHES = (".vite", ".vite-temp", ".vitest", ".cache")
_TOOL_HOMES = {"GOPATH": "go", "CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}


class Project(Struct, frozen=True):
    """What all runs of one patch share."""

    workspace: Workspace
    folder: str
    layout: Layout
    python: str | None
    linked: tuple[str, ...]
    hidden: tuple[Path, ...]


class Stage:
    """With `sealed`, the run gets a cleared environment and, under bubblewrap, the sandbox."""

    def __init__(
        self,
        project: Project,
        tree: Path,
        scratch: Path,
        mechanism: Mechanism,
        sealed: Installation | None = None,
    ) -> None:
        self.project = project
        self.scratch = scratch
        self.python = sealed.executable if sealed else project.python
        self.root = tree if mechanism == "finder" else project.workspace.root
        """The root as the running code sees it."""
        self.is_copy = mechanism != "in-place"
        self.channel = scratch / os.urandom(8).hex()
        self._tree = tree
        self._mechanism = mechanism
        self._sealed = sealed
        self._probe = scratch / "probe"
        install_probe(self._probe, project.workspace.root, self.root, project.layout, project.linked)
        if mechanism == "finder":
            self._link_dependencies()

    def script(self, module: str) -> list[str]:
        """The command that runs `main` of one of the probe's modules."""
        file = self._probe / f"run_{module}.py"
        file.write_text(
            f"if __name__ == '__main__':\n    from patchseal_probe.{module} import main\n    main()\n"
        )
        return [self.python or "python", str(file)]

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
        cwd = self._tree / self.project.folder
        cwd.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as cleanup:
            if self._mechanism == "bubblewrap":
                mounts = [*self._mounts(), *bubblewrap.hiding(self._shared_caches(cleanup))]
                command = [*mounts, "--chdir", variables["PWD"], "--", *command]
            return run_to_end(command, cwd=cwd, env=variables, timeout=timeout, on_tick=on_tick)

    def can_start(self, program: str) -> bool:
        if "/" not in program:
            return shutil.which(program, path=self._environment().get("PATH")) is not None
        trees = (self._tree, self.project.workspace.root)
        return any(os.access(tree / self.project.folder / program, os.X_OK) for tree in trees)

    def _link_dependencies(self) -> None:
        for path in self.project.linked:
            link = self._tree / path
            if not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                _link(self.project.workspace.root / path, link, self.project.workspace.root, self._tree)
        if not self._sealed:
            write_git_stub(self.project.workspace, self._tree)

    def _mounts(self) -> list[str]:
        root, hidden = self.project.workspace.root, self.project.hidden
        if self._sealed:
            needed = [*self._sealed.folders, *os.environ.get("PATH", "").split(os.pathsep)]
            # A program on PATH often keeps its library one folder up.
            needed += [os.path.dirname(folder) for folder in needed if folder.endswith("/bin")]
            outside = [Path(p) for p in needed if os.path.isabs(p) and not Path(p).is_relative_to(root)]
            git = [self.project.workspace.common_folder]
            words = bubblewrap.sandbox([*git, *hidden], outside)
        else:
            words = bubblewrap.relocating(hidden)
        words += bubblewrap.mount(self.scratch, self.scratch, writable=True)
        words += bubblewrap.mount(self._tree, root, writable=True)
        for path in self._reachable():
            words += bubblewrap.mount(root / path, root / path, writable=not self._sealed and path != ".git")
        return words

    def _shared_caches(self, cleanup: contextlib.ExitStack) -> list[Path]:
        """Where runners would write into the user's node_modules. Each needs a folder to mount over."""
        root = self.project.workspace.root
        folders = [] if self._sealed else [p for p in self.project.linked if p.endswith("node_modules")]
        caches = [root / folder / name for folder in folders for name in _NODE_CACHES]
        for cache in caches:
            with contextlib.suppress(OSError):
                cache.mkdir()
                cleanup.callback(_remove_if_empty, cache)
        return caches

    def _reachable(self) -> list[str]:
        """What is mounted back from the original tree."""
        if not self._sealed:
            return [".git", *self.project.linked]
        root, paths = self.project.workspace.root, []
        for path in self.project.linked:
            if not path.endswith("node_modules") or (root / path).is_symlink():
                paths.append(path)
                continue
            # Runners write caches into node_modules, so the sandbox gets its own, with each package in it.
            (self._tree / path).mkdir(parents=True, exist_ok=True)
            for child in (root / path).iterdir():
                if child.is_symlink() and not os.path.lexists(self._tree / path / child.name):
                    (self._tree / path / child.name).symlink_to(child.readlink())
                elif not child.is_symlink() and not child.name.startswith((".vite", ".cache")):
                    paths.append(f"{path}/{child.name}")
        return paths

    def _environment(self) -> dict[str, str]:
        if self._sealed:
            home = self.scratch / "home"
            home.mkdir(exist_ok=True)
            kept = (*_KEPT_IN_SANDBOX, *_KEPT_FOR_RUNNERS)
            env = {name: os.environ[name] for name in kept if name in os.environ}
            env |= {name: os.environ.get(name, str(Path.home() / at)) for name, at in _TOOL_HOMES.items()}
            env |= {"HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
            env |= {"PYTHONUSERBASE": self._sealed.user_base}
        else:
            env = {k: v for k, v in os.environ.items() if not k.startswith(_DROPPED)}
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self._probe), env.get("PYTHONPATH")]))
        env["PWD"] = str(self.root / self.project.folder)
        if self.python and os.path.exists(f"{os.path.dirname(self.python)}/../pyvenv.cfg"):
            env["PATH"] = os.pathsep.join([os.path.dirname(self.python), env.get("PATH", os.defpath)])
        if self._mechanism == "in-place":
            env["PYTHONPYCACHEPREFIX"] = str(self.scratch / "bytecode")
        return env


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _link(source: Path, link: Path, original: Path, copy: Path) -> None:
    """Links a folder. In node_modules, a link to one of the tree's own packages is turned to the copy."""
    holds_packages = source.name == "node_modules" or (
        source.name[0] == "@" and "node_modules" in source.parts
    )
    if holds_packages and source.is_dir() and not source.is_symlink():
        link.mkdir()
        for child in source.iterdir():
            if not child.name.startswith((".vite", ".cache")):
                _link(child, link / child.name, original, copy)
        return
    real = source.resolve()
    is_own_package = (
        source.is_symlink() and real.is_relative_to(original) and "node_modules" not in real.parts
    )
    link.symlink_to(copy / real.relative_to(original) if is_own_package else source)
