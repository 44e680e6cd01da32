"""The cluster's own two tables, and the connections to them. No owner's words are in either."""

import contextlib
from collections.abc import Iterator

import sqlalchemy as sa

from errandry.core.errors import ErrandryError
from errandry.hosting.cluster import DATABASE_URL, Cluster

SCHEMA, LAYOUT = "errandry", 1

metadata = sa.MetaData(schema=SCHEMA)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("joined_at", sa.DateTime(timezone=True), server_default=sa.func.now()),
    sa.Column("beat_at", sa.DateTime(timezone=True), server_default=sa.func.now()),
)

owners = sa.Table(
    "owners",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("quota", sa.Text, nullable=False),
    sa.Column("added_at", sa.Double, nullable=False),
    sa.Column("shift", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("worker", sa.ForeignKey(workers.c.id, ondelete="SET NULL"), index=True),
    # The one workflow that answers for this owner: the shift under way, or else the alarm.
    sa.Column("workflow", sa.Text),
    sa.Column("wake_at", sa.Double),
    sa.Column("unended", sa.Boolean, nullable=False, server_default="false"),
    sa.Column("contested", sa.Boolean, nullable=False, server_default="false"),
    sa.Column("restored", sa.Boolean, nullable=False, server_default="false"),
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
    sa.Column("trouble", sa.Text, nullable=False, server_default=""),
)

_layout = sa.Table("layout", metadata, sa.Column("number", sa.Integer, primary_key=True))


class Unreachable(ErrandryError):
    """PostgreSQL cannot be used just now."""


def connect(
    cluster: Cluster, name: str, size: int = 8, pool: type[sa.QueuePool] = sa.QueuePool
) -> sa.Engine:
    """A process that is paused in mid-transaction loses its locks before its lease ends."""
    try:
        url = sa.make_url(cluster.url).set(drivername="postgresql+psycopg")
    except (ValueError, sa.exc.ArgumentError):
        raise ErrandryError(f"{DATABASE_URL} is no URL. Check its port and escapes.") from None
    half = int(cluster.lease * 500)
    given = url.query.get("options", "")
    arguments = {
        "application_name": f"errandry {name}",
        "connect_timeout": 5,
        "tcp_user_timeout": 2 * half,
        "options": f"{given} -c idle_in_transaction_session_timeout={half}",
    }
    return sa.create_engine(
        url,
        connect_args=arguments,
        poolclass=pool,
        pool_size=size,
        max_overflow=0,
        pool_pre_ping=True,
        hide_parameters=True,
    )


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        why = " ".join(str(getattr(error, "orig", error)).split()).rstrip(".?")
        advice = f"Check that it runs, and {DATABASE_URL}."
        raise Unreachable(f"Cannot use PostgreSQL: {why}. {advice}") from None


@contextlib.contextmanager
def transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    with explained(), engine.begin() as db:
        yield db


def prepare(engine: sa.Engine) -> None:
    with transaction(engine) as db:
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(SCHEMA), 0)))
        if not sa.inspect(db).has_table(_layout.name, SCHEMA):
            db.execute(sa.schema.CreateSchema(SCHEMA, if_not_exists=True))
            metadata.create_all(db)
            db.execute(_layout.insert().values(number=LAYOUT))
        elif db.scalar(sa.select(_layout.c.number)) != LAYOUT:
            raise ErrandryError("A newer Errandry runs this cluster. Use `errandry update`.")
