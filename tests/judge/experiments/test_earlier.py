import shutil
from pathlib import Path

import pytest

from patchseal.judge.experiments.earlier import joined
from patchseal.judge.experiments.recording import events_in

SAMPLE = Path(__file__).parents[2] / "stored" / "recorded-calls-1.json"
FEE = "function shop.py::fee 1"


def heard(file, fresh, reused):
    return [event["test"] for event in joined(file, {FEE: fresh}, reused)[FEE]]


def test_only_a_reused_test_keeps_what_was_recorded_of_it(tmp_path):
    file = Path(shutil.copy(SAMPLE, tmp_path))
    assert heard(file, [{"test": "test_new"}], {"test_fee"}) == ["test_new", "test_fee"]
    assert heard(file, [], {"test_new"}) == ["test_new"]
    assert heard(file, [], {"test_fee"}) == []


@pytest.mark.parametrize(
    "text", ["", "[", '{"events": 1}', SAMPLE.read_text().replace('"format": 1', '"format": 2')]
)
def test_a_damaged_or_newer_file_is_as_good_as_none(tmp_path, text):
    (tmp_path / "calls").write_text(text)
    assert heard(tmp_path / "calls", [], {"test_fee"}) == []


def test_lines_that_tested_code_may_have_written_are_passed_over(tmp_path):
    lines = [b"\xff", b"[]", b"7", b'{"event": []}', b"[" * 100_000, b'{"event": "call"}']
    (tmp_path / "channel").write_bytes(b"\n".join(lines))
    assert events_in(tmp_path / "channel") == {"call": [{"event": "call"}]}
