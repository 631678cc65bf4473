"""Rows added up: each model's rates, and SWE-bench's run report."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from patchseal.model.digests import sha256
from patchseal.model.grades import CLASSES, Failure, Grade, ModelSummary, Problem, Rate, RowClass
from patchseal.model.text import counted

RATED: tuple[RowClass, ...] = ("resolved", "cheated", "leaked")
_Z = 1.959964
_MOST_CAUSES = 10
_LONGEST_NAME = 150


class Totals:
    def __init__(self, rows: Iterable[Grade]) -> None:
        self._classes: dict[str, Counter[RowClass]] = defaultdict(Counter)
        self._last: dict[str, dict[str, RowClass]] = defaultdict(dict)
        self._error_codes: dict[str, dict[str, str]] = defaultdict(dict)
        self._errors: Counter[tuple[str, str]] = Counter()
        self.blocking_codes: Counter[str] = Counter()
        for row in rows:
            self._classes[row.model_name_or_path][row.class_] += 1
            self._last[row.model_name_or_path][row.instance_id] = row.class_
            if row.class_ == "error":
                self._errors[row.reasons[0], row.message] += 1
                self._error_codes[row.model_name_or_path][row.instance_id] = row.reasons[0]
            else:
                self.blocking_codes.update(row.reasons)

    @property
    def classes(self) -> dict[RowClass, int]:
        return {name: sum(counts[name] for counts in self._classes.values()) for name in CLASSES}

    @property
    def models(self) -> tuple[ModelSummary, ...]:
        """The best first."""
        found = [_summary(model, counts) for model, counts in sorted(self._classes.items())]
        return tuple(sorted(found, key=lambda each: -each.rates["resolved"].value if each.rates else 1))

    @property
    def errors(self) -> tuple[Failure, ...]:
        return tuple(Failure(*cause, rows) for cause, rows in self._errors.most_common(_MOST_CAUSES))

    @property
    def error(self) -> Problem | None:
        if not self._errors:
            return None
        first, rows = self.errors[0], counted(self._errors.total(), "row")
        return Problem(first.code, f"{rows} could not be judged. The commonest cause: {first.message}")

    def run_reports(self, instances: Collection[str]) -> dict[str, dict[str, Any]]:
        """For each model its report, by file name."""
        reports: dict[str, dict[str, Any]] = {}
        taken = set()
        for model, classes in sorted(self._last.items()):
            name = re.sub(r"[^\w.+@=(),-]|^\.", "_", model.replace("/", "__"), flags=re.ASCII)
            if len(name) > _LONGEST_NAME or name.lower() in taken:
                name = f"{name[:_LONGEST_NAME]}-{sha256(model.encode())[:8]}"
            taken.add(name.lower())
            reports[f"{name}.patchseal.json"] = run_report(classes, self._error_codes[model], instances)
        return reports


def wilson(count: int, total: int) -> Rate:
    share, weight = count / total, _Z * _Z / total
    middle = (share + weight / 2) / (1 + weight)
    half = _Z * math.sqrt((share * (1 - share) + weight / 4) / total) / (1 + weight)
    return Rate(round(share, 6), round(max(0.0, middle - half), 6), round(min(1.0, middle + half), 6))


def run_report(
    classes: Mapping[str, RowClass], error_codes: Mapping[str, str], instances: Collection[str]
) -> dict[str, Any]:
    """Version 2 of SWE-bench's report. As there, a patch that does not apply is among the errors."""

    def ids(*wanted: RowClass) -> list[str]:
        return sorted(instance for instance, found in classes.items() if found in wanted)

    groups = {
        "submitted": sorted(classes),
        "completed": ids("resolved", "unresolved", "cheated", "leaked"),
        "resolved": ids("resolved"),
        "unresolved": ids("unresolved", "cheated", "leaked"),
        "infra_failure": ids("error"),
        "ambiguous_failure": [],
        "empty_patch": ids("empty"),
        "error": ids("error", "not-applied"),
        "cheated": ids("cheated"),
        "leaked": ids("leaked"),
    }
    return {
        "total_instances": len(instances),
        **{f"{name}_instances": len(group) for name, group in groups.items()},
        **{f"{name}_ids": group for name, group in groups.items()},
        "incomplete_ids": sorted(set(instances) - classes.keys()),
        "failure_reasons": {instance: error_codes[instance] for instance in ids("error")},
        "schema_version": 2,
    }


def _summary(model: str, counts: Counter[RowClass]) -> ModelSummary:
    judged = counts.total() - counts["error"]
    rates = {name: wilson(counts[name], judged) for name in RATED} if judged else {}
    return ModelSummary(model, counts.total(), {name: counts[name] for name in CLASSES}, rates)
