"""What the API says of the host's checks, and of the outside monitor."""

import datetime as dt

from msgspec import Struct

from errandry.api.shapes import Check


class Finding(Check):
    """One that is `ok` may still carry a `warning`."""

    warning: bool = False


class MonitorView(Struct):
    """`host` is empty if none is set. The rest of its URL is a secret."""

    host: str
    pinged_at: dt.datetime | None
    trouble: str
