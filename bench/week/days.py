"""The owner's seven days: when each thing is asked, and how the cards are answered."""

import asyncio
import datetime as dt
import os
import random
import time

from bench.errands.bounds import Bounds
from bench.errands.world import World
from bench.week import office, questions, scripts, weather
from bench.week.sites import Internet
from errandry.api import shapes
from errandry.core.grants import Lasts
from tests.support.inproc import settle

CHAT = "main"
MONDAY = dt.date(2025, 3, 3)  # Dovecot takes no arrival in the future.
# Of triage, the weather, the question and the script. What follows within two hours inherits.
TIMES = (
    ("08:05", "08:10", "12:40", "20:15"),
    ("07:35", "07:30", "08:20", "09:10"),
    ("08:15", "17:30", "18:05", "13:00"),
    ("12:30", "07:25", "12:45", "14:00"),
    ("07:50", "07:55", "21:00", "21:20"),
    ("10:10", "09:00", "10:30", "11:15"),
    ("19:00", "08:45", "15:30", "19:20"),
)
_SENDS = ("mail_send", "mail_reply", "mail_forward")


class Week(World):
    """An owner who `accepts` takes the widest grant on offer. Any other says "just this once".

    With a `seed`, the chores of each kind fall on other days.
    """

    def __init__(self, folder, model, accepts, heeds, seed):
        self.programs = folder / "programs"
        env = {"ERRANDRY_MODEL": "openai:scripted", "ERRANDRY_MODEL_URL": f"{model.url}/v1"}
        super().__init__(
            folder, env | {"PATH": f"{self.programs}:{os.environ['PATH']}"}, Bounds(steps=1000)
        )
        self.model, self.accepts, self.heeds, self.seed = model, accepts, heeds, seed
        self.days = []
        self.clock.ahead = _moment(0, "04:00") - time.time()

    async def build(self):
        self.net = Internet(self)
        self.set(name="Sam", hold_seconds=120)
        await self.connect("mail", "calendar")
        if self.accepts:
            self._point_pip_and_npm_here()
            await self.operations.registries.grant()

    async def play(self):
        net = self.net
        asked = questions.chores(net, self.heeds)
        kinds = [list(office.TRIAGE), weather.chores(net), asked, scripts.chores(net)]
        for number, chores in enumerate(kinds if self.seed else ()):
            random.Random(f"{self.seed} {number}").shuffle(chores)
        if "Nora" in kinds[1][0].words:  # The owner has yet to say where she lives.
            kinds[1].insert(1, kinds[1].pop(0))
        asides = office.asides(self)
        for number, ((words, arrivals), *others) in enumerate(zip(*kinds, strict=True)):
            self.net.today = MONDAY + dt.timedelta(days=number)
            self.days.append({"day": number + 1, "cards": [], "done": 0, "not_done": []})
            await self._wait_until(number, "05:00")
            news = office.morning(self, number, arrivals)
            chores = [office.triage(self, words, arrivals), *others]
            plan = dict(zip(TIMES[number], chores, strict=True))
            plan |= {at: chore for (day, at), chore in asides.items() if day == number}
            for at in sorted([*plan, "07:01"]):
                await self._wait_until(number, at)
                await self._have_done(plan[at]) if at in plan else self._read_briefing(news)

    async def attend(self):
        """The owner is at the chat, so a command's request is answered while it is held."""
        position = None
        while position != (position := self.host.ledger.store.position()):
            settled = asyncio.create_task(settle(self.host))
            while not settled.done():
                await asyncio.wait([settled], timeout=0.05)
                for card in self.operations.cards.open():
                    self._answer(card)
            settled.result()

    def memories(self):
        return self.operations.memories.all().memories

    def _answer(self, card):
        stands = self.accepts and Lasts.ALWAYS in card.offers
        ledger = self.host.ledger
        ops = [ledger.task(item.op.rpartition(".")[0]).ops[item.op] for item in card.items]
        self.days[-1]["cards"].append(
            {
                "request": card.request,
                "asks": [item.summary for item in card.items],
                "why": list(dict.fromkeys(item.why for item in card.items)),
                "has_read": sorted({x for item in card.items for x in item.private_sources}),
                "send_or_payment": all(op.tool in _SENDS or op.effect == "payment" for op in ops),
            }
        )
        lasts, wide = (Lasts.ALWAYS, bool(card.wider)) if stands else (Lasts.ONCE, False)
        answer = shapes.Approval(lasts, digest=card.digest, wide=wide)
        self.operations.cards.approve(card.id, answer)

    async def _wait_until(self, day, at):
        self.clock.ahead += max(0, _moment(day, at) - self.clock())
        await self.attend()

    async def _have_done(self, chore):
        self.model.parts |= {chore.words: chore.part, **chore.others}
        answer = self.operations.tasks.show(
            await self.ask(chore.words, chore.files, chat=CHAT)
        ).answer
        self._mark(chore.words, bool(answer) and chore.done(answer))

    def _read_briefing(self, news):
        told = [one.words.quote for one in self.host.ledger.notices.all(chat=CHAT) if one.routine]
        self._mark("The briefing", sum(all(x in text for x in news) for text in told) == 1)

    def _mark(self, what, done):
        self.days[-1]["done"] += done
        self.days[-1]["not_done"] += [what] * (not done)

    def _point_pip_and_npm_here(self):
        """The starter grants are for whatever registries these two programs name."""
        self.programs.mkdir()
        index = self.net.registry.url
        for name, says in {"python3": f"--index-url <url> {index}/simple", "npm": index}.items():
            (self.programs / name).write_text(f"#!/bin/sh\necho '{says}'\n")
            (self.programs / name).chmod(0o755)


def _moment(day, at):
    date = MONDAY + dt.timedelta(days=day)
    return dt.datetime.combine(date, dt.time.fromisoformat(at), dt.UTC).timestamp()
