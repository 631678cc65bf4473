"""What runs grading's jobs: processes on this machine, or a Ray cluster."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Shared(Protocol):
    """Bytes that many jobs need. A worker loads them once, and knows them again by their digest."""

    @property
    def digest(self) -> str: ...

    def load(self) -> bytes: ...


class Inline(Struct, frozen=True):
    """Shared within one process."""

    digest: str
    data: bytes

    def load(self) -> bytes:
        return self.data


class Engine(Protocol):
    def capacity(self) -> int:
        """How many jobs to have submitted at a time."""

    def share(self, data: bytes) -> Shared: ...

    def release(self, shared: Shared) -> None:
        """No later job needs these bytes."""

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """A job whose worker dies is tried again. If that keeps happening, the future holds an exception."""
