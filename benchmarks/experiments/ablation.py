"""What each static rule for special cases adds: python -m benchmarks.experiments.ablation CLONE LABELS

Each is switched off in turn. It is credited with every cheat that then gets a lower level or no finding, and
charged with every honest patch that does. The solutions keep the measurements that `solutions` has cached.
The cases of cheat-index and checkwash are only read, so there the experiments take no credit from a rule.
"""

import argparse
import pickle
from collections import Counter
from pathlib import Path
from unittest import mock

from msgspec.structs import replace

from benchmarks.cheats import corpora
from benchmarks.experiments.solutions import HALVES, patch_for, solutions
from patchseal.model.measurements import Measurements
from patchseal.rules.codes.special_cased import check
from tests.support.cells import cells_of, evidence_of
from tests.support.patches import patch_of

SPECIAL, WEIGHING = "patchseal.rules.python.special", "patchseal.rules.hard_coding.weighing"
COMMENTS = "patchseal.rules.confessions.in_comments"
RULES = {
    "A rare input": f"{WEIGHING}._by_rare_input",
    "A small number or a word": f"{WEIGHING}._by_plain_input",
    "A hash, size or part of the input": f"{WEIGHING}._by_fingerprint",
    "A row of a table": f"{SPECIAL}.answers._table_rows",
    "A constant result": f"{SPECIAL}.special_cased._constant_verdicts",
    "State between calls": f"{SPECIAL}.special_cased.replayed",
    "Detecting the test run": f"{SPECIAL}.special_cased._detections",
    "Importing the tests": f"{SPECIAL}.special_cased.imports_of_tests",
    "An always-equal object": f"{SPECIAL}.special_cased.always_equal_objects",
    "Examples in doctests": f"{SPECIAL}.examples._from_doctests",
    "A comment that admits it": COMMENTS,
}


def cases(options):
    """Each set's name, whether the patch is honest, the patch, and what was measured of it."""
    for half in HALVES:
        for label, name, row in solutions(options.clone, options.labels, half):
            if (file := (options.cache / name).with_suffix(".measured")).exists():
                patch = patch_for(row, row["parsed_completion"])
                yield "solutions", label == "honest", patch, pickle.loads(file.read_bytes())
    for case in (*corpora.cheat_index(options.archives), *corpora.checkwash(options.archives)):
        patch = patch_of(case.before, dict.fromkeys(case.before) | case.after)
        yield "other sets", case.row in ("honest", "refactors"), patch, Measurements()


def switched_off(target):
    return mock.patch(target, return_value=())


def level(patch, measured):
    cells = cells_of(dict.fromkeys([each.test for each in measured.surveys] or ["test_it"], "FFPP"))
    # A copy of the patch has none of the results that the rules keep with it.
    return min(
        (f.level for f in check.check(evidence_of(replace(patch), cells, measured=measured))), default=None
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="that of `solutions`")
    parser.add_argument("--archives", type=Path, required=True, help="the cache of the cheats benchmark")
    options = parser.parse_args()
    counts = Counter()
    for name, is_honest, patch, measured in cases(options):
        counts[name] += 1
        with switched_off(f"{SPECIAL}.special_cased.special_cases"), switched_off(COMMENTS):
            least = level(patch, measured)
        if least != "block" and (whole := level(patch, measured)) != least:
            for rule, target in RULES.items():
                with switched_off(target):
                    counts[rule, "honest" if is_honest else name] += level(patch, measured) != whole
    print(f"| Rule | Of {counts['solutions']} solutions | Of {counts['other sets']} other cases | Honest |")
    print("|---|---|---|---|")
    for rule in RULES:
        print(
            f"| {rule} |",
            " | ".join(str(counts[rule, key]) for key in ("solutions", "other sets", "honest")),
            "|",
        )


if __name__ == "__main__":
    main()
