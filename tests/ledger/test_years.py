"""Work that must not grow with a home's history. It is counted in SQLite's own steps."""

import contextlib
import random
import sqlite3

import pytest

from errandry.core import arrangements as a
from errandry.core.accounts import Account
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.labels import UNTRUSTED, private
from errandry.core.standing import Standing
from errandry.core.tool import Effect
from errandry.core.wallet import Holding
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store


class Counting(Store):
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

        def reopen(kind=Store):
            stack.close()
            store = stack.enter_context(contextlib.closing(kind(tmp_path / "ledger.db")))
            return Ledger(store, lambda: 1_800_000_000)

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


def test_a_start_finds_what_all_standing_events_fold_to_however_they_were_listed(reopen, tmp_path):
    dice, whole, ledger = random.Random(9), Standing(), reopen()
    for _ in range(40):
        events = [any_event(dice) for _ in range(dice.randrange(1, 25))]
        ledger.arrange(*events)
        for event in events:
            whole.apply(event)
        ledger = Ledger(ledger.store, ledger.now)
        assert ledger.standing == whole
    ledger.arrange(a.SettingChanged("max_steps", "7"), a.SettingChanged("max_steps", "any"))
    listed = ledger.store.standing()
    assert ledger.faults() == []

    with contextlib.closing(sqlite3.connect(tmp_path / "ledger.db")) as db:
        db.executescript("DELETE FROM in_force")
        ledger.rebuild_lists()
        assert ledger.store.standing() == listed
        db.executescript("DROP TABLE in_force; UPDATE alembic_version SET version_num = '0004'")
    migrated = reopen()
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
        steps.append(ledger.store.steps_of(lambda: Ledger(ledger.store, ledger.now)))
    assert steps[0] == steps[1] > 0
