"""What examining a patch under one suite gives, and under several."""

import itertools
from collections.abc import Sequence

from msgspec import Struct

from patchseal.model.findings import Finding
from patchseal.model.footprints import LinesRun
from patchseal.model.measurements import ExperimentReport, Mutants
from patchseal.model.verdict import CellRow, SuiteReport, Tally

_chain = itertools.chain.from_iterable


class Examination(Struct, frozen=True):
    findings: list[Finding]
    """Not yet graded."""
    tally: Tally = Tally()
    cells: tuple[CellRow, ...] = ()
    environment: dict[str, str] = {}
    suites: tuple[SuiteReport, ...] = ()
    coverage: dict[str, LinesRun] = {}
    experiments: ExperimentReport | None = None
    mutants: Mutants | None = None
    test_files: frozenset[str] = frozenset()
    """Those that gave results in cell D."""
    unloadable: frozenset[str] = frozenset()


def joined(parts: Sequence[Examination]) -> Examination:
    """All but the findings and the suites' reports, which take more thought than adding up."""
    return Examination(
        [],
        _tally([part.tally for part in parts]),
        tuple(_chain(part.cells for part in parts)),
        dict(_chain(part.environment.items() for part in reversed(parts))),
        coverage=_coverage([part.coverage for part in parts]),
        experiments=_experiments([part.experiments for part in parts if part.experiments]),
        mutants=_mutants([part.mutants for part in parts if part.mutants]),
    )


def _tally(tallies: list[Tally]) -> Tally:
    counts = [name for name in Tally.__struct_fields__ if isinstance(getattr(Tally(), name), int)]
    outcomes = dict(_chain(tally.outcomes.items() for tally in tallies))
    return Tally(
        fixed=tuple(sorted(_chain(tally.fixed for tally in tallies))),
        ids=tuple(sorted(outcomes)),
        outcomes=outcomes,
        **{name: sum(getattr(tally, name) for tally in tallies) for name in counts},
    )


def _coverage(parts: list[dict[str, LinesRun]]) -> dict[str, LinesRun]:
    """A line ran if it did under any suite."""
    whole = {}
    for path in dict.fromkeys(_chain(parts)):
        seen = [part[path] for part in parts if path in part]
        run, not_run = set(_chain(each.run for each in seen)), set(_chain(each.not_run for each in seen))
        whole[path] = LinesRun(tuple(sorted(run)), tuple(sorted(not_run - run)))
    return whole


def _experiments(reports: list[ExperimentReport]) -> ExperimentReport | None:
    if not reports:
        return None
    checked = dict.fromkeys(_chain(report.checked for report in reports))
    left = {f"{each.path}::{each.function}": each for report in reports for each in report.not_checked}
    return ExperimentReport(
        tuple(checked),
        sum(report.calls for report in reports),
        tuple(each for name, each in left.items() if name not in checked),
        tuple(dict.fromkeys(_chain(report.changed_calls for report in reports))),
    )


def _mutants(parts: list[Mutants]) -> Mutants | None:
    """Each suite tries the same mutants, and one survives only if no suite catches it."""
    whole = [part for part in parts if part.tried and not part.not_tried]
    if not whole:
        return max(parts, key=lambda part: part.tried, default=None)
    alive = set.intersection(*({(s.path, s.line, s.change) for s in part.survivors} for part in whole))
    found = sorted(_chain(part.survivors for part in whole), key=lambda each: each.is_reached)
    survivors = {key: each for each in found if (key := (each.path, each.line, each.change)) in alive}
    return Mutants(whole[0].tried, whole[0].tried - len(survivors), tuple(survivors.values()))
