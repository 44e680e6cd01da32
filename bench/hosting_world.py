"""The world of the hosting benchmark: owners whose schedules send a mail or report, and a model."""

import asyncio
import contextlib
import json
import multiprocessing
import re
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from errandry.core.accounts import Account
from errandry.core.arrangements import Connected
from errandry.core.routines.events import Terms
from errandry.core.tenancy import Quota, Tenancy
from errandry.core.timing import Every, Once, Timing
from errandry.core.tool import Effect, Need
from errandry.host import open_host
from errandry.hosting.admin import Admin
from errandry.hosting.directory import Directory
from errandry.hosting.premises import Rented
from errandry.ledger.postgres import Schema
from tests.support.web import Site, call, completion

SCHEDULES, DAY, FIRST_IN = 10, 86400, 10
ERRAND = re.compile(r"(Send the mail|Report on) ([\w-]+/\d+)")
READER = "reader@example.org"


class Model(Site):
    """It sends the mail that its errand names, and again only if the owner says that none went."""

    def __init__(self):
        super().__init__()
        self.steps, self.first_asked = [], {}

    def respond(self, request):
        self.requests.clear()
        asked = request.json
        messages = asked["messages"]
        said = json.dumps([one for one in messages if one["role"] == "user"])
        verb, mail = ERRAND.findall(said)[-1]
        self.steps.append(time.time())
        self.first_asked.setdefault(mail, time.time())
        results = [one["content"] for one in messages if one["role"] == "tool"]
        sends = verb == "Send the mail" and (not results or "did not happen" in results[-1])
        step = call("mail_send", to=[READER], subject=mail, body="Hello.") if sends else "Done."
        return completion(step, len(messages), asked.get("stream"))


def subject_of(envelope):
    return re.search(rb"(?mi)^subject: (\S+)", envelope.data)[1].decode()


def arrived(smtp):
    return Counter(map(subject_of, list(smtp.envelopes)))


def add_owners(terms, smtp_url, names, mails):
    """The daily schedules of each all come due FIRST_IN seconds after they are made."""
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(_add, terms, smtp_url, mails), [names[::2], names[1::2]]))


def add_one_off(directory, name, at):
    """For an idle owner. The shift that follows sets their alarm."""
    owner = directory.get(name)
    asyncio.run(_arrange(directory.cluster, owner, time.time(), {SCHEDULES: Once(at)}, 0))
    directory.change(owner)


def add_owner(directory, smtp_url, name, mails=1, schedules=SCHEDULES, first_in=FIRST_IN):
    admin = Admin(directory)
    owner = admin.begin(name, Quota())
    account = Account("mail", "post", f"{name}@example.org", smtp=smtp_url, login="none")
    now, connected = time.time(), Connected(account.key, account)
    rules = dict.fromkeys(range(schedules), Every(DAY, int(now) + first_in))
    asyncio.run(_arrange(directory.cluster, owner, now, rules, mails, connected))
    admin.admit(owner)


def _add(terms, smtp_url, mails, names):
    with contextlib.closing(Directory(terms)) as directory:
        for name in names:
            add_owner(directory, smtp_url, name, mails)


async def _arrange(terms, owner, now, rules, mails, *events):
    """The clock stands at `now`, or on a slow machine a first time would be over already."""
    opening = open_host(
        owner.home(terms), {}, daemon=False, tell=print, database=Schema(terms.url, owner.schema),
        premises=Rented(Tenancy(owner.name, terms.origin_of(owner.name))), clock=lambda: now,
    )  # fmt: skip
    async with opening as host:
        needs = [Need("mail_send", Effect.OUTWARD, READER, "mail:post")]
        for number, rule in rules.items():
            errand = f"{'Send the mail' if number < mails else 'Report on'} {owner.name}/{number}."
            its = Terms("schedule", errand, Timing(rule, "UTC"), errand)
            events += tuple(host.routines.making(its, "main", needs)[1])
        host.ledger.arrange(*events)
