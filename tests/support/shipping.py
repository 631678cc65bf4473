"""A judged project with a target, an operator and keys, and ways to write to its ledger as a forger would."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import tomli_w
from msgspec.structs import replace

from patchseal.session.site import open_site
from patchseal.shipping.plans import find_plan
from tests.support import postgres
from tests.support.programs import need
from tests.support.project import BENT_TESTS, CALC, FIXED, Project, patchseal, write_files

FILES = CALC | {
    "patchseal.toml": '[project]\nid = "calc"\n',
    ".gitignore": "*.log\n",
    "notes.txt": "one\ntwo\n",
}
SEALED_TEST = "tests/test_unseen_sums.py"
_HOLDOUTS = {
    SEALED_TEST: "from calc import add\n\n\ndef test_large():\n    assert add(90417, 3388) == 93805\n"
}


class World:
    def __init__(self, home):
        self.home = Path(home)
        self.project = Project(self.home / "calc")
        self.state, self.operator = self.home / "state", self.home / "etc" / "operator.toml"
        self.live, self.log = self.home / "live.py", self.home / "runs"
        self.deploy = ["sh", "-c", f"cp calc.py {self.live} && echo ran >> {self.log}"]
        self.probe = ["cat", str(self.live)]
        self.run, self.ok, self.write = self.project.run, self.project.ok, self.project.write

    def build(self, stage):
        self.target()
        Project.create(self.project.root, FILES)
        if stage == "certified":
            write_files(self.home, {f"holdouts/{name}": text for name, text in _HOLDOUTS.items()})
            write_files(self.home, {"chat.txt": "Make add() add.\n"})
            self.ok("seal", self.home / "holdouts", "--no-trial")
        self.ok("start", "-m", "Make add() add")
        self.write({"tests/test_calc.py": BENT_TESTS} if stage == "blocked" else {"calc.py": FIXED})
        judged = self.certify() if stage == "certified" else self.run("check")
        assert bool(judged.reasons) == (stage == "blocked"), judged.out

    def certify(self):
        return self.run("certify", "--bundle", self.home / "chat.txt")

    def target(self, **rules):
        table = {key: value for key, value in ({"steps": [self.deploy]} | rules).items() if value is not None}
        write_files(self.home, {self.operator: tomli_w.dumps({"targets": {"production": table}})})

    def plan(self):
        return self.ok("plan", "production")["binding"]

    def approve(self, binding, person=None):
        return self.run("approve", binding, "--yes", *(("--key", self.key(person)) if person else ()))

    def granted(self, *people):
        binding = self.plan()
        for person in people or [None]:
            assert self.approve(binding, person).reasons == []
        return binding

    def refusal(self, binding):
        """The reasons for which `release` refuses, having run nothing."""
        before = self.runs
        reasons = self.run("release", binding).reasons
        assert self.runs == before
        return reasons

    def ships(self, binding):
        before = self.runs
        return self.ok("release", binding)["state"] == "released" and self.runs == before + 1

    @property
    def runs(self):
        return len(self.log.read_text().splitlines()) if self.log.exists() else 0

    @property
    def standing(self):
        status = self.run("status")
        return status["state"], status["grant"] and status["grant"]["status"]

    def key(self, name):
        file = self.home / f"{name}.key"
        if not file.exists():
            subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)
        return file

    def public(self, name):
        return " ".join(Path(f"{self.key(name)}.pub").read_text().split()[:2])

    def allow(self, *lines):
        """Each line is a key's name, or that after the principals and options to list it under."""
        parts = (line.rpartition(" ") for line in lines)
        text = "".join(f"{who or key + '@example.com'} {self.public(key)}\n" for who, _, key in parts)
        write_files(self.home, {"etc/allowed_signers": text})

    def signed_target(self, *lines, **rules):
        self.allow(*lines or ["reviewer"])
        self.target(approvers="allowed_signers", **rules)

    def clone(self, name):
        """Another checkout of the work tree's present content."""
        self.project.commit()
        self.project.git("clone", "-q", ".", self.home / name)
        return Project(self.home / name)

    def elsewhere(self, *words):
        """Runs a command outside any repository."""
        return patchseal(self.home, words[0], "--format", "json", *words[1:])

    def site(self):
        return open_site(self.project.root)

    def rows(self, kind):
        with self.site() as site:
            return site.ledger.find(kind)

    def planned(self, binding):
        with self.site() as site:
            return find_plan(site, binding)

    def append(self, record, scope, subject):
        """With a correct hash chain."""
        with self.site() as site:
            return site.ledger.append(record, scope=scope, subject=subject)

    def replay(self, row, **changes):
        return self.append(replace(row.record, **changes), row.event.scope, row.event.subject)

    def attach(self, data):
        with self.site() as site:
            return site.ledger.attach(data)

    def sql(self, statement, *, guarded=False):
        """As the ledger's owner, who can lift its guards. `{}` is the prefix of a table's name."""
        if url := os.environ.get("PATCHSEAL_LEDGER"):
            lifted = "" if guarded else "SET session_replication_role = replica; "
            return postgres.sql(url, lifted + statement.replace("{}", "patchseal_"))
        with contextlib.closing(sqlite3.connect(self.state / "ledger.sqlite3")) as connection:
            triggers = connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
            for (name,) in () if guarded else triggers:
                connection.execute(f"DROP TRIGGER {name}")
            return connection.executescript(statement.replace("{}", ""))

    def drive(self, *words):
        """Runs `tests.support.driver` in the project, and gives its exit status and answer."""
        done = subprocess.run(
            [sys.executable, Path(__file__).with_name("driver.py"), *map(str, words)],
            cwd=self.project.root,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, json.loads(done.stdout or "null")
