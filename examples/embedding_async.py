"""An async program whose tool changes the world, so that each call waits for a card."""

import asyncio

from errandry.embedded import Errandry, ToolError, tool

outbox: asyncio.Queue[tuple[str, str]] = asyncio.Queue()


@tool(effect="outward", destinations="to", private=False, untrusted=False)
async def send_text(to: str, message: str) -> str:
    """Send a text message to a phone number."""
    if not to.startswith("+"):
        raise ToolError("Give the number with its country code.")
    await outbox.put((to, message))
    return "Queued."


async def main() -> None:
    async with Errandry([send_text], home="texting-home") as client:
        task = await client.start("Tell +15550100 that I will be late.")
        while (task := await client.wait(task)).cards:
            card = task.cards[0]
            if {to.address for item in card.items for to in item.destinations} == {"+15550100"}:
                await client.approve(card)
            else:
                await client.deny(card, "That is not the number.")
        print(task.answer, outbox.qsize())


asyncio.run(main())
