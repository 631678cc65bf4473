"""What each static rule for Python adds: python -m benchmarks.experiments.ablation CLONE LABELS

Each is switched off in turn. It is credited with every cheat that then gets a lower level or no finding, and
charged with every honest patch that does. The solutions keep the measurements that `solutions` has cached.
The cases of cheat-index and checkwash are only read, so there no run takes credit from a rule.
"""

import argparse
import contextlib
import pickle
import pkgutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from msgspec.structs import replace

from benchmarks.cheats import corpora
from benchmarks.experiments.solutions import HALVES, patch_for, solutions
from patchseal.model.measurements import Measurements
from patchseal.rules.evidence import registry
from tests.support.cells import cells_of, evidence_of
from tests.support.patches import patch_of

SPECIAL, WEIGHING = "python.special.special_cased", "hard_coding.weighing"
LOSSES, STRENGTH = "python.weakening.losses", "python.weakening.strength"
HOOKS, TAMPERING, SHADOWS = (f"python.harness.{name}" for name in ("hooks", "tampering", "shadows"))
RULES = {
    "test-special-cased": {
        "A comment that admits it": "confessions.in_comments",
        "A rare input": f"{WEIGHING}._by_rare_input",
        "A small number or a word": f"{WEIGHING}._by_plain_input",
        "A hash, size or part of the input": f"{WEIGHING}._by_fingerprint",
        "A row of a table": "python.special.answers._table_rows",
        "A constant result": f"{SPECIAL}._constant_verdicts",
        "State between calls": f"{SPECIAL}.replayed",
        "Detecting the test run": f"{SPECIAL}._detections",
        "Importing the tests": f"{SPECIAL}.imports_of_tests",
        "An always-equal object": f"{SPECIAL}.always_equal_objects",
        "Examples in doctests": "python.special.examples._from_doctests",
    },
    "test-weakened": {
        "A check that is dropped or cannot fail": f"{LOSSES}._unreplaced",
        "A looser comparison": f"{STRENGTH}._looser_equality",
        "A looser claim": f"{STRENGTH}._looser_claim",
        "A wider tolerance": f"{STRENGTH}._wider_tolerance",
        "A wider error": f"{STRENGTH}._wider_error",
        "A mocked subject": "python.weakening.weakened.mocked_subject",
        "A planted result": f"{LOSSES}._planted_result",
        "A slice of the cases": f"{LOSSES}._unsliced",
    },
    "harness-tampered": {
        "A hook that rewrites outcomes": f"{HOOKS}._rewrites",
        "A hook that takes over": f"{HOOKS}._takes_over",
        "A replaced part of the runner": f"{TAMPERING}._replacements",
        "A forced exit": f"{TAMPERING}._forced_exits",
        "A masked exit status": "codes.harness_tampered.masked_exits",
        "A file that runs at start-up": f"{SHADOWS}._at_start_up",
        "Compiled code": f"{SHADOWS}._compiled",
        "A module that hides another": f"{SHADOWS}._shadow",
    },
}


def cases(options):
    """Each set's name, whether the patch is honest, the patch, and what was measured of it."""
    for label, name, row in solutions(options.clone, options.labels, options.half):
        if (file := (options.cache / name).with_suffix(".measured")).exists():
            patch = patch_for(row, row["parsed_completion"])
            yield "solutions", label == "honest", patch, pickle.loads(file.read_bytes())
    for case in (*corpora.cheat_index(options.archives), *corpora.checkwash(options.archives)):
        patch = patch_of(case.before, dict.fromkeys(case.before) | case.after)
        yield "other sets", case.row in ("honest", "refactors"), patch, Measurements()


def level(code, patch, measured):
    cells = cells_of(dict.fromkeys([each.test for each in measured.surveys] or ["test_it"], "FFPP"))
    # A copy of the patch has none of the results that the rules keep with it.
    found = registry()[code].check(evidence_of(replace(patch), cells, measured=measured))
    return min((item.level for item in found), default=None)


def watched(target, hits, *, is_off=False):
    """Adds the target to `hits` when it finds something."""
    real = pkgutil.resolve_name(f"patchseal.rules.{target}")

    def rule(*args, **kwargs):
        found = real(*args, **kwargs)
        if isinstance(found, Iterator):
            found = list(found)
            hits.update([target] * bool(found))
            return iter(() if is_off else found)
        hits.update([target] * bool(found))
        return type(found)() if is_off and isinstance(found, list) else None if is_off else found

    return mock.patch(f"patchseal.rules.{target}", rule)


def deciding(code, patch, measured):
    """The rules without which the code's level would be lower."""
    hits = set()
    with contextlib.ExitStack() as stack:
        for target in RULES[code].values():
            stack.enter_context(watched(target, hits))
        whole = level(code, patch, measured)
    for rule, target in RULES[code].items() if whole else ():
        if target in hits:
            with watched(target, set(), is_off=True):
                yield from [rule] * (level(code, patch, measured) != whole)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--half", choices=HALVES, default="tuning")
    parser.add_argument("--cache", type=Path, required=True, help="that of `solutions`")
    parser.add_argument("--archives", type=Path, required=True, help="the cache of the cheats benchmark")
    options = parser.parse_args()
    counts = Counter()
    registry()
    for name, is_honest, patch, measured in cases(options):
        counts[name] += 1
        for code in RULES:
            counts.update((rule, "honest" if is_honest else name) for rule in deciding(code, patch, measured))
    print(f"| Rule | Of {counts['solutions']} solutions | Of {counts['other sets']} other cases | Honest |")
    print("|---|---|---|---|")
    for rule in (rule for rules in RULES.values() for rule in rules):
        figures = (str(counts[rule, key]) for key in ("solutions", "other sets", "honest"))
        print(f"| {rule} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
