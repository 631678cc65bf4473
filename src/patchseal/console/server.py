"""Listening: the socket, the addresses under which the console is known, and the server's life."""

import contextlib
import errno
import gc
import ipaddress
import os
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

import uvicorn
from msgspec import Struct

from patchseal.console.app import application
from patchseal.console.guard import Access
from patchseal.model.errors import InputError
from patchseal.views.index import Index
from patchseal.views.queue import check_ledger

USUAL_PORT = 7325
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Serving(Struct, frozen=True):
    url: str
    """The login link."""
    host: str
    port: int
    warnings: tuple[str, ...]


def serve(host: str, port: int | None, public_url: str | None, announce: Callable[[Serving], None]) -> None:
    """Runs until interrupted. When `announce` is called, the console already takes connections."""
    check_ledger()
    index = Index()
    # Read before the first page is asked for. If the ledger is damaged, that page will say so.
    with contextlib.suppress(InputError), index.current():
        gc.freeze()  # Otherwise the collector would walk all those rows again during requests.
    if operator_file := os.environ.get("PATCHSEAL_CONFIG"):
        # Plans are checked from their own work trees, where a relative path would name another file.
        os.environ["PATCHSEAL_CONFIG"] = os.path.abspath(os.path.expanduser(operator_file))
    with _listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        address, port = listener.getsockname()[:2]
        access = access_for(host, address, port or 0, public_url)
        config = uvicorn.Config(
            application(access, os.getcwd(), index),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,  # It would hold the login token.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        announce(Serving(access.login_url, address, port or 0, warnings_for(address, access)))
        uvicorn.Server(config).run([listener])


def access_for(host: str, address: str, port: int, public_url: str | None) -> Access:
    """`host` is what was asked for, and `address` what it came to."""
    bound = ipaddress.ip_address(address)
    names = [socket.gethostname()] if bound.is_unspecified else [host, address]
    if bound.is_unspecified or bound.is_loopback:
        names += _LOOPBACK_NAMES
    origins = [_origin("http", name, port) for name in names]
    if public_url is not None:
        origins.insert(0, _public_origin(public_url))
    return Access(origins[0], frozenset(origins), f"patchseal-{port}")


def warnings_for(address: str, access: Access) -> tuple[str, ...]:
    if ipaddress.ip_address(address).is_loopback or access.origin.startswith("https:"):
        return ()
    return (
        "Other machines can reach this console, and the login crosses the network unencrypted. "
        "Prefer an SSH tunnel, or a TLS proxy named with --public-url.",
    )


def _listen(host: str, port: int | None) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, USUAL_PORT if port is None else port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda item: item[0] != socket.AF_INET)
        return socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None)
        if port is None and number == errno.EADDRINUSE:
            return _listen(host, 0)
        problem = os.strerror(number) if number and number > 0 else "no such address"
        place = host if port is None else f"{host}, port {port}"
        raise InputError(
            "cannot-listen", f"Cannot listen on {place}: {problem}. Choose another --host or --port."
        ) from None


def _origin(scheme: str, name: str, port: int | None) -> str:
    shown = f"[{name}]" if ":" in name else name
    return f"{scheme}://{shown.lower()}" + ("" if port in (None, _DEFAULT_PORTS[scheme]) else f":{port}")


def _public_origin(url: str) -> str:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.path in ("", "/"):
            return _origin(parts.scheme, parts.hostname, parts.port)
    raise InputError(
        "usage", f"--public-url is `{url}`. Give an address with no path, such as https://review.example.com."
    )
