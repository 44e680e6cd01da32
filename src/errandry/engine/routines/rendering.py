"""A page as its scripts draw it, for a watch: from a new browser, which knows nobody."""

import contextlib
from collections.abc import AsyncIterator, Callable

from errandry.core.browsing.writes import navigates
from errandry.core.errors import ErrandryError
from errandry.core.http import HttpRequest, HttpResponse, Url
from errandry.core.routines.routine import Routine
from errandry.core.routines.sources import Source
from errandry.egress.client import Incoming
from errandry.engine.browsing.cell import Browsers
from errandry.engine.browsing.traffic import Traffic
from errandry.engine.gate import redirect_target


def needs_browser(routine: Routine) -> bool:
    source = Source.of(routine.terms.probe)
    return bool(source and source.browser)


async def render(browsers: Browsers, traffic: Traffic, url: Url) -> HttpResponse:
    """Raises what kept the page from loading. An error page of the site's has no body."""
    visit = _Visit(traffic, url)
    browser = await browsers.start(visit.load, visit.send)
    try:
        page = await browser.render(str(url))
    except ErrandryError:
        if not visit.failed:
            raise
    finally:
        await browser.close()
    if isinstance(visit.failed, ErrandryError):
        raise visit.failed
    return visit.failed or page


class _Visit:
    """The page's own request is followed, since to the browser a refusal is just another page."""

    def __init__(self, traffic: Traffic, url: Url) -> None:
        self._traffic, self._addresses = traffic, {url}
        self.failed: ErrandryError | HttpResponse | None = None

    @contextlib.asynccontextmanager
    async def load(self, request: HttpRequest, _: Callable[[], bool]) -> AsyncIterator[Incoming]:
        its_own = request.url in self._addresses and navigates(request) == "page"
        if its_own:  # A page that says "wait" may load itself again.
            self.failed = None
        try:
            async with self._traffic.load(request) as reply:
                if its_own and (target := redirect_target(request.url, reply)):
                    self._addresses.add(target)
                elif its_own and reply.status >= 300:
                    self.failed = HttpResponse(request.url, reply.status, reply.headers)
                yield reply
        except ErrandryError as error:
            if its_own:
                self.failed = error
            raise

    @contextlib.asynccontextmanager
    async def send(self, message: HttpRequest, _: Callable[[], bool]) -> AsyncIterator[None]:
        self._traffic.check(message)
        yield
