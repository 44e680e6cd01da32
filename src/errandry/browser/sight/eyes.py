"""The one way to look at the pages of a browser. It holds their refs and the known secrets."""

from collections.abc import Iterable
from typing import Self, TypeVar
from weakref import WeakKeyDictionary

import msgspec
from playwright.async_api import Frame, Page, Playwright

from errandry.browser.sight import copies, folding, telling, world
from errandry.browser.sight.element import Element
from errandry.browser.sight.lines import Line, lines_of
from errandry.browser.sight.refs import Refs, Target
from errandry.browser.sight.secrets import Secrets
from errandry.browser.sight.tree import Node, Tree, descend, read_tree
from errandry.core.browsing.sights import Bookmark
from errandry.core.browsing.steps import Place
from errandry.core.errors import ToolError
from errandry.core.hits import Hit
from errandry.core.quoting import named
from errandry.formats.unseen import MAX_CHARS
from errandry.screens.orders import hidden_orders, orders_in

T = TypeVar("T")

_TEXT = "(sight, root) => root ? sight.text(root) : ''"
_WRITTEN = """(sight, _, most) => {
    const parts = [], roots = [document], prose = ["alt", "title", "aria-label", "content"];
    for (const root of roots) {
        const walker = document.createTreeWalker(root);
        for (let node; node = walker.nextNode();) {
            if (node instanceof Element) {
                parts.push(...prose.map((name) => Element.prototype.getAttribute.call(node, name)));
                if (node.shadowRoot instanceof ShadowRoot) roots.push(node.shadowRoot);
            } else if (!["script", "style"].includes(node.parentNode.localName)) {
                parts.push(node.nodeValue?.trim());
            }
        }
    }
    return parts.filter(Boolean).join("\\n").slice(0, most);
}"""
_DESCRIPTION = """(sight, element) =>
    [sight.document, origin, sight.role(element) || "element", sight.name(element)]"""
_FOCUS = """(sight) => {
    let element = document.activeElement;
    while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
    const none = !element || element === document.body && !element.isContentEditable;
    return none ? [0, false] : [sight.handle(element), element.matches("iframe, frame")];
}"""


