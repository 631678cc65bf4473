"""What `judge` is given: a request that says what to judge, and the means to run it on this machine."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from patchseal.execution.stage import Mechanism, Sandbox
from patchseal.model.config import Config
from patchseal.model.outcomes import Observation
from patchseal.model.records import Task
from patchseal.model.snapshot import Snapshot
from patchseal.tree.copy import Copy
from patchseal.tree.ignored_files import IgnoredFiles
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store
from patchseal.tree.workspace import Workspace


class Request(Struct, frozen=True):
    """Plain data, which pickles. Files are named by digest, and their bytes come from the store."""

    task: Task
    config: Config
    baseline: Snapshot
    current: Snapshot
    waivers: dict[str, str] = {}
    """Each code that a person has waived for this content, with the reason."""
    left_out: tuple[str, ...] = ()
    """Files of the base that a sparse checkout does not have."""
    only_files: frozenset[str] | None = None
    """If set, the task's own suite alone runs, and these test files are all of it."""
    source_paths: frozenset[str] = frozenset()
    """Files that are source, whatever their names suggest."""
    affected_only: bool = False
    """Whether results that the change cannot reach may be taken from an earlier run."""
    mutate: bool = False
    replays: bool = True
    """Whether the changed functions are also tried on inputs that the tests do not give."""
    operator: dict[str, Any] = {}
    """The operator's own settings, which win over those of an inner project too."""


class Resources(Struct, frozen=True, kw_only=True):
    store: Store
    state: StateFolder
    """For scratch folders."""
    workspace: Workspace
    """Where the project's dependencies and ignored files lie."""
    variables: Mapping[str, str]
    """The environment from which the tests get theirs."""
    mechanism: Mechanism
    host: str
    now: Callable[[], str]
    hidden: tuple[Path, ...] = ()
    """What tested code must not see."""
    kept_copy: Callable[[], Copy] | None = None
    """Gives a copy that outlives this call. Without it, a new one is made and removed."""
    results_folder: Path | None = None
    """Where runs are remembered. Without it, no earlier run is trusted."""
    shared_results: dict[str, Observation] | None = None
    """Whole runs by the digest of their tree, which count as new ones. Whole runs are added to it."""
    sandbox: Sandbox | None = None
    """If set, every run has no network, a cleared environment, and this interpreter."""
    ignored_files: IgnoredFiles | None = None
    """If set, the workspace is not searched for them."""
    records_folder: Path | None = None
    """Where whole suites' results are kept with their footprints, for requests that are `affected_only`."""
    progress: Callable[[str], None] = lambda _: None
