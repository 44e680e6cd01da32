"""Where a test's ledgers are: in their files, or in PostgreSQL, in a schema for each such path."""

import contextlib
import hashlib
import os
import sqlite3

from errandry.ledger.sqlite import File
from errandry.ledger.transfer import snapshot

URL = "ERRANDRY_TEST_POSTGRES_URL"


class Lost(BaseException):
    """It stands for the end of the process."""


class Term:
    """A tenure that holds until the test says otherwise."""

    current = True

    def holds(self, connection):
        return self.current

    def lost(self):
        raise Lost


class Ledgers:
    def __init__(self, url=None):
        self.url = url

    def at(self, path):
        if not self.url:
            return File(path)
        from errandry.ledger.postgres import Schema

        return Schema(self.url, self.name(path), Term())

    def name(self, path):
        return f"of_{hashlib.sha256(bytes(path)).hexdigest()[:20]}"

    def sql(self, path, script):
        """Run statements behind the ledger's back. Returns the rows of the last."""
        if self.url:
            import psycopg

            link = psycopg.connect(self.url, options=f"-c search_path={self.name(path)}")
        else:
            link = sqlite3.connect(path)
        with contextlib.closing(link), link:
            for statement in script.split("; "):
                done = link.execute(statement)
            return done.fetchall() if done.description else []

    def writes(self, path):
        """A number that grows with each transaction that writes to the server."""
        return int(self.sql(path, "SELECT pg_snapshot_xmax(pg_current_snapshot())::text")[0][0])

    def traces(self, path, word):
        """The tables whose files hold it, in dead rows too. The home's own files are not read."""
        if not self.url:
            return []
        holding = f"""
            SELECT relname FROM pg_class WHERE oid IN (
                SELECT unnest(ARRAY[oid, reltoastrelid]) FROM pg_class
                WHERE relnamespace IN (current_schema()::regnamespace) OR relname = 'pg_statistic'
            ) AND position('{word}' IN pg_read_binary_file(pg_relation_filepath(oid))) > 0
        """
        return [name for (name,) in self.sql(path, f"CHECKPOINT; {holding}")]

    @contextlib.contextmanager
    def lent(self, path):
        """The file's ledger is in PostgreSQL meanwhile. Commands before and after see the file."""
        if not self.url:
            yield None
            return
        if path.exists():
            with contextlib.closing(file := File(path)):
                file.open()
            snapshot(file, self.at(path))
            for part in path.parent.glob(f"{path.name}*"):
                part.unlink()
        try:
            yield self.at(path)
        finally:
            assert not path.exists(), "Something went to the file, and not to PostgreSQL."
            with contextlib.closing(schema := self.at(path)):
                schema.open()
            draft = path.with_name(f"returning-{os.getpid()}")  # The process may be killed here.
            snapshot(schema, draft)
            draft.rename(path)
            schema.drop()
