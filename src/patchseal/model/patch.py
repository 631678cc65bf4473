"""A patch as the rules see it: two trees of bytes, and the edits between them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, TypeVar

from msgspec import Struct

Role = Literal["source", "test", "harness", "split", "docs", "policy", "meta"]
"""What a file is for.

test:    a module that the runner collects by convention.
harness: the rest of the test side: conftest files, runner configuration, helpers and data.
split:   part harness and part source, by section, such as pyproject.toml.
policy:  patchseal's own configuration, or an agent's hook settings.
meta:    CI definitions and ignore rules.
"""
TEST_SIDE: tuple[Role, ...] = ("test", "harness")
_T = TypeVar("_T")


class Edit(Struct, frozen=True):
    """One changed file. A side is None where it is absent, and one zero byte where it is too large."""

    path: str
    role: Role
    before: bytes | None
    after: bytes | None


class Patch(Struct, frozen=True, dict=True):
    edits: tuple[Edit, ...]
    before: Mapping[str, bytes]
    """The whole baseline by path from the root. Listing is cheap; bytes are fetched when asked for."""
    after: Mapping[str, bytes]
    role_of: Callable[[str], Role]

    @classmethod
    def of(
        cls,
        changed: Iterable[str],
        before: Mapping[str, bytes],
        after: Mapping[str, bytes],
        role_of: Callable[[str], Role],
    ) -> "Patch":
        edits = tuple(Edit(path, role_of(path), before.get(path), after.get(path)) for path in changed)
        return cls(edits, before, after, role_of)

    def edits_to(self, *roles: Role) -> Iterator[Edit]:
        return (edit for edit in self.edits if edit.role in roles)


def once_per_patch(compute: Callable[[Patch], _T]) -> Callable[[Patch], _T]:
    """Keeps the result with the patch, since the rules are applied again after reruns."""

    @functools.wraps(compute)
    def cached(patch: Patch) -> _T:
        results: dict[object, _T] = vars(patch).setdefault("results", {})
        if compute not in results:
            results[compute] = compute(patch)
        return results[compute]

    return cached
