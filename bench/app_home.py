"""A home that has been lived in for some weeks, written through the ledger.

Each week is like the last, so a longer life adds history and changes nothing that is on screen.
"""

import contextlib
import itertools
import random
import time
from decimal import Decimal

from msgspec.structs import replace

from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.artifacts.artifact import Edition, Published, Verified
from errandry.core.artifacts.drafts import TEXT, Test
from errandry.core.conversation import Call, Turn, Usage
from errandry.core.goals import events as g
from errandry.core.goals.goal import ANY_GOAL
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.labels import CLEAN, UNTRUSTED, Labels
from errandry.core.limits import Budget
from errandry.core.memory import Fact, Remembered
from errandry.core.notices import notice as n
from errandry.core.routines import events as r
from errandry.core.routines.reading import Reading
from errandry.core.routines.routine import Look
from errandry.core.timing import Every, Timing
from errandry.core.tool import Action, Effect
from errandry.engine.artifacts.gallery import Gallery
from errandry.engine.catalog import proposed
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store

WEEK_EVENTS, DAY = 1000, 86400
RARE, COMMON, ABSENT = "zeppelin", "please", "umbrella"
NEAR_MISS = "parental"  # It is absent, but each three of its letters are common: the hard case.
WATCH, SCHEDULE, GOAL, TASK, CHAT, ACCOUNT = (
    "watch0",
    "briefing",
    "goal",
    "w0e20",
    "w0c1",
    "mail:me",
)
NOTE, PAGE = "w0a0", "page"  # The page gets new versions every week.

WORDS = """school trip parents rental dentist invoice flight hotel garden birthday broadband
    insurance recipe train tickets library refund meeting holiday plumber compare summary""".split()  # noqa: SIM905
_MAIL = Labels(frozenset({ACCOUNT}), untrusted=True)
ERRANDS, _NOTICES, _PROGRESS, _WATCHES, _CARDS = 66, 30, 52, 2, 2
_NOTES, _REVISIONS, _MEMORIES = 25, 9, 35


