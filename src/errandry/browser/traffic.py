"""Which of a tab's requests are worth waiting for, and which only go on in the background."""

import re
import time
from collections import Counter, deque
from typing import NamedTuple

from playwright.async_api import Request, Response

_SCRIPTED = ("xhr", "fetch")
_AWAITED = (*_SCRIPTED, "document", "script", "stylesheet")
_POLL_SECONDS, _OTHER_SECONDS = 4, 10
_REPEATS, _MOST_KNOWN, _BODIES_KEPT, _BODY_BYTES = 4, 500, 30, 4000


class _Flight(NamedTuple):
    kind: int
    began: float
    patience: float
    answered: bool = False


class Traffic:
    """Long polls, streams and tickers are each waited for once in a document, and then known."""

    def __init__(self) -> None:
        self.stirred, self.gave_up = 0.0, False
        self._sent = deque[bytes](maxlen=_BODIES_KEPT)
        self._flights: dict[Request, _Flight] = {}
        self._counts, self._endless = Counter[int](), set[int]()

    @property
    def navigating(self) -> bool:
        return any(request.is_navigation_request() for request in self._flights)

    def has_carried(self, code: str) -> bool:
        """In this step, whatever marks stand between its characters."""
        wanted = re.sub(rb"\W", b"", code.encode())
        return any(wanted in re.sub(rb"\W", b"", sent) for sent in self._sent)

    def begin_step(self) -> None:
        self._sent.clear()
        self.gave_up = False
        self._flights.clear()
        self._counts.clear()

    def begin_document(self) -> None:
        self._endless.clear()
        self._counts.clear()
        self._flights = {
            one: it for one, it in self._flights.items() if one.is_navigation_request()
        }

    def started(self, request: Request) -> None:
        if request.resource_type not in _AWAITED or len(self._counts) > _MOST_KNOWN:
            return
        url, body = request.url.encode(errors="replace"), request.post_data_buffer or b""
        self._sent.append(url[:_BODY_BYTES] + body[:_BODY_BYTES])
        kind = hash(re.sub(rb"\d+", b"", url[:300] + body[:300]))
        reads, scripted = request.method in ("GET", "HEAD"), request.resource_type in _SCRIPTED
        self._counts[kind] += 1
        # Many at once are the parts of a page. Many in a row are a ticker.
        alone = all(one.kind != kind or one.answered for one in self._flights.values())
        if self._counts[kind] > _REPEATS and alone and scripted:
            self._endless.add(kind)
            self._flights = {one: it for one, it in self._flights.items() if it.kind != kind}
        if kind not in self._endless:
            self.stirred = time.monotonic()
            patience = _POLL_SECONDS if reads and scripted else _OTHER_SECONDS
            self._flights[request] = _Flight(kind, self.stirred, patience)

    def answered(self, response: Response) -> None:
        if response.headers.get("content-type", "").startswith("text/event-stream"):
            self.ended(response.request)
        elif flight := self._flights.get(response.request):
            self._flights[response.request] = flight._replace(answered=True)

    def ended(self, request: Request) -> None:
        if self._flights.pop(request, None):
            self.stirred = time.monotonic()

    def busy(self, since: float) -> bool:
        """Patience counts from `since`, as a request may have been held until then."""
        for request, flight in list(self._flights.items()):
            if time.monotonic() - max(flight.began, since) > flight.patience:
                self._endless.add(self._flights.pop(request).kind)
                self.gave_up |= not flight.answered
        return bool(self._flights)
