"""Saves all that this version stores, for later versions to open: `python -m tests.stored.make FILE.tar.xz`.

Run it when a format gets a new version, and never to refresh an old sample. The ledger names its work tree
and host, so the sample is made and opened under bubblewrap, at a place and on a host of its own.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.holdouts import FIXTURE, WITH_PROPERTIES, WITH_TESTS
from tests.support.project import BENT_TESTS, CALC, FIXED, TESTS, Project, write_files

PLACE = Path("/mnt")
VARIABLES = {
    "HOME": str(PLACE),
    "LOGNAME": "approver",
    "PATCHSEAL_HOME": str(PLACE / "state"),
    "PATCHSEAL_CONFIG": str(PLACE / "operator.toml"),
    "PATCHSEAL_ISOLATION": "finder",
}
OPERATOR = f"""
    [targets.signed]
    steps = [["true"]]
    approvers = "allowed_signers"
    certifiers = ["host.pub"]

    [targets.shelf]
    steps = [["cp", "calc.py", "{PLACE}/shipped.py"]]
    probe = ["cat", "{PLACE}/shipped.py"]
    """
# Private keys, and caches.
_LEFT_OUT = {"approver.key", "host.key", "copies", "stat", "commits", "locks", "scratch", "__pycache__"}


def at_its_place(folder, *command, **options):
    mounts = ("--dev-bind", "/", "/", "--bind", folder, PLACE, "--unshare-uts", "--hostname", "sample")
    return subprocess.run(["bwrap", *mounts, *command], env=os.environ | VARIABLES, text=True, **options)


def _work():
    """Leaves every kind of event, a signed release, and a plan that waits for a person."""
    write_files(PLACE / "holdouts", WITH_PROPERTIES | WITH_TESTS)
    identity = "[user]\nname = Developer\nemail = developer@example.com\n[init]\ntemplateDir =\n"
    write_files(PLACE, {"operator.toml": OPERATOR, "chat.txt": "Make add() add.\n", ".gitconfig": identity})
    key = PLACE / "approver.key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], check=True)
    write_files(PLACE, {"allowed_signers": f"approver {Path(f'{key}.pub').read_text()}"})
    calc = Project.create(PLACE / "calc", CALC)
    write_files(PLACE, {"host.pub": calc.text("attest", "--public-key").out})

    # A first attempt, whose fixture leaks and is replaced.
    calc.ok("seal", PLACE / "holdouts")
    payload = {
        "session_id": "1",
        "hook_event_name": "SessionStart",
        "transcript_path": str(PLACE / "chat.txt"),
    }
    calc.spawn("hook", "claude", stdin=subprocess.PIPE).communicate(json.dumps(payload))
    calc.write({"tests/test_calc.py": BENT_TESTS})
    calc.ok("waive", "failing-test-silenced", "-m", "The test was wrong", "--key", key)
    write_files(PLACE, {"leak.txt": FIXTURE})
    calc.run("certify", "--bundle", PLACE / "leak.txt")
    calc.write({"tests/test_calc.py": TESTS})
    replacement = '[{"id": "Wd4k-Rb72-pLq9-Xe05-basalt", "a": 61904, "b": -38, "sum": 61866}]'
    write_files(PLACE, {"holdouts/sealed/heldback.json": replacement, "leak.txt": None})

    calc.ok("seal", PLACE / "holdouts")
    calc.ok("start", "-m", "Make add() add")
    calc.write({"calc.py": FIXED})
    calc.ok("flake-note", "--property", "prop.sums", "--fixture", "sealed/heldback.json", "-m", "A slow disk")
    calc.ok("certify", "--bundle", PLACE / "chat.txt")
    signed = calc.ok("plan", "signed")["binding"]
    calc.ok("approve", signed, "--yes", "--key", key)
    calc.ok("release", signed)
    calc.ok("attest", "-o", PLACE / "evidence.json")

    shelf = calc.ok("plan", "shelf")["binding"]
    calc.ok("approve", shelf, "--yes")
    calc.ok("revoke", shelf)
    calc.ok("approve", shelf, "--yes")
    calc.write({"calc.py": FIXED + "\n"})
    calc.run("release", shelf)
    calc.write({"calc.py": FIXED})
    write_files(PLACE, {"plan.json": calc.ok("plan", "shelf").out})


def _kept(member):
    is_kept = _LEFT_OUT.isdisjoint(member.name.split("/"))
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False) if is_kept else None


def main(file):
    with tempfile.TemporaryDirectory() as folder:
        at_its_place(folder, sys.executable, "-c", f"from {__spec__.name} import _work; _work()", check=True)
        with tarfile.open(file, "x:xz") as archive:
            archive.add(folder, ".", filter=_kept)


if __name__ == "__main__":
    main(sys.argv[1])
