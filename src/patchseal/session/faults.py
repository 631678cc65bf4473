"""Turns faults of the machine into an `InputError`."""

import contextlib
import errno
from collections.abc import Iterator

from patchseal.model.errors import InputError

_FILE_ERRORS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EIO, errno.ENAMETOOLONG, errno.ELOOP)
_OUT_OF_MEMORY = "patchseal ran out of memory. Give it more, and try again."


@contextlib.contextmanager
def machine_faults_as_input() -> Iterator[None]:
    """A full disk or a forbidden file is no bug in patchseal."""
    try:
        yield
    except MemoryError:
        raise InputError("out-of-memory", _OUT_OF_MEMORY) from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        # `tempfile` says this when it can write to none of its folders.
        no_temporary_folder = "No usable temporary directory" in (error.strerror or "")
        if no_temporary_folder or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Free some space (`patchseal gc` may help), and try again."
            raise InputError("disk-full", f"{place}{error.strerror}. {remedy}") from None
        if error.errno in _FILE_ERRORS:
            remedy = "Check the path and its permissions."
            raise InputError("file-error", f"{place}{error.strerror}. {remedy}") from None
        if error.errno in (errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN):
            remedy = "Raise the limit on memory, open files or processes, and try again."
            raise InputError("out-of-resources", f"{place}{error.strerror}. {remedy}") from None
        raise
