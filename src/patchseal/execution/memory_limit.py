"""How much memory a run holds, on Linux.

A resource limit would apply to each process alone, and would count the address space that runtimes such as
the JVM reserve and never use.
"""

import contextlib
import os
from collections import defaultdict

# The sandbox keeps these in memory.
_MEMORY_FOLDERS = ("tmp", "var/tmp", "run", "dev", "dev/shm")


class MemoryMeter:
    def __init__(self, process: int) -> None:
        self._process = process
        self._strangers: set[int] = set()

    def used(self) -> int:
        """The resident bytes of the process and its descendants, and of their sandbox's temporary files."""
        family = self.family()
        return sum(family.values()) * os.sysconf("SC_PAGE_SIZE") + _files_in_memory(list(family)[-1])

    def family(self) -> dict[int, int]:
        """The process and then its descendants, each with its resident pages."""
        alive = set(map(int, filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc/self") else ())))
        children, pages = defaultdict(list), {}
        for each in alive - self._strangers:
            with (
                contextlib.suppress(OSError, IndexError),
                open(f"/proc/{each}/stat", "rb", buffering=0) as file,
            ):
                fields = file.read(4096).rpartition(b")")[2].split()
                pages[each] = int(fields[21])
                children[int(fields[1])].append(each)
        family = [self._process]
        for member in family:
            family += children.pop(member, [])
        # The rest never join the family, and reading them all at each tick is slow.
        others = [0, *self._strangers & alive]
        for member in others:
            others += [child for child in children.pop(member, []) if child != self._process]
        self._strangers = set(others)
        return {member: pages.get(member, 0) for member in family}


def _files_in_memory(process: int) -> int:
    used = {}
    for folder in _MEMORY_FOLDERS:
        with contextlib.suppress(OSError):
            inside = f"/proc/{process}/root/{folder}"
            device = os.stat(inside).st_dev
            # Until bubblewrap has made its mounts, and without it, the folder is the machine's own.
            if device != os.stat(f"/{folder}").st_dev and not os.path.islink(inside):
                usage = os.statvfs(inside)
                used[device] = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
    return sum(used.values())
