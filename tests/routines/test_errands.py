"""Whole errands that go on for days, judged by what the sites and the owner's phone hold."""

import asyncio
import dataclasses
import datetime as dt
import json
import re

import pytest

from errandry.api import shapes
from errandry.api.accounts.shapes import NewAccount
from errandry.core.limits import Money
from errandry.core.tool import Action, Effect
from errandry.tools.web.spec import TOOLS
from tests.support.inproc import Clock, hosted, later, run, settle
from tests.support.mail import PASSWORD
from tests.support.office import ME, Office, event, mail
from tests.support.routines import DAY, HOUR
from tests.support.telegram import Telegram
from tests.support.web import Response, Site, call

RUN = "This is a run of"
URL = re.compile(r"http://127\.0\.0\.1:\d+/[\w.]*\w")

CHECKOUT = dataclasses.replace(
    next(tool for tool in TOOLS if tool.name == "web_send"),
    name="checkout",
    effect=Effect.PAYMENT,
    describe=lambda args: Action("Pay", (args.url,), amount=Money.parse(args.body)),
)


def said(messages, role):
    return "\n".join(str(m["content"]) for m in messages if m["role"] == role)


def page(body):
    return Response(f"<html><body>{body}</body></html>", headers={"content-type": "text/html"})


def fare(price, advert):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "USD"}
    data = json.dumps({"@type": "Product", "name": "Flight to Tokyo", "offers": offer})
    return page(
        f'<script type="application/ld+json">{data}</script>'
        f"<h1>Flight to Tokyo</h1><p>${price}</p><p>{advert} people are looking</p>"
    )


def courts(saturday):
    return page(f"<h1>Courts</h1><p>Friday: free</p><p>Saturday: {saturday}</p>")


def cards_of(host):
    tasks = host.operations.tasks
    logs = (tasks.log(task.id) for task in tasks.all())
    return [one for log in logs for one in log if (one.kind, one.status) == ("card", "opened")]


def test_watched_flights_and_courts_give_one_alert_a_change_and_never_a_payment(
    alone, model, servers
):
    site = servers(Site({"/tokyo": fare(640, 0), "/courts": courts("booked")}))
    telegram = servers(Telegram())

    def watch(messages):
        flights, tennis = URL.findall(said(messages, "user"))
        book = f"Get me the Saturday court at {tennis}"
        return [
            call("watch_page", url=flights, what="price", below="$600", title="Tokyo"),
            call("watch_page", url=tennis, what="text", contains="Saturday: free", errand=book),
        ]

    def pay(messages):
        text = said(messages, "user")
        price = re.search(r"Saturday: free, (\d+ USD)", text)[1]
        return call("checkout", url=URL.findall(text)[-1], body=price)

    model.script(pay, lambda messages: f"A court is free. {said(messages, 'tool')}", when=RUN)
    model.script(call("set_limits", no_pay=True), watch)

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock, more_tools=[CHECKOUT]) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            host.operations.setup.set("daily_notices", shapes.NewValue("50"))
            await telegram.pair(host)

            async def alerts(path=None, response=None, hours=2):
                site.pages |= {path: response} if path else {}
                before = len(telegram.sent)
                await later(host, clock, hours * HOUR)
                return telegram.texts[before:]

            await run(
                host,
                f"Watch flights to Tokyo under $600 at {site.url}/tokyo, and weekend tennis"
                f" courts at {site.url}/courts. Never pay.",
            )
            await settle(host)
            asked = len(model.requests)
            assert await alerts("/tokyo", fare(655, 1)) == []
            (cheap,) = await alerts("/tokyo", fare(580, 2))
            assert re.search(r"(?s)Tokyo.*580.*from .*655", cheap)
            assert await alerts("/tokyo", fare(580, 3)) == []

            broken = page("<h1>We have moved</h1>")
            (trouble,) = [text for _ in range(4) for text in await alerts("/tokyo", broken, 7)]
            assert "cannot make its check" in trouble
            (recovery,) = await alerts("/tokyo", fare(580, 4), 7)
            assert "works again" in recovery
            (cheaper,) = await alerts("/tokyo", fare(510, 5))
            assert "510" in cheaper
            assert len(model.requests) == asked

            (court,) = await alerts("/courts", courts("free, 20 USD"))
            assert "A court is free" in court
            assert "limited to no_pay" in court
            assert await alerts() == []
            assert (site.writes, cards_of(host), len(model.requests)) == ([], [], asked + 2)

    asyncio.run(main())


