"""Single-use cards from both issuers, on a clock that can jump."""

import asyncio
import contextlib
import threading

import msgspec
import pytest

from errandry.api.wallet_shapes import NewCard, NewPrivacy, NewStripe
from errandry.core.browsing.steps import PaymentCard
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.limits import Money
from errandry.core.tool import Finding
from errandry.core.wallet import Source
from errandry.ledger.audit import verify
from tests.support.inproc import Clock, hosted
from tests.support.issuer import Privacy, Stripe
from tests.support.web import HANG_UP, Response

TOTAL = Money.parse("49.90 USD")
NAMES = {"privacy": "Privacy.com", "stripe": "Stripe"}


@pytest.fixture(params=[Privacy, Stripe])
def issuer(request, servers):
    return servers(request.param())


async def connect(host, issuer, **changes):
    shape = NewPrivacy if issuer.kind == "privacy" else NewStripe
    add = getattr(host.operations.wallet, f"add_{issuer.kind}")
    return await add(msgspec.convert(issuer.source | changes, shape))


def issue(host, key, amount=TOTAL):
    return host.wallet.issue("", key, "Kettle & Co\r\n=ünï" + "!" * 900, amount)


async def later(host, clock, seconds):
    clock.ahead += seconds
    await host.wallet.catch_up()


async def until(check):
    async with asyncio.timeout(60):
        while not check():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


def creates(request):
    return request.method == "POST" and request.path.endswith("/cards")


def once(issuer, matches, instead):
    def upset(request, act):
        if not matches(request):
            return act()
        issuer.upset = None
        return instead(act)

    issuer.upset = upset


def notices(host):
    return [notice.words for notice in host.ledger.notices.all()]


def assert_nothing_leaked(alone, issuer, said):
    everywhere = alone.stored_bytes() + said.encode()
    for secret in (issuer.key, *(card.number for card in issuer.cards)):
        assert secret.encode() not in everywhere


def test_a_card_pays_once_up_to_its_limit_and_its_charge_is_found(alone, issuer):
    who, limit = NAMES[issuer.kind], {"privacy": "50.00", "stripe": "49.90"}[issuer.kind]

    async def main():
        async with hosted(alone.env) as host:
            wallet = host.wallet
            await connect(host, issuer, url=f"{issuer.url}/v1/")
            assert wallet.source("", TOTAL) == Source(
                issuer.kind,
                f"A single-use card from {who}. {who} enforces a limit of {limit} USD, "
                "and Errandry closes the card after 10 minutes.",
            )
            assert await wallet.charged("a") is None

            first, again = await asyncio.gather(issue(host, "a"), issue(host, "a"))
            [made] = issuer.cards
            assert first == again == PaymentCard(made.number, 6, 2039, "853", "Sam Lee", "94110")
            assert (made.limit, made.for_life) == (int(limit.replace(".", "")), True)
            assert await wallet.charged("a") == Finding("unsure", f"{who} shows no payment.")
            with pytest.raises(ToolError, match="needs a new one"):
                await issue(host, "a", Money.parse("60 USD"))

            other = await issue(host, "b")
            assert not issuer.charge(other.number, "50.01")
            issuer.cards[1].attempts += [(4990, "reversed"), (100, "approved")]
            only = "a check of the card and a declined charge and a charge that was taken back"
            assert await wallet.charged("b") == Finding(
                "unsure", f"{who} shows no payment, only {only}."
            )

            issuer.page_size = 1
            assert [issuer.charge(first.number, "49.90") for _ in range(3)] == [True, False, False]
            writes = len(issuer.writes)
            paid = Finding("happened", f"{who} shows an approved charge of 49.90 USD on the card.")
            assert (await wallet.charged("a"), len(issuer.writes)) == (paid, writes)
            with pytest.raises(ToolError, match="may have been used"):
                await issue(host, "a")

            for key in ("a", "b", "b", "never issued"):
                await wallet.void(key)
            with pytest.raises(ToolError, match="needs a new one"):
                await issue(host, "b")
            assert ([x.state for x in issuer.cards], notices(host)) == (["closed"] * 2, [])
            assert await wallet.charged("a") == paid

            await issue(host, "a free trial", Money.parse("0 USD"))
            assert issuer.live[0].limit == {"privacy": 100, "stripe": 1}[issuer.kind]
            await host.operations.wallet.remove(issuer.kind)
            assert (issuer.live, notices(host), verify(host.ledger.store.database).faults) == (
                [],
                [],
                [],
            )
            assert (await wallet.charged("a")).verdict == "unsure"

    asyncio.run(main())
    assert_nothing_leaked(alone, issuer, "")


