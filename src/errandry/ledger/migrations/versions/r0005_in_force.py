"""The standing events that still count."""

import sqlalchemy as sa
from alembic import op

from errandry.ledger.portable import TEXT, KindOf

revision = "0005"
down_revision = "0004"

# The rules of ledger/in_force.py, as they were at this revision.
_FILL = """
WITH standing AS (
    SELECT stream, seq, coalesce({kind}, '') AS kind
    FROM events WHERE substr(stream, 1, {find}(stream, '/')) IN (
        'grant/', 'address/', 'share/', 'folder/', 'secret/', 'setting/', 'account/', 'layout/',
        'login/', 'wallet/'
    )
), ranked AS (
    SELECT *, row_number() OVER (PARTITION BY stream, kind ORDER BY seq DESC) AS age,
        max(CASE WHEN kind IN (
            'grant_ended', 'unshared', 'secret_removed', 'login_dropped', 'source_dropped',
            'disconnected'
        ) THEN seq ELSE 0 END) OVER (PARTITION BY stream) AS ended
    FROM standing
)
SELECT stream, seq, kind FROM ranked WHERE seq > ended AND CASE
    WHEN kind IN ('cursor_moved', 'secret_stored', 'login_kept') THEN age = 1
    WHEN kind = 'setting_changed' THEN age <= 5
    ELSE true END
"""


def upgrade() -> None:
    op.create_table(
        "in_force",
        sa.Column("stream", TEXT, primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("kind", TEXT, nullable=False),
    )
    db = op.get_bind()
    kind = KindOf(sa.column("envelope")).compile(db)
    fill = _FILL.format(kind=kind, find="instr" if db.dialect.name == "sqlite" else "strpos")
    db.exec_driver_sql(f"INSERT INTO in_force (stream, seq, kind) {fill}")
