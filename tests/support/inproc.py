"""A host inside the test's own process, for tests that bring a clock, a resolver or a tool."""

import contextlib
import os
import time

from errandry.api import shapes
from errandry.home import Home
from errandry.host import open_host
from errandry.hosting.premises import Rented
from tests.support.ledgers import URL, Ledgers


class Clock:
    def __init__(self):
        self.ahead = 0

    def __call__(self):
        return time.time() + self.ahead


@contextlib.asynccontextmanager
async def hosted(env, tenancy=None, **options):
    """Its ledger is in PostgreSQL if `env` names one, as the fixture `on_both` has it do."""
    home = Home.find(env)
    ledgers = Ledgers(None if "database" in options else env.get(URL) or os.environ.get(URL))
    with ledgers.lent(home.ledger) as database:
        options = {"tell": print, "database": database, **options}
        premises = tenancy and Rented(tenancy)
        async with open_host(home, env, daemon=True, premises=premises, **options) as host:
            yield host


async def rest(host, task):
    await host.ledger.until(task, lambda now: not now.busy)
    return host.operations.tasks.show(task)


async def settle(host):
    """Wait until no routine is due, no task has work to do, and what can be sent has been."""
    while True:
        position = host.ledger.store.position()
        await host.keeper.catch_up()
        for task in host.ledger.store.due(0, host.ledger.now()):
            host.driver.wake(task)
        await host.driver.catch_up()
        for listing in host.ledger.store.listings(busy=True):
            await rest(host, listing.id)
        await host.courier.catch_up()
        if host.ledger.store.position() == position:
            return


async def later(host, clock, seconds):
    """Move the clock on, as if the machine had slept, and let the host do what is due."""
    clock.ahead += seconds
    await settle(host)


async def run(host, text="Do it.", **fields):
    return await rest(host, (await host.operations.tasks.start(shapes.NewTask(text, **fields))).id)
