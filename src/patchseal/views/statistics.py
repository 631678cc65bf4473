"""Counts over a ledger's attempts, for the console's charts."""

import statistics
import time
from collections import Counter, defaultdict

from msgspec import Struct

from patchseal.ledger.events import timestamp
from patchseal.session.site import Folder
from patchseal.views.index import Index
from patchseal.views.tasks import TaskState

PERIODS = (7, 30, 90, 365)
NO_AGENT = "no hooks"
_MOST_CODES = 12


class CodeCount(Struct, frozen=True):
    code: str
    blocking: int
    review: int


class Timing(Struct, frozen=True):
    """One project's or agent's attempts."""

    name: str
    attempts: int
    blocked: int
    median: float | None
    """Seconds from the start of a check to its verdict. None where no attempt recorded them."""
    slowest_tenth: float | None


class Statistics(Struct, frozen=True):
    days: int
    project: str
    agent: str
    by_day: dict[str, Counter[TaskState]]
    """Every day of the period, in order."""
    codes: list[CodeCount]
    by_project: list[Timing]
    by_agent: list[Timing]
    projects: list[str]
    agents: list[str]


def statistics_of(index: Index, days: int, project: str, agent: str, *, cwd: Folder = None) -> Statistics:
    """Each attempt counts once, with the verdict that stands for it. An empty filter lets all through."""
    days, now = days if days in PERIODS else PERIODS[1], time.time()
    by_day: dict[str, Counter[TaskState]] = {
        timestamp(now - ago * 86400)[:10]: Counter() for ago in reversed(range(days))
    }
    raised, blocking = Counter[str](), Counter[str]()
    projects, agents = defaultdict(list), defaultdict(list)
    with index.current(cwd):
        stories, names = list(index.tasks.values()), dict(index.project_names)
        for story in stories:
            where, who = names[story.task.project], story.agent or NO_AGENT
            for attempt in story.attempts if project in ("", where) and agent in ("", who) else ():
                standing = attempt.standing
                if (day := by_day.get(standing.at[:10])) is not None:
                    day[standing.state] += 1
                    raised.update(standing.summary.codes)
                    blocking.update(standing.record.reasons)
                    seen = (attempt.context.seconds, bool(standing.record.reasons))
                    projects[where].append(seen)
                    agents[who].append(seen)
    codes = [
        CodeCount(code, blocking[code], n - blocking[code]) for code, n in raised.most_common(_MOST_CODES)
    ]
    known = sorted(set(names.values())), sorted({story.agent or NO_AGENT for story in stories})
    return Statistics(days, project, agent, by_day, codes, _timings(projects), _timings(agents), *known)


def _timings(groups: dict[str, list[tuple[float | None, bool]]]) -> list[Timing]:
    timings = []
    for name, attempts in groups.items():
        times = sorted(seconds for seconds, _ in attempts if seconds is not None)
        spread = (statistics.median(times), times[len(times) * 9 // 10]) if times else (None, None)
        timings.append(Timing(name, len(attempts), sum(is_blocked for _, is_blocked in attempts), *spread))
    return sorted(timings, key=lambda each: (-each.attempts, each.name))
