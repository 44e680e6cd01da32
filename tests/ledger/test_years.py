"""Work that must not grow with a home's history. It is counted in SQLite's own steps."""

import contextlib
import itertools
import random
from decimal import Decimal

import pytest

from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.accounts import Account
from errandry.core.artifacts.artifact import Edition, Published
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.labels import UNTRUSTED, private
from errandry.core.limits import Budget
from errandry.core.routines import events as r
from errandry.core.standing import Standing
from errandry.core.tool import Effect
from errandry.core.wallet import Holding
from errandry.engine.artifacts.gallery import Gallery
from errandry.ledger.audit import verify
from errandry.ledger.ledger import Ledger
from errandry.ledger.sqlite import File
from errandry.ledger.store import Store


class Counting(File):
    steps = 0

    def _connect(self):
        connection = super()._connect()
        connection.set_progress_handler(self._step, 1)
        return connection

    def _step(self):
        self.steps += 1

    def steps_of(self, work):
        before = self.steps
        work()
        return self.steps - before


@pytest.fixture
def reopen(tmp_path):
    with contextlib.ExitStack() as stack:

        def reopen(kind):
            stack.close()
            store = stack.enter_context(contextlib.closing(Store(kind(tmp_path / "ledger.db"))))
            return Ledger(store, itertools.count(1_800_000_000).__next__)

        yield reopen


def granted(key):
    return a.Granted(key, Grant(key, Scope("mail_send", Effect.OUTWARD, "ann"), Lasts.ALWAYS))


def any_event(dice):
    key, word, flag = dice.choice("ab"), str(dice.randrange(1, 99)), dice.random() < 0.5
    return dice.choice([
        granted(key), a.GrantEnded(key, "revoked"), a.AddressSet(key, flag),
        a.Shared(key, word, flag), a.Unshared(key), a.FolderLabelled(key, private(word)),
        a.FolderLabelled(key, UNTRUSTED), a.SecretStored(key, word), a.SecretRemoved(key),
        a.LoginKept(key, flag, word), a.LoginDropped(key), a.SourcePreferred(key),
        a.SourceKept(key, Holding("card", word)), a.SourceDropped(key),
        a.SettingChanged("name", word if flag else None), a.SettingChanged("max_steps", word),
        a.Connected(key, Account("mail", word) if flag else None), a.Disconnected(key),
        a.ReadOnlySet(key, flag), a.LoginLapsed(key, word), *[a.CursorMoved(key, word)] * 3,
    ])  # fmt: skip


def test_a_start_finds_what_all_standing_events_fold_to_however_they_were_listed(
    reopen, tmp_path, ledgers
):
    dice, whole, ledger = random.Random(9), Standing(), reopen(ledgers.at)
    for _ in range(40):
        events = [any_event(dice) for _ in range(dice.randrange(1, 25))]
        ledger.arrange(*events)
        for event in events:
            whole.apply(event)
        ledger = Ledger(ledger.store, ledger.now)
        assert ledger.standing == whole
    ledger.arrange(a.SettingChanged("max_steps", "7"), a.SettingChanged("max_steps", "any"))
    listed = ledger.store.standing()
    assert verify(ledger.store.database).faults == []

    ledgers.sql(path := tmp_path / "ledger.db", "DELETE FROM in_force")
    ledger.rebuild_lists()
    assert ledger.store.standing() == listed
    ledgers.sql(path, "DROP TABLE in_force; UPDATE alembic_version SET version_num = '0004'")
    migrated = reopen(ledgers.at)
    assert (migrated.store.standing(), migrated.standing.settings.max_steps) == (listed, 7)


def test_a_start_reads_no_ended_grant_no_old_cursor_and_no_old_setting(reopen):
    ledger, steps = reopen(Counting), []
    ledger.arrange(a.Connected("mail:me", Account("mail", "me")), granted("kept"))
    for days in (range(10), range(10, 200)):
        ledger.arrange(*(
            event
            for day in map(str, days)
            for event in (
                granted(day), a.GrantEnded(day, "used"), a.CursorMoved("mail:me", day),
                a.SettingChanged("name", day),
            )
        ))  # fmt: skip
        steps.append(ledger.store.database.steps_of(lambda: Ledger(ledger.store, ledger.now)))
    assert steps[0] == steps[1] > 0


def test_open_routines_and_a_chats_latest_tasks_are_found_without_reading_the_rest(reopen):
    ledger, steps, terms = reopen(Counting), [], r.Terms("trigger", "Doorbell")
    ledger.arrange(*(r.Made(key, "main", body=terms) for key in "bac"), r.Paused("a"))
    lists = (
        lambda: ledger.routines.all("active", "paused"),
        lambda: ledger.routines.all("active", "paused", chat="main"),
        lambda: ledger.store.listings(3, chat="main"),
    )
    for days in (range(5), range(5, 20)):
        for day in map(str, days):
            over = r.Made(day, "main", body=terms), r.Ended(day)
            opened = e.Opened("main", Budget(9, Decimal(1)), body=e.Request("Hello"))
            ledger.open(day, opened, also=over)
        steps.append([*map(ledger.store.database.steps_of, lists)])
    assert steps[0] == steps[1]
    assert [[one.id for one in find()] for find in lists] == [
        [*"cab"],
        [*"cab"],
        ["19", "18", "17"],
    ]


def test_a_search_of_artifacts_reads_only_likely_titles_and_misses_none(reopen, tmp_path, ledgers):
    ledger, titles = reopen(ledgers.at), ["Straße", 'The "STRASSE" file', *["Garden"] * 20]
    ledger.arrange(*(
        Published(str(key), 1, "markdown", "main", "t.1", "make", body=Edition(title, "file", 1))
        for key, title in enumerate(titles)
    ))  # fmt: skip
    gallery = Gallery(tmp_path, ledger)
    assert len(ledger.artifacts.all("kept", word="strasse")) == 2
    assert [one.id for one in gallery.find("strasse", 5)] == ["1", "0"]
    assert [one.id for one in gallery.find('"Straße" FILE', 5)] == ["1"]


def test_the_table_of_tasks_has_the_newest_hundred_and_says_how_to_see_more(alone):
    alone.home.mkdir(exist_ok=True)
    with contextlib.closing(Store(alone.home / "ledger.db")) as store:
        ledger = Ledger(store, itertools.count(1_700_000_000).__next__)
        for key in map(str, range(101)):
            opened = e.Opened(key, Budget(9, Decimal(1)), body=e.Request("Hello"))
            ledger.open(key, opened, e.Ended("completed"))
    _, *rows, last = alone.cli("tasks").stdout.splitlines()
    assert [int(row.split()[0]) for row in rows] == [*range(100, 0, -1)]
    assert last == "There are older tasks than these 100. --limit N lists more."
    assert len(alone.json("tasks")) == 101
