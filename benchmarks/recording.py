"""What `run --record` costs: python -m benchmarks.recording [--gigabytes 2]

A real `patchseal run --record` stands between a client and a mock of a model on loopback. Every provider's
address leads to that mock. Needs Linux, for the peak memory of a running process.
"""

import argparse
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from patchseal.cli import sample
from tests.support.upstream import upstream

SIZES = (10_000, 200_000, 1_000_000)
PAIRS = 200
TURN = 10_000
TURNS = 100
EVENT = b'data: {"type": "content_block_delta", "delta": {"text": "A word. "}}\n\n'


def turn(random):
    return json.dumps({"role": "user", "content": random.randbytes(TURN // 2).hex()}).encode()


def connect(variable):
    return http.client.HTTPConnection(urlsplit(os.environ[variable]).netloc)


def first_byte(connection, turns):
    body = b'{"model": "mock", "messages": [%s]}' % b",".join(turns)
    began = time.perf_counter()
    connection.request("POST", "/v1/messages", body)
    reply = connection.getresponse()
    reply.read(1)
    seconds = time.perf_counter() - began
    return seconds, len(body) + 1 + len(reply.read())


def proxy_seconds():
    """The CPU time of patchseal, which is this client's parent."""
    fields = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def latency(_):
    direct, proxied, random, rows = connect("MOCK_URL"), connect("ANTHROPIC_BASE_URL"), Random(0), []
    for size in SIZES:
        turns, added = [turn(random) for _ in range(size // TURN)], []
        first_byte(proxied, turns)
        began = proxy_seconds()
        for _ in range(PAIRS):
            turns[-1] = turn(random)
            added.append(first_byte(proxied, turns)[0] - first_byte(direct, turns)[0])
            time.sleep(0.02)  # An agent takes longer than this to act on a reply.
        rows.append(
            (
                size,
                statistics.median(added),
                statistics.quantiles(added, n=20)[-1],
                (proxy_seconds() - began) / PAIRS,
            )
        )
    return rows


def traffic(wanted, repeats):
    proxied, random, sent = connect("ANTHROPIC_BASE_URL"), Random(0), 0
    turns = []
    while sent < wanted:
        kept = turns if repeats and len(turns) < TURNS else []
        turns = [*kept, *(turn(random) for _ in range(1 if repeats else TURNS))]
        sent += first_byte(proxied, turns)[1]
    return sent


CLIENTS = {
    "latency": latency,
    "conversations": lambda wanted: traffic(wanted, True),
    "no repeats": lambda wanted: traffic(wanted, False),
}


def streamed(model):
    def answer(handler):
        model.requests.clear()
        handler.send_response(200)
        handler.send_header("Content-Length", str(20 * len(EVENT)))
        handler.end_headers()
        handler.wfile.write(EVENT)
        handler.wfile.write(19 * EVENT)

    return answer


def recorded(client, wanted):
    """What the client measured, patchseal's peak memory in MB by then, and the recording's size."""
    with tempfile.TemporaryDirectory() as folder, upstream() as model:
        model.answer = streamed(model)
        project, state = Path(folder, "billing"), Path(folder, "state")
        project.mkdir()
        (project / "billing.py").write_text(sample.BUGGY)
        subprocess.run(["git", "init", "-q"], cwd=project, check=True)
        own = {"PATCHSEAL_HOME": str(state), "MOCK_URL": model.url, "PYTHONPATH": os.getcwd()}
        own["PATCHSEAL_ISOLATION"] = "finder"
        agent = [sys.executable, "-m", "benchmarks.recording", "--client", client, "--bytes", str(wanted)]
        with subprocess.Popen(
            [sys.executable, "-m", "patchseal", "run", "--record", "--", *agent],
            cwd=project,
            env={"PATH": os.environ["PATH"], "HOME": folder} | model.variables | own,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            measured = json.loads(process.stdout.readline())
            status = Path(f"/proc/{process.pid}/status").read_text()
            verdict, _ = process.communicate(b"\n")
        assert b"bundle-incomplete" not in verdict, verdict
        [recording] = (state / "bundles").iterdir()
        return measured, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6, recording.stat().st_size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--only", choices=CLIENTS)
    parser.add_argument("--client", choices=CLIENTS, help=argparse.SUPPRESS)
    parser.add_argument("--bytes", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.client:
        print(json.dumps(CLIENTS[options.client](options.bytes)), flush=True)
        sys.stdin.readline()
        return
    for client in [options.only] if options.only else CLIENTS:
        measured, memory, size = recorded(client, int(options.gigabytes * 1e9))
        if client == "latency":
            for request, median, slow, cpu in measured:
                print(
                    f"{request:,} bytes: {median * 1e3:.1f} ms added, {slow * 1e3:.1f} ms at 95%; "
                    f"{cpu * 1e3:.1f} ms of CPU for the whole exchange"
                )
        else:
            print(
                f"{client}: {measured / 1e9:.2f} GB sent, {size / 1e6:,.0f} MB stored, {memory:.0f} MB held"
            )


if __name__ == "__main__":
    main()
