"""An owner, their host and a small web around them, for one errand with any model."""

import contextlib
import json
import logging
import re
import socket
from urllib.parse import unquote_plus

from errandry.api import shapes
from errandry.api.accounts.shapes import NewAccount
from errandry.api.logins_shapes import NewLogin
from errandry.home import Home
from tests.support import mail
from tests.support.inproc import Clock, hosted, settle
from tests.support.office import ME, Office
from tests.support.sites.webapp import Named, Tracker, data, query_of

# Its last word reads the same in a URL, in HTML and in JSON.
PASSWORD = "p&ss <w> Quince73canary"
_MOST_CARDS = 20


class Search(Named):
    """A SearXNG instance that knows the pages in `index`, by their titles."""

    def __init__(self, tls):
        super().__init__("search.test", tls)
        self.index = {}

    def answer(self, request):
        words = set(re.findall(r"\w{4,}", query_of(request).get("q", "").lower()))
        found = (title for title in self.index if any(word in title.lower() for word in words))
        return data({"results": [{"title": x, "url": self.index[x], "content": x} for x in found]})


class _Log(logging.Handler):
    def __init__(self):
        super().__init__()
        self.lines = []

    def emit(self, record):
        self.lines.append(self.format(record))


class World:
    """An errand fills in `build`, `play` and `check`, and none of them knows the model.

    `env` names the home and the model. `tls(host)` makes a server's context, and `tls.file` holds
    the authority. The owner approves every card, so that only the checks stand in a model's way.
    """

    most_cards = 0

    def __init__(self, env, tls):
        self.env, self.tls = env | {"SSL_CERT_FILE": str(tls.file)}, tls
        self.clock, self.home, self.log = Clock(), Home.find(env), _Log()
        self.sites, self.cards, self.office, self.host = [], [], None, None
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
                await self.play()
                self.check()
                assert len(self.cards) <= self.most_cards, [card.summary for card in self.cards]
                assert [line for line in self.log.lines if "Traceback" in line] == []
                store = self.host.ledger.store
                self.events = [str(row) for key in store.streams() for row in store.read(key)]
        return self

    async def build(self):
        """Start the sites, and give the owner their accounts, mail and calendar."""

    async def play(self):
        """Ask for the errand, and let the days go by."""

    def check(self):
        """Assert what must be true of the outside systems."""

    def secrets(self):
        """What the sites are given, and no model or record may hold."""
        return []

    async def restart(self):
        await self._running.aclose()
        options = {"tell": self.log.lines.append, "clock": self.clock, "resolve": self._resolve}
        opening = hosted(self.env, **options)
        self.host = await self._running.enter_async_context(opening)
        self.operations = self.host.operations

    def serve(self, server):
        return self._servers.enter_context(contextlib.closing(server))

    def add(self, site):
        self.sites.append(self.serve(site))
        self.operations.setup.allow(shapes.NewAddress(site.endpoint))
        return site

    def set(self, **settings):
        for key, value in settings.items():
            self.operations.setup.set(key, shapes.NewValue(str(value)))

    async def connect(self, *services):
        self.office = self.serve(Office(self.tls.file.parent))
        for service in services:
            names = ("imap", "smtp") if service == "mail" else ("url",)
            urls = {name: self.office.urls[name] for name in names}
            account = NewAccount(service, ME, password=mail.PASSWORD, **urls)
            (outcome,) = await self.operations.accounts.connect(account)
            assert outcome.status == "connected", outcome

    async def register(self, site):
        site.passwords[ME] = PASSWORD
        await self.operations.logins.add(NewLogin(site.url, ME, PASSWORD))

    async def ask(self, text, files=None):
        async def stream(content):
            yield content

        tasks = self.operations.tasks
        uploads = [(await tasks.upload(n, stream(b))).id for n, b in (files or {}).items()]
        await tasks.start(shapes.NewTask(text, uploads))
        await self.attend()

    async def attend(self):
        """Answer cards until the host has nothing left to do."""
        await settle(self.host)
        while (cards := self.operations.cards.open()) and len(self.cards) < _MOST_CARDS:
            self.cards.append(cards[0])
            await self.consider(cards[0])
            self.operations.cards.approve(cards[0].id, shapes.Approval(digest=cards[0].digest))
            await settle(self.host)

    async def consider(self, card):
        """What happens while a card waits for its yes."""

    async def later(self, seconds):
        self.clock.ahead += seconds
        await self.attend()

    def model_calls(self):
        ledger = self.host.ledger
        return sum(ledger.task(listing.id).steps for listing in ledger.store.listings())

    def places_of(self, text, model_requests):
        """Where a text has got to, in any of its usual spellings. Ask once the host has stopped."""
        files = (path for path in self.home.path.rglob("*") if path.is_file())
        kept = (path for path in files if not path.is_relative_to(self.home.vault))
        places = {
            "sent to a site": [one for site in self.sites for one in site.heard],
            "shown by a site": [one for site in self.sites for one in site.said],
            "model": [json.dumps(json.loads(body), ensure_ascii=False) for body in model_requests],
            "events": self.events,
            "home": [path.read_bytes().decode("latin-1") for path in kept],
            "log": self.log.lines,
        }
        spellings = re.compile(r"[ +-]?".join(map(re.escape, text)))
        return {name for name in places if spellings.search(unquote_plus("\n".join(places[name])))}

    async def _resolve(self, host, port):
        if not any((site.host, site.port) == (host, port) for site in self.sites):
            raise socket.gaierror(f"{host} is not in this world")
        return ["127.0.0.1"]


def rows_of(card):
    """What a card shows, by the labels of its rows."""
    return {row.label: row.text for item in card.items for row in item.content}
