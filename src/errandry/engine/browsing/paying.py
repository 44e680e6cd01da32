"""A checkout: its card, one credential for the approved total, and the search for a lost order."""

import asyncio
import contextlib
from dataclasses import dataclass
from decimal import Decimal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.browsing.amounts import count_of
from errandry.core.browsing.sights import Checkout, Control, Sight
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.stakes import Stakes
from errandry.core.browsing.steps import Filling, Place, Step
from errandry.core.browsing.weighing import Weight
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.http import Url
from errandry.core.limits import Money
from errandry.core.quoting import named, one_line
from errandry.core.task import task_of
from errandry.core.tool import Action, Finding, Preview
from errandry.egress.client import Interrupted
from errandry.engine.browsing import sending
from errandry.engine.browsing.permit import Parked, Permit
from errandry.engine.browsing.previews import image_of
from errandry.engine.browsing.session import Session
from errandry.engine.browsing.sessions import Sessions
from errandry.engine.wallet.wallet import Wallet
from errandry.ledger.ledger import Ledger

_ORDERS = "orders"  # the mark of how often the list of orders had this total before
_UNSAID = "The page does not say."
_ON_FILE = "What the merchant has on file. Errandry checks the total on the page, and no more."
_VOID = "Not paid, and the approval is void:"
_PAYMENT_REQUIRED = 402


class Order(Struct, frozen=True):
    """What the owner approves. `source` is empty if the page asks for no card."""

    place: Place
    merchant: str
    amount: Money
    checkout: Checkout
    source: str


@dataclass
class Paying:
    ledger: Ledger
    wallet: Wallet

    async def preview(self, session: Session, step: Step, amount: Money) -> Preview:
        control, checkout = await _read(session, step)
        if not checkout.total:
            raise ToolError(
                "This page shows no single total, so nothing can be approved. Go on to the page"
                " that does, or use browser_hand_over."
            )
        if not _is_total(checkout, amount):
            raise ToolError(f"The page's total is {named(checkout.total_text, 80)}, not {amount}.")
        merchant = Url.parse(control.url).origin
        source = self.wallet.source(step.text, amount) if checkout.card_origins else None
        content = [
            ("Merchant", one_line(checkout.merchant, 200) or merchant),
            ("Items", "\n".join(checkout.items) or _UNSAID),
            ("Total", f"{amount} (the page says {named(checkout.total_text, 80)})"),
            ("Shipping", checkout.shipping or _UNSAID),
            ("Returns", checkout.returns or _UNSAID),
            ("Pays with", source.words if source else _ON_FILE),
        ]
        if others := [origin for origin in checkout.card_origins if origin != merchant]:
            content.append(("Card goes to", "\n".join(others)))
        if filled := [f"{label}: {value}" for label, value in control.fields if value]:
            content.append(("Form", "\n".join(filled)))
        order = Order(control.place, merchant, amount, checkout, source.name if source else "")
        return Preview(
            "",
            msgspec.json.encode(order).decode(),
            action=Action(
                f"Pay {amount} to {merchant}", (merchant,), tuple(content), amount=amount
            ),
            stakes=Stakes(signed_in=site_of(merchant) in session.memo.signed_in, method="POST"),
            picture=image_of(await session.browser.picture()),
        )

    async def pay(self, session: Session, op: str, key: str, step: Step, order: Order) -> Sight:
        """Raises ToolError only if no order has left, or the payment was declined."""
        step = replace(step, text="", place=order.place)
        control = _unchanged(order, *await _read_again(session, step))
        await self._count_orders(session, op, order)
        raised = list[Parked]()

        def before(one: Parked) -> None:
            dearer = one.write.asks_more_than(order.amount.amount)
            if dearer and not one.aside:
                raised.append(one)
            if dearer or raised:
                raise ToolError("It asks for more than was approved.")
            sending.mark(self.ledger, op)

        permit, early, sight = Permit(Weight.PAYMENT, before), 0, None
        try:
            async with session.valve.permitting(permit):
                if order.source:
                    control = await self._fill(session, op, key, step, order, control)
                early = len(permit.sent)  # Card fields may call home while they are filled.
                with session.pressing(step, replace(control, intent="pay")):
                    await session.browser.act(step)
                    await sending.until_stirred(
                        session, lambda: raised or _own(permit.sent[early:])
                    )
                    sight = await sending.aftermath(session, permit)
            if doubt := permit.doubt():
                raise doubt
            return _outcome(permit.sent[early:], bool(raised), sight)
        except ErrandryError as error:
            if raised or isinstance(error, ToolError):
                await self.wallet.void(key)
            raise
        finally:
            if _own(permit.sent[early:]):
                session.forget_form(reloadable=bool(sight and sight.reloadable))
            await _clear(session)

    async def look_for(self, sessions: Sessions, op: str, order: Order) -> Finding:
        """An order with this total that was not in the owner's list of orders before."""
        before = self.ledger.transcript(task_of(op)).marks.get(op, {}).get(_ORDERS)
        if before is None:
            return Finding("unsure", "The checkout had no link to a list of orders to look at.")
        async with sessions.using(task_of(op), page=False) as session:
            now = await _orders(session, order)
        if now > int(before):
            return Finding(
                "happened", f"{order.checkout.orders} has a new order of {order.amount}."
            )
        return Finding(
            "unsure", f"{order.checkout.orders} shows no new order of {order.amount} yet."
        )

    async def _count_orders(self, session: Session, op: str, order: Order) -> None:
        if site_of(order.checkout.orders) == site_of(order.merchant):
            with contextlib.suppress(ToolError):
                count = await _orders(session, order)
                self.ledger.record(task_of(op), e.Marked(op, _ORDERS, str(count)))

    async def _fill(
        self, session: Session, op: str, key: str, step: Step, order: Order, control: Control
    ) -> Control:
        host = Url.parse(order.merchant).host
        card = await self.wallet.issue(order.source, key, host, order.amount)
        await session.hide(card.number)
        with session.pressing(step, replace(control, intent="look")):
            await session.browser.fill_card(step, Filling(order.checkout.card_origins, card=card))
        try:
            now = await _read(session, step)
        except ToolError:  # Some forms send themselves once they are full.
            sending.mark(self.ledger, op)
            raise Interrupted("The checkout went away once the card was in it.") from None
        return _unchanged(order, *now)


