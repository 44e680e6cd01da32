"""Follow errands side by side, over the network: python streaming.py URL TOKEN_FILE TEXT..."""

import asyncio
import sys
from pathlib import Path

from errandry.client import AsyncClient


async def follow(client: AsyncClient, text: str) -> None:
    task = await client.start(text)
    async for event in client.events(task, timeout=600):
        print(task.id, event.kind, event.status, event.text)


async def main(url: str, token_file: str, *errands: str) -> None:
    client = AsyncClient(url, token=Path(token_file).read_text())
    await asyncio.gather(*(follow(client, text) for text in errands))


asyncio.run(main(*sys.argv[1:]))
