"""A real PostgreSQL that the tests start, and that does not wait for the disk."""

import itertools

import psycopg

from errandry.hosting.local_database import LocalDatabase

HASTY = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "32MB", "autovacuum": "off"}


class Postgres(LocalDatabase):
    """A test that stops or restarts the shared one has it running again when it ends."""

    def __init__(self, folder):
        super().__init__(folder, HASTY)
        self._numbers = itertools.count(1)
        self.start()

    def database(self, options=""):
        """The URL of a new, empty database."""
        name = self.name("test")
        self.sql(f"CREATE DATABASE {name} STRATEGY FILE_COPY {options}")
        return self.url.replace("/postgres?", f"/{name}?")

    def name(self, prefix="ledger"):
        return f"{prefix}_{next(self._numbers)}"

    def sql(self, statement, *values, url=None):
        with psycopg.connect(url or self.url, autocommit=True) as link:
            done = link.execute(statement, values or None)
            return done.fetchall() if done.description else None
