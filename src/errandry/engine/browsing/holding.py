"""What waits in a valve, told as one call: its proposal, its card, and what a yes to it covers."""

import contextlib

import msgspec

from errandry.core import events as e
from errandry.core.browsing.fields import Fields
from errandry.core.browsing.hiding import HIDDEN, without
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.stakes import Held, Stakes
from errandry.core.browsing.steps import SIGNING_IN, Step
from errandry.core.browsing.weighing import Weight
from errandry.core.errors import ErrandryError
from errandry.core.operation import Operation
from errandry.core.task import Task
from errandry.core.tool import Effect, FromPage, InBrowser, Preview, Tool
from errandry.engine.browsing.permit import Parked
from errandry.engine.browsing.previews import image_of, origin_of
from errandry.engine.browsing.session import Session
from errandry.engine.catalog import Catalog


def claim(catalog: Catalog, session: Session, task: Task, parent: str) -> list[e.TaskEvent]:
    """The call for what waits, unless it has one. What cannot get one is turned away."""
    if session.claimed or not session.valve.parked:
        return []
    if not (task.ending or task.stopping):
        with contextlib.suppress(ErrandryError):
            proposed = _proposal(catalog, session, task, parent)
            session.claimed = proposed.op
            return [proposed]
    session.valve.refuse()
    return []


def is_browsing(catalog: Catalog, op: Operation) -> bool:
    return isinstance(catalog.work_of(op.tool), InBrowser | FromPage)


def weight_of(tool: Tool[Held]) -> Weight | None:
    """What a tool lets go, if it is one of those that do."""
    if not isinstance(tool.work, FromPage):
        return None
    if tool.effect is Effect.PAYMENT:
        return Weight.PAYMENT
    return Weight.STEP if tool.work.on_site else Weight.SUBMIT


async def preview(held: Held, weight: Weight, session: Session | None) -> Preview:
    step, picture = weight is Weight.STEP, b""
    if session and not step:
        with contextlib.suppress(ErrandryError):
            picture = session.picture or await session.browser.picture()
    signs_in = step and held.step.verb in SIGNING_IN
    stakes = Stakes(step, not step, "new", held.signed_in, signs_in, held.risk, held.method)
    return Preview("", "", stakes=stakes, picture=image_of(picture))


def waiting(session: Session, held: Held, weight: Weight) -> Parked | None:
    """The request that the owner would take for the one on the card."""

    def same(one: Parked) -> bool:
        now = _held(session, one)
        return (now.method, now.url, now.fields, now.form) == shown and now.risk in ("", held.risk)

    shown = held.method, held.url, held.fields, held.form
    there = (one for one in session.valve.parked if one.weight <= weight and not one.gone())
    return next(filter(same, there), None)


def goes_with(session: Session, held: Held, main: Parked, one: Parked) -> bool:
    """Whether a yes to `main` is one to another request. It is not, if that would be news."""
    if one is main or one.aside or one.weight is Weight.STEP:
        return True
    if one.disputed and _line(session, one) not in held.others:
        return False
    shown = {*main.write.carries(session.memo.typed), *(value for _, value in held.form)}
    return all(
        any(text in seen for seen in shown) for text in one.write.carries(session.memo.typed)
    )


def _proposal(catalog: Catalog, session: Session, task: Task, parent: str) -> e.Proposed:
    main = _main(session)
    tool = next(tool for tool in catalog.tools.values() if weight_of(tool) is main.weight)
    arguments = msgspec.json.encode(_held(session, main)).decode()
    return catalog.read(tool.name, arguments).proposal(task.next_op(), "page", parent)


def _main(session: Session) -> Parked:
    def rank(one: Parked) -> tuple[Weight, bool, int, bool, bool]:
        own = one.press is not None and one.write.site in one.press.sites
        typed = len(one.write.carries(session.memo.typed))
        unusual = not session.valve.scales.is_usual(one.write)
        return one.weight, bool(one.write.navigates), typed, unusual, own

    return max(session.valve.parked, key=rank)


def _held(session: Session, one: Parked) -> Held:
    write, press, secrets = one.write, one.press, session.valve.secrets
    control = press.control if press else None
    site = origin_of(control) if control else write.request.url.origin
    others = (_line(session, other) for other in session.valve.parked if other is not one)
    return Held(
        press.step if press else Step("read"),
        without(secrets, control.url if control else session.url),
        site,
        write.request.method,
        write.address(secrets),
        _fields(session, one),
        control.fields if control and control.submits else (),
        tuple(dict.fromkeys(others)),
        (write.risk or (control.risk if control else "")) if one.weight > Weight.STEP else "",
        not session.memo.signed_in.isdisjoint({write.site, site_of(site)}),
    )


def _fields(session: Session, one: Parked) -> Fields:
    """A page may encode a password as it likes, so a sign-in's values are not kept at all."""
    fields = one.write.shown(session.valve.secrets)
    if one.weight is Weight.STEP and one.press and one.press.step.verb in SIGNING_IN:
        return tuple((name, HIDDEN) for name, _ in fields)
    return fields


def _line(session: Session, one: Parked) -> str:
    return f"{one.write.request.method} {one.write.address(session.valve.secrets)}"
