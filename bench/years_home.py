"""A home in daily use for any number of weeks: that of `app_home`, and all else that piles up."""

import contextlib
import itertools
import random
from decimal import Decimal

from bench import app_home as h
from errandry.core import arrangements as a
from errandry.core import chat as c
from errandry.core import memory as m
from errandry.core import wallet as w
from errandry.core.accounts import Account
from errandry.core.goals import events as g
from errandry.core.goals.goal import ANY_GOAL
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.labels import UNTRUSTED, private
from errandry.core.limits import Money
from errandry.core.routines import events as r
from errandry.core.timing import Every, Once, Timing
from errandry.core.tool import Effect
from errandry.ledger.sqlite import File
from errandry.ledger.store import Store

_CURSOR_MOVES = 5  # after each errand, which is about one in half an hour
_GRANTS = {Lasts.ONCE: 7, Lasts.TASK: 14, Lasts.CHAT: 2, Lasts.UNTIL: 2, Lasts.ALWAYS: 1}
_WEEKS_GRANTS = [lasts for lasts, count in _GRANTS.items() for _ in range(count)]
_REMINDERS, _PAUSES, _SHARE_EDITS, _VIRTUAL_CARDS, _SUPERSEDED, _ARCHIVED = 7, 3, 3, 2, 3, 10
_ISSUER = w.Holding("privacy", url="https://issuer.test", currency="USD")

# As in a language, a few words are everywhere and most are rare.
_SYLLABLES = [first + second for first in "bdfgklmnrstv" for second in "aeiou"]
_MADE_UP = random.Random(0).sample([*map("".join, itertools.product(_SYLLABLES, repeat=3))], 8000)
VOCABULARY = [*h.WORDS, *_MADE_UP]
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(10, len(VOCABULARY) + 10)))


class HastyFile(File):
    """It writes the same rows, but waits for no disk, and never writes its file anew."""

    def _connect(self):
        connection = super()._connect()
        connection.execute("PRAGMA synchronous=OFF")
        return connection

    def scrub(self):
        pass


class Years(h.Life):
    def __init__(self, store, home):
        super().__init__(store, "https://shop.test", home / "artifacts")
        self.computer, self.uid = home / "computer", itertools.count(1)

    def live(self, weeks):
        self.now = self.end - weeks * 7 * h.DAY
        self.settle_in()
        account = Account("mail", "me", "sam@home.test", "sam", "imaps://mail.test:993")
        self.ledger.arrange(
            a.Connected(account.key, account),
            a.SourceKept("issuer", _ISSUER),
            a.SettingChanged("daily_steps", "100000"),
        )
        for week in reversed(range(weeks)):
            self.dice, self.now = random.Random(week), self.end - (week + 1) * 7 * h.DAY
            self.week(week, first=week == weeks - 1)
            if week % 4 == 1:
                self.month(week)
        self.rest()

    def turn(self, week, number, first):
        super().turn(week, number, first)
        task, chat = f"w{week}e{number}", f"w{week}c{number}"
        cursors = (f"1:{next(self.uid)}" for _ in range(_CURSOR_MOVES))
        self.ledger.arrange(*(a.CursorMoved(h.ACCOUNT, cursor) for cursor in cursors))
        if number % 3 == 0:
            self.write(self.computer / "tasks" / task / "notes.txt")
        if number < len(_WEEKS_GRANTS):
            self.grant(week, task, chat, _WEEKS_GRANTS[number])
        if number < _REMINDERS:
            self.remind(f"w{week}r{number}")
        if number < _PAUSES:
            self.ledger.arrange(a.SettingChanged("paused", "true"), a.SettingChanged("paused"))
        if number < _SHARE_EDITS:
            self.label(f"changes/{chat}/0123456789abcdef")
        if number < _VIRTUAL_CARDS:
            order = w.CardOrdered(task, "issuer", _ISSUER, Money(Decimal(20), "USD"), task)
            self.ledger.arrange(order, w.CardMade(task, task), w.CardEnded(task, "closed"))
        if 0 < number <= _SUPERSEDED:
            self.ledger.arrange(m.Superseded(f"w{week}m{number - 1}", f"w{week}m{number}"))
        if number % 3 == 0 and number < 3 * _ARCHIVED:
            self.ledger.arrange(c.Archived(chat))

    def month(self, week):
        self.label(f"named/project{week}")
        self.write(self.computer / "folders" / f"project{week}" / "notes.txt")
        goal, review = f"w{week}g", f"w{week}v"
        weekly = r.Terms("schedule", "Review", Timing(Every(7 * h.DAY, 0), "UTC"), "Review it.")
        self.ledger.arrange(
            g.Set(goal, "main", body=g.Aim(self.text(6))),
            r.Made(review, "main", serves=ANY_GOAL + goal, body=weekly),
            g.Served(goal, "review", review),
            g.Ended(goal, "achieved"),
            r.Ended(review),
        )
        self.forget(f"w{week}m20")

    def grant(self, week, task, chat, lasts):
        """Those for a chat stay, as does every other one for always. Those until a time run out."""
        within = {Lasts.TASK: task, Lasts.CHAT: chat}.get(lasts, "")
        until = self.now + 7 * h.DAY if lasts is Lasts.UNTIL else None
        scope = Scope("mail_send", Effect.OUTWARD, f"{task}@school.test", h.ACCOUNT)
        self.ledger.arrange(a.Granted(task, Grant(task, scope, lasts, within, until)))
        ends = {Lasts.ONCE: "used", Lasts.TASK: "task ended", Lasts.ALWAYS: "revoked" * (week % 2)}
        if why := ends.get(lasts):
            self.ledger.arrange(a.GrantEnded(task, why))

    def remind(self, key):
        slot = int(self.now) + 60
        terms = r.Terms("schedule", self.text(5), Timing(Once(slot), "UTC"))
        self.ledger.arrange(r.Made(key, "main", body=terms), r.SlotClaimed(key, slot), r.Ended(key))

    def label(self, folder):
        for labels in (private("share:papers"), UNTRUSTED):
            self.ledger.arrange(a.FolderLabelled(folder, labels))

    def forget(self, memory):
        self.ledger.arrange(m.Withdrawn(memory))
        rows = [row for row in self.ledger.store.read(f"memory/{memory}") if row.body]
        self.ledger.redact(dict.fromkeys(rows), [m.Erased(memory)])
        self.ledger.relist([f"memory/{memory}"])
        self.ledger.scrub()

    def publish(self, key, number, kind, task, on_disk):
        super().publish(key, number, kind, task, on_disk=True)

    def write(self, path):
        path.parent.mkdir(parents=True)
        path.write_text(self.text(100))

    def text(self, words):
        return " ".join(self.dice.choices(VOCABULARY, cum_weights=_WEIGHTS, k=words))


def build(home, weeks):
    home.mkdir(mode=0o700, parents=True)
    with contextlib.closing(Store(HastyFile(home / "ledger.db"))) as store:
        Years(store, home).live(weeks)
