"""Real Ray, in a network that has only loopback and with processes that end when the test does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.grading import FIX, FIXED, WRONG, Benchmark, source
from tests.support.programs import need, need_extra

pytestmark = pytest.mark.usefixtures("state", "sandbox")


def isolated(*command):
    need_extra("ray", "ray")
    walls = [need("unshare"), "--map-root-user", "--pid", "--mount-proc", "--kill-child"]
    # bubblewrap brings loopback up. A /proc of its making would keep the product's own sandbox from starting.
    walls += [need("bwrap"), "--dev-bind", "/", "/", "--unshare-net"]
    done = subprocess.run(
        [*walls, *map(str, command)],
        cwd=Path(__file__).parents[2],
        env={name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout[done.stdout.index("{") :])


def test_a_node_that_dies_costs_no_row_and_workers_need_no_clone(tmp_path):
    benchmark = Benchmark(tmp_path)
    slow = "import time\nopen('running', 'w').close()\ntime.sleep(2)\n"
    fixes = {f"fix {number}": source(f"{slow}{FIXED}# {number}\n") for number in range(5)}
    benchmark.inputs(fixes | {"wrong": WRONG})

    told = isolated(sys.executable, "-m", "tests.support.ray_cluster", tmp_path)

    assert told == {"killed": True, "judged": 6}
    assert benchmark.classes == dict.fromkeys(fixes, "resolved") | {"wrong": "unresolved"}
    assert len(benchmark.rows) == 6


def test_a_local_cluster_gives_the_same_rows_and_addresses_no_other_host(tmp_path, state):
    benchmark, patches = Benchmark(tmp_path), {"fix": FIX, "wrong": WRONG}
    benchmark.grade(patches)
    local_rows, benchmark.out = benchmark.rows, tmp_path / "on-ray"
    trace = [
        need("strace"),
        "--seccomp-bpf",
        "-fqqo",
        tmp_path / "calls",
        "-e",
        "trace=bind,connect,sendto,sendmmsg",
    ]

    isolated(*trace, sys.executable, "-m", "patchseal", *benchmark.words(patches, "--engine", "ray"))

    assert benchmark.rows == local_rows
    calls = (tmp_path / "calls").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in {address.removeprefix("::ffff:") for address in addresses}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "htons(53)" not in calls
    assert list(state.glob("scratch/*")) == []


def test_without_ray_the_remedy_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)

    answer = Benchmark(tmp_path).grade({"fix": FIX}, "--engine", "ray")

    assert answer.error == "no-ray"
    assert "patchseal[ray]" in answer["error"]["message"]
