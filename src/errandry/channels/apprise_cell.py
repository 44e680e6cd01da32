"""The program of the cell in which Apprise reads one URL, and sends one message through a proxy."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from errandry.cell import wire
from errandry.cell.plan import PROXY_PORT
from errandry.channels.apprise_order import Order, Outcome
from errandry.core.errors import InvalidInput

# The host imports each module here when it lists the kinds, and must not load the library.
if TYPE_CHECKING:
    from apprise import NotifyBase

_AUTHORITY = Path("/tmp/authority.pem")


def notify(payload: bytes, line: wire.Line) -> bytes:
    from apprise import Apprise, NotifyFormat, OverflowMode

    order = msgspec.json.decode(payload, type=Order)
    _AUTHORITY.write_text(order.authority)
    os.environ["REQUESTS_CA_BUNDLE"] = str(_AUTHORITY)
    os.environ["http_proxy"] = os.environ["https_proxy"] = f"http://127.0.0.1:{PROXY_PORT}"
    service, services = _service(order.url), Apprise()
    service.overflow_mode = OverflowMode.SPLIT  # Escaping may lengthen a text that fitted.
    services.add(service)
    sent = bool(services.notify(order.text, body_format=NotifyFormat.TEXT))
    return msgspec.json.encode(Outcome(str(service.service_name), service.body_maxlen, sent))


def _service(url: str) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset, NotifyBase

    asset = AppriseAsset(app_id="Errandry", app_desc="Errandry", async_mode=False)
    service = Apprise.instantiate(url, asset)
    if service is None:
        advice = "Check its scheme and its parts against Apprise's page for the service."
        raise InvalidInput(f"Apprise cannot use that URL. {advice}")
    own = (kind for kind in type(service).__mro__ if kind not in NotifyBase.__mro__)
    if not any(hasattr(sys.modules[kind.__module__], "requests") for kind in own):
        why = "which is all that the sandbox lets out. Choose a service that has a web API"
        raise InvalidInput(f"{service.service_name} does not speak HTTP, {why}.")
    return service


if __name__ == "__main__":
    wire.serve({"notify": notify})
