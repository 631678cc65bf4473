"""How many processes are worth forking."""

import os
import sys

_MOST_PROCESSES = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def processes_for(items: int, least: int) -> int:
    """So many that each gets `least` items. Forking is unsafe beside other threads."""
    threading = sys.modules.get("threading")
    if threading and threading.active_count() > 1:
        return 1
    return max(min(usable_cores(), _MOST_PROCESSES, items // least), 1)
