import shutil
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from patchseal.execution.records import Records
from patchseal.model.outcomes import EVERYTHING, Selection
from patchseal.model.snapshot import Snapshot

SAMPLE = Path(__file__).parents[1] / "stored/records-1"


def stored(folder):
    return Records(shutil.copytree(SAMPLE, folder / "suite/environment"))


def test_a_record_of_the_first_format_opens(tmp_path):
    _, record = stored(tmp_path).nearest(Snapshot({}), EVERYTHING)
    assert record.run.cases["test_calc.py::test_add"].outcome == "pass"
    assert record.footprints.of_test("test_calc.py::test_add", ()) == {"f:calc.py:add"}


def test_the_record_of_a_part_serves_only_that_part(tmp_path):
    tree, record = stored(tmp_path).nearest(Snapshot({}), EVERYTHING)
    records, part = Records(tmp_path / "other/environment"), Selection.of_files(["test_calc.py"])
    records.keep(tree, part, record)
    assert records.nearest(tree, part) == (tree, record)
    assert records.nearest(tree, EVERYTHING) is None
    assert records.nearest(tree, Selection.of_files(["test_other.py"])) is None


def test_a_damaged_record_is_as_good_as_none(tmp_path):
    records = stored(tmp_path)
    whole = records.nearest(Snapshot({}), EVERYTHING)
    [file] = (file for file in tmp_path.glob("*/*/whole-*") if not file.suffix)
    data = file.read_bytes()

    @given(st.integers(0, len(data) - 1), st.binary(max_size=3))
    def damaged(place, other):
        file.write_bytes(data[:place] + other + data[place + 1 :])
        assert records.nearest(Snapshot({}), EVERYTHING) in (None, whole)

    damaged()
