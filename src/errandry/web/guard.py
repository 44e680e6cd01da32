"""Who gets in. Every request passes here, and every reply leaves with the same strict headers.

The token is never sent by a browser of its own accord. A cookie is, so a request without the token
must name one of the app's own hosts, and come from one of the app's own pages.
"""

import hashlib
import hmac
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from errandry.api.endpoint import Caller, problem
from errandry.api.routes import Operations

SIGN_IN = "/sign-in"
# These tell nothing of the owner's, and a hook checks its own signature.
_FOR_ANY_PROGRAM = re.compile(r"/health/.*|/hooks/.*|/openapi\.json")
_FOR_ANY_BROWSER = re.compile(r"/sign-in|/static/.*|/manifest\.webmanifest|/worker\.js|/offline")
_LOOPBACK, _PORT = ("127.0.0.1", "localhost", "[::1]"), re.compile(r":\d{1,5}\Z")
HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; manifest-src 'self'; worker-src 'self'; frame-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",  # Looking up a link's host would carry data out.
}
_NO_TOKEN = "Send the token in the home's `token` file as `Authorization: Bearer TOKEN`."
_FOREIGN = "Only the app's own pages may make this request. Behind a proxy, set `app_url`."
_WRONG_HOST = "The app is not served under this name. Run `errandry config set app_url ADDRESS`."
_COOKIE_SECONDS = 400 * 86400  # The most that a browser allows.


def is_api(path: str) -> bool:
    return path.startswith("/api") or bool(_FOR_ANY_PROGRAM.fullmatch(path))


class Cookie:
    """Ports share their cookies, so each home gives its own a name of its own.

    At a hosted `origin`, no neighbour can guess the name, or set such a cookie for the domain.
    """

    def __init__(self, token: str, origin: str = "") -> None:
        mark = hashlib.sha256(token.encode()).hexdigest()[: 32 if origin else 8]
        self.name = "__Host-" * origin.startswith("https:") + f"errandry-{mark}"

    def header(self, value: str, secure: bool) -> str:
        attributes = f"Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
        return f"{self.name}={value}; {attributes}" + "; Secure" * secure


class Guard:
    def __init__(self, inner: ASGIApp, operations: Operations, token: str) -> None:
        self._inner, self._operations = inner, operations
        self._token, self._cookie = token.encode(), Cookie(token, operations.devices.origin)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(HEADERS)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = MutableHeaders(scope=message)
                for name, value in headers.items():
                    given.setdefault(name, value)
            await send(message)

        scope["caller"] = Caller()
        refusal = self._admit(Request(scope), headers)
        await (refusal or self._inner)(scope, receive, sending)

    def _admit(self, request: Request, reply_headers: dict[str, str]) -> Response | None:
        path, devices = request.scope["path"], self._operations.devices
        if _FOR_ANY_PROGRAM.fullmatch(path):
            request.scope["caller"] = Caller(stranger=not self._has_token(request))
            return None
        app_url = devices.origin or self._operations.setup.settings().app_url
        if self._has_token(request):
            reply_headers["errandry-zone"] = self._operations.overview.zone()
            return problem(_FOREIGN, 403) if _names_another_site(request, app_url) else None

        cookie = request.cookies.get(self._cookie.name, "")
        if is_api(path) and not cookie:
            return _unknown()
        host = request.headers.get("host", "").lower()
        nearby = _is_nearby(host, devices.origin)
        if not (nearby or f"https://{host.removesuffix(':443')}" == app_url):
            return problem(f"The app is at {app_url}." if devices.origin else _WRONG_HOST, 421)
        if not _is_from(request, [f"http://{host}"] * nearby + [app_url] * bool(app_url)):
            return problem(_FOREIGN, 403)
        if device := devices.recognise(cookie):
            request.scope["caller"] = Caller(device, lambda: devices.is_active(device))
        elif not _FOR_ANY_BROWSER.fullmatch(path):
            return RedirectResponse(SIGN_IN, 303) if opens_a_page(request) else _unknown()
        return None

    def _has_token(self, request: Request) -> bool:
        return hmac.compare_digest(bearer(request), self._token)


def bearer(request: Request) -> bytes:
    given = request.headers.get("authorization", "").encode("latin-1")
    return given[7:] if given[:7].lower() == b"bearer " else b""


def _is_nearby(host: str, origin: str) -> bool:
    """Whether the app is served under this name without TLS, on whichever port."""
    if origin:
        return _PORT.sub("", f"http://{host}") == _PORT.sub("", origin)
    return _PORT.sub("", host) in _LOOPBACK


def _names_another_site(request: Request, app_url: str) -> bool:
    origin = request.headers.get("origin", "")
    own = origin == app_url or origin.partition("://")[2] == request.headers.get("host")
    return origin.startswith(("http", "null")) and not own


def _is_from(request: Request, origins: list[str]) -> bool:
    """Another site may only link to a page, which changes nothing."""
    origin = request.headers.get("origin")
    if origin is not None or request.method not in ("GET", "HEAD"):
        return origin in origins
    own = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    return own or opens_a_page(request)


def opens_a_page(request: Request) -> bool:
    headers = request.headers
    wanted = "text/html" in headers.get("accept", "")
    wanted &= headers.get("sec-fetch-mode", "navigate") in ("navigate", "same-origin")
    return wanted and request.method == "GET" and not is_api(request.scope["path"])


def _unknown() -> Response:
    response = problem(_NO_TOKEN, 401)
    response.headers["www-authenticate"] = "Bearer"
    return response
