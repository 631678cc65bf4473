"""Instrumenting the tree's modules as they are imported, with a bytecode cache of its own.

The cache goes by content, so a file that the cells swap back and forth is compiled once in each version.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys
from importlib._bootstrap_external import MAGIC_NUMBER, _write_atomic  # type: ignore[attr-defined]
from importlib.machinery import SourceFileLoader

from . import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from collections.abc import Callable
    from types import CodeType

    from .recorder import Recorder

# These translate a function's bytecode, and would refuse a mark.
_READ_BYTECODE = (b"numba", b"torch.compile", b"_dynamo", b"pony.orm", b"co_code", b"co_consts", b"co_names")

_VERSIONS_OF_A_FILE = 16
_get_data = SourceFileLoader("", "").get_data

COMPILED_ELSEWHERE: set[str] = set()
"""Files that another part of the probe compiles. It calls `mark_tree`."""


def install(recorder: Recorder) -> None:
    plain = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        # A subclass compiles in its own way.
        path = recorder.source_path(loader.path) if type(loader) is SourceFileLoader else None
        is_ours = os.path.abspath(loader.path) not in COMPILED_ELSEWHERE
        code = instrumented(recorder, loader.path, path) if path and is_ours else None
        return code or plain(loader, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
    sys.meta_path.insert(0, _Searches(recorder))


class _Searches:
    """A finder that finds nothing. It notes each name, since a new file of that name would be imported."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.recorder.note_for_all(marks.IMPORT + name)


def instrument_tree(recorder: Recorder, tree: ast.Module, source: bytes, path: str) -> None:
    """For a runner that compiles some modules itself. A module left as it is counts as a whole."""
    from .instrument import instrument

    if not any(word in source for word in _READ_BYTECODE):
        instrument(tree, path, recorder.watched(path))


def instrumented(
    recorder: Recorder,
    file: str,
    path: str,
    rewrite: Callable[[ast.Module, bytes], None] | None = None,
    rewriter: object = None,
) -> CodeType | None:
    """None for a module that cannot be instrumented. It is then loaded, or its error reported, as usual.

    `rewrite` makes a runner's own changes to the tree, and `rewriter` is all that decides what they are.
    """
    try:
        source = _get_data(file)
        compiler = ascii((file, MAGIC_NUMBER, sys.flags.optimize, rewriter)).encode()
        marking = ascii((recorder.bytecode_tag, recorder.watched(path))).encode()
        key = _imp.source_hash(0, compiler + marking + source)
        cache = f"{recorder.bytecode}/{_imp.source_hash(0, compiler).hex()}.{key[0] % _VERSIONS_OF_A_FILE}"
        try:
            stored = _get_data(cache)
            if stored.startswith(key):
                return marshal.loads(stored[len(key) :])  # type: ignore[no-any-return]
        except (OSError, ValueError, EOFError):
            pass
        import ast

        tree = ast.parse(source, file)
        instrument_tree(recorder, tree, source, path)
        if rewrite:
            rewrite(tree, source)
        code = compile(tree, file, "exec", dont_inherit=True)
    except Exception:
        return None
    try:  # noqa: SIM105
        _write_atomic(cache, key + marshal.dumps(code))
    except (OSError, ValueError):
        pass
    return code
