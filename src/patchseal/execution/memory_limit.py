"""How much memory a run holds, on Linux.

A resource limit would apply to each process alone, and would count the address space that runtimes such as
the JVM reserve and never use.
"""

import contextlib
import os
from collections import defaultdict

# The sandbox keeps these in memory.
_MEMORY_FOLDERS = ("tmp", "var/tmp", "run", "dev", "dev/shm")


def memory_used(process: int) -> int:
    """The resident bytes of a process and its descendants, and those of their sandbox's temporary files."""
    children, pages = defaultdict(list), {}
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc/self") else ()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", buffering=0) as file:
            fields = file.read(4096).rpartition(b")")[2].split()
            pages[int(name)] = int(fields[21])
            children[int(fields[1])].append(int(name))
    family = [process]
    for member in family:
        family += children.pop(member, [])
    resident = sum(pages.get(member, 0) for member in family) * os.sysconf("SC_PAGE_SIZE")
    return resident + _files_in_memory(family[-1])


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
