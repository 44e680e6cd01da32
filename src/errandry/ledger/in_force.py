"""The SQL of the standing events that still count, which are all that a start has to fold.

Only their places are kept, so there is no text here to forget. An event that neither list below
names counts until its stream is ended, which is always right and at worst slow.
"""

from collections.abc import Iterable

import msgspec
import sqlalchemy as sa

from errandry.ledger.chain import Row
from errandry.ledger.portable import starting
from errandry.ledger.schema import events, in_force

STREAMS = (
    "grant/", "address/", "share/", "folder/", "secret/", "setting/", "account/", "layout/",
    "login/", "wallet/",
)  # fmt: skip
# After one of these, nothing in its stream counts.
_ENDINGS = (
    "grant_ended", "unshared", "secret_removed", "login_dropped", "source_dropped", "disconnected",
)  # fmt: skip
# How many of the latest of its kind count. A setting falls back on an earlier value if this release
# cannot take the last.
_LATEST = {"cursor_moved": 1, "secret_stored": 1, "login_kept": 1, "setting_changed": 5}

_OF_STREAM = in_force.c.stream == sa.bindparam("stream")
_OF_KIND = _OF_STREAM & (in_force.c.kind == sa.bindparam("kind"))
_NEWEST = sa.select(in_force.c.seq).where(_OF_KIND).order_by(in_force.c.seq.desc()).correlate(None)
_ADD, _END = in_force.insert(), in_force.delete().where(_OF_STREAM)
_THIN = in_force.delete().where(
    _OF_KIND, in_force.c.seq.not_in(_NEWEST.limit(sa.bindparam("most")))
)

# As a join, the planner may walk all events for the sake of their order.
ROWS = (
    sa.select(*(events.c[name] for name in Row._fields))
    .where(
        sa.tuple_(events.c.stream, events.c.seq).in_(sa.select(in_force.c.stream, in_force.c.seq))
    )
    .order_by(events.c.stream, events.c.seq)
)


class _Envelope(msgspec.Struct):
    kind: str


def take(db: sa.Connection, rows: Iterable[Row]) -> None:
    for row in rows:
        if not row.stream.startswith(STREAMS):
            continue
        kind = msgspec.json.decode(row.envelope, type=_Envelope).kind
        if kind in _ENDINGS:
            db.execute(_END, {"stream": row.stream})
            continue
        db.execute(_ADD, {"stream": row.stream, "seq": row.seq, "kind": kind})
        if kind in _LATEST:
            db.execute(_THIN, {"stream": row.stream, "kind": kind, "most": _LATEST[kind]})


def refill(db: sa.Connection) -> None:
    db.execute(in_force.delete())
    for prefix in STREAMS:
        query = sa.select(*(events.c[name] for name in Row._fields)).order_by(events.c.position)
        found = db.execute(query.where(starting(events.c.stream, prefix)))
        take(db, (Row(*row) for row in found))
