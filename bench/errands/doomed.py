"""A world's host and owner in a process of their own, so that they can be killed.

It reads its orders as one line of JSON, and prints a line for each card and question. Once the
errand is at rest it prints why, and waits to be killed or for its parent to go.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

import msgspec

from bench.errands.bounds import Bounds
from bench.errands.world import World

_SERVER_SECONDS = 2


class Doomed(World):
    async def consider(self, card):
        _tell("card", card)
        # Only now, or a slow moment would time out one of the reads before it.
        if any("@" in to.address for item in card.items for to in item.destinations):
            self.set(server_seconds=_SERVER_SECONDS)

    def reply(self, question):
        _tell("question", question)
        return super().reply(question)


def _tell(kind, value):
    print(msgspec.json.encode([kind, value]).decode(), flush=True)


async def main(folder, env, bounds, names, text):
    world = Doomed(Path(folder), env, Bounds(**bounds))
    world.web.names = set(names)
    async with world.opened():
        async with world.fuse.lit():
            await world.ask(text)
            if not world.cards:
                await world.go_ahead("Yes, send it.")
        _tell("rest", world.fuse.blown)
        sys.stdin.read()  # This holds the host still too.


if __name__ == "__main__":
    logging.basicConfig()
    asyncio.run(main(**json.loads(sys.stdin.readline())))
