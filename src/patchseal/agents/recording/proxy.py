"""A proxy on loopback that records what passes through it.

Invariants:
- Each port forwards to one upstream, fixed before the agent starts. No request can name another host,
  and no redirect is followed.
- A reply's bytes go to the agent as they come. Writing the recording never holds back the first of them.
"""

import asyncio
import contextlib
import itertools
import logging
import os
import re
import signal
import socket
import ssl
import threading
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import urlsplit

import httpx
import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from patchseal.agents.recording.body import Body
from patchseal.agents.recording.recorder import Recorder
from patchseal.agents.recording.upstreams import Upstream, credentials_in, redirected

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authorization proxy-connection te trailer transfer-encoding upgrade".split()
)
_SET_BY_US = frozenset({b"host", b"accept-encoding", b"expect"})
_CREDENTIAL_NAME = re.compile(r"authorization|cookie|key$|token$|secret|signature", re.IGNORECASE)
_CONNECT_SECONDS = 60
_LAST_REPLIES_SECONDS = 2


@contextlib.contextmanager
def recorded(
    command: Sequence[str], env: Mapping[str, str], recorder: Recorder
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Serves until the block ends, and gives the command and environment that lead through the proxy.

    Raises InputError if an upstream's address is of no use.
    """
    with contextlib.ExitStack() as cleanup:
        listeners: dict[Upstream, socket.socket] = {}

        def proxy_for(upstream: Upstream) -> str:
            if upstream not in listeners:
                listeners[upstream] = cleanup.enter_context(_listener())
            return f"http://127.0.0.1:{listeners[upstream].getsockname()[1]}{urlsplit(upstream.url).path}"

        pointed = redirected(command, env, proxy_for)
        recorder.never_store(credentials_in(env))
        by_port = {listener.getsockname()[1]: upstream for upstream, listener in listeners.items()}
        with _serving(_Proxy(by_port, recorder), list(listeners.values())):
            yield pointed


def _listener() -> socket.socket:
    # asyncio turns off Nagle's delay only where the protocol is named.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    return listener


@contextlib.contextmanager
def _serving(proxy: "_Proxy", listeners: list[socket.socket]) -> Iterator[None]:
    # The terminal is the agent's.
    logging.getLogger("uvicorn.error").disabled = True
    config = uvicorn.Config(
        proxy,
        interface="asgi3",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=600,
        timeout_graceful_shutdown=_LAST_REPLIES_SECONDS,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        async with proxy.client:
            await server.serve(listeners)

    thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
    # The thread inherits this mask, so that signals reach the main thread, which passes them to the agent.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    thread.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


class _Proxy:
    def __init__(self, upstreams: Mapping[int, Upstream], recorder: Recorder) -> None:
        self._upstreams = upstreams
        self._recorder = recorder
        self._exchanges = itertools.count(1)
        trusted = _trusted_certificates()
        direct = httpx.AsyncHTTPTransport(verify=trusted)
        self.client = httpx.AsyncClient(
            verify=trusted,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            mounts={f"all://{host}": direct for host in ("127.0.0.1", "localhost", "[::1]")},
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if "websocket" in request.headers.get("upgrade", "").lower():
            # At this status Codex falls back to plain requests at once.
            await _refusal(426, "WebSockets are not recorded. Use HTTP.")(scope, receive, send)
        elif not scope["raw_path"].startswith(b"/"):
            await _refusal(400, "This proxy forwards only to its own upstream.")(scope, receive, send)
        else:
            upstream = self._upstreams[scope["server"][1]]
            exchange = _Exchange(next(self._exchanges), request, upstream, self._recorder)
            with contextlib.closing(exchange), contextlib.suppress(ClientDisconnect):
                await exchange.relay(self.client, send)


class _Exchange:
    """One request and its reply. Closing it records whatever has passed."""

    def __init__(self, number: int, request: Request, upstream: Upstream, recorder: Recorder) -> None:
        self._number, self._request, self._recorder = number, request, recorder
        base_path = urlsplit(upstream.url).path.rstrip("/")
        path: str = request.scope["raw_path"].decode("latin-1")
        # A gateway may have its key in the base path.
        self._path = path.removeprefix(base_path)
        self._url = httpx.URL(upstream.url)
        if upstream.signed_in_url and "chatgpt-account-id" in request.headers:
            self._url = httpx.URL(upstream.signed_in_url)
            path = self._url.path + self._path
        query = b"&".join(filter(None, (self._url.query, request.scope["query_string"])))
        self._url = self._url.copy_with(raw_path=path.encode("latin-1") + (b"?" + query if query else b""))
        self._scratch = recorder.path.parent
        self._sent: Body | None = Body(self._scratch, request.headers.get("content-encoding", ""))
        self._received: tuple[int, Body] | None = None
        recorder.never_store(_credentials([*request.headers.items(), *self._url.params.multi_items()]))

    async def relay(self, client: httpx.AsyncClient, send: Send) -> None:
        request = self._request
        headers = [*_passed_on(request.headers.raw, _SET_BY_US), (b"accept-encoding", b"identity")]
        has_body = "content-length" in request.headers or "transfer-encoding" in request.headers
        chunks = self._request_chunks()
        outgoing = httpx.Request(
            request.method,
            self._url,
            headers=headers,
            content=chunks if has_body else None,
            extensions={"timeout": client.timeout.as_dict()},
        )
        response: Response
        try:
            reply = await client.send(outgoing, stream=True)
        except httpx.TransportError as error:
            async for _ in chunks:
                pass  # The upstream may have got some of it, and the agent had it all.
            response = _refusal(502, f"{self._url.host} did not answer: {error or type(error).__name__}")
            await response(request.scope, request.receive, send)
            return
        body = Body(self._scratch, reply.headers.get("content-encoding", ""))
        self._received = reply.status_code, body
        response = StreamingResponse(self._reply_chunks(reply, body), reply.status_code)
        response.raw_headers = _passed_on(reply.headers.raw)
        try:
            # If the upstream breaks off, the error drops the agent's connection too.
            await response(request.scope, request.receive, send)
        finally:
            await reply.aclose()

    def close(self) -> None:
        self._record_request()
        if self._received:
            self._recorder.reply(self._number, *self._received)

    async def _request_chunks(self) -> AsyncIterator[bytes]:
        async for chunk in self._request.stream():
            if self._sent:
                self._sent.add(chunk)
            yield chunk

    async def _reply_chunks(self, reply: httpx.Response, body: Body) -> AsyncIterator[bytes]:
        async for chunk in reply.aiter_raw():
            body.add(chunk)
            yield chunk
            self._record_request()

    def _record_request(self) -> None:
        body, self._sent = self._sent, None
        if body:
            self._recorder.request(self._number, self._request.method, self._path, body)


def _passed_on(
    headers: Iterable[tuple[bytes, bytes]], dropped: frozenset[bytes] = frozenset()
) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name.lower() not in _HOP_BY_HOP | dropped]


def _credentials(fields: Iterable[tuple[str, str]]) -> Iterator[bytes]:
    for name, value in fields:
        if _CREDENTIAL_NAME.search(name) and "idempotency" not in name:
            yield value.rpartition(" ")[2].encode()  # Without a scheme such as "Bearer".


def _trusted_certificates() -> ssl.SSLContext:
    """Those that the agent would trust too, such as a company's own authority."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    for name in ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CODEX_CA_CERTIFICATE"):
        with contextlib.suppress(KeyError, OSError):
            context.load_verify_locations(os.environ[name])
    return context


def _refusal(status: int, message: str) -> Response:
    error = {"type": "api_error", "message": f"patchseal's recording proxy: {message}"}
    return JSONResponse({"type": "error", "error": error}, status)
