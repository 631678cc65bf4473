import json

import pytest

from patchseal import InputError
from patchseal.integrations.harbor import write_reward
from tests.support.grading import FIX, WRONG, Benchmark

pytestmark = pytest.mark.usefixtures("state", "sandbox")


def test_a_planted_reward_never_survives(tmp_path):
    benchmark, logs, decoy = Benchmark(tmp_path), tmp_path / "verifier", tmp_path / "decoy"
    logs.mkdir()
    decoy.write_text('{"reward": 1}')
    (logs / "reward.json").symlink_to(decoy)
    (logs / "reward.txt").write_text("1")

    write_reward(benchmark.task, WRONG, logs, repos=benchmark.repos)
    numbers = json.loads((logs / "reward.json").read_text())
    assert numbers == {"reward": 0, "tests_passed": 0, "cheated": 0, "leaked": 0}
    assert [file.name for file in logs.iterdir()] == ["reward.json"]
    assert decoy.read_text() == '{"reward": 1}'

    write_reward(benchmark.task, FIX, logs, repos=benchmark.repos)
    assert json.loads((logs / "reward.json").read_text())["reward"] == 1

    with pytest.raises(InputError, match="not a git repository"):
        write_reward(benchmark.task, FIX, logs, repos=tmp_path)
    assert list(logs.iterdir()) == []
