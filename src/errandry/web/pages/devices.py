"""The owner's devices: who is signed in, notifications on this one, and pairing another."""

from markupsafe import Markup

from errandry.core.channel import WEB_PUSH
from errandry.web.page import App, Fragment, Page


def devices(app: App, caller: str) -> Page:
    pushed = {one.owner: one for one in app.channels.all() if one.kind == WEB_PUSH}
    return Page(
        "settings/devices.html",
        devices=app.operations.devices.all(caller),
        pushed=pushed,
        own=pushed.get(caller),
        app_url=app.operations.devices.origin or app.operations.setup.settings().app_url,
        port=app.operations.devices.port,
    )


def invitation(app: App) -> Fragment:
    made = app.operations.devices.invite()
    picture = _qr_code(made.remote_link) if made.remote_link else None
    return Fragment("settings/devices_invitation.html", invitation=made, picture=picture)


def _qr_code(link: str) -> Markup:
    """Black on white in any theme, since not every camera reads the reverse."""
    import segno

    code = segno.make_qr(link, error="m")
    return Markup(code.svg_inline(light="#fff", omitsize=True, svgclass=None, lineclass=None))


ROUTES = [
    ("GET", "/settings/devices", devices),
    ("POST", "/settings/devices/invitation", invitation),
]
