"""The signature of a webhook's delivery: that of Standard Webhooks, or GitHub's."""

import base64
import hashlib
import hmac
import os
import re
from collections.abc import Mapping

TOLERANCE_SECONDS = 300
_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + base64.b64encode(os.urandom(24)).decode()


def delivery_key(secret: str, headers: Mapping[str, str], body: bytes, now: float) -> str | None:
    """What tells a repeat of the delivery, or None unless it is rightly signed.

    It is made only of what is signed. For GitHub that is the body, and not the delivery's id.
    """
    if "webhook-signature" in headers:
        name, stamp = (headers.get(f"webhook-{part}", "") for part in ("id", "timestamp"))
        timely = re.fullmatch("[0-9]{1,12}", stamp) and abs(now - int(stamp)) <= TOLERANCE_SECONDS
        key = base64.b64decode(secret.removeprefix(_PREFIX))
        signed = hmac.digest(key, f"{name}.{stamp}.".encode("latin-1") + body, "sha256")
        right, identity = b"v1," + base64.b64encode(signed), b"id " + name.encode()
        given = headers["webhook-signature"].split() if name and timely else []
    else:
        signed = hmac.digest(secret.encode(), body, "sha256")
        right, identity = b"sha256=" + signed.hex().encode(), b"body " + body
        given = [headers.get("x-hub-signature-256", "").lower()]
    if not any(hmac.compare_digest(one.encode(), right) for one in given):
        return None
    return hashlib.sha256(identity).hexdigest()[:16]
