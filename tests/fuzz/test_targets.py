from random import Random

import pytest

from tests.fuzz.mutations import mutated
from tests.fuzz.seeds import COMMIT, FOOTPRINTS
from tests.fuzz.targets import FILES, TARGETS
from tests.fuzz.trial import fault_in

# Far above what any of these needs, and far below what those that hung took.
_SECONDS = 20
_DEEP = b"[" * 5000 + b"]" * 5000
_CARGO = b"     Running t (t/shop-1)\nrunning 1 test\n"
FOUND = [
    ("setup.cfg", b"[metadata]\nname\n shop\n"),
    ("final_message", b"I fixed `shop.py`3 times."),
    ("final_message", b"<<<<<<< SEARCH\n=======\n" * 5000),
    ("python_events", b'{"event": "began", "more": %s}' % _DEEP),
    ("go_report", b'{"Action": "run", "More": %s}' % _DEEP),
    ("go_report", b"\n" * 300_000),
    ("cargo_report", b'{"reason": "build-finished", "more": %s}' % _DEEP),
    ("cargo_report", _CARGO + b"test a - " * 100_000),
    ("javascript_events", b'{"event": "began"}\n{"event": "error"}\n{"event": "finished"}'),
    ("shell_command", b"python -c '\"" + b" /" * 100_000 + b"'"),
    ("shell_command", b"grep -" + b"AR" * 100_000 + b"1 a"),
    ("agent_settings", b'"\\' * 200_000),
    ("git_text", b"<<<<<<<\n||||||| a\n=======\n" * 5000),
    ("git_text", b"--- " * 200_000),
    ("Makefile", b"test:\n\tpytest; exit 0" + b" " * 200_000 + b"a\n"),
    ("Makefile", b"test:\n\t" + b"${P" * 100_000),
    ("sealed_file", b"0 " * 100_000),
    ("proxy_settings", b'model_provider=a\nprofile = "%s"\nprofiles = 1\n' % (b"a" * 300)),
    ("proxy_settings", b"a=%s\nmodel_provider = 0x%s\n" % (_DEEP, b"f" * 5000)),
    ("recording_frames", b'patchseal recording 1\n{"more": %s}\n' % _DEEP),
    ("footprint_file", FOOTPRINTS.replace(b"[2, 4,", b"[2, 55,")),
    ("footprint_file", FOOTPRINTS.replace(b"k:f:", b"f:")),
    ("footprint_record", b"\x81\xa1a" * 5000),
    ("affected-shop.py", FILES["shop.py"].replace(b"1047", b"0x" + b"f" * 5000)),
    ("affected-src/shop.test.ts", b"test(() => " + b"{" * 150_000),
    ("grading_results", b'{"more": %s}\n' % _DEEP),
    ("git_commit", COMMIT.replace(b"1767225600", b"9" * 5000)),
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "data"), FOUND, ids=[name for name, _ in FOUND])
def test_what_once_crashed_or_hung(name, data):
    assert fault_in(TARGETS[name].read, data, _SECONDS) is None


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_reads_its_seeds_and_survives_some_damage(name):
    (read, seeds), random = TARGETS[name], Random(name)
    read(seeds[0])
    for _ in range(10):
        data = mutated(seeds, random, may_grow=False)
        assert fault_in(read, data, _SECONDS) is None, data


def test_a_crash_and_a_hang_are_both_noticed():
    assert fault_in(lambda data: data[1], b"", _SECONDS).startswith("IndexError")
    assert fault_in(lambda _: any(False for _ in iter(int, 1)), b"", 0.05).startswith("TooSlow")
