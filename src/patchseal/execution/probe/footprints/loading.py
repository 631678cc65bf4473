"""Instrumenting the tree's modules as they are imported, with a bytecode cache of its own."""

from __future__ import annotations

import _imp
import marshal
import os
import sys
from importlib._bootstrap_external import _write_atomic, cache_from_source  # type: ignore[attr-defined]
from importlib.machinery import SourceFileLoader

from . import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from types import CodeType

    from .recorder import Recorder

# These translate a function's bytecode, and would refuse a mark.
_READ_BYTECODE = (b"numba", b"torch.compile", b"_dynamo", b"pony.orm", b"co_code", b"co_consts", b"co_names")

COMPILED_ELSEWHERE: set[str] = set()
"""Files that another part of the probe compiles. It calls `mark_tree`."""


def install(recorder: Recorder) -> None:
    plain = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        # A subclass compiles in its own way.
        path = recorder.source_path(loader.path) if type(loader) is SourceFileLoader else None
        is_ours = os.path.abspath(loader.path) not in COMPILED_ELSEWHERE
        code = _instrumented(recorder, loader, path) if path and is_ours else None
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


def _instrumented(recorder: Recorder, loader: SourceFileLoader, path: str) -> CodeType | None:
    """None for a module that cannot be instrumented. Python then loads it, or reports its error, as usual."""
    try:
        source = loader.get_data(loader.path)
        if recorder.watched(path):
            return _compile(recorder, source, loader.path, path)
        cache = f"{cache_from_source(loader.path)[:-4]}.{recorder.bytecode_tag}.pyc"
        key = _imp.source_hash(0, os.fsencode(loader.path) + source)
        try:
            stored = loader.get_data(cache)
            if stored.startswith(key):
                return marshal.loads(stored[len(key) :])  # type: ignore[no-any-return]
        except (OSError, ValueError, EOFError):
            pass
        code = _compile(recorder, source, loader.path, path)
    except Exception:
        return None
    if not sys.dont_write_bytecode:
        _store(cache, key + marshal.dumps(code))
    return code


def _compile(recorder: Recorder, source: bytes, file: str, path: str) -> CodeType:
    import ast

    tree = ast.parse(source, file)
    instrument_tree(recorder, tree, source, path)
    return compile(tree, file, "exec", dont_inherit=True)


def _store(cache: str, data: bytes) -> None:
    try:
        os.makedirs(os.path.dirname(cache), exist_ok=True)
        _write_atomic(cache, data)
    except OSError:
        return
