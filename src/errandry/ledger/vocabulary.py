"""Refusing a ledger that holds events which this release cannot read.

Reading all of them at each start would take longer every year. So a release that has found them
all readable leaves its mark in the file, and any other release that opens the file replaces it.
"""

import zlib

import sqlalchemy as sa

from errandry.core.errors import ErrandryError
from errandry.core.events import VERSION, Event
from errandry.ledger import chain  # noqa: F401  It imports every kind of event that is stored.

_LATEST = 50
_USED = """
    SELECT DISTINCT version, iif(json_valid(envelope), json_extract(envelope, '$.kind'), NULL)
    FROM (SELECT version, envelope FROM events ORDER BY position DESC LIMIT ?)
"""


def too_new(what: str) -> ErrandryError:
    return ErrandryError(
        f"A newer Errandry wrote this home ({what}), so it was left as it is. Upgrade first."
    )


def refuse_newer(connection: sa.Connection) -> None:
    """Damage is not its business: `audit verify` names that."""
    known, ours = _kinds(), connection.exec_driver_sql("PRAGMA user_version").scalar() == _mark()
    for version, kind in connection.exec_driver_sql(_USED, (_LATEST if ours else -1,)).all():
        if isinstance(version, int) and version > VERSION:
            raise too_new(f"events of version {version}")
        if isinstance(kind, str) and kind not in known:
            raise too_new(f"an event of the kind {kind[:40]!r}")
    if not ours:
        connection.exec_driver_sql(f"PRAGMA user_version={_mark()}")


def _kinds() -> set[str]:
    return {str(one.__struct_config__.tag) for one in Event.__subclasses__()}


def _mark() -> int:
    return zlib.crc32(repr((VERSION, sorted(_kinds()))).encode()) >> 1
