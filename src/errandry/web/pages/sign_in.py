"""Trading a one-time code for a device's cookie."""

from starlette.datastructures import Headers
from starlette.responses import Response

from errandry.api.device_shapes import SignIn
from errandry.api.endpoint import json_reply
from errandry.web.guard import SIGN_IN
from errandry.web.page import App, Fragment

# Each browser also claims to be those after it, and so does each system.
_BROWSERS = {
    "Edg": "Edge", "OPR": "Opera", "SamsungBrowser": "Samsung Internet", "Firefox": "Firefox",
    "FxiOS": "Firefox", "Chrom": "Chrome", "CriOS": "Chrome", "AppleWebKit": "Safari",
}  # fmt: skip
_SYSTEMS = {
    "iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "CrOS": "ChromeOS", "Mac": "Mac",
    "Windows": "Windows", "Linux": "Linux",
}  # fmt: skip


def form(app: App, caller: str) -> Fragment:
    return Fragment("sign_in.html", signed_in=bool(caller))


def sign_in(app: App, body: SignIn, headers: Headers, caller: str) -> Response:
    """A browser that is signed in already stays the device that it is."""
    devices, response = app.operations.devices, json_reply({})
    devices.redeem(body.code)
    if not caller:
        cookie = devices.sign_in(device_name(headers.get("user-agent", "")))
        secure = headers.get("origin", "").startswith("https:")
        response.headers["set-cookie"] = app.cookie.header(cookie, secure)
    return response


def device_name(agent: str) -> str:
    browser = next((name for mark, name in _BROWSERS.items() if mark in agent), "A browser")
    system = next((name for mark, name in _SYSTEMS.items() if mark in agent), "")
    return f"{browser} on {system}" if system else browser


ROUTES = [("GET", SIGN_IN, form), ("POST", SIGN_IN, sign_in)]
