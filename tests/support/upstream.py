"""A model's server on loopback, which keeps what it is sent."""

import contextlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from patchseal.agents.recording.upstreams import PROVIDERS


def plain_answer(handler):
    body = b'{"role": "assistant", "content": [{"type": "text", "text": "Done."}]}'
    handler.send_response(200)
    handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    handler.wfile.write(body)


@dataclass
class Upstream:
    url: str = ""
    answer: object = plain_answer
    requests: list = field(default_factory=list)
    """Each as its path, headers and body."""

    @property
    def variables(self):
        """Every provider's address leads here, so that no test can reach a real one."""
        return {name: self.url for names in PROVIDERS.values() for name in names}


@contextlib.contextmanager
def upstream():
    state = Upstream()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.requests.append((self.path, self.headers, body))
            state.answer(self)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()
