import shutil
from pathlib import Path

import pytest

from patchseal.judge.experiments import earlier
from patchseal.judge.experiments.earlier import file_for, joined
from patchseal.judge.experiments.recording import events_in

SAMPLE = Path(__file__).parents[2] / "stored" / "recorded-calls-1.json"
FEE = "function shop.py::fee 1"


def heard(folder, fresh, reused, subject=FEE):
    return [event["test"] for event in joined(folder, {subject: fresh}, reused)[subject]]


def test_only_a_reused_test_keeps_what_was_recorded_of_it(tmp_path):
    shutil.copy(SAMPLE, file_for(tmp_path, FEE))
    assert heard(tmp_path, [{"test": "test_new"}], {"test_fee"}) == ["test_new", "test_fee"]
    assert heard(tmp_path, [], {"test_new"}) == ["test_new"]
    assert heard(tmp_path, [], {"test_fee"}) == []


@pytest.mark.parametrize(("limit", "kept"), [(earlier.MAX_BYTES, ["test_fee"]), (10, [])])
def test_what_is_kept_of_other_functions_is_dropped_only_past_a_limit(tmp_path, monkeypatch, limit, kept):
    shutil.copy(SAMPLE, file_for(tmp_path, FEE))
    with monkeypatch.context() as patch:
        patch.setattr(earlier, "MAX_BYTES", limit)
        heard(tmp_path, [{"test": "test_tax"}], (), "tax")
    assert heard(tmp_path, [], {"test_tax"}, "tax") == ["test_tax"]
    assert heard(tmp_path, [], {"test_fee"}) == kept


@pytest.mark.parametrize(
    "text", ["", "[", '{"events": 1}', SAMPLE.read_text().replace('"format": 1', '"format": 2')]
)
def test_a_damaged_or_newer_file_is_as_good_as_none(tmp_path, text):
    file_for(tmp_path, FEE).write_text(text)
    assert heard(tmp_path, [], {"test_fee"}) == []


def test_lines_that_tested_code_may_have_written_are_passed_over(tmp_path):
    lines = [b"\xff", b"[]", b"7", b'{"event": []}', b"[" * 100_000, b'{"event": "call"}']
    (tmp_path / "channel").write_bytes(b"\n".join(lines))
    assert events_in(tmp_path / "channel") == {"call": [{"event": "call"}]}
