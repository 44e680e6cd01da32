"""Letting go of a request that a page waits to send, and telling what became of it."""

import asyncio
import contextlib
import functools
from collections.abc import Callable

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.browsing.sights import Sight
from errandry.core.browsing.stakes import Held
from errandry.core.browsing.steps import SIGNING_IN, Filling
from errandry.core.browsing.weighing import Weight
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.task import task_of
from errandry.egress.client import Incoming
from errandry.engine.browsing.holding import goes_with, waiting
from errandry.engine.browsing.permit import Parked, Permit
from errandry.engine.browsing.session import Session
from errandry.ledger.ledger import Ledger

SENT = "sent"  # the mark that is on disk before a request leaves
_GIVEN_UP = "Not sent: the page has given it up. Take the step again if it is still needed."
_LATE_SECONDS = 10


async def send(ledger: Ledger, session: Session, op: str, held: Held, weight: Weight) -> Sight:
    """Raises ToolError only if nothing has left, or the server has turned it down."""
    main = waiting(session, held, weight)
    if main is None and weight is Weight.STEP and session.url:  # The page may have moved on.
        session.valve.refuse()
        now = await session.settle(whole=True)
        raise ToolError(f"{_GIVEN_UP}\n{now.text if now else ''}")
    main = main or await _press_again(session, held, weight)
    fits = functools.partial(goes_with, session, held, main)
    permit = Permit(weight, lambda _: mark(ledger, op), fits)
    async with session.valve.permitting(permit, main):
        if main not in permit.sent:
            raise ToolError(_GIVEN_UP)
        await asyncio.shield(main.outcome)
        sight = None if main.doubt else await aftermath(session, permit)
    if weight > Weight.STEP and (main.write.navigates or not session.valve.parked):
        session.forget_form(bool(sight and sight.reloadable) and held.method != "GET")
    if doubt := main.doubt or (weight > Weight.STEP and permit.doubt()):
        raise doubt
    tries = (one for one in permit.sent if one.write.shape == main.write.shape)
    if reply := next((one for one in tries if one.accepted), main).reply:
        return told(sight, reply, reply.rejected)
    raise ToolError(str(main.outcome.result()))


async def aftermath(session: Session, permit: Permit) -> Sight | None:
    """The page once all that was let go has been answered. What becomes of it changes nothing."""
    sight = None
    while True:  # A page may fetch a token first, and send the rest after it.
        for one in permit.unanswered():
            await asyncio.shield(one.outcome)
        with contextlib.suppress(ErrandryError):
            sight = await session.settle(whole=sight is not None)
        if not permit.unanswered():
            return sight


def told(sight: Sight | None, reply: Incoming, rejected: bool) -> Sight:
    said = f"Sent. The server answered {reply.status}." if reply.status else "Sent."
    sight = sight or Sight("The page could not be read afterwards.", "")
    if rejected:
        raise ToolError(f"The server turned it down with {reply.status}.\n{sight.text}")
    return replace(sight, text=f"{said}\n{sight.text}")


def mark(ledger: Ledger, op: str) -> None:
    if SENT not in ledger.transcript(task_of(op)).marks.get(op, ()):
        ledger.record(task_of(op), e.Marked(op, SENT, ""))


async def until_stirred(session: Session, done: Callable[[], object]) -> None:
    """A page may take a moment between a press and its request."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_LATE_SECONDS):
            while not done():
                session.valve.stirred.clear()
                await session.valve.stirred.wait()


async def _press_again(session: Session, held: Held, weight: Weight) -> Parked:
    """The answer has come too late for the request that was held, so the form is built anew."""
    session.valve.refuse()
    step = held.step
    if weight is Weight.PAYMENT or step.verb in SIGNING_IN or step.place is None:
        raise ToolError("Not sent: the page has closed since. Take the step again.")
    try:
        await session.rebuild(short_of=step)
        control = await session.browser.examine(step)
        filling = Filling(file=await session.upload(step)) if step.verb == "upload" else None
        await session.take(step, control, filling)
    except ToolError as error:
        raise ToolError(f"Not sent: the form could not be filled in again. {error}") from None
    await until_stirred(session, lambda: session.valve.parked)
    if again := waiting(session, held, weight):
        return again
    raise ToolError("Not sent: the form is no longer as the owner saw it. Look at the page.")
