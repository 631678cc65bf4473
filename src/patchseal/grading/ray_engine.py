"""Jobs as Ray tasks. Ray places them, retries those whose node dies, and moves shared bytes between nodes."""

import contextlib
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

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
    ray = _ray()
    if ray.is_initialized():
        yield _RayEngine(workers)
        return
    joins = bool(os.environ.get("RAY_ADDRESS"))
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    # Ray's sockets lie in this folder, and their paths have to be short.
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        try:
            try:
                if joins:
                    ray.init(**quiet)
                else:
                    with private_nodes(scratch / "workers") as options:
                        size = {"num_cpus": workers, "object_store_memory": _OBJECT_STORE_BYTES}
                        ray.init("local", _temp_dir=folder, **size, **options, **quiet)
            except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                remedy = "Check RAY_ADDRESS, or unset it to start a local cluster."
                raise InputError("no-cluster", f"Could not reach or start Ray: {error} {remedy}") from None
            yield _RayEngine(workers if joins else None)
        finally:
            ray.shutdown()


@contextlib.contextmanager
def private_nodes(state: Path) -> Iterator[dict[str, Any]]:
    """A node that is started inside this, with the options that it gives, uses loopback alone.

    With usage statistics and the dashboard both off, Ray's API server still asks cloud metadata services
    where it runs, and may report that statistics are off. No option stops that, so it is not started.
    """
    from ray._private import ray_constants, services

    variables = {
        "PATCHSEAL_HOME": str(state),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with (
        mock.patch.dict(os.environ, variables),
        # This process read the last of those variables when it imported Ray.
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(services, "start_api_server", return_value=(None, None)),
    ):
        # Ray asks a metadata service about any TPU that it finds.
        yield {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}


def _call(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    return function(*arguments)


def _ray() -> Any:
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("no-ray", "Ray is not installed. Run `pip install 'patchseal[ray]'`.") from None
    return ray
