"""What the screens know of a task: what they have yet to see, their hits, and the owner's yeses."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from errandry.core import events as e
from errandry.core.hits import Hit

KEPT_PAGES = 10


class Unscreened(NamedTuple):
    """Outside text that the event `seq` has brought, and that no model has been shown yet."""

    seq: int
    report: e.Report


@dataclass
class Suspicion:
    """A yes on a card answers the hits that it showed, but for sends only where that one went.

    `pages` are the latest web pages and search results, as the model was shown them. `opinions` are
    the second model's answers, by operation. One that was erased is asked for again.
    """

    waiting: list[Unscreened] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    pages: deque[str] = field(default_factory=lambda: deque(maxlen=KEPT_PAGES))
    opinions: dict[str, tuple[Hit, ...]] = field(default_factory=dict)
    _answered: dict[str, int] = field(default_factory=dict)  # place, or "" -> how many of `hits`
    _released: set[tuple[str, str]] = field(default_factory=set)  # (place, personal data)
    _shown: dict[str, e.CardItem] = field(default_factory=dict)

    def unanswered(self, sent_to: Sequence[str] = ("",)) -> list[Hit]:
        return self.hits[min(self._answered.get(place_of(to), 0) for to in sent_to or [""]) :]

    def is_released(self, hit: Hit, sent_to: Sequence[str]) -> bool:
        return all((place_of(to), hit.quote) in self._released for to in sent_to or [""])

    def expect(self, seq: int, report: e.Report) -> None:
        if report.text or report.images or report.hits:
            self.waiting.append(Unscreened(seq, report))

    def apply(self, seq: int, event: e.TaskEvent) -> None:
        match event:
            case e.Opened(body=e.Request() as request):
                self.expect(seq, e.Report("", source=request.title, hits=request.hits))
                for note in request.notes:
                    self.expect(seq, e.Report(note.quote, source=note.source, images=note.images))
            case e.Supplied() if event.body and event.labels.untrusted:
                self.expect(seq, e.Report(event.body.quote, source=event.body.source))
            case e.Done(body=e.Report() as report) if report.links_are:
                self.pages.append(report.excerpt or report.text)
            case e.Screened() if event.call:
                if event.body is not None:
                    self.opinions[event.call] = event.body
            case e.Screened():
                self.hits += event.body or ()
                self._pass(event.until)
            case e.Replied() if not event.hook:
                self._pass(event.seen)
            case e.CardOpened(body=e.CardFace() as face):
                self._shown |= {item.op: item for item in face.items if item.hits}
            case e.Approved() if item := self._shown.pop(event.op, None):
                for place in ("", *(place_of(to.address) for to in item.destinations)):
                    self._answered[place] = max(item.heard, self._answered.get(place, 0))
                places = [place_of(to.address) for to in item.destinations] or [""]
                self._released |= {(place, hit.quote) for place in places for hit in item.hits}
            case e.Declined() | e.Edited() | e.Failed():
                self._shown.pop(event.op, None)

    def _pass(self, seq: int) -> None:
        self.waiting = [one for one in self.waiting if one.seq > seq]


def place_of(destination: str) -> str:
    """A person, or a URL's site."""
    return "/".join(destination.split("/", 3)[:3]) if "://" in destination else destination
