"""What only PostgreSQL has: one writer at a time, and a connection that can break."""

import contextlib
import itertools
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from errandry.api.data.audit import audit
from errandry.api.data.export import export
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.errors import Conflict, ErrandryError, InvalidInput, NotFound
from errandry.core.limits import Budget
from errandry.home import Home
from errandry.ledger.audit import verify
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger
from errandry.ledger.postgres import Schema
from errandry.ledger.store import Store
from errandry.ledger.transfer import copy_ledger
from tests.support.ledgers import Ledgers, Lost, Term
from tests.support.owner import eventually
from tests.support.postgres import Postgres
from tests.support.relay import Relay


@pytest.fixture
def name(postgres):
    return postgres.name("some-owner")


@pytest.fixture
def opened(servers, postgres, name):
    def open_ledger(tenure=None, url=postgres.url, **more):
        return Ledger(servers(Store(Schema(url, name, tenure, **more))), time.time)

    return open_ledger


def ask(ledger, task="t", text="Hello"):
    ledger.open(task, e.Opened("c", Budget(9, Decimal(1)), body=e.Request(text)))
    return ledger


def said(ledger):
    return [entry.event.body for entry in ledger.entries("t", 1)]


def test_a_writer_that_is_replaced_in_mid_transaction_writes_nothing(opened, postgres, name):
    old, successors = ask(opened(term := Term())), []
    with pytest.raises(Conflict, match="in use"):
        opened()

    def frozen(db):
        db.exec_driver_sql("UPDATE tasks SET title = 'stale'")
        term.current = False
        successors.append(opened(Term()))
        successors[0].record("t", e.OwnerSaid(body="new"), e.Ended("completed"))

    with pytest.raises(Lost):
        old.store.database.write(frozen)
    with pytest.raises(StorageError, match="closed"):
        old.store.position()

    backend = sa.select(sa.func.pg_backend_pid())
    before = successors[0].store.database.fetch(backend)
    with pytest.raises(Lost):
        opened(term)
    assert successors[0].store.database.fetch(backend) == before
    assert [one.title for one in successors[0].store.listings()] == ["Hello"]

    for _ in range(2):
        Schema(postgres.url, name).drop()
    with pytest.raises(Lost):
        successors[0].store.position()
    assert postgres.sql("SELECT 1 FROM pg_namespace WHERE nspname = %s", name) == []


def test_a_stale_writer_that_wakes_between_its_checks_only_interrupts_the_new_one(opened):
    class Overtaken(Term):
        answers = iter([True])

        def holds(self, connection):
            return next(self.answers, False)

    current = ask(opened(Term()))
    with pytest.raises(Lost):
        opened(Overtaken())
    current.record("t", e.OwnerSaid(body="still here"))
    assert said(current) == ["still here"]


def test_each_write_arrives_once_wherever_its_connection_breaks(opened, postgres, servers):
    relay = servers(Relay(postgres.url))
    ledger, wanted = ask(opened(Term(), relay.url)), []
    for cut in itertools.product((b"BEGIN", b"word", b"COMMIT"), (False, True)):
        relay.cut(*cut)
        wanted.append(f"word {len(wanted)}")
        ledger.record("t", e.OwnerSaid(body=wanted[-1]), also=[a.SettingChanged("name", "Ines")])
    relay.cut(b"task/t", True)
    assert (said(ledger), relay.cuts) == (wanted, 7)

    for delivered in (False, True):  # This write has no row by which to know it.
        relay.cut(b"COMMIT", delivered)
        ledger.store.database.write(
            lambda db: db.exec_driver_sql("UPDATE tasks SET title = title || '!'")
        )
    assert (ledger.store.listings()[0].title, relay.cuts) == ("Hello!!", 9)
    verdict = verify(ledger.store.database)
    assert (verdict.faults, verdict.events) == ([], 13)


@pytest.mark.parametrize(
    ("tenure", "at", "error", "left"),
    [(Term(), b"COMMIT", Lost, ["x"]), (Term(), b"BEGIN", StorageError, []),
     (None, b"COMMIT", StorageError, ["x"])],
)  # fmt: skip
def test_a_server_that_stays_away_is_an_error_unless_a_commit_is_in_doubt(
    opened, postgres, servers, tenure, at, error, left
):
    relay = servers(Relay(postgres.url))
    ledger = ask(opened(tenure, relay.url, patience=0.2))
    relay.cut(at, delivered=True, for_good=True)
    with pytest.raises(error) as raised:
        ledger.record("t", e.OwnerSaid(body="x"))
    assert ("cannot be told" in str(raised.value)) == (tenure is None)
    assert said(opened(Term())) == left


def test_a_writer_does_not_go_on_from_what_it_remembers_once_another_has_written(opened):
    first = ask(opened(Term()))
    opened(Term()).record("t", e.OwnerSaid(body="meanwhile"))
    with pytest.raises(Lost):
        first.store.position()


def test_work_goes_on_through_a_restart_and_a_crash_and_commits_wait_for_the_disk(tmp_path):
    with contextlib.closing(Postgres(tmp_path / ("a long name " * 9))) as own:
        own.sql("ALTER ROLE errandry SET synchronous_commit = off")
        written, done = [], threading.Event()

        def write():
            with contextlib.closing(Store(Schema(own.url, "ada", Term()))) as store:
                ledger = ask(Ledger(store, time.time))
                while not done.is_set():
                    ledger.record("t", e.OwnerSaid(body=str(len(written))))
                    written.append(str(len(written)))
                return said(ledger), verify(store.database).faults

        def some_more():
            count = len(written)
            eventually(lambda: len(written) > count + 3 or writing.done())

        with ThreadPoolExecutor() as threads, contextlib.ExitStack() as stack:
            stack.callback(done.set)
            writing = threads.submit(write)
            for abruptly in (False, True):
                some_more()
                own.restart(abruptly=abruptly)
            some_more()
        assert writing.result() == (written, [])


