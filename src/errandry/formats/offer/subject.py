"""What a page is about: its product's title, and the parts that are about something else."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest

from errandry.formats.offer import words
from errandry.formats.offer.scene import Box, Scene

MAX_TITLE_CHARS = 300
MAX_TITLES = 2_000
_WEIGHT_OF_TAG = {"h1": 0.9, "h2": 0.25, "h3": 0.15, "h4": 0.1}
_NOT_A_TITLE = re.compile(r"breadcrumb|(?<![a-z])logo")
_TILE_CHARS = 700
_NAME_CHARS = 10
_AFTER_NAME_CHARS = 150
_BADGE_CHARS = 25


def likeness(name: str, title: str) -> float:
    """The share of the name that the title repeats, by pairs of letters so that any script does."""
    pairs = _pairs(name)
    return len(pairs & _pairs(title)) / len(pairs) if pairs else 0


def _pairs(text: str) -> set[str]:
    letters = re.sub(r"\W+", " ", text[:MAX_TITLE_CHARS].casefold()).strip()
    return {letters[at : at + 2] for at in range(len(letters) - 1)}


def find_title(scene: Scene, titles: list[str]) -> Box | None:
    """The element that best repeats one of the titles in the page's head."""
    wanted = [pairs for title in titles if (pairs := _pairs(title))]

    def promise(box: Box) -> float:
        pairs = _pairs(scene.text[box.start : box.end])
        alike = max((2 * len(pairs & w) / (len(pairs) + len(w)) for w in wanted), default=0)
        weight = _WEIGHT_OF_TAG.get(box.tag, 0) + 0.2 * bool(words.NAMED_TITLE.search(box.name))
        # Tiles of the same product in other colours repeat the title, but as links, and further on.
        linked = (0.3 if box.tag == "h1" else 0.6) * (box.linked | box.has_link)
        return 1.5 * alike + weight - 0.6 * box.hidden - linked

    def fit(box: Box) -> float:
        aside = any(
            outer.tag in ("nav", "footer") or _NOT_A_TITLE.search(outer.name)
            for outer in box.upward(8)
        )
        return promise(box) - 0.6 * aside

    short = [box for box in scene.boxes if 1 < box.end - box.start <= MAX_TITLE_CHARS]
    short.sort(key=lambda box: (box.tag not in _WEIGHT_OF_TAG, box.linked or box.has_link))
    fitting = [box for box in nlargest(30, short[:MAX_TITLES], key=promise) if fit(box) >= 0.65]
    return max(fitting, key=lambda box: fit(box) - 0.3 * box.start / len(scene.text), default=None)


def _kind(box: Box) -> tuple[Box | None, str, str]:
    return box.parent, box.tag, re.sub(r"\d", "", box.name.partition(" ")[0])


def _are_tiles(row: list[Box]) -> bool:
    first = row[0]
    typical = first.has_link and (first.has_image or first.tag in ("li", "a", "article"))
    return len(row) >= (2 if typical and first.name else 3)


def _lone_tiles(links: list[Box], prices: list[int]) -> Iterator[Box]:
    """Elements that open with a picture and a name, each a link to one page, and then a price."""
    pictures = {(link.href, link.end) for link in links if link.has_image}
    for link in links:
        after = bisect_left(prices, link.start)
        if after == len(prices) or link.end - link.start < _NAME_CHARS:
            continue
        tile = next((box for box in link.upward(5) if box.holds(prices[after])), None)
        if tile is None or tile.end - link.end > _AFTER_NAME_CHARS:
            continue
        if (link.href, link.start) in pictures and link.start - tile.start < _BADGE_CHARS:
            yield tile


def _buy_box(scene: Scene, anchor: int, links: list[Box], prices: list[int]) -> set[Box]:
    """The elements around the first price under the title, that name no other product before it."""
    first = next((at for at in prices if 0 <= anchor <= at), None)
    if first is None or scene.shown_before(first) - scene.shown_before(anchor) > _TILE_CHARS:
        return set()
    naming = (link for link in links if link.has_image or link.end - link.start >= _NAME_CHARS)
    named = max((link.start for link in naming if link.start <= first), default=-1)
    return {box for box in scene.box_at(first).upward(30) if named < box.start}


def _sells(scene: Scene, box: Box) -> bool:
    lines = scene.text[box.start : min(box.end, box.start + _TILE_CHARS)].lower().split("\n")
    return any(words.BUY.search(line) for line in lines)


def _announced(scene: Scene, anchor: int) -> Iterator[Box]:
    """The elements that directly follow a heading such as "You may also like"."""
    ends: set[int] = set()
    for box in scene.boxes:
        if box.start in ends and box.end > box.start and not box.holds(anchor):
            yield box
        elif box.tag in ("h2", "h3", "h4") and anchor < box.start < box.end < box.start + 60:
            said = scene.words(box.start, box.end).lower()
            if words.OTHER_PRODUCTS.search(said) and not (box.has_link or box.linked):
                ends.add(box.end)


def mark_elsewhere(scene: Scene, anchor: int, prices: list[int]) -> None:
    """Mark menus, recommendations and the tiles of other products. None holds the `anchor`."""
    alike: dict[tuple[Box | None, str, str], list[Box]] = defaultdict(list)
    for box in scene.boxes:
        priced = bisect_left(prices, box.start) < bisect_left(prices, box.end)
        leads_away = box.has_link or box.has_image
        if priced and leads_away and box.end - box.start < _TILE_CHARS and not box.holds(anchor):
            alike[_kind(box)].append(box)
    for box in scene.boxes:
        if box.holds(anchor):  # its like are rows or columns of the page's grid
            alike.pop(_kind(box), None)
    links = [box for box in scene.boxes if box.href]
    # The product's own price, delivery and financing can look like a row of tiles.
    own = _buy_box(scene, anchor, links, prices)
    selling = {box for box in own if _sells(scene, box)}
    tiles = {box for row in alike.values() if _are_tiles(row) for box in row}
    tiles -= {box for box in own if not box.has_image or box.tag == "tr"} | selling
    tiles.update(_announced(scene, anchor), _lone_tiles(links, prices))
    for box in scene.boxes:
        if box.parent and not box.holds(anchor):
            box.elsewhere = (
                box.parent.elsewhere
                or box in tiles
                or box.tag in ("nav", "footer")
                or (not (box.priced or box in selling) and _named_elsewhere(box.name))
            )


def _named_elsewhere(name: str) -> bool:
    """A name such as "has-accessories" tells of the product itself."""
    return words.NAMED_ELSEWHERE.search(words.NAMED_STATE.sub("", name)) is not None
