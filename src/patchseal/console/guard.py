"""Who may talk to the console. Every request passes these checks in order, and every answer gets the headers.

1. Host names this console, so a page that points its own name at this address reads nothing.
2. The login link was opened in this browser.
3. A request that can change something comes from the console's own origin, with its CSRF token.
"""

import hmac
import secrets
from collections.abc import Callable
from urllib.parse import parse_qsl

from msgspec import Struct, field
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOGIN_PATH = "/login"
_MOST_FORM_BYTES = 64 << 10
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under `no-referrer`, a browser would send the console's own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def _secret() -> str:
    return secrets.token_hex(24)


class Access(Struct, frozen=True):
    """One run's addresses and secrets. They are kept nowhere else, so they end with the process."""

    origin: str
    """The one in the login link."""
    origins: frozenset[str]
    """All under which the console is known, each as a browser writes it."""
    cookie: str
    """Its name. Browsers do not keep cookies apart by port, so each console needs its own."""
    token: str = field(default_factory=_secret)
    session: str = field(default_factory=_secret)
    csrf: str = field(default_factory=_secret)

    @property
    def login_url(self) -> str:
        return f"{self.origin}{LOGIN_PATH}?token={self.token}"

    def answers_to(self, host: str) -> bool:
        return any(origin.partition("://")[2] == host.lower() for origin in self.origins)


class Guard:
    """Wraps the whole application. A form that passes is left in `request.state.form`."""

    def __init__(self, app: ASGIApp, access: Access, refusal: Callable[[int, str, str], Response]) -> None:
        self._app = app
        self._access = access
        self._refusal = refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = await self._own_answer(Request(scope, receive))
        await (answer or self._app)(scope, receive, send_with_headers)

    async def _own_answer(self, request: Request) -> Response | None:
        path, only_reads = request.scope["path"], request.method in ("GET", "HEAD")
        if not self._access.answers_to(request.headers.get("host", "")):
            advice = "Use the link that `patchseal serve` printed, or name this address with --public-url."
            return PlainTextResponse(f"The Host header does not name this console. {advice}\n", 400)
        if only_reads and path.startswith("/static/"):
            return None
        if only_reads and path == LOGIN_PATH and _same(request.query_params.get("token"), self._access.token):
            return self._welcome()
        if path == LOGIN_PATH or not _same(request.cookies.get(self._access.cookie), self._access.session):
            advice = "Open the link that `patchseal serve` printed. Each start of the console has a new one."
            return self._refusal(401, "You need the login link", advice)
        return None if only_reads else await self._against_form(request)

    async def _against_form(self, request: Request) -> Response | None:
        # Browsers always send Origin with a form. A script sends none, and still needs the token.
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site", "none")
        if origin not in (None, *self._access.origins) or site not in ("same-origin", "none"):
            return self._refusal(403, "That request came from another origin", "Nothing was recorded.")
        form = await _form_of(request)
        if form is None:
            return self._refusal(413, "That form is too large", "Nothing was recorded. Shorten the reason.")
        if not _same(form.get("csrf"), self._access.csrf):
            advice = "Its CSRF token is missing or old, so nothing was recorded. Open the page again."
            return self._refusal(403, "That form is not from this console", advice)
        request.state.form = form
        return None

    def _welcome(self) -> Response:
        """The redirect takes the token out of the address bar."""
        response = RedirectResponse("/", 303)
        is_https = self._access.origin.startswith("https:")
        response.set_cookie(
            self._access.cookie, self._access.session, httponly=True, samesite="lax", secure=is_https
        )
        return response


def _same(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())


async def _form_of(request: Request) -> dict[str, str] | None:
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MOST_FORM_BYTES:
                return None
    except ClientDisconnect:
        return {}
    return dict(parse_qsl(body.decode(errors="replace")))
