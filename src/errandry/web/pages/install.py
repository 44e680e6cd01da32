"""What makes the app installable: its manifest, its service worker and its offline page."""

import msgspec
from starlette.responses import Response

from errandry.web.assets import ASSETS
from errandry.web.page import App, Fragment

_PAGE_COLOUR = "#faf9f6"
_ICONS = (
    ("192.png", "192x192", "any"),
    ("512.png", "512x512", "any"),
    ("maskable.png", "512x512", "maskable"),
)
_OFFLINE_NEEDS = ("app.css", "icons/mark.svg", "js/worker-offline.js")


def manifest(_: object) -> Response:
    fields = {
        "id": "/",
        "name": "Errandry",
        "short_name": "Errandry",
        "description": "A personal agent that you can leave alone.",
        "start_url": "/",
        "scope": "/",
        "display": "standalone",
        "background_color": _PAGE_COLOUR,
        "theme_color": _PAGE_COLOUR,
        "icons": [
            {"src": ASSETS.url(f"icons/{name}"), "sizes": size, "type": "image/png", "purpose": use}
            for name, size, use in _ICONS
        ],
        "shortcuts": [{"name": "Needs you", "url": "/needs"}],
    }
    return Response(msgspec.json.encode(fields), media_type="application/manifest+json")


def worker(_: object) -> Response:
    """It names the assets' version, so a browser takes a new worker whenever they change."""
    shell = {
        "version": ASSETS.version,
        "files": [ASSETS.url(name) for name in _OFFLINE_NEEDS],
        "icon": ASSETS.url("icons/192.png"),
        "badge": ASSETS.url("icons/badge.png"),
    }
    script = bytes(ASSETS.serve(ASSETS.version, "js/worker.js").body)
    content = b"const SHELL = %b;\n\n%b" % (msgspec.json.encode(shell), script)
    return Response(content, media_type="text/javascript")


def offline(app: App) -> Fragment:
    return Fragment("offline.html")


ROUTES = [
    ("GET", "/manifest.webmanifest", manifest),
    ("GET", "/worker.js", worker),
    ("GET", "/offline", offline),
]
