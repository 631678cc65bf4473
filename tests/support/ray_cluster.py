"""Grades on a Ray cluster of two nodes, and kills one while it works. Run it in a network of its own."""

import json
import os
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

import patchseal
from patchseal.grading.ray_engine import private_nodes


def main(folder):
    with private_nodes(folder / "head") as options, tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        os.environ["RAY_TMPDIR"] = sockets
        cluster = Cluster()
        cluster.add_node(num_cpus=1, **options)
        os.environ["PATCHSEAL_HOME"] = str(folder / "doomed")
        doomed = cluster.add_node(num_cpus=1, **options)
        os.environ |= {"PATCHSEAL_HOME": str(folder / "driver"), "RAY_ADDRESS": cluster.address}
        killed = []

        def kill_in_mid_patch():
            # A candidate's code has begun to run there, which is after the driver has read the clone.
            while not any((folder / "doomed").glob("scratch/*/copy/*/running")):
                time.sleep(0.05)
            shutil.rmtree(folder / "repos")
            doomed.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
            killed.append(True)

        threading.Thread(target=kill_in_mid_patch, daemon=True).start()
        try:
            inputs = folder / "tasks.jsonl", folder / "patches.jsonl"
            report = patchseal.grade(*inputs, repos=folder / "repos", out=folder / "out", engine="ray")
        finally:
            ray.shutdown()
            cluster.head_node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
    print(json.dumps({"killed": bool(killed), "judged": report.judged}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
