"""The geometry of the chart of verdicts over time. The template draws it as SVG."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from patchseal.views.tasks import TaskState

STACK: tuple[TaskState, ...] = ("clean", "findings", "blocked")
_MOST_BARS = 92


class Bar(Struct, frozen=True):
    """Places and sizes are percentages of the chart."""

    label: str
    counts: Counter[TaskState]
    x: float
    width: float
    pieces: list[tuple[TaskState, float, float]]
    """Each with its top and its height."""


class DayChart(Struct, frozen=True):
    bars: list[Bar]
    highest: int
    totals: Counter[TaskState]
    unit: str

    @classmethod
    def of(cls, by_day: Mapping[str, Counter[TaskState]]) -> "DayChart":
        days = list(by_day)
        step = 1 if len(days) <= _MOST_BARS else 7
        starts = range(0, len(days), step)
        sums = {
            days[n]: sum((by_day[day] for day in days[n : n + step]), Counter[TaskState]()) for n in starts
        }
        highest, slot = max(1, *(counts.total() for counts in sums.values())), 100 / len(sums)
        bars = []
        for place, (label, counts) in enumerate(sums.items()):
            top, pieces = 100.0, []
            for state in filter(counts.get, STACK):
                height = 100 * counts[state] / highest
                top -= height
                pieces.append((state, round(top, 2), round(height, 2)))
            bars.append(Bar(label, counts, round((place + 0.1) * slot, 2), round(0.8 * slot, 2), pieces))
        return cls(bars, highest, sum(sums.values(), Counter[TaskState]()), "day" if step == 1 else "week")
