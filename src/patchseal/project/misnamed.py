"""Source that is only named like a test, such as `ab_test.py`."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping

from patchseal.model.patch import Role

_DEFINES_TESTS = re.compile(
    rb"(?m)^(async def|def) test|^class Test|TestCase\b|^\s*(import|from) (pytest|unittest)\b"
)


def knowing_imports(
    role_of: Callable[[str], Role],
    changed: Iterable[str],
    before: Mapping[str, bytes],
    after: Mapping[str, bytes],
) -> Callable[[str], Role]:
    """`role_of`, except that a changed module which has no test, and which the source imports, is source."""

    def is_source(path: str) -> bool:
        beside_source = role_of(posixpath.join(posixpath.dirname(path), "module.py")) == "source"
        if not beside_source or any(_DEFINES_TESTS.search(tree.get(path, b"")) for tree in (before, after)):
            return False
        tree = before if path in before else after
        name = re.escape(posixpath.basename(path).removesuffix(".py").encode(errors="replace"))
        mention = re.compile(rb"(?m)^\s*(from|import)\b.*\b%s\b" % name)
        return any(mention.search(tree[p]) for p in tree if p.endswith(".py") and role_of(p) == "source")

    misnamed = {
        path for path in changed if path.endswith(".py") and role_of(path) == "test" and is_source(path)
    }
    return with_source(role_of, misnamed)


def with_source(role_of: Callable[[str], Role], paths: Collection[str]) -> Callable[[str], Role]:
    return (lambda path: "source" if path in paths else role_of(path)) if paths else role_of
