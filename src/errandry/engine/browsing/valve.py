"""The door of one browser. What the agent has made a page send waits here for a permit."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from errandry.core.browsing.sites import site_of
from errandry.core.browsing.weighing import Press, Scales, Weight
from errandry.core.browsing.writes import Write
from errandry.core.errors import ErrandryError
from errandry.core.http import HttpRequest, header
from errandry.egress.client import Incoming, Interrupted
from errandry.egress.dial import NotSent, Refused
from errandry.engine.browsing.traffic import Traffic

MAX_PARKED, MAX_PER_PERMIT = 30, 30
_NO = "Not sent: it has not been permitted."


@dataclass(eq=False)
class Parked:
    """`outcome` is the reply's head or an error, once it has been let go.

    What is `aside` only tells a third party of the press, so its outcome is of no account.
    """

    write: Write
    weight: Weight
    press: Press | None
    gone: Callable[[], bool]
    aside: bool
    permit: asyncio.Future["Permit | None"] = field(default_factory=asyncio.Future)
    outcome: asyncio.Future[Incoming | ErrandryError] = field(default_factory=asyncio.Future)


@dataclass
class Permit:
    """Lets the requests of one press go, each once. `before` may refuse one, by raising."""

    weight: Weight
    before: Callable[[Write], None]
    sent: dict[object, Parked] = field(default_factory=dict)

    def unanswered(self) -> list[Parked]:
        return [one for one in self.sent.values() if not (one.aside or one.outcome.done())]

    def doubt(self) -> Interrupted | None:
        """Why it is not known whether the press has done what it was for."""
        ended = (x.outcome.result() for x in self.sent.values() if x.outcome.done() and not x.aside)
        return next(filter(None, map(doubt_in, ended)), None)

    @property
    def spent(self) -> bool:
        """After a request with an unknown outcome, a page's next one is likely its second try."""
        return len(self.sent) >= MAX_PER_PERMIT or self.doubt() is not None


class Valve:
    """While the "owner" has the browser all goes through, and in a "replay" nothing waits."""

    def __init__(self, traffic: Traffic, on_parked: Callable[[], None]) -> None:
        self._traffic, self._on_parked = traffic, on_parked
        self.scales, self.secrets = Scales(), set[str]()
        self.hands: Literal["agent", "owner", "replay"] = "agent"
        self.parked: list[Parked] = []
        self.stirred = asyncio.Event()  # set when a request is parked or let go
        self._permit: Permit | None = None

    @contextlib.asynccontextmanager
    async def admit(
        self, request: HttpRequest, gone: Callable[[], bool]
    ) -> AsyncIterator[Incoming]:
        if (one := self._weighed(request, gone)) is None:
            async with self._traffic.load(request) as reply:
                yield reply
        elif await self._wait(one):
            async with contextlib.AsyncExitStack() as stack:
                with _noting(one):
                    reply = await stack.enter_async_context(self._traffic.send_once(request))
                one.outcome.set_result(reply)
                yield reply
        elif one.write.navigates:  # With this answer the page stays, and so does what is typed.
            yield _empty(204)
        else:
            raise Refused(_NO)

    @contextlib.asynccontextmanager
    async def say(self, message: HttpRequest, gone: Callable[[], bool]) -> AsyncIterator[None]:
        """The same for a message on a WebSocket, which has no reply."""
        if (one := self._weighed(message, gone)) is None:
            self._traffic.check(message)
            yield
        elif await self._wait(one):
            with _noting(one):
                yield
            one.outcome.set_result(_empty(0))
        else:
            raise Refused(_NO)

    @contextlib.asynccontextmanager
    async def permitting(self, permit: Permit, first: Parked | None = None) -> AsyncIterator[None]:
        self._permit = permit
        try:
            for one in sorted(self.parked, key=lambda one: one is not first):
                self._offer(one)
            yield
        finally:
            self._permit = None
            if not self.parked:
                self.scales.drop(*(one.press for one in permit.sent.values()))

    def refuse(self) -> None:
        for one in list(self.parked):
            self._turn_away(one)

    def _weighed(self, request: HttpRequest, gone: Callable[[], bool]) -> Parked | None:
        if self.hands == "owner" or request.method in ("HEAD", "OPTIONS"):
            return None
        write = Write.of(request)
        weight, press = self.scales.weigh(write, time.monotonic())
        if not weight:
            return None
        sites, origin = press.sites if press else set(), site_of(header(request.headers, "origin"))
        away = origin in sites and write.site not in sites and not write.navigates
        aside = away and not write.carries({*self.scales.typed, *self.secrets})
        return Parked(write, weight, press, gone, aside)

    async def _wait(self, one: Parked) -> bool:
        self._traffic.check(one.write.request)
        if one.weight is Weight.UNWANTED or len(self.parked) >= MAX_PARKED:
            return False
        self.parked.append(one)
        if self.hands == "replay":
            self._turn_away(one)
            return False
        self._offer(one)
        self.stirred.set()
        if not one.permit.done():
            self._on_parked()
        try:
            return await one.permit is not None
        except asyncio.CancelledError:
            if not one.outcome.done():
                one.outcome.set_result(NotSent("The browser has closed."))
            raise
        finally:
            if one in self.parked:
                self.parked.remove(one)

    def _offer(self, one: Parked) -> None:
        if (permit := self._permit) is None or one.weight > permit.weight:
            return
        write = one.write
        twin = write.request.method, write.address(self.secrets), write.shown(self.secrets)
        try:
            if twin in permit.sent or permit.spent or one.gone():
                raise Refused(_NO)
            permit.before(write)
        except ErrandryError:
            self._decide(one, None)
        else:
            permit.sent[twin] = one
            self.scales.note(write, one.press, sent=True)
            self._decide(one, permit)

    def _turn_away(self, one: Parked) -> None:
        self.scales.note(one.write, one.press, sent=False)
        self._decide(one, None)

    def _decide(self, one: Parked, permit: Permit | None) -> None:
        self.parked.remove(one)
        if not one.permit.done():
            one.permit.set_result(permit)


def doubt_in(outcome: Incoming | ErrandryError) -> Interrupted | None:
    if not isinstance(outcome, Incoming):
        return None if isinstance(outcome, NotSent) else Interrupted(str(outcome))
    why = f"The server answered {outcome.status}, and may or may not have acted."
    return Interrupted(why) if outcome.in_doubt else None


@contextlib.contextmanager
def _noting(one: Parked) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        lost = Interrupted("The browser closed before the reply came.")
        one.outcome.set_result(error if isinstance(error, ErrandryError) else lost)
        raise


def _empty(status: int) -> Incoming:
    async def nothing() -> AsyncIterator[bytes]:
        for piece in list[bytes]():
            yield piece

    return Incoming(status, (), nothing())
