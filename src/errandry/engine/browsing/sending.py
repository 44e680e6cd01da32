"""A request that a page waits to send: proposing it as a call, and letting it go."""

import asyncio
import base64
import contextlib
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.browsing.sights import Sight
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.stakes import Held, Stakes
from errandry.core.browsing.steps import Filling, Step
from errandry.core.browsing.weighing import Weight
from errandry.core.browsing.writes import Write, without
from errandry.core.conversation import Image
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.task import Task, task_of
from errandry.core.tool import Effect, FromPage, Preview
from errandry.egress.client import Incoming
from errandry.engine.browsing.previews import origin_of
from errandry.engine.browsing.session import Session
from errandry.engine.browsing.valve import Parked, Permit, doubt_in
from errandry.engine.catalog import Catalog, StoredCall
from errandry.ledger.ledger import Ledger

SENT = "sent"  # the mark that is on disk before a request leaves
_SIGNING_IN = ("sign_in", "code")
_LATE_SECONDS = 10


def proposal(catalog: Catalog, session: Session, task: Task, parent: str) -> e.Proposed:
    """The call that stands for all that waits in a session's valve."""
    main = _main(session)
    tool = next(
        tool
        for tool in catalog.tools.values()
        if isinstance(tool.work, FromPage) and _weight(tool.work, tool.effect) is main.weight
    )
    arguments = msgspec.json.encode(_held(session, main)).decode()
    return catalog.read(tool.name, arguments).proposal(task.next_op(), "page", parent)


def preview(call: StoredCall, session: Session | None) -> Preview:
    held, work = call.args, call.tool.work
    assert isinstance(held, Held)
    assert isinstance(work, FromPage)
    signs_in = work.on_site and held.step.verb in _SIGNING_IN
    stakes = Stakes(
        work.on_site, not work.on_site, "new", held.signed_in, signs_in, held.risk, held.method
    )
    picture = image_of(session.picture) if session and not work.on_site else None
    return Preview("", "", stakes=stakes, picture=picture)


async def send(ledger: Ledger, session: Session, op: str, call: StoredCall) -> Sight | None:
    """Raises ToolError only if nothing has left, or the server has turned it down."""
    held, work = call.args, call.tool.work
    assert isinstance(held, Held)
    assert isinstance(work, FromPage)
    weight = _weight(work, call.tool.effect)
    main = _waiting(session, held, weight) or await _press_again(session, held, weight)
    permit = Permit(weight, marking(ledger, op))
    async with session.valve.permitting(permit, main):
        if main not in permit.sent.values():
            raise ToolError("Not sent: the page has given it up. Take the step again.")
        outcome = await asyncio.shield(main.outcome)
        sight = None if doubt_in(outcome) else await aftermath(session, permit)
    if weight > Weight.STEP:
        session.forget_form(bool(sight and sight.reloadable) and held.method != "GET")
    if doubt := doubt_in(outcome) or (weight > Weight.STEP and permit.doubt()):
        raise doubt
    if isinstance(outcome, ErrandryError):
        raise ToolError(str(outcome))
    if held.step.verb in _SIGNING_IN and sight:  # One site may have signed the owner in to another.
        await session.sign_in(site_of(sight.url))
    return told(sight, outcome, rejected=outcome.rejected)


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


def marking(ledger: Ledger, op: str) -> Callable[[Write], None]:
    def mark(_: Write) -> None:
        if SENT not in ledger.transcript(task_of(op)).marks.get(op, ()):
            ledger.record(task_of(op), e.Marked(op, SENT, ""))

    return mark


def image_of(jpeg: bytes) -> Image | None:
    return Image("image/jpeg", base64.b64encode(jpeg).decode()) if jpeg else None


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
    if weight is Weight.PAYMENT or held.step.verb in _SIGNING_IN or held.step.place is None:
        raise ToolError("Not sent: the page has closed since. Take the step again.")
    try:
        await session.rebuild()
        step = held.step
        control = await session.browser.examine(step)
        filling = Filling(file=await session.upload(step)) if step.verb == "upload" else None
        await session.take(step, control, filling)
    except ToolError as error:
        raise ToolError(f"Not sent: the form could not be filled in again. {error}") from None
    await until_stirred(session, lambda: session.valve.parked)
    if again := _waiting(session, held, weight):
        return again
    raise ToolError("Not sent: the form is no longer as the owner saw it. Look at the page.")


def _waiting(session: Session, held: Held, weight: Weight) -> Parked | None:
    def same(one: Parked) -> bool:
        now = _held(session, one)
        return (now.method, now.url, now.fields, now.form) == shown and now.risk in ("", held.risk)

    shown = held.method, held.url, held.fields, held.form
    there = (one for one in session.valve.parked if one.weight <= weight and not one.gone())
    return next(filter(same, there), None)


def _main(session: Session) -> Parked:
    def rank(one: Parked) -> tuple[Weight, bool, int, bool]:
        own = one.press is not None and one.write.site in one.press.sites
        typed = len(one.write.carries(session.memo.typed))
        return one.weight, bool(one.write.navigates), typed, own

    return max(session.valve.parked, key=rank)


def _held(session: Session, one: Parked) -> Held:
    write, press, secrets = one.write, one.press, session.valve.secrets
    url, control = write.address(secrets), press.control if press else None
    site = origin_of(control) if control else write.request.url.origin
    others = (x.write for x in session.valve.parked if x is not one)
    return Held(
        replace(press.step, ref="", place=press.control.place) if press else Step("read"),
        without(secrets, control.url if control else session.url),
        site,
        write.request.method,
        url,
        write.shown(secrets),
        control.fields if control and control.submits else (),
        tuple(dict.fromkeys(f"{x.request.method} {x.address(secrets)}" for x in others)),
        (write.risk or (control.risk if control else "")) if one.weight > Weight.STEP else "",
        not session.memo.signed_in.isdisjoint({write.site, site_of(site)}),
    )


def _weight(work: FromPage, effect: Effect) -> Weight:
    if effect is Effect.PAYMENT:
        return Weight.PAYMENT
    return Weight.STEP if work.on_site else Weight.SUBMIT
