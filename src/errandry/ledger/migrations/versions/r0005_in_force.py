"""The standing events that still count."""

import sqlalchemy as sa
from alembic import op

from errandry.ledger.portable import TEXT

revision = "0005"
down_revision = "0004"

# The rules of ledger/in_force.py, as they were at this revision.
_FILL = """
WITH standing AS (
    SELECT stream, seq,
        coalesce(iif(json_valid(envelope), json_extract(envelope, '$.kind'), NULL), '') AS kind
    FROM events WHERE substr(stream, 1, instr(stream, '/')) IN (
        'grant/', 'address/', 'share/', 'folder/', 'secret/', 'setting/', 'account/', 'layout/',
        'login/', 'wallet/'
    )
), ranked AS (
    SELECT *, row_number() OVER (PARTITION BY stream, kind ORDER BY seq DESC) AS age,
        max(seq * (kind IN (
            'grant_ended', 'unshared', 'secret_removed', 'login_dropped', 'source_dropped',
            'disconnected'
        ))) OVER (PARTITION BY stream) AS ended
    FROM standing
)
SELECT stream, seq, kind FROM ranked WHERE seq > ended AND CASE
    WHEN kind IN ('cursor_moved', 'secret_stored', 'login_kept') THEN age = 1
    WHEN kind = 'setting_changed' THEN age <= 5
    ELSE 1 END
"""


def upgrade() -> None:
    op.create_table(
        "in_force",
        sa.Column("stream", TEXT, primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("kind", TEXT, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":  # No ledger in PostgreSQL is this old.
        op.execute(f"INSERT INTO in_force (stream, seq, kind) {_FILL}")
