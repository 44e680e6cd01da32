"""A page as one tree across its frames, with the secrets taken out and a place for each node."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct
from playwright.async_api import Frame

from errandry.browser.sight import world
from errandry.browser.sight.secrets import Secrets
from errandry.core.browsing.steps import Place
from errandry.core.errors import ToolError

MOST_FRAMES = 30
FRAME_SECONDS = 8.0
CUT_SHORT = "The page is too large to be read to its end."

_DEEPEST_FRAME = 3


class Node(Struct, eq=False):
    """A line of text, an element that `works`, or a part of the page that holds others.

    `most` is how much of the name may show. It is `near` if it is in the viewport, and `top` if it
    is the main heading. Parts of one `kind` are made alike. `part` counts the lines of one handle.
    """

    role: str
    name: str = ""
    handle: int = 0
    part: int = 0
    document: str = ""
    works: bool = False
    near: bool = False
    top: bool = False
    most: int = 110
    value: str = ""
    key: str = ""
    kind: str = ""
    states: list[str] = []
    options: list[str] = []
    children: "list[Node]" = []

    @property
    def identity(self) -> tuple[str, int, int]:
        return self.document, self.handle, self.part


class _Outline(Struct):
    document: str
    origin: str
    children: list[Node]
    cut: bool


@dataclass
class Tree:
    """`frames` has the frame and the origin of each document, the page's own first."""

    root: Node = field(default_factory=lambda: Node("group"))
    frames: dict[str, tuple[Frame, str]] = field(default_factory=dict)
    places: dict[Node, Place] = field(default_factory=dict)


def descend(nodes: Iterable[Node]) -> Iterator[Node]:
    """The nodes and all within them, in the order of reading."""
    stack = list(nodes)[::-1]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.children))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


async def read_tree(frame: Frame, secrets: Secrets) -> Tree:
    tree = Tree()
    await _Reading(tree).fill(tree.root, frame, 0)
    nodes = list(descend(tree.root.children))
    _scrub(nodes, secrets)
    dialogs = _take_dialogs(tree.root)
    tree.root.children[:0] = reversed(dialogs)  # The last to be opened is usually on top.
    _place(tree, tree.root, "", Counter())
    return tree


class _Reading:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._frames_left = tree, MOST_FRAMES

    async def fill(self, holder: Node, frame: Frame, depth: int) -> None:
        seconds = FRAME_SECONDS if depth else world.SECONDS
        outline = await world.ask(frame, "(sight) => sight.outline()", _Outline, seconds=seconds)
        self._tree.frames[outline.document] = frame, outline.origin
        holder.name, holder.children = outline.origin, outline.children
        holder.document = holder.document or outline.document
        inner = []
        for node in descend(outline.children):
            node.document = outline.document
            node.near = node.near and (holder.near or not depth)
            if node.role == "frame":
                inner.append(node)
        if outline.cut:
            holder.children.append(Node("note", CUT_SHORT, document=outline.document))
        inner = inner[: self._frames_left if depth < _DEEPEST_FRAME else 0]
        self._frames_left -= len(inner)
        await asyncio.gather(*(self._enter(node, frame, depth + 1) for node in inner))

    async def _enter(self, node: Node, outer: Frame, depth: int) -> None:
        try:
            if frame := await world.frame_in(outer, node.handle, FRAME_SECONDS):
                await self.fill(node, frame, depth)
        except ToolError:
            node.children = [Node("note", "This frame does not answer.", document=node.document)]


def _scrub(nodes: list[Node], secrets: Secrets) -> None:
    named = [node for node in nodes if node.name]
    for node, name in zip(named, secrets.scrub_all([node.name for node in named]), strict=True):
        name = " ".join(name.split())
        node.name = shortened(name, node.most) if node.works else name
    filled = [node for node in nodes if node.value]
    for node, value in zip(filled, secrets.scrub_all([one.value for one in filled]), strict=True):
        node.value = value
    keyed = [node for node in nodes if node.key]
    for node, key in zip(keyed, secrets.scrub_all([one.key for one in keyed], "\0"), strict=True):
        node.key = key[:100]
    for node in nodes:
        if node.options:
            options = secrets.scrub_all(node.options, "\0")
            node.options = [shortened(" ".join(option.split()), 80) for option in options]


def _take_dialogs(node: Node) -> list[Node]:
    """Those of a frame stay in it, under the name of its origin."""
    found = []
    for child in node.children:
        if child.role == "dialog":
            found.append(child)
        elif child.role != "frame":
            found += _take_dialogs(child)
    node.children = [child for child in node.children if child.role != "dialog"]
    return found


def _place(tree: Tree, parent: Node, row: str, counts: Counter[tuple[str, ...]]) -> None:
    """A button in a row is known by the row's first words, so that it is never its neighbour's."""
    for node in parent.children:
        name = node.name[:110] if node.name or node.works else _first_words(node)
        key = f"{node.key} in {row}".strip() if row and row != name[:40] else node.key
        alike = (tree.frames[node.document][1], node.role, name, key)
        tree.places[node] = Place(alike[0], node.role, name, counts[alike], key)
        counts[alike] += 1
        if node.children:
            _place(tree, node, name if node.role in ("row", "item") else row, counts)


def _first_words(node: Node) -> str:
    return next((one.name[:40] for one in descend(node.children) if one.name), "")
