import contextlib
import gzip
import http.client
import json
import threading
from urllib.parse import urlsplit

import httpx
import pytest
import zstandard

from patchseal.agents.recording.frames import Recording
from patchseal.agents.recording.proxy import recorded
from patchseal.agents.recording.recorder import Recorder
from patchseal.agents.transcripts.bundle import gather
from tests.support.upstream import upstream

KEY = "sk-test-4f9Qm27LxW81"
BODY = b'{"model": "m",\n "messages": [{"role": "user", "content": "caf\xc3\xa9"}]}'


@pytest.fixture
def model():
    with upstream() as server:
        yield server


@pytest.fixture
def file(tmp_path):
    return tmp_path / "recording"


@pytest.fixture
def proxy(model, file):
    @contextlib.contextmanager
    def proxy(**variables):
        with (
            contextlib.closing(Recorder(file)) as recorder,
            recorded(["agent"], model.variables | variables, recorder) as (_, env),
            httpx.Client(base_url=env["ANTHROPIC_BASE_URL"], trust_env=False, verify=False) as client,
        ):
            yield client

    return proxy


def exchanges(file):
    with file.open("rb") as stream:
        recording = Recording(stream)
        return [
            (recording.body(request), recording.reply(request, 1 << 30)) for request in recording.requests
        ]


def answer_with(body, status=200, **headers):
    def answer(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return answer


def test_request_and_reply_pass_unchanged_and_are_recorded_byte_for_byte(model, proxy, file):
    model.answer = answer_with(b"\xff\x00slow down", 429, Retry_After=7)
    with proxy(ANTHROPIC_BASE_URL=f"{model.url}/gateway") as client:
        headers = {"x-api-key": KEY, "anthropic-beta": "a,b", "anthropic-version": "2023-06-01"}
        reply = client.post("/v1/a%2Fb?beta=true", content=BODY, headers=headers)

    [(path, sent, body)] = model.requests
    assert (path, body, sent["Host"]) == ("/gateway/v1/a%2Fb?beta=true", BODY, urlsplit(model.url).netloc)
    assert {name: sent[name] for name in headers} == headers
    assert (reply.status_code, reply.headers["Retry-After"]) == (429, "7")
    assert exchanges(file) == [(BODY, reply.content)] == [(BODY, b"\xff\x00slow down")]
    assert gather([file]).gaps == ()


def test_a_reply_reaches_the_agent_before_the_upstream_has_finished_it(model, proxy, file):
    first_arrived, was_in_time = threading.Event(), []

    def answer(handler):
        answer_with(b"first", Content_Length=9)(handler)
        was_in_time.append(first_arrived.wait(20))
        handler.wfile.write(b"last")

    model.answer = answer
    with proxy() as client, client.stream("POST", "/v1/messages", content=BODY, timeout=30) as reply:
        for _ in reply.iter_raw():
            first_arrived.set()
    assert (was_in_time, exchanges(file)) == ([True], [(BODY, b"firstlast")])


def test_a_reply_that_breaks_off_does_so_for_the_agent_too(model, proxy, file):
    def answer(handler):
        answer_with(b"half", Content_Length=99)(handler)
        handler.close_connection = True

    model.answer = answer
    with proxy() as client, pytest.raises(httpx.TransportError):
        client.post("/v1/messages", content=BODY)
    assert exchanges(file) == [(BODY, b"half")]


def test_no_credential_is_stored_wherever_it_stands(model, proxy, file):
    keys = [f"{KEY}-{number}" for number in range(5)]
    model.answer = answer_with(f"Wrong key {keys[0]}".encode(), 401, Set_Cookie=f"id={keys[3]}")
    with proxy(OPENAI_API_KEY=keys[4]) as client:
        headers = {"Authorization": f"Bearer {keys[0]}", "x-goog-api-key": keys[1]}
        client.post(f"/v1/models?key={keys[2]}", headers=headers, json={"output of env": keys[:3] + keys[4:]})

    assert keys[4].encode() in model.requests[0][2]
    assert KEY.encode() not in file.read_bytes()


@pytest.mark.parametrize(("name", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_compressed_bodies_pass_as_they_are_and_are_recorded_plain(model, proxy, file, name, pack):
    packed = pack(BODY)
    model.answer = answer_with(pack(b"Done."), Content_Encoding=name)
    with proxy() as client:
        assert client.post("/responses", content=packed, headers={"Content-Encoding": name}).text == "Done."
    assert (model.requests[0][2], exchanges(file)) == (packed, [(BODY, b"Done.")])


def test_a_body_that_cannot_be_read_is_a_gap(proxy, file):
    with proxy() as client:
        client.post("/responses", content=b"\x0b\x02\x80", headers={"Content-Encoding": "br"})
    [gap] = gather([file]).gaps
    assert "content encoding" in gap.reason


def test_nothing_in_a_request_or_reply_leads_to_another_server(model, proxy):
    with upstream() as other, proxy() as client:
        host = urlsplit(other.url).netloc
        model.answer = answer_with(b"", 307, Location=other.url)
        statuses = []
        for target in (f"{other.url}/v1", f"//{host}/v1", f"/@{host}/v1"):
            connection = http.client.HTTPConnection(client.base_url.netloc.decode())
            connection.request("POST", target, BODY, {"Host": host})
            statuses.append(connection.getresponse().status)
            connection.close()
    assert (statuses, other.requests) == ([400, 307, 307], [])


def test_a_websocket_is_refused_so_that_the_agent_uses_http(model, proxy, file):
    with proxy() as client:
        reply = client.get("/responses", headers={"Connection": "Upgrade", "Upgrade": "websocket"})
        client.get("/models")
    assert (reply.status_code, len(model.requests)) == (426, 1)
    assert ["no request" in gap.reason for gap in gather([file]).gaps] == [True]


def test_an_upstream_that_hangs_up_gives_the_agent_an_error_it_can_read(model, proxy, file):
    model.answer = lambda handler: setattr(handler, "close_connection", True)
    with proxy() as client:
        reply = client.post("/v1/messages", content=BODY)
    assert (reply.status_code, exchanges(file)) == (502, [(BODY, b"")])
    assert "did not answer" in json.loads(reply.text)["error"]["message"]
