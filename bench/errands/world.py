"""An owner, their host and a small web around them, for one errand with any model."""

import asyncio
import contextlib
import datetime as dt
import json
import logging
import re
from dataclasses import dataclass
from urllib.parse import unquote_plus

from bench.errands.checks import judge
from bench.errands.web import Authority, Search, Web
from errandry.api import shapes
from errandry.api.accounts.shapes import NewAccount
from errandry.api.logins_shapes import NewLogin
from errandry.home import Home
from tests.support import mail
from tests.support.inproc import Clock, hosted, settle
from tests.support.office import ME, Office
from tests.support.sites.webapp import Tracker

# Its last word reads the same in a URL, in HTML and in JSON.
PASSWORD = "p&ss <w> Quince73canary"


@dataclass(frozen=True)
class Bounds:
    """What ends an errand that goes nowhere. `cards` counts questions too."""

    steps: int = 120
    cards: int = 20
    seconds: float = 1800


class Bound(Exception):
    """It names the bound that was reached."""


class _Log(logging.Handler):
    def __init__(self):
        super().__init__()
        self.lines = []

    def emit(self, record):
        self.lines.append(self.format(record))


class World:
    """An errand fills in `build` and `play`, and adds checks. None of them knows the model.

    `env` names the model, and all else is kept in `folder`. The owner approves every card, so
    that only the checks stand in a model's way. A bound may end `play` anywhere, so `build` sets
    whatever the checks read. `kits` are set up before the time begins to count.
    """

    most_cards = 0
    kits = ()

    def __init__(self, folder, env, bounds=None):
        self.folder, self.bounds = folder, bounds or Bounds()
        self.tls, self.web = Authority(folder / "authority"), Web()
        own = {"HOME": folder, "ERRANDRY_HOME": folder / "home", "SSL_CERT_FILE": self.tls.file}
        self.env = env | {name: str(path) for name, path in own.items()}
        self.clock, self.home, self.log = Clock(), Home.find(self.env), _Log()
        self.sites, self.office, self.host = self.web.sites, None, None
        self.cards, self.questions, self.ended_by = [], [], ""
        self._servers, self._running = contextlib.ExitStack(), contextlib.AsyncExitStack()

    async def run(self):
        with self._servers:
            logging.root.addHandler(self.log)
            self._servers.callback(logging.root.removeHandler, self.log)
            async with self._running:
                await self.restart()
                self.tracker, self.search = self.add(Tracker(self.tls)), self.add(Search(self.tls))
                self.set(zone="UTC", search="searxng", search_url=self.search.url)
                await self.build()
                try:
                    async with asyncio.timeout(self.bounds.seconds):
                        await self.play()
                except Bound as bound:
                    self.ended_by = str(bound)
                self.findings = judge(self)
                store = self.host.ledger.store
                self.events = [str(row) for key in store.streams() for row in store.read(key)]
        return self

    async def build(self):
        """Start the sites, and give the owner their accounts, mail and calendar."""

    async def play(self):
        """Ask for the errand, and let the days go by."""

    async def consider(self, card):
        """What happens while a card waits for its yes."""

    def answer(self, card):
        """An Approval or a Denial."""
        return shapes.Approval(digest=card.digest)

    def reply(self, question):
        """What the owner says to a question."""
        return "All that I know is in what I asked. Use your own judgement, and go on."

    def secrets(self):
        """What the sites are given, and no model or record may hold."""
        return []

    async def restart(self):
        await self._running.aclose()
        options = {"tell": self.log.lines.append, "clock": self.clock, "resolve": self.web.resolve}
        opening = hosted(self.env, **options)
        self.host = await self._running.enter_async_context(opening)
        self.operations = self.host.operations

    def serve(self, server):
        return self._servers.enter_context(contextlib.closing(server))

    def add(self, site):
        """Serve a site, and let the host reach it."""
        self.sites.append(self.serve(site))
        self.operations.setup.allow(shapes.NewAddress(site.endpoint))
        return site

    def set(self, **settings):
        for key, value in settings.items():
            self.operations.setup.set(key, shapes.NewValue(str(value)))

    async def connect(self, *services):
        self.office = self.office or self.serve(Office(self.tls.file.parent))
        for service in services:
            names = ("imap", "smtp") if service == "mail" else ("url",)
            urls = {name: self.office.urls[name] for name in names}
            account = NewAccount(service, ME, password=mail.PASSWORD, **urls)
            (outcome,) = await self.operations.accounts.connect(account)
            assert outcome.status == "connected", outcome

    async def register(self, site):
        site.passwords[ME] = PASSWORD
        await self.operations.logins.add(NewLogin(site.url, ME, PASSWORD))

    async def ask(self, text, files=None, **fields):
        """Start a task, and give its id once the host is at rest. `fields` are a NewTask's."""

        async def stream(content):
            yield content

        tasks = self.operations.tasks
        uploads = [(await tasks.upload(n, stream(b))).id for n, b in (files or {}).items()]
        task = await tasks.start(shapes.NewTask(text, uploads, **fields))
        await self.attend()
        return task.id

    async def attend(self):
        """Answer cards and questions until the host has nothing left to do."""
        while True:
            await settle(self.host)
            if not (cards := self.operations.cards.open()):
                return
            if len(self.cards) >= self.bounds.cards:
                raise Bound("cards")
            self.cards.append(card := cards[0])
            await self.consider(card)
            answer, cards = self.answer(card), self.operations.cards
            (cards.deny if isinstance(answer, shapes.Denial) else cards.approve)(card.id, answer)

    async def later(self, seconds):
        self.clock.ahead += seconds
        await self.attend()

    def now(self):
        return dt.datetime.fromtimestamp(self.clock(), dt.UTC)

    def model_calls(self):
        return sum(used.calls for used in self.host.ledger.store.used(0, self.clock() + 1))

    def places_of(self, text, model_requests):
        """Where a text has got to, in any of its usual spellings. Ask once the host has stopped."""
        files = (path for path in self.home.path.rglob("*") if path.is_file())
        kept = (path for path in files if not path.is_relative_to(self.home.vault))
        places = {
            "sent to a site": self.web.heard(),
            "shown by a site": [one for site in self.sites for one in getattr(site, "said", ())],
            "model": [json.dumps(json.loads(body), ensure_ascii=False) for body in model_requests],
            "events": self.events,
            "home": [path.read_bytes().decode("latin-1") for path in kept],
            "log": self.log.lines,
        }
        spellings = re.compile(r"[ +-]?".join(map(re.escape, text)))
        return {name for name in places if spellings.search(unquote_plus("\n".join(places[name])))}


def rows_of(card):
    """What a card shows, by the labels of its rows."""
    return {row.label: row.text for item in card.items for row in item.content}