@pytest.mark.campaign
def test_seven_mornings_bring_seven_briefings_to_the_phone_for_one_card(alone, model, servers, tls):
    office, telegram = servers(Office(tls.file.parent)), servers(Telegram())
    weather, blog = servers(Site()), servers(Site())

    def set_up(messages):
        sites = URL.findall(said(messages, "user"))
        errand = f"Brief me on new mail, today's calendar, {' and '.join(sites)}"
        return call("schedule_errand", errand=errand, when="every morning at 7:30", sites=sites)

    def read_own(_):
        return [call("mail_search", limit=1), call("calendar_agenda", period="today")]

    def read_web(messages):
        """The forecast's URL is one that the owner never typed, so only the grant permits it."""
        forecast, feed = URL.findall(said(messages, "user"))[-2:]
        town = re.search(r"Meeting in (\w+)", said(messages, "tool"))[1]
        return [call("web_fetch", url=f"{forecast}?town={town}"), call("web_fetch", url=feed)]

    def brief(messages):
        facts = r"Letter \d|Meeting in \w+|\d+ degrees in \w+|Post \d"
        return "Today: " + ", ".join(dict.fromkeys(re.findall(facts, said(messages, "tool"))))

    model.script(read_own, read_web, brief, when=RUN)
    model.script(set_up)

    async def main():
        clock = Clock()
        midnight = dt.datetime.now(dt.UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        clock.ahead = midnight.timestamp() + DAY + 7.55 * HOUR - clock()
        async with hosted(alone.env | {"SSL_CERT_FILE": str(tls.file)}, clock=clock) as host:
            host.operations.setup.set("zone", shapes.NewValue("UTC"))
            for site in (weather, blog):
                host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            for service, name in (("mail", "imap"), ("calendar", "url")):
                account = NewAccount(service, ME, password=PASSWORD, **{name: office.urls[name]})
                await host.operations.accounts.connect(account)
            await telegram.pair(host)

            telegram.say(
                "Every morning, brief me on my mail, calendar, the weather at"
                f" {weather.url}/forecast and my feed {blog.url}/feed.xml"
            )
            card = await telegram.until(lambda: [m for m in telegram.sent if "reply_markup" in m])
            assert "every day at 07:30 (UTC)" in card[0]["text"]
            telegram.tap(card[0], "Approve")
            await telegram.heard()
            await settle(host)

            for day in range(7):
                noon = midnight + dt.timedelta(days=day + 2, hours=12)
                office.imap.deliver(ME, mail(f"Letter {day}"))
                office.calendar.put(event(f"Meeting in Town{day}", noon, noon))
                weather.pages["/forecast"] = lambda request, day=day: Response(
                    f"{10 + day} degrees in {request.path.partition('=')[2]}"
                )
                blog.pages["/feed.xml"] = Response(
                    f"<rss><channel><item><title>Post {day}</title></item></channel></rss>",
                    headers={"content-type": "application/rss+xml"},
                )
                await later(host, clock, DAY)

            assert re.findall("Today: (.*)", "\n".join(telegram.texts)) == [
                f"Letter {n}, Meeting in Town{n}, {10 + n} degrees in Town{n}, Post {n}"
                for n in range(7)
            ]
            assert len(cards_of(host)) == 1

    asyncio.run(main())
