"""Jobs as Ray tasks. Ray places them, retries those whose node dies, and moves shared bytes between nodes."""

import contextlib
import logging
import os
import site
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from patchseal.grading.engine import Engine, Shared
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError

T = TypeVar("T")
_RETRIES = 3
_SECONDS_BETWEEN_COUNTS = 5
_OBJECT_STORE_BYTES = 1 << 30


class _SharedObject(Struct, frozen=True):
    """Ray resolves only a bare reference before a task starts, so this one is fetched only when missed."""

    digest: str
    reference: Any

    def load(self) -> bytes:
        data: bytes = _ray().get(self.reference)
        return data


class _RayEngine:
    def __init__(self, most_jobs: int | None) -> None:
        self._most_jobs = most_jobs
        self._cores, self._counted_at = 1, float("-inf")
        self._task = _ray().remote(num_cpus=1, max_retries=_RETRIES)(_call)

    def capacity(self) -> int:
        if self._most_jobs is None and time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._cores, self._counted_at = int(_ray().cluster_resources().get("CPU", 1)), time.monotonic()
        # Waiting tasks keep every core busy, and tell an autoscaler to add nodes.
        return self._most_jobs or 2 * max(self._cores, 1)

    def share(self, data: bytes) -> Shared:
        return _SharedObject(sha256(data), _ray().put(data))

    def release(self, shared: Shared) -> None:
        """Ray counts references itself."""

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        future: Future[T] = self._task.remote(function, arguments).future()
        return future


@contextlib.contextmanager
def ray_engine(workers: int | None, scratch: Path) -> Iterator[Engine]:
    """On the cluster that this process is connected to, else the one in RAY_ADDRESS, else a new local one."""
    joins = bool(os.environ.get("RAY_ADDRESS"))
    with contextlib.ExitStack() as cleanup:
        ray, home = _ray(), str(Path.home())
        if ray.is_initialized():
            yield _RayEngine(workers)
            return
        options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        if not joins:
            # Ray's sockets lie in this folder, and their paths have to be short.
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp"))
            cleanup.enter_context(private_cluster_settings(scratch / "ray"))
            options |= {
                "address": "local",
                "num_cpus": workers,
                "include_dashboard": False,
                "object_store_memory": _OBJECT_STORE_BYTES,
                "runtime_env": {"env_vars": {"HOME": home, "PATCHSEAL_HOME": str(scratch / "workers")}},
                "_temp_dir": folder,
            }
        cleanup.callback(ray.shutdown)
        try:
            ray.init(**options)
        except (ConnectionError, ValueError, RuntimeError) as error:
            remedy = "Check RAY_ADDRESS, or unset it to start a local cluster."
            raise InputError("no-cluster", f"Could not reach or start Ray: {error} {remedy}") from None
        if not joins:
            os.environ["HOME"] = home
        yield _RayEngine(workers if joins else None)


@contextlib.contextmanager
def private_cluster_settings(home: Path) -> Iterator[None]:
    """A cluster that is started inside this listens on loopback, and contacts no other host.

    Even with usage statistics off, Ray's head node asks cloud metadata services where it runs, unless its
    home folder has a cluster configuration. So it gets a home of its own, with an empty one.
    """
    from ray._private import ray_constants

    home.mkdir(parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    wanted = {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    before, was_open = {name: os.environ.get(name) for name in wanted}, ray_constants.ENABLE_RAY_CLUSTER
    os.environ.update(wanted)
    # This process read the last of those variables when it imported Ray.
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_open
        for name, value in before.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})


def _call(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    return function(*arguments)


def _ray() -> Any:
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("no-ray", "Ray is not installed. Run `pip install 'patchseal[ray]'`.") from None
    return ray
