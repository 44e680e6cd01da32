"""A request that waits in the proxy, and the permit that lets it go."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from errandry.core.browsing.weighing import Press, Weight
from errandry.core.browsing.writes import Write
from errandry.core.errors import ErrandryError
from errandry.egress.client import Incoming, Interrupted
from errandry.egress.dial import NotSent

_MAX_PER_PERMIT = 30


@dataclass(eq=False)
class Parked:
    """`outcome` is the reply's head or an error, once it has been `released`.

    What is `aside` seems only to tell a third party of the press. What is `disputed` may be the
    work of another final press.
    """

    write: Write
    weight: Weight
    press: Press | None
    gone: Callable[[], bool]
    aside: bool
    disputed: bool
    released: asyncio.Future[bool] = field(default_factory=asyncio.Future)
    outcome: asyncio.Future[Incoming | ErrandryError] = field(default_factory=asyncio.Future)

    @property
    def reply(self) -> Incoming | None:
        outcome = self.outcome.result() if self.outcome.done() else None
        return outcome if isinstance(outcome, Incoming) else None

    @property
    def accepted(self) -> bool:
        return self.reply is not None and not (self.reply.rejected or self.reply.in_doubt)

    @property
    def doubt(self) -> Interrupted | None:
        """Why it is not known whether the server has acted on it."""
        if reply := self.reply:
            why = f"The server answered {reply.status}, and may or may not have acted."
            return Interrupted(why) if reply.in_doubt else None
        if not self.outcome.done() or isinstance(error := self.outcome.result(), NotSent):
            return None
        return Interrupted(str(error))


@dataclass
class Permit:
    """Lets the requests of one press go. `before` may refuse one, by raising.

    One that is too heavy, or that `fits` turns down, goes on waiting for a decision of its own.
    """

    weight: Weight
    before: Callable[[Parked], None]
    fits: Callable[[Parked], bool] = lambda _: True
    sent: list[Parked] = field(default_factory=list)

    def covers(self, one: Parked) -> bool:
        return one.weight <= self.weight and len(self.sent) < _MAX_PER_PERMIT and self.fits(one)

    def unanswered(self) -> list[Parked]:
        return [one for one in self.sent if not (one.aside or one.outcome.done())]

    def doubt(self) -> Interrupted | None:
        """Why it is not known whether the press has done what it was for."""
        return next((one.doubt for one in self.sent if one.doubt and not one.aside), None)