def test_a_lost_reply_or_a_dead_host_never_leaves_two_live_cards(alone, issuer):
    clock, arrived, go_on, delayed = Clock(), threading.Event(), threading.Event(), []
    issuer.page_size = 1

    def stall(act):
        act()
        arrived.set()
        go_on.wait()
        return HANG_UP

    def wakes(request):
        return request.method != "GET" and not creates(request)

    async def main():
        async with hosted(alone.env, clock=clock) as host:
            await connect(host, issuer)
            mishaps = [
                (creates, lambda act: act() and HANG_UP),
                (creates, lambda act: act() and Response("<h1>Bad gateway</h1>", 502)),
                (creates, lambda act: act() and Response("{")),
                (creates, lambda act: issuer.refusal(429, "Slow down")),
                (wakes, lambda act: act() and HANG_UP),
                (creates, lambda act: delayed.append(act) or HANG_UP),
            ]
            for count, mishap in enumerate(mishaps, 1):
                once(issuer, *mishap)
                card = await issue(host, f"mishap {count}")
                assert (len(issuer.cards), issuer.live[-1].number) == (count, card.number)
            delayed[0]()  # The first request gets there after all.
            assert len(issuer.live) == len(mishaps)

            for key in ("repeated", "forgotten"):
                arrived.clear()
                once(issuer, creates, stall)
                dying = asyncio.create_task(issue(host, key))
                await until(arrived.is_set)
                dying.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await dying
            repeated, forgotten = issuer.cards[-2:]
            issuer.add(memo="The owner's own", mark="another")

        async with hosted(alone.env, clock=clock) as host:
            count = len(issuer.cards)
            assert (await issue(host, "repeated")).number == repeated.number
            assert (len(issuer.cards), forgotten.state) == (count, "dormant")

            arrived.clear()
            once(issuer, wakes, stall)
            overtaken = asyncio.create_task(issue(host, "voided meanwhile"))
            await until(arrived.is_set)
            voiding = asyncio.create_task(host.wallet.void("voided meanwhile"))
            await asyncio.sleep(0)
            go_on.set()
            with pytest.raises(ToolError, match="needs a new one"):
                await overtaken
            await voiding
            assert issuer.cards[-1].state == "closed"

            issuer.page_size = 3
            await later(host, clock, 600)
            unclosed = [card.notes for card in issuer.cards if card.state != "closed"]
            assert unclosed == [{"memo": "The owner's own", "mark": "another"}]

    try:
        asyncio.run(main())
    finally:
        go_on.set()


