import signal
import socket

import pytest

from patchseal.console import server
from patchseal.console.server import access_for, warnings_for
from tests.support.console import Reader, serving
from tests.support.project import FIXED, Project, finished

pytest_plugins = ["tests.support.worlds"]


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_it_announces_one_object_and_stops_cleanly(shop, monkeypatch):
    binding = shop.plan()
    # From the work tree, this relative path would name no file.
    monkeypatch.setenv("PATCHSEAL_CONFIG", "operator.toml")
    with serving(Project(shop.outside)) as process:
        url = process.announced["url"]
        assert url.startswith(f"http://127.0.0.1:{process.announced['port']}/login?token=")
        reader = Reader(url)
        assert "the grant holds" in reader.press(reader.plan(binding), "Approve").text
        process.send_signal(signal.SIGTERM)
        ended = finished(process)
    assert (ended.status, ended.out, ended.err) == (0, "", "")


def test_another_machine_approves_through_a_shared_ledger(shop, postgres_server, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_LEDGER", postgres_server.url(postgres_server.new_database()))
    binding = shop.propose({"calc.py": FIXED})
    elsewhere = {"PATCHSEAL_HOME": str(shop.outside / "other-state"), "PATCHSEAL_CONFIG": ""}
    with serving(Project(shop.outside), env=elsewhere) as process:
        reader = Reader(process.announced["url"])
        assert f"/plans/{binding}" in reader.open("/").links
        approved = reader.press(reader.plan(binding), "Approve")
        assert "the binding is checked at release" in approved.text
        assert "holds" not in approved.html
        shop.project.ok("release", binding)
        assert "The grant is consumed" in reader.plan(binding).text


def test_the_link_is_on_the_first_line_of_text(shop):
    process = shop.project.spawn("serve", "--port", "0")
    try:
        assert "Review queue" in Reader(process.stdout.readline().split()[-1]).open("/").text
    finally:
        process.terminate()
        finished(process)


def test_a_port_that_was_asked_for_is_not_swapped(shop, taken_port):
    answer = shop.project.run("serve", "--port", taken_port)
    assert answer.error == "cannot-listen"
    assert "already in use" in answer["error"]["message"]


def test_the_usual_port_gives_way_to_a_free_one(state, taken_port, monkeypatch):
    monkeypatch.setattr(server, "USUAL_PORT", taken_port)
    ports = []

    def announce(started):
        ports.append(started.port)
        raise KeyboardInterrupt

    server.serve("127.0.0.1", None, None, announce)
    assert ports[0] not in (0, taken_port)


@pytest.mark.parametrize(
    "url", ["review.example.com", "ftp://example.com", "https://example.com/a", "http://a:b"]
)
def test_a_bad_public_url(shop, url):
    assert shop.project.run("serve", "--port", "0", "--public-url", url).error == "usage"


def test_broken_settings_are_told_at_the_start(shop):
    shop.operator.write_text("[targets.production]\nstep = 1\n")
    assert shop.project.run("serve", "--port", "0").error == "invalid-config"


def test_the_names_of_a_console():
    proxied = access_for("127.0.0.1", "127.0.0.1", 7325, "https://Review.example.com:443/")
    assert proxied.login_url.startswith("https://review.example.com/login?")
    assert proxied.answers_to("review.example.com")
    assert proxied.answers_to("127.0.0.1:7325")
    assert access_for("::1", "::1", 80, None).origin == "http://[::1]"
    assert access_for("0.0.0.0", "0.0.0.0", 7325, None).answers_to(f"{socket.gethostname()}:7325")

    open_to_all = access_for("review.example.com", "192.0.2.7", 7325, None)
    assert open_to_all.origins == {"http://review.example.com:7325", "http://192.0.2.7:7325"}
    assert "unencrypted" in warnings_for("192.0.2.7", open_to_all)[0]
    assert warnings_for("192.0.2.7", proxied) == warnings_for("127.0.0.1", open_to_all) == ()
    assert open_to_all.token != proxied.token
