"""Opening an extension's door: the tools that fit best are loaded, and the rest are named."""

import re

from errandry.core.quoting import one_line
from errandry.core.tool import Result
from errandry.engine.desk import TaskDesk
from errandry.engine.extensions.declaring import DOOR, Opening, offered
from errandry.screens.orders import hidden_orders

_MAX_LOADED, _MAX_LOADED_CHARS = 8, 10_000


def open_door(args: Opening, desk: TaskDesk) -> Result:
    tools = offered(desk.ledger.extensions.get(desk.op.tool.removesuffix(DOOR)))
    wanted = _stems(args.query)

    def fit(name: str) -> int:
        by_name, by_words = _stems(tools[name].name), _stems(tools[name].description)
        return 100 * (name in args.query) + 2 * len(wanted & by_name) + len(wanted & by_words)

    loaded, room = list[str](), min(_MAX_LOADED_CHARS, desk.page_size)
    for name in sorted(tools, key=fit, reverse=True)[:_MAX_LOADED]:
        room -= len(tools[name].description) + len(tools[name].schema)
        if loaded and room < 0:
            break
        loaded.append(name)
    desk.load(loaded)
    lines = [f"{name}: {one_line(tools[name].description, 200)}" for name in loaded]
    if rest := [name for name in tools if name not in loaded]:
        lines.append(f"Name one of the others in `query` to load it: {', '.join(rest)}")
    # The model is shown these whole, though not in this result.
    declared = "\n".join(f"{tools[name].description}\n{tools[name].schema}" for name in loaded)
    text = "\n".join(["Now loaded:", *lines])
    return Result(text, hits=hidden_orders(declared, text))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[^\W_]{3,}", text.casefold())} - {"the", "and"}