def test_a_scrub_waits_for_old_readers_and_leaves_no_word_in_a_file(ledger_url, tmp_path, servers):
    ledgers = Ledgers(ledger_url)
    ledger = Ledger(servers(Store(ledgers.at(tmp_path))), time.time)
    for task in "tuv":
        ask(ledger, task, "Quillon").record(task, e.Ended("completed"))
    ledgers.sql(tmp_path, "ANALYZE events, tasks")
    with psycopg.connect(ledger_url) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        for task in "tuv":
            ledger.prune(task)
        assert sorted(ledgers.traces(tmp_path, "Quillon")) == ["events", "tasks"]
        (leaving := threading.Timer(0.3, reader.rollback)).start()
        ledger.store.scrub()
        leaving.join()
    assert ledgers.traces(tmp_path, "Quillon") == []
    assert 100_000 < ledger.store.database.size() < 1_000_000


def test_a_ledger_moves_whole_or_not_at_all_and_is_exported_while_in_use(
    opened, postgres, name, tmp_path
):
    home, there = Home(tmp_path / "home"), Schema(postgres.url, name)
    home.path.mkdir()
    with contextlib.closing(Store(home.ledger)) as store:
        ledger = Ledger(store, lambda: 1.8e9)
        for task in "bca":
            ask(ledger, task, f"{task}\0\x01")
        ledger.arrange(*(a.SettingChanged("name", str(number)) for number in range(600)))
        lists = store.listings(), store.chat("c"), store.standing()
    with pytest.raises(NotFound, match="no ledger yet"):
        audit(home, database=there)

    Ledgers().sql(home.ledger, "UPDATE events SET at = at + 1 WHERE position = 500")
    with pytest.raises(ErrandryError, match=r"damaged.*breaks at event 497"):
        copy_ledger(home.ledger, there)
    Ledgers().sql(home.ledger, "UPDATE events SET at = at - 1 WHERE position = 500")
    Store(there).close()
    postgres.sql(f'CREATE RULE leak AS ON INSERT TO "{name}".tasks DO INSTEAD NOTHING')
    with pytest.raises(ErrandryError, match=r"Nothing was copied.*missing from the list"):
        copy_ledger(home.ledger, there)
    assert verify(there).events == 0
    postgres.sql(f'DROP RULE leak ON "{name}".tasks')

    assert copy_ledger(home.ledger, there) == verify(home.ledger)
    with pytest.raises(Conflict, match="has events already"):
        copy_ledger(home.ledger, there)
    home.ledger.unlink()
    moved = opened(Term())
    assert (moved.store.listings(), moved.store.chat("c"), moved.store.standing()) == lists
    ask(moved)
    assert export(home, tmp_path / "out", there).events == audit(home, "", there).events == 604
    last = json.loads((tmp_path / "out/events.jsonl").read_text().splitlines()[-1])
    assert (last["position"], last["stream"], home.ledger.exists()) == (604, "task/t", False)


def test_what_cannot_be_used_is_named_without_its_password(postgres, opened, name, tmp_path):
    latin = postgres.database("TEMPLATE template0 ENCODING 'LATIN1'")
    for url, error, words in (
        (f"postgresql://me:sesame@/home?host={tmp_path}", StorageError, "PostgreSQL .* of home"),
        (f"postgresql://me:sesame%zz@/home?host={tmp_path}", InvalidInput, "percent-encoded"),
        (f"postgresql://me:x/sesame@/home?host={tmp_path}", InvalidInput, "percent-encoded"),
        ("sesame", InvalidInput, "no PostgreSQL URL"),
        (latin, StorageError, "LATIN1.*UTF8"),
    ):
        with pytest.raises(error, match=words) as raised:
            opened(url=url)
        assert "sesame" not in str(raised.value)
    with pytest.raises(InvalidInput, match="cannot name a schema"):
        Schema(postgres.url, 'a"; DROP SCHEMA b')

    ask(opened()).store.close()
    postgres.sql(f"""UPDATE "{name}".events SET envelope = '{{"kind":"teleported"}}'""")
    with pytest.raises(ErrandryError, match=r"teleported.*Upgrade first"):
        opened()


def test_a_local_server_ends_with_its_killed_parent_and_starts_again_with_its_data(tmp_path):
    script = (
        "import os, pathlib, sys; from tests.support.postgres import Postgres;"
        "server = Postgres(pathlib.Path(sys.argv[1])); server.sql('CREATE TABLE t AS SELECT 7');"
        "os.kill(os.getpid(), 9)"
    )
    root = Path(__file__).parents[2]
    assert subprocess.run([sys.executable, "-c", script, tmp_path], cwd=root).returncode == -9
    eventually(lambda: not (tmp_path / "data/postmaster.pid").exists())
    with contextlib.closing(Postgres(tmp_path)) as again:
        assert again.sql("SELECT *, current_setting('listen_addresses') FROM t") == [(7, "")]
        with pytest.raises(ErrandryError, match=r"could not start.*postmaster\.pid"):
            Postgres(tmp_path)
