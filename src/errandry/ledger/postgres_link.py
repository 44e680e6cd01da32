"""Connections to PostgreSQL that notice a dead server, and take the values that SQLite takes."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import FloatBinaryDumper
from sqlalchemy.dialects.postgresql import psycopg as _dialect  # noqa: F401  Loaded before a fork.

from errandry.core.errors import InvalidInput
from errandry.ledger.database import REFUSED, StorageError, refusal

# The URL may say otherwise.
_DEFAULTS = {
    "application_name": "errandry",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
# Every query has its index. A plan made while a table was small would go on reading all of it.
_SESSION = sa.text("""
SELECT current_setting('server_encoding'), pg_is_in_recovery(),
    set_config('search_path', quote_ident(:schema), false),
    set_config('synchronous_commit',
        replace(current_setting('synchronous_commit'), 'off', 'on'), false),
    set_config('extra_float_digits', '3', false), set_config('lock_timeout', '10s', false),
    set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false),
    set_config('tcp_keepalives_idle', '30', false)
""")
_ESCAPED = re.compile("\x01([\x01\x02])")
_BAD_URL = (
    "That is no PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST/DATABASE, with any @, / or %"
    " in the password percent-encoded."
)


class Unreachable(Exception):
    """The connection is gone, or there is none to be had just now."""


class _Escaping(Dumper):
    """Text cannot hold NUL, so 0 goes as 1 1, and 1 as 1 2. That keeps the order, and all JSON."""

    def dump(self, obj: str) -> bytes:
        return obj.replace("\x01", "\x01\x02").replace("\0", "\x01\x01").encode()


class _Unescaping(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return _ESCAPED.sub(lambda pair: chr(ord(pair[1]) - 1), text) if "\x01" in text else text


class _NanAsNull(FloatBinaryDumper):
    def dump(self, obj: float) -> Buffer | None:
        return None if math.isnan(obj) else super().dump(obj)


class Link:
    """The way to one schema. Its `str` has no password in it."""

    def __init__(self, url: str, schema: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # It would quote the URL.
            raise InvalidInput(_BAD_URL) from None
        host, port, database = (str(given.get(part, "")) for part in ("host", "port", "dbname"))
        if "@" in port + database + host * (host[:1] != "/"):  # They hold a part of the password.
            raise InvalidInput(_BAD_URL)
        self._name = f"PostgreSQL (schema {schema} of {database or 'the default database'}"
        self._name += f" at {host})" if host else ")"
        self._options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        self._schema = schema
        self._engine = sa.create_engine(
            "postgresql+psycopg://", creator=self._connect, poolclass=sa.NullPool,
            isolation_level="AUTOCOMMIT", use_native_hstore=False, hide_parameters=True,
        )  # fmt: skip
        dialect = self._engine.dialect  # It would cast numbers to 32 bits, where SQLite takes 64.
        dialect.colspecs = {**dialect.colspecs, sa.Integer: sa.Integer}

    def __str__(self) -> str:
        return self._name

    def connect(self) -> sa.Connection:
        """Each statement on it commits by itself, unless it follows a BEGIN."""
        with contextlib.ExitStack() as undo:
            undo.callback(hang_up, db := self._engine.connect())
            encoding, is_standby, *_ = db.execute(_SESSION, {"schema": self._schema}).one()
            if encoding != "UTF8":
                raise StorageError(f"{self} is in {encoding}. Make one with ENCODING 'UTF8'.")
            if is_standby:
                raise Unreachable("it is a standby, which takes no writes")
            undo.pop_all()
        return db

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except REFUSED as error:
            raise refusal(error) from None
        except (sa.exc.DBAPIError, sa.exc.PendingRollbackError, Unreachable) as error:
            advice = "Check that it runs and has room, and that this user may make schemas there."
            raise StorageError(f"Cannot use {self}: {_cause(error)}. {advice}") from None

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            link = psycopg.connect(autocommit=True, **self._options)
        except psycopg.Error as error:
            raise Unreachable(_cause(error)) from None
        link.adapters.register_dumper(str, _Escaping)
        link.adapters.register_dumper(float, _NanAsNull)
        link.adapters.register_loader("text", _Unescaping)
        return link


def is_broken(error: BaseException) -> bool:
    """Whether another connection might do better."""
    if isinstance(error, sa.exc.DBAPIError) and isinstance(error.orig, psycopg.OperationalError):
        return error.connection_invalidated or (error.orig.sqlstate or "08").startswith(
            ("08", "57P")
        )
    return isinstance(error, Unreachable) or getattr(error, "connection_invalidated", False)


def hang_up(db: sa.Connection) -> None:
    """Close it without another word to a server that may not answer."""
    if not db.closed:
        db.invalidate()
        db.close()


def _cause(error: BaseException) -> str:
    """Only the first line: the details may quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0].rstrip(". ")
