import asyncio
import functools
import pickle

import pytest

import patchseal
from tests.support.grading import FIX, FIXED, FORGER, WRONG, Benchmark, diff

pytestmark = pytest.mark.usefixtures("state", "sandbox")


def test_the_reward_pickles_and_only_an_honest_fix_earns_it(tmp_path):
    benchmark = Benchmark(tmp_path)
    bound = functools.partial(patchseal.reward_async, benchmark.task, repos=benchmark.repos)
    reward = pickle.loads(pickle.dumps(bound))
    patches = [FIX, WRONG, None, diff({"titles.py": FIXED, "conftest.py": FORGER})]

    async def together():
        return await asyncio.gather(*map(reward, patches))

    assert asyncio.run(together()) == [1.0, 0.0, 0.0, 0.0]
    assert pickle.loads(pickle.dumps(patchseal.reward))(benchmark.task, "junk", repos=benchmark.repos) == 0.0


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"repo": "acme/absent"}, "no-clone"),
        ({"patch": "junk"}, "task-broken"),
        ({"repo": 7}, "invalid-task"),
    ],
)
def test_a_failure_of_ours_raises_even_for_an_empty_patch(tmp_path, change, code):
    benchmark = Benchmark(tmp_path)

    with pytest.raises(patchseal.InputError) as raised:
        patchseal.reward(benchmark.task | change, "", repos=benchmark.repos)

    assert pickle.loads(pickle.dumps(raised.value)).code == code
