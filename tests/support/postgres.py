"""A real PostgreSQL server of our own, on a socket in a temporary folder."""

import contextlib
import glob
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from urllib.parse import quote

from tests.support.programs import missing

PASSWORD = "hunter2-of-the-ledger"


class Server:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()

    def url(self, database, password=PASSWORD):
        return f"postgresql://gate:{password}@/{database}?host={quote(self.folder)}"

    def new_database(self, template="template0"):
        name = f"ledger{next(self._numbers)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def limit_file_size(self, backend):
        """Makes each write of one of the server's processes fail. Only its own user may do that."""
        code = f"resource.prlimit({backend}, resource.RLIMIT_FSIZE, (0, 0))"
        become = f"os.setuid({os.stat(self.folder).st_uid})"
        subprocess.run([sys.executable, "-c", f"import os, resource; {become}; {code}"], check=True)

    def wait_until_ready(self):
        import psycopg

        deadline = time.monotonic() + 120
        while True:
            try:
                return sql(self.url("postgres"), "SELECT 1")
            except psycopg.OperationalError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)


def sql(url, statement, parameters=None):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


@contextlib.contextmanager
def running_server():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    programs = os.path.dirname(os.path.realpath(found or missing("PostgreSQL is not installed")))
    # The server refuses to run as root. A short path, since a socket's is limited.
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as folder:
        with open(f"{folder}/password", "w") as file:
            file.write(PASSWORD)
        for path in (folder, f"{folder}/password") if user else ():
            shutil.chown(path, "nobody")
        options = [
            "-U",
            "gate",
            "-A",
            "md5",
            f"--pwfile={folder}/password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run(
            [f"{programs}/initdb", "-D", "data", *options],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **user,
        )
        settings = ["-h", "", "-k", folder, "-F", "-c", "autovacuum=off", "-c", "shared_buffers=32MB"]
        with subprocess.Popen(
            [f"{programs}/postgres", "-D", "data", *settings], cwd=folder, stderr=subprocess.DEVNULL, **user
        ) as process:
            try:
                server = Server(folder)
                server.wait_until_ready()
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)  # Nothing in it is worth a checkpoint.
