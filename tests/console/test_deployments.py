"""The console as teams really run it: on PostgreSQL, with the git target, and behind a TLS proxy."""

import contextlib
import socket
import socketserver
import ssl
import subprocess
import threading

import httpx
import pytest

from tests.support.console import Reader, serving
from tests.support.postgres import running_server
from tests.support.programs import need, need_extra
from tests.support.project import BENT_TESTS, CALC, FIXED, Project


def test_a_waiver_and_an_approval_on_postgresql_from_another_machine(shop, monkeypatch, tmp_path):
    need_extra("psycopg", "postgres")
    with running_server() as server:
        monkeypatch.setenv("PATCHSEAL_LEDGER", server.url(server.new_database()))
        shop.project.write(CALC)
        edits = {"tests/test_calc.py": BENT_TESTS}
        assert shop.project.judge(edits, "--task", "change", "-m", "Bend it").reasons == [
            "failing-test-silenced"
        ]
        # The console has a state folder of its own, and shares only the ledger.
        with serving(Project(tmp_path), {"PATCHSEAL_HOME": str(tmp_path / "state")}) as console:
            reader = Reader(console.announced["url"])
            with contextlib.closing(reader.client):
                page = reader.open(
                    next(link for link in reader.open("/?state=blocked").links if "/tasks/" in link)
                )
                assert "== -1" in page.text
                assert "Has findings" in reader.press(page, "Waive", reason="Agreed").text
                binding = shop.plan()
                assert "Approved" in reader.press(reader.plan(binding), "Approve").text
                assert shop.project.ok("release", binding)["state"] == "released"
                assert "Released" in reader.open("/").text
                assert "failing-test-silenced" in reader.open("/charts").text


def test_the_git_target_ships_what_the_console_approved(shop, reader):
    origin = Project(shop.outside / "origin.git")
    shop.project.git("clone", "-q", "--bare", ".", origin.root)
    shop.project.git("remote", "add", "origin", origin.root)
    shop.operator.write_text('[targets.production]\ngit = { remote = "origin", branch = "main" }\n')
    binding = shop.plan()
    page, tip = reader.plan(binding), origin.git("rev-parse", "main")

    theirs = origin.git("commit-tree", "main^{tree}", "-p", "main", "-m", "A colleague's commit")
    origin.git("update-ref", "refs/heads/main", theirs)
    assert reader.press(page, "Approve").refusal == "target-drift"
    origin.git("update-ref", "refs/heads/main", tip)
    assert "the grant holds" in reader.press(page, "Approve").text
    shop.project.ok("release", binding)
    assert origin.git("show", "main:calc.py") == FIXED.strip()


class TlsProxy(socketserver.ThreadingTCPServer):
    """Ends TLS on loopback, and passes each request on to the console at `port`."""

    daemon_threads = True

    def __init__(self, certificate, key):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, key)
        self.port = None

    def finish_request(self, request, client_address):
        def pump(source, sink):
            with contextlib.suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(data)

        with (
            self.context.wrap_socket(request, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", self.port)) as inner,
        ):
            threading.Thread(target=pump, args=(inner, outer), daemon=True).start()
            pump(outer, inner)


@pytest.fixture
def proxy(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    words = "req -x509 -newkey ed25519 -nodes -days 1 -subj /CN=console -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([need("openssl"), *words.split(), "-out", certificate, "-keyout", key], check=True)
    with TlsProxy(certificate, key) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server, ssl.create_default_context(cafile=certificate)
        server.shutdown()


def test_behind_a_tls_proxy(shop, proxy):
    (server, trust), binding = proxy, shop.plan()
    public = f"https://127.0.0.1:{server.server_address[1]}"
    with (
        serving(shop.project, words=("--public-url", public)) as console,
        httpx.Client(base_url=public, verify=trust, trust_env=False, timeout=60) as client,
    ):
        server.port, login = console.announced["port"], console.announced["url"]
        assert login.startswith(public)
        assert "Secure" in client.get(login).headers["set-cookie"]
        reader = Reader(login, client)
        page = reader.plan(binding)
        client.headers["origin"] = "https://127.0.0.1:1"
        assert reader.press(page, "Approve").status == 403
        client.headers["origin"] = public
        approved = reader.press(page, "Approve")
        assert (approved.url, "Approved" in approved.text) == (f"{public}/plans/{binding}", True)
