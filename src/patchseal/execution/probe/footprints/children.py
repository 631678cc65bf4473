"""What the processes that a test starts have run.

Each Python process below the test runner appends its marks to one file, at once, since it may be killed.
A test's footprint is whole only if each process that it started has reported, and has ended.
"""

from __future__ import annotations

import os

from . import marks

VARIABLE = "PATCHSEAL_FOOTPRINTS"
EXPECTED, BEGAN, OTHER_PROGRAM, MENTIONS_PYTHON = "+", "=", "!", "?"

# Held from before any test runs, since tests replace these.
_open, _read, _write, _close, _stat = os.open, os.pread, os.write, os.close, os.fstat
_kill, _getpid = os.kill, os.getpid


class Reports(dict):  # type: ignore[type-arg]
    """In a child process: the marks so far, each sent as it is first looked up."""

    def __init__(self, file: str) -> None:
        super().__init__()
        self.file = file
        self.send(BEGAN)

    def __missing__(self, mark: str) -> None:
        self[mark] = None
        self.send(mark)

    def send(self, word: str) -> None:
        # Opened each time: a daemon closes all descriptors, and another file would get the number.
        try:
            descriptor = _open(self.file, os.O_WRONLY | os.O_APPEND)
            try:
                _write(descriptor, f"{_getpid()} {word}\0".encode("utf-8", "surrogatepass"))
            finally:
                _close(descriptor)
        except OSError:
            return


class Children:
    """In the test runner's process: the other end."""

    def __init__(self, file: str) -> None:
        self.file = file
        self._descriptor = _open(file, os.O_RDONLY | os.O_CREAT, 0o666)
        self._offset = 0
        self._words: list[str] = []
        self._in_the_tree: set[int] = set()

    def send(self, word: str) -> None:
        self._words.append(word)

    def take(self) -> set[str]:
        """The marks since the last call, with `PROCESS` if some may be missing."""
        reported = self._reported()
        if not (reported or self._words or self._in_the_tree):
            return set()
        words, self._words = [*self._words, *(word for _, word in reported)], []
        found = {word for word in words if len(word) > 1}
        began = {pid for pid, word in reported if word == BEGAN}
        self._in_the_tree |= {
            pid for pid, word in reported if word.startswith((marks.MODULE, marks.SCRIPT, marks.FUNCTION))
        }
        # A process that lives on may serve any later test.
        self._in_the_tree = set(filter(_is_alive, self._in_the_tree))
        if words.count(EXPECTED) > len(began) or (MENTIONS_PYTHON in words and not began):
            found |= {marks.PROCESS, marks.UNSEEN_PYTHON}
        if OTHER_PROGRAM in words or self._in_the_tree or any(map(_is_alive, began)):
            found.add(marks.PROCESS)
        return found

    def _reported(self) -> list[tuple[int, str]]:
        try:
            size = _stat(self._descriptor).st_size
            if size == self._offset:
                return []
            data = _read(self._descriptor, size - self._offset, self._offset).rpartition(b"\0")[0]
            self._offset += len(data) + bool(data)
            lines = (
                line.partition(" ") for line in data.decode("utf-8", "surrogatepass").split("\0") if line
            )
            return [(int(pid), word) for pid, _, word in lines]
        except (OSError, ValueError):
            return [(0, OTHER_PROGRAM)]


def _is_alive(pid: int) -> bool:
    try:
        _kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