class Eyes:
    """All text that it gives is scrubbed. A page that is gone or does not answer is a ToolError.

    Chromium runs no script in a tab whose navigation is pending, so nothing can be seen meanwhile.
    """

    def __init__(self) -> None:
        self._refs, self._secrets = Refs(), Secrets()
        self._told: WeakKeyDictionary[Page, telling.Told] = WeakKeyDictionary()

    @classmethod
    async def open(cls, playwright: Playwright) -> Self:
        """Call it before the first page is made."""
        await world.register(playwright)
        return cls()

    async def snapshot(self, page: Page, ref: str = "") -> str:
        """The page with its long parts folded, or the part that `ref` names, opened."""
        tree = await self._look(page.main_frame)
        if not ref:
            return self._whole(page, tree, lines_of(tree.root))
        target, node = self._live(tree, ref)
        part = _part(lines_of(tree.root, full=node), node, target)
        every = [line for one in part for line in one.worded()]
        shown = set(folding.first(every, folding.READING_ROOM))
        text = folding.folded(part, shown, self._naming(tree))
        self._note(page, shown)
        return text

    async def changes(self, page: Page) -> str:
        """What differs from the last look: nothing, some lines, or the whole if that is most."""
        tree = await self._look(page.main_frame)
        top, told = lines_of(tree.root), self._told.get(page)
        if told and told.document == tree.root.document:
            lines = top.worded()
            if (text := telling.changes(told, lines, self._naming(tree))) is not None:
                told.lines = lines
                return text
        return self._whole(page, tree, top)

    async def find(self, page: Page, words: str) -> str:
        """The lines that hold the words, folded or not, with their neighbours. Or nothing."""
        if not words.strip():
            raise ToolError("There are no words to look for. Give some.")
        tree = await self._look(page.main_frame)
        rows = telling.found(lines_of(tree.root).worded(), words, self._naming(tree))
        self._note(page, [line for line, _ in rows if line])
        return "\n".join(text for _, text in rows)

    async def text(self, where: Page | Frame) -> str:
        """All that a person can read there, a block to a line. That of its frames comes last."""
        frame = where.main_frame if isinstance(where, Page) else where
        texts = [await world.ask(frame, _TEXT, str)]
        if frame.child_frames:
            tree = await read_tree(frame, self._secrets)
            inner = (node for node in tree.places if node.document != tree.root.document)
            texts += [node.name for node in inner if node.role == "text" or node.works]
        return self.scrub("\n".join(filter(None, texts)))

    async def hidden_orders(self, page: Page) -> tuple[Hit, ...]:
        """Those in the page's own document that a person does not see."""
        raw = await world.ask(page.main_frame, _WRITTEN, str, MAX_CHARS)
        if not (found := orders_in(raw)):
            return ()
        # Scrubbing takes out the invisible characters that these are made of.
        smuggled = [Hit(one.kind, self.scrub(one.quote)) for one in found if one.kind == "smuggled"]
        return (*smuggled, *hidden_orders(self.scrub(raw), await self.text(page)))

    async def resolve(self, page: Page, ref: str = "", place: Place | None = None) -> Element:
        """The element of a live ref, or else the one at the place."""
        tree = await self._look(page.main_frame)
        try:
            return self._element(tree, self._live(tree, ref)[1])
        except ToolError:
            if place is None:
                raise
        for node, its in tree.places.items():
            if its == place:
                return self._element(tree, node)
        raise ToolError(f"The page has no {place.role} {named(place.name, 80)} now. Read it again.")

    async def focused(self, page: Page) -> Element | None:
        frame: Frame | None = page.main_frame
        while frame:
            handle, holds_frame = await world.ask(frame, _FOCUS, tuple[int, bool])
            if not holds_frame:
                return await self.element(frame, handle) if handle else None
            frame = await world.frame_in(frame, handle, world.SECONDS)
        return None

    async def element(self, frame: Frame, handle: int) -> Element:
        """The element that a script has named by `sight.handle`.

        One that no snapshot would show has no ref, and cannot be found again by its place.
        """
        document, origin, role, name = await world.ask(
            frame, _DESCRIPTION, tuple[str, str, str, str], handle=handle
        )
        tree = await self._look(frame.page.main_frame)
        for node in tree.places:
            if node.identity == (document, handle, 0):
                return self._element(tree, node)
        place = Place(origin, role, self.scrub(name)[:110], nth=-1)
        return _located(frame, document, handle, place, "")

    async def frames(self, page: Page) -> list[tuple[Frame, str]]:
        """The frames that a person can see, each with its origin. The page's own is first."""
        tree = await self._look(page.main_frame)
        documents = [node.document for node in descend([tree.root])]
        return [tree.frames[document] for document in dict.fromkeys([*documents, *tree.frames])]

    async def run(
        self,
        where: Element | Frame,
        script: str,
        into: type[T],
        argument: object = None,
        *,
        raw: bool = False,
    ) -> T:
        """Call `(sight, element, argument) => ...` out of the page's reach.

        scripts/sight.js lists what `sight` offers. With `raw`, the result is not scrubbed.
        """
        frame, document, handle = (
            (where.frame, where.document, where.handle)
            if isinstance(where, Element)
            else (where, "", 0)
        )
        result = await world.ask(frame, script, object, argument, document=document, handle=handle)
        return msgspec.convert(result if raw else self._scrubbed(result), into)

    async def mark_secret(self, element: Element) -> None:
        """What this field holds is never shown, whatever the page makes of the field."""
        await self.run(element, "(sight, field) => sight.mark(field)", object)

    def hide(self, secrets: Iterable[str]) -> None:
        """Those of under four characters are left out: mark their fields."""
        self._secrets.add(secrets)
        for told in self._told.values():  # A line that is gone is told once more.
            for line in told.lines:
                line.head, line.tail = self.scrub(line.head), self.scrub(line.tail)

    def scrub(self, text: str) -> str:
        """Without known secrets, card numbers and invisible characters."""
        return self._secrets.scrub(text)

    async def screenshot(self, page: Page) -> bytes:
        """A JPEG of the viewport, with every secret painted over."""
        return await copies.picture(page, self._secrets)

    async def html(self, page: Page) -> str:
        """The page's own document as it is now, less what is hidden. JSON-LD and meta stay."""
        return await copies.markup(page, self._secrets)

    def bookmark(self) -> Bookmark:
        """It has the refs of the page that was last looked at."""
        return self._refs.bookmark()

    def load(self, bookmark: Bookmark) -> None:
        """Its refs go to what is next seen at their places, so load it again after a replay."""
        self._refs.load(bookmark)

    async def _look(self, frame: Frame) -> Tree:
        tree = await read_tree(frame, self._secrets)
        told = self._told.get(frame.page)
        if told and told.lines and told.document != tree.root.document:
            self._refs.disinherit()
        self._refs.meet(tree)
        return tree

    def _naming(self, tree: Tree) -> folding.Naming:
        def name(line: Line, onwards: bool) -> str:
            return self._refs.name(tree, line.node, line.piece if onwards else 0, onwards)

        return name

    def _whole(self, page: Page, tree: Tree, top: Line) -> str:
        shown = folding.chosen(top)
        text = folding.folded(top.children, shown, self._naming(tree))
        keys = set(map(telling.key_of, shown))
        self._told[page] = telling.Told(tree.root.document, top.worded(), keys)
        return text

    def _note(self, page: Page, shown: Iterable[Line]) -> None:
        if told := self._told.get(page):
            told.shown.update(map(telling.key_of, shown))

    def _live(self, tree: Tree, ref: str) -> tuple[Target, Node]:
        if target := self._refs.target(ref):
            for node in tree.places:
                if node.identity == target.identity:
                    return target, node
        raise ToolError(
            f"This page shows nothing with the ref {named(ref, 20)} now. "
            "Read the page again, and use a ref from there, such as e12."
        )

    def _element(self, tree: Tree, node: Node) -> Element:
        frame, ref = tree.frames[node.document][0], self._refs.name(tree, node)
        return _located(frame, node.document, node.handle, tree.places[node], ref)

    def _scrubbed(self, value: object) -> object:
        if isinstance(value, str):
            return self.scrub(value)
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        if isinstance(value, dict):
            return {self.scrub(key): self._scrubbed(item) for key, item in value.items()}
        return value


def _located(frame: Frame, document: str, handle: int, place: Place, ref: str) -> Element:
    surface = world.locate(frame, document, handle, surface=True)
    return Element(
        frame, world.locate(frame, document, handle), surface, handle, place, ref, document
    )


def _part(top: Line, node: Node, target: Target) -> list[Line]:
    for parent in top.every():
        for at, line in enumerate(parent.children):
            if line.node is node and line.piece == target.piece:
                rest = parent.children[at:]
                return rest if target.onwards else [one for one in rest if one.node is node]
    return lines_of(Node("group", children=[node])).children
