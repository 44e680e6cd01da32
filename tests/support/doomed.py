"""Runs one errand as its owner would, and kills itself at the Nth boundary of the journal.

Boundaries lie just before and just after each commit. With N = 0 it sees the errand through.
Each line of input is an N. It forks for each, which saves the imports, and prints one line: the
task as JSON, or null if the fork was killed.
"""

import asyncio
import itertools
import os
import signal
import sys

import msgspec
import sqlalchemy

from errandry.api import shapes
from tests.support import inproc
from tests.support.forks import warm_up


async def main(fatal):
    boundaries, appending = itertools.count(1), []

    def boundary():
        if next(boundaries) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
    def before_commit(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO events"):
            appending.append(True)
            boundary()

    def after_commit(_):
        if appending:
            appending.clear()
            boundary()

    async with inproc.hosted(os.environ) as host:
        with host.ledger.listening(after_commit):
            view = await inproc.run(host, id="errand")
            while view.cards:
                host.operations.cards.approve(view.cards[0].id, shapes.Approval())
                view = await inproc.rest(host, view.id)
    return view


warm_up()
for line in sys.stdin:
    if not os.fork():
        print(msgspec.json.encode(asyncio.run(main(int(line)))).decode(), flush=True)
        os._exit(0)
    if code := os.waitstatus_to_exitcode(os.wait()[1]):
        assert code == -signal.SIGKILL
        print("null", flush=True)
