"""The refs of a browser. One means the same element for as long as that lasts, and then none."""

from typing import NamedTuple

from errandry.browser.sight.tree import Node, Tree
from errandry.core.browsing.sights import Bookmark
from errandry.core.browsing.steps import Place

_MOST_KEPT = 20_000
_MOST_BOOKMARKED = 1000


class Target(NamedTuple):
    """A node, or all that follows from one `piece` of it `onwards`."""

    identity: tuple[str, int, int]
    piece: int = 0
    onwards: bool = False


class Refs:
    def __init__(self) -> None:
        self._given = 0
        self._refs: dict[Target, str] = {}
        self._targets: dict[str, Target] = {}
        self._places: dict[str, Place] = {}
        self._inherited: dict[Place, str] = {}

    def name(self, tree: Tree, node: Node, piece: int = 0, onwards: bool = False) -> str:
        target = Target(node.identity, piece, onwards)
        if target not in self._refs:
            self._given += 1
            self._bind(f"e{self._given}", target)
        if not onwards and node in tree.places:
            self._places[self._refs[target]] = tree.places[node]
        return self._refs[target]

    def target(self, ref: str) -> Target | None:
        return self._targets.get(ref)

    def meet(self, tree: Tree) -> None:
        """Bring the places up to date, and give an earlier cell's refs to their heirs."""
        self._places = {}
        for node, place in tree.places.items():
            target = Target(node.identity)
            if place in self._inherited:
                self._bind(self._inherited.pop(place), target)
            if ref := self._refs.get(target):
                self._places[ref] = place

    def disinherit(self) -> None:
        """The page that the bookmark was of has been left."""
        self._inherited.clear()

    def bookmark(self) -> Bookmark:
        places = {ref: place for place, ref in self._inherited.items()} | self._places
        latest = sorted(places, key=lambda ref: int(ref[1:]))[-_MOST_BOOKMARKED:]
        return Bookmark(self._given, {ref: places[ref] for ref in latest})

    def load(self, bookmark: Bookmark) -> None:
        self._given = max(self._given, bookmark.refs_given)
        self._inherited = {place: ref for ref, place in bookmark.places.items()}
        for ref in bookmark.places:
            self._unbind(ref)

    def _bind(self, ref: str, target: Target) -> None:
        self._refs[target], self._targets[ref] = ref, target
        if len(self._targets) > _MOST_KEPT:
            self._unbind(next(iter(self._targets)))

    def _unbind(self, ref: str) -> None:
        target = self._targets.pop(ref, None)
        if target and self._refs.get(target) == ref:
            del self._refs[target]
