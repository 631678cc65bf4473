"""Under a limit on memory, numpy's OpenBLAS would end the process with status 1, which means "blocked"."""

import importlib
import mmap
import os

_THREADS = "OPENBLAS_NUM_THREADS"
_NEEDED_BYTES = 160 << 20


def load_numpy() -> None:
    """With the buffers of one thread only. Raises OSError if there is no room even for those."""
    mmap.mmap(-1, _NEEDED_BYTES).close()
    chosen = os.environ.get(_THREADS)
    os.environ[_THREADS] = "1"
    try:
        importlib.import_module("numpy")
    finally:
        # The project's tests inherit this environment.
        if chosen is None:
            del os.environ[_THREADS]
        else:
            os.environ[_THREADS] = chosen
