import json
import shutil
from pathlib import Path

from patchseal.grading.results import open_results

STORED = Path(__file__).parents[1] / "stored/results-1"
LINES = (STORED / "results.jsonl").read_text().splitlines()
FIX, WRONG, ERROR = (json.loads(line)["key"] for line in LINES)


def test_stored_rows_are_resumed_and_errors_are_tried_again(tmp_path):
    with open_results(shutil.copytree(STORED, tmp_path / "out"), [FIX, WRONG, ERROR, FIX]) as results:
        assert results.missing() == [2, 3]
    with open_results(tmp_path / "out", [WRONG, FIX]) as results:
        assert [(row.class_, len(row.findings)) for row in results] == [("unresolved", 1), ("resolved", 0)]


def test_rows_of_other_inputs_are_set_aside(tmp_path):
    with open_results(shutil.copytree(STORED, tmp_path / "out"), [FIX]) as results:
        assert results.missing() == []

    assert (tmp_path / "out/earlier.jsonl").read_text().splitlines() == [LINES[1]]
    assert (tmp_path / "out/results.jsonl").read_text().splitlines() == [LINES[0]]
