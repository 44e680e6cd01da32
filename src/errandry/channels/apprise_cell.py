"""The program of the cell in which Apprise reads one URL, and sends one message through a proxy."""

import json
import os
import re
import sys
from pathlib import Path

import msgspec
from apprise import AppriseAsset, NotifyBase, NotifyFormat, OverflowMode
from apprise.conversion import convert_between
from apprise.plugins import N_MGR, url_to_dict
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.ntfy import NotifyNtfy

from errandry.cell import wire
from errandry.cell.plan import PROXY_PORT
from errandry.channels.apprise_order import Order, Outcome, Room
from errandry.core.errors import InvalidInput

MAX_MESSAGE_CHARS = 30_000
_NTFY_BYTES = 4095  # Apprise's figure is above what the server takes as a message.
_PATIENCE_SECONDS = 3600  # The host keeps the time, and knows what was late.
_SUPPRESS_EMBEDS = 1 << 2
_AUTHORITY = Path("/tmp/authority.pem")
_ASCII = [chr(code) for code in range(128)]

# A chat finds mentions, and links under other words, even in what Apprise sends as plain text.
_LIVE = re.compile(
    r"(?<![a-z0-9])(?<!\w/)@(?=\S)|@(?=everyone|here|all\b|channel\b)|<(?=at\b|!|users/)|\](?=\()",
    re.IGNORECASE | re.ASCII,
)
_BREAK = "\u200b"


def notify(payload: bytes, line: wire.Line) -> bytes:
    order = msgspec.json.decode(payload, type=Order)
    _AUTHORITY.write_text(order.authority)
    os.environ["REQUESTS_CA_BUNDLE"] = str(_AUTHORITY)
    os.environ["http_proxy"] = os.environ["https_proxy"] = f"http://127.0.0.1:{PROXY_PORT}"
    service = service_at(order.url)
    room = room_of(service)
    sent = service.notify(
        body=inert(order.text, service),
        body_format=NotifyFormat.TEXT,
        overflow=OverflowMode.SPLIT,  # Should the room be misjudged, nothing is cut off.
    )
    return msgspec.json.encode(Outcome(str(service.service_name), room, bool(sent)))


def service_at(url: str) -> NotifyBase:
    """Set up to send plain text without previews, whatever the URL's options say."""
    scheme = url.partition("://")[0].lower()
    if scheme in N_MGR:
        _need_http(N_MGR[scheme])
    try:
        parts = url_to_dict(url)  # type: ignore[no-untyped-call]
        if "format" in parts.get("qsd", ()):
            parts.pop("format", None)
        asset = AppriseAsset(app_id="Errandry", app_desc="Errandry", interpret_emojis=False)
        service: NotifyBase = N_MGR[parts["schema"]](**parts | {"asset": asset})
    except Exception:  # Each plugin fails in its own way, and may quote the URL.
        if scheme in N_MGR:
            why = f"Check its parts against Apprise's page for {N_MGR[scheme].service_name}."
        else:
            why = "It knows no such service. A webhook of your own is jsons://HOST/PATH."
        raise InvalidInput(f"Apprise cannot use that URL. {why}") from None
    if not service.enabled:
        raise InvalidInput(f"{service.service_name} needs a library that is not installed.")
    service.socket_connect_timeout = service.socket_read_timeout = _PATIENCE_SECONDS
    service.body_max_line_count = 0
    if hasattr(service, "preview"):
        service.preview = False
    if isinstance(service, NotifyDiscord):
        service.flags = (service.flags or 0) | _SUPPRESS_EMBEDS
    return service


def inert(text: str, service: NotifyBase) -> str:
    if _defines(type(service), "USER_ROLE_DETECTION_RE"):  # It finds one even in a mail address.
        text = text.replace("@", f"@{_BREAK}")
    return _LIVE.sub(rf"\g<0>{_BREAK}", text).replace(_BREAK * 2, _BREAK)


def room_of(service: NotifyBase) -> Room:
    """Each character's cost is found by having Apprise escape it."""
    form = service.resolve_format(NotifyFormat.TEXT)
    longest, wide = min(service.body_maxlen, MAX_MESSAGE_CHARS), 1
    if as_json := isinstance(service, NotifyNtfy):
        longest, wide = _NTFY_BYTES, len(r"\u0000")

    def size(text: str) -> int:
        escaped = convert_between(NotifyFormat.TEXT, form, text)  # type: ignore[no-untyped-call]
        written = json.dumps(escaped) if as_json else service.dialect_convert(escaped, form)
        return max(len(escaped), len(written))

    costs = {one: size(f"a{one}a") - size("aa") + wide * (one in "@<]") for one in _ASCII}
    return Room(longest, {one: cost for one, cost in costs.items() if cost > 1}, wide)


def _need_http(plugin: type[NotifyBase]) -> None:
    if not _defines(plugin, "requests"):
        why = "which is all that the sandbox lets out. Choose a service that has a web API"
        raise InvalidInput(f"Apprise does not reach {plugin.service_name} over HTTP, {why}.")


def _defines(plugin: type[NotifyBase], name: str) -> bool:
    """Whether the plugin's module has that name, or the module of a plugin that it extends."""
    own = (kind for kind in plugin.__mro__ if kind not in NotifyBase.__mro__)
    return any(hasattr(sys.modules[kind.__module__], name) for kind in own)


if __name__ == "__main__":
    wire.serve({"notify": notify})
