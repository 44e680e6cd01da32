"""The door of one browser. What the agent has made a page send waits here for a permit."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Literal

from errandry.core.browsing.hiding import without
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.weighing import Scales, Weight
from errandry.core.browsing.writes import Write
from errandry.core.errors import ErrandryError
from errandry.core.http import HttpRequest, header
from errandry.egress.client import Incoming, Interrupted
from errandry.egress.dial import NotSent, Refused
from errandry.engine.browsing.permit import Parked, Permit
from errandry.engine.browsing.traffic import Traffic

_MAX_PARKED = 30
_NO = "Not sent: it has not been permitted."


class Valve:
    """In the "owner"'s hands all goes through. In "nobody"'s, what would wait is turned away."""

    def __init__(self, traffic: Traffic, on_parked: Callable[[], None]) -> None:
        self._traffic, self._on_parked = traffic, on_parked
        self.scales, self.secrets = Scales(), set[str]()
        self.hands: Literal["agent", "owner", "nobody"] = "agent"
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
                with self._noting(one):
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
            with self._noting(one):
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
            self._wind_up(permit)

    def refuse(self) -> None:
        for one in list(self.parked):
            self._turn_away(one)

    def _weighed(self, request: HttpRequest, gone: Callable[[], bool]) -> Parked | None:
        if self.hands == "owner" or request.method in ("HEAD", "OPTIONS"):
            return None
        write, now = Write.of(request), time.monotonic()
        weight, press = self.scales.weigh(write, now)
        if not weight:
            if write.navigates == "page":
                self._leave_behind()
            return None
        sites, origin = press.sites if press else set(), site_of(header(request.headers, "origin"))
        away = origin in sites and write.site not in sites and not write.navigates
        aside = away and not write.carries({*self.scales.typed, *self.secrets})
        disputed = self._permit is None and self.scales.rivals(press, now)
        return Parked(write, weight, press, gone, aside, disputed)

    def _leave_behind(self) -> None:
        """What a page sent as a link was followed, such as a heartbeat, ends with that page."""
        for one in list(self.parked):
            followed = one.press is not None and one.press.control.intent == "look"
            if followed and one.weight is Weight.STEP and not one.write.navigates:
                self._decide(one, False)

    async def _wait(self, one: Parked) -> bool:
        self._traffic.check(one.write.request)
        if one.weight is Weight.UNWANTED or len(self.parked) >= _MAX_PARKED:
            return False
        self.parked.append(one)
        if self.hands == "nobody":
            self._turn_away(one)
            return False
        self._offer(one)
        self.stirred.set()
        if not one.released.done():
            self._on_parked()
        try:
            return await one.released
        except asyncio.CancelledError:
            if not one.outcome.done():
                one.outcome.set_result(NotSent("The browser has closed."))
            raise
        finally:
            if one in self.parked:
                self.parked.remove(one)

    def _offer(self, one: Parked) -> None:
        if (permit := self._permit) is None or not permit.covers(one):
            return
        # After a request with an unknown outcome, a page's next one is likely its second try.
        if one.gone() or permit.doubt() or self._repeats(one, permit):
            self._decide(one, False)
            return
        try:
            permit.before(one)
        except ErrandryError:
            self._turn_away(one)
        else:
            permit.sent.append(one)
            self.scales.sent(one.write, one.weight)
            self._decide(one, True)

    def _repeats(self, one: Parked, permit: Permit) -> bool:
        """A step may say the same twice, as a chat does that tells of each key."""

        def face(write: Write) -> object:
            return write.request.method, write.address(self.secrets), write.shown(self.secrets)

        alike = (x.write for x in permit.sent if x.write.shape == one.write.shape)
        return one.weight > Weight.STEP and face(one.write) in map(face, alike)

    def _wind_up(self, permit: Permit) -> None:
        """A press is over once what it was for has left, and nothing of it waits."""
        own = [one for one in permit.sent if not one.aside]
        for one in own:
            if one.weight > Weight.STEP and not one.accepted:
                self.scales.bar(one.write, one.weight)
        if not self.parked:
            self.scales.drop(*(one.press for one in own))

    def _turn_away(self, one: Parked) -> None:
        self.scales.bar(one.write, one.weight, one.press)
        self._decide(one, False)

    def _decide(self, one: Parked, released: bool) -> None:
        self.parked.remove(one)
        if not one.released.done():
            one.released.set_result(released)

    @contextlib.contextmanager
    def _noting(self, one: Parked) -> Iterator[None]:
        """An error may quote the URL, and so a password that a form has put there."""
        try:
            yield
        except ErrandryError as error:
            kind = NotSent if isinstance(error, NotSent) else Interrupted
            one.outcome.set_result(kind(without(self.secrets, str(error))))
            raise
        except BaseException:
            one.outcome.set_result(Interrupted("The browser closed before the reply came."))
            raise


def _empty(status: int) -> Incoming:
    async def nothing() -> AsyncIterator[bytes]:
        for piece in list[bytes]():
            yield piece

    return Incoming(status, (), nothing())
