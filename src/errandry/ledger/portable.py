"""The few types and expressions that must be spelled apart to mean the same in both databases."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

# Sorted by its bytes, whatever the database's locale.
TEXT = sa.Text(collation="C").with_variant(sa.Text(), "sqlite")
WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# The order in which a list's rows were added. PostgreSQL is given a column of this name.
ROWID = sa.literal_column("rowid", sa.Integer)


class _Spelled(FunctionElement[Any]):
    inherit_cache = True
    sqlite: str
    postgresql: str


@compiles(_Spelled)
def _spell(element: _Spelled, compiler: SQLCompiler, **options: Any) -> str:
    form = element.sqlite if compiler.dialect.name == "sqlite" else element.postgresql
    return form.format(*(compiler.process(part, **options) for part in element.clauses))


class Bytes(_Spelled):
    """The length of a text in UTF-8."""

    inherit_cache = True
    sqlite, postgresql = "length(CAST({} AS BLOB))", "octet_length({})"


class KindOf(_Spelled):
    """The kind of event in an envelope, or NULL if that is damaged."""

    inherit_cache = True
    sqlite = "iif(json_valid({0}), json_extract({0}, '$.kind'), NULL)"
    postgresql = """substring({} FROM '^[{{]"kind":"([^"]*)"')"""


class _Like(_Spelled):
    inherit_cache = True
    sqlite, postgresql = "({} LIKE {} ESCAPE '/')", "({} ILIKE {} ESCAPE '/')"


def starting(column: sa.ColumnElement[str], prefix: str) -> sa.ColumnElement[bool]:
    """As a range, which an index serves. PostgreSQL's BETWEEN takes no collated value."""
    return (column >= prefix) & (column <= prefix + "\U0010ffff")


def holding(json: sa.ColumnElement[str], text: str) -> sa.ColumnElement[Any]:
    """Whether the text stands in it. Only ASCII letters match in either case."""
    if "\0" in text:  # JSON has none, and SQLite would end the pattern there.
        return sa.false()
    escaped = text.replace("/", "//").replace("%", "/%").replace("_", "/_")
    return _Like(json, f"%{escaped}%")