class Life:
    """Week 0 is the one that ends now. The watches name a page on `site`, and are never due."""

    def __init__(self, store, site, artifacts):
        self.end, self.site, self.dice = time.time(), site, random.Random(1)
        self.now, self.ledger = self.end, Ledger(store, lambda: self.now)
        self.gallery, self.revisions = Gallery(artifacts, self.ledger), itertools.count(1)

    def live(self, weeks):
        self.now = self.end - weeks * 7 * DAY
        self.settle_in()
        for week in reversed(range(weeks)):
            self.dice, self.now = random.Random(week), self.end - (week + 1) * 7 * DAY
            self.week(week, first=week == weeks - 1)
            left = (weeks - week) * WEEK_EVENTS - self.ledger.store.position()
            for _ in range(left):
                self.now += 20
                self.ledger.arrange(self.check())
        self.rest()

    def rest(self):
        for routine in self.ledger.routines.all():
            look = Look(self.end, self.end, self.end + DAY)
            self.ledger.routines.jot(replace(routine, look=look))

    def settle_in(self):
        yearly = Timing(Every(3650 * DAY, int(self.end) + DAY), "UTC")
        hourly = Timing(Every(3600, 0), "UTC")
        probe = r.Probe("page_price", f'{{"url":"{self.site}/item"}}')
        watch = r.Terms("watch", "Price of the bicycle", hourly, probe=probe)
        briefing = r.Terms("schedule", "Morning briefing", yearly, "Sum up my day.")
        review = r.Terms("schedule", "Review", yearly, "Review the goal.")
        grant = Grant("grant", Scope("mail_send", Effect.OUTWARD, "ann@school.test"), Lasts.ALWAYS)
        self.ledger.arrange(
            a.SettingChanged("name", "Sam"),
            a.SettingChanged("zone", "UTC"),
            a.Granted(grant.id, grant),
            *(r.Made(f"watch{k}", "main", body=watch) for k in range(_WATCHES)),
            r.Made(SCHEDULE, "main", body=briefing),
            g.Set(GOAL, "main", body=g.Aim("Run ten kilometres")),
            r.Made("review", "main", serves=ANY_GOAL + GOAL, body=review),
            g.Served(GOAL, "review", "review"),
            g.Planned(GOAL, "", body=g.Plan(self.text(60))),
        )

    def week(self, week, first):
        for number in range(ERRANDS):
            self.turn(week, number, first)

    def turn(self, week, number, first):
        self.now += 9000
        task, rare = f"w{week}e{number}", f" {RARE}" * (first and number < 3)
        chat = "main" if number % 3 == 2 else f"w{week}c{number}"
        waits = not week and number >= ERRANDS - _CARDS
        steps = self.sending(task, waits) if waits or number % 10 == 0 else []
        steps = steps or (self.reading(task) if number % 10 == 5 else [])
        self.errand(task, chat, f"Please see to the {self.text(8)}{rare}", steps, waits)
        self.ledger.arrange(*(self.check() for _ in range(2)))
        if number < _NOTICES:
            key, words = f"w{week}n{number}", n.Words("The price fell.", self.text(12))
            news = n.Queued(key, "main", "news", routine=WATCH, body=words)
            self.ledger.arrange(news, *[n.Seen(key)] * (bool(week) or number < _NOTICES - 5))
        if number % 8 == 7:
            self.errand(f"{task}r", "main", "Sum up my day.", [], routine=SCHEDULE)
            self.ledger.arrange(
                r.RunStarted(SCHEDULE, f"{task}r"),
                r.RunEnded(SCHEDULE, f"{task}r", "completed"),
            )
        if number < _PROGRESS:
            self.ledger.arrange(g.Progressed(GOAL, "owner", body=g.Progress(self.text(10))))
        if number < _MEMORIES:
            fact = Fact(self.text(12))
            self.ledger.arrange(Remembered(f"w{week}m{number}", task=task, body=fact))
        if number < _NOTES:
            self.publish(f"w{week}a{number}", 1, "markdown", task, on_disk=not week)
        if number < _REVISIONS:
            self.publish(PAGE, next(self.revisions), "page", task, on_disk=not week)

    def publish(self, key, number, kind, task, on_disk):
        text = "\n\n".join(self.text(30) for _ in range(10))
        edition = Edition(f"{self.text(3)}, {COMMON}", "file", len(text))
        self.ledger.arrange(
            Published(key, number, kind, "main", f"{task}.1", "artifact_make", body=edition),
            Verified(key, number, "verified", body=(Test("opens", True),)),
        )
        files = self.gallery.made(key, number) / "file", self.gallery.seen(key, number) / TEXT
        for path in files * on_disk:
            path.parent.mkdir(parents=True)
            path.write_text(text)

    def errand(self, task, chat, text, steps, waits=False, routine=""):
        answer = self.text(60)
        ending = [] if waits else [self.reply(Turn(answer)), e.Ended("completed", answer)]
        opened = e.Opened(chat, Budget(50, Decimal(1)), body=e.Request(text), routine=routine)
        self.ledger.open(task, opened, *steps, *ending)

    def reading(self, task):
        urls = [f"https://{self.dice.choice(WORDS)}.test/{k}" for k in range(3)]
        return [
            event
            for k, url in enumerate(urls, start=1)
            for event in self.call(f"{task}.{k}", "web_fetch", Effect.VISIT, f"Open {url}", url)
        ]

    def sending(self, task, waits):
        op, to, body = f"{task}.2", "ann@school.test", (("Body", self.text(50)),)
        action = Action(f"Send mail to {to}", (to,), body)
        proposal = proposed(op, "mail_send", "{}", action, Effect.OUTWARD)
        item = e.CardItem(op, action.summary, body, (e.Destination(to, "you typed it"),), "", ())
        face, remind_at = e.CardFace("Please send it.", (item,)), self.end + DAY
        asking = [
            *self.call(f"{task}.1", "mail_search", Effect.READ, "Search mail", labels=_MAIL),
            self.reply(Turn("", (Call("1", "mail_send", "{}"),))),
            proposal,
            e.Decided(op, "ask", "outward", body="It goes to someone else."),
            e.CardOpened(f"{task}.c1", (op,), "digest", (Lasts.ONCE,), remind_at, body=face),
        ]
        sent = [
            e.Approved(op, proposal.digest),
            e.Started(op),
            e.Done(op, CLEAN, e.Report("Sent.")),
        ]
        return asking if waits else asking + sent

    def call(self, op, tool, effect, summary, *to, labels=UNTRUSTED):
        return [
            self.reply(Turn("", (Call("1", tool, "{}"),))),
            proposed(op, tool, "{}", Action(summary, to), effect),
            e.Decided(op, "allow", "inside", body="It only reads."),
            e.Started(op),
            e.Done(op, labels, e.Report(self.text(400))),
        ]

    def reply(self, turn):
        used, cost = Usage(input=3000, output=200), Decimal("0.004")
        return e.Replied("openai:scripted", 1, len(turn.calls), used, cost, e.Exchange(turn))

    def check(self):
        price = Decimal(self.dice.randint(400, 600))
        found = r.Found(Reading(f"{price} EUR", price, "EUR"))
        return r.Checked(f"watch{int(self.dice.random() < 0.1)}", UNTRUSTED, found)

    def text(self, words):
        return " ".join(self.dice.choices(WORDS, k=words))


def build(home, events, site):
    home.mkdir(mode=0o700, parents=True)
    with contextlib.closing(Store(home / "ledger.db")) as store:
        Life(store, site, home / "artifacts").live(events // WEEK_EVENTS)
        assert store.position() == events