def _outcome(sent: list[Parked], raised: bool, sight: Sight | None) -> Sight:
    """Which of a press's requests is the order cannot be told, so any that was taken may be."""
    replies = [(one, one.reply) for one in _own(sent) if one.reply]
    if raised:
        why = "the page tried to charge more than the approved total."
        if any(one.accepted for one in _own(sent)):
            raise Interrupted(f"A first request had left when {why} The rest was stopped.")
        raise ToolError(f"Not paid: {why}")
    if not replies:
        if any(one.accepted or one.doubt or not one.outcome.done() for one in sent):
            raise Interrupted("The page sent nothing to the merchant, but did to another site.")
        raise ToolError(f"Not paid: the page sent no order.\n{sight.text if sight else ''}")
    refusals = (
        reply
        for one, reply in replies
        if reply.status == _PAYMENT_REQUIRED or (one.write.navigates and reply.rejected)
    )
    refusal = next(refusals, None)
    rejected = refusal is not None or all(reply.rejected for _, reply in replies)
    return sending.told(sight, refusal or replies[-1][1], rejected)


def _own(sent: list[Parked]) -> list[Parked]:
    return [one for one in sent if not one.aside]


async def _read(session: Session, step: Step) -> tuple[Control, Checkout]:
    return await session.browser.examine(step), await session.browser.checkout(step)


async def _read_again(session: Session, step: Step) -> tuple[Control, Checkout]:
    try:
        return await _read(session, step)
    except ToolError as error:
        raise ToolError(f"{_VOID} the checkout is not there any more. {error}") from None


def _unchanged(order: Order, control: Control, now: Checkout) -> Control:
    if not _is_total(now, order.amount):
        raise ToolError(f"{_VOID} the total is now {named(now.total_text or 'unclear', 80)}.")
    same_site = site_of(control.url) == site_of(order.merchant)
    same_frames = set(now.card_origins) <= set(order.checkout.card_origins)
    if not (same_site and same_frames and now.items == order.checkout.items):
        raise ToolError(f"{_VOID} the order has changed. Look at the page.")
    return control


def _is_total(checkout: Checkout, amount: Money) -> bool:
    with contextlib.suppress(ArithmeticError):
        known = not checkout.currencies or amount.currency in checkout.currencies
        return known and Decimal(checkout.total) == amount.amount
    return False


async def _orders(session: Session, order: Order) -> int:
    return count_of(str(order.amount.amount), await session.browser.peek(order.checkout.orders))


async def _clear(session: Session) -> None:
    """No card stays in a page. One that cannot be emptied is closed."""
    try:
        await session.browser.clear_card()
        await session.keep()
    except (ErrandryError, asyncio.CancelledError):
        await session.close()