def test_a_card_is_closed_in_time_or_else_the_owner_is_told_once(alone, issuer, caplog):
    who, clock, said = NAMES[issuer.kind], Clock(), []

    def echo(request, act):
        number = issuer.cards[-1].number
        spaced = " ".join(number[at : at + 4] for at in range(0, 16, 4))
        return issuer.refusal(403, f"No\n{spaced} cvc=853 for ({issuer.key}) or {number} here")

    quoted = f"{who} answered 403: “No … … … … … for … or … here” Check the API key and its rights."

    async def main():
        async with hosted(alone.env, clock=clock) as host:
            with pytest.raises(InvalidInput, match=r"answered 401.*Check the API key") as refused:
                await connect(host, issuer, key=f"{issuer.key}-wrong")
            said.append(str(refused.value))
            await connect(host, issuer)
            await issue(host, "a")
            await later(host, clock, 400)
            assert len(issuer.live) == 1
        clock.ahead += 200
        async with hosted(alone.env, clock=clock) as host:
            book = host.ledger.virtual_cards
            await until(lambda: book.count("closed"))
            assert (issuer.live, book.next_due(-1)) == ([], None)

            issuer.shows_numbers = False
            with pytest.raises(ToolError, match="shows no card numbers"):
                await issue(host, "b")
            assert issuer.cards[-1].state == "dormant"
            issuer.shows_numbers = True
            await issue(host, "b")

            issuer.upset = echo
            with pytest.raises(ToolError) as refused:
                await issue(host, "refused")
            assert str(refused.value) == f"The payment source {issuer.kind} gave no card. {quoted}"
            assert (await host.wallet.charged("b")).evidence.endswith(quoted)
            await host.wallet.void("b")
            asked = len(issuer.requests)
            await later(host, clock, 0)
            assert (len(issuer.requests), notices(host)) == (asked, [])
            for _ in range(8):
                await later(host, clock, 3600)
            [told], [stuck] = notices(host), book.all("made")
            assert (stuck.mark in told.text, told.quote) == (True, quoted)
            assert stuck.mark in str(issuer.live[0].notes)

            issuer.upset = None
            await later(host, clock, 3600)
            assert (issuer.live, len(notices(host))) == ([], 1)

            await issue(host, "refused")
            issuer.upset = echo
            await host.operations.wallet.remove(issuer.kind)
            assert (len(notices(host)), book.next_due(-1)) == (2, None)
            before = book.all()
            book.rebuild()
            assert [x.status for x in book.all()] == [x.status for x in before]

    asyncio.run(main())
    assert_nothing_leaked(alone, issuer, caplog.text + "".join(said))


def test_a_source_that_cannot_pay_says_what_to_do(alone, servers):
    clock, issuer = Clock(), servers(Stripe("eur"))
    euros, yen = Money.parse("5 EUR"), Money.parse("500 JPY")

    def refusal(host, name, amount):
        with pytest.raises(ToolError) as refused:
            host.wallet.source(name, amount)
        return str(refused.value)

    async def main():
        async with hosted(alone.env, clock=clock) as host:
            wallet, add_card = host.wallet, host.operations.wallet.add_card
            assert "`errandry wallet add`" in refusal(host, "", TOTAL)
            await connect(host, issuer)
            assert "only in EUR, not in JPY. The owner can" in refusal(host, "", yen)
            assert "at most 1,000,000 EUR" in refusal(host, "", Money.parse(f"{10**40} EUR"))

            await add_card(NewCard("5555-5555-5555-4444", "3/89", "737", "Sam Lee", name="Own"))
            assert refusal(host, "", yen).endswith("Name another: own.")
            assert refusal(host, "mine", yen).endswith("It has: own, stripe.")
            assert wallet.source(" OWN", yen).words == (
                "Your Mastercard ending in 4444. "
                "Only Errandry enforces the amount, and the merchant gets the real number."
            )
            card = await wallet.issue("own", "a", "Shop", yen)
            assert card == PaymentCard("5555555555554444", 3, 2089, "737", "Sam Lee")
            assert await wallet.charged("a") is None

            await wallet.issue("", "b", "Shop", euros)
            assert issuer.live[0].limit == 500
            await add_card(NewCard("378282246310005", "3/99", "1234", name="stripe"))
            assert issuer.live == []

            clock.ahead += 70 * 366 * 86400
            assert "own has expired. Name another: stripe" in refusal(host, "own", yen)
            assert [view.expired for view in host.operations.wallet.all()] == [True, False]

    asyncio.run(main())
