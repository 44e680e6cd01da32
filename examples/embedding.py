"""Errandry inside a program, with a tool of the program's own."""

from errandry.embedded import Errandry, tool


@tool(effect="read")
def stock(item: str) -> int:
    """How many of an item the pantry holds."""
    return {"rice": 2, "tea": 14}.get(item, 0)


with Errandry([stock], home="pantry-home") as client:
    task = client.start("How much tea is left?")
    print(client.wait(task).answer)
