"""Refusing a ledger that holds events which this release cannot read.

Reading all of them at each start would take longer every year. So a release that has found them
all readable leaves its mark in the ledger, and any other release that opens it replaces it.
"""

import zlib

import sqlalchemy as sa

from errandry.core.errors import ErrandryError
from errandry.core.events import VERSION, Event
from errandry.ledger import chain  # noqa: F401  It imports every kind of event that is stored.
from errandry.ledger.portable import KindOf

_LATEST = 50
_EVENTS = sa.table("events", sa.column("position"), sa.column("version"), sa.column("envelope"))


def too_new(what: str) -> ErrandryError:
    return ErrandryError(
        f"A newer Errandry wrote this home ({what}), so it was left as it is. Upgrade first."
    )


def refuse_newer(connection: sa.Connection, marked: object) -> None:
    """Damage is not its business: `audit verify` names that."""
    known, most = _kinds(), _LATEST if marked == mark() else None
    latest = _EVENTS.select().order_by(_EVENTS.c.position.desc()).limit(most).subquery()
    used = sa.select(latest.c.version, KindOf(latest.c.envelope)).distinct()
    for version, kind in connection.execute(used).all():
        if isinstance(version, int) and version > VERSION:
            raise too_new(f"events of version {version}")
        if isinstance(kind, str) and kind not in known:
            raise too_new(f"an event of the kind {kind[:40]!r}")


def _kinds() -> set[str]:
    return {str(one.__struct_config__.tag) for one in Event.__subclasses__()}


def mark() -> int:
    return zlib.crc32(repr((VERSION, sorted(_kinds()))).encode()) >> 1
