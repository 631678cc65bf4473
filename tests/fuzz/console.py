"""The whole console as a function from one request's bytes to its answer, with no socket."""

import asyncio
import contextlib
import functools
import os
import shutil
import sys
from pathlib import Path
from unittest import mock
from urllib.parse import quote, unquote

from patchseal.console.app import application
from patchseal.console.guard import Access
from patchseal.views.index import Index
from tests.support.project import BENT_TESTS, CALC, FIXED, Project

_ACCESS = Access("http://console.test", frozenset({"http://console.test"}), "login")
_HEADERS = [(b"host", b"console.test"), (b"cookie", f"login={_ACCESS.session}".encode())]
_TARGET = '[targets.live]\nsteps = [["true"]]\n'
# An HTTP server lets no other characters into an address.
_VISIBLE = bytes(range(0x21, 0x7F))


def answer_to(request: bytes) -> int:
    """The status. A request is an address and, on the next line, any form that is posted to it.

    TASK, INPUT, PLAN and CSRF stand for a blocked task, its content, a plan and the console's token.
    """
    folder = Path("console").absolute()
    with _settings_in(folder):
        app, words = _console_in(folder)
        for word, value in words.items():
            request = request.replace(word, value.encode())
        address, is_form, form = request.partition(b"\n")
        return asyncio.run(_status(app, quote(address, _VISIBLE), form if is_form else None))


@contextlib.contextmanager
def _settings_in(folder):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PATCHSEAL_", "GIT_"))}
    own = {"PATCHSEAL_HOME": f"{folder}/state", "GIT_CONFIG_GLOBAL": f"{folder}/gitconfig"}
    with mock.patch.dict(os.environ, kept | own | {"VIRTUAL_ENV": sys.prefix}, clear=True):
        yield


@functools.cache
def _console_in(folder):
    folder.mkdir()
    (folder / "gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.com\n")
    project = Project.create(folder / "shop", CALC | {"patchseal.toml": _TARGET})
    project.judge({"calc.py": FIXED})
    binding = project.ok("plan", "live")["binding"]
    project.write(CALC)
    content = project.judge({"tests/test_calc.py": BENT_TESTS})["digests"]["input"]
    # With the work tree gone the console answers from the ledger alone, and starts no process.
    shutil.rmtree(project.root)
    index = Index()
    with index.current(folder):
        task = list(index.tasks)[-1]
    words = {b"TASK": task, b"INPUT": content, b"PLAN": binding, b"CSRF": _ACCESS.csrf}
    return application(_ACCESS, str(folder), index), words


async def _status(app, address, form):
    path, _, query = address.partition("?")
    scope = {"type": "http", "method": "GET" if form is None else "POST", "headers": _HEADERS}
    scope |= {"path": unquote(path), "raw_path": path.encode(), "query_string": query.encode()}
    sent = []

    async def receive():
        return {"type": "http.request", "body": form or b""}

    async def send(message):
        sent.append(message)

    await app(scope | {"asgi": {"spec_version": "2.4"}}, receive, send)
    return sent[0]["status"]
