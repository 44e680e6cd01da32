"""Errand 11: seven mornings bring seven briefings to the owner's phone, for one card."""

import datetime as dt
import os
import re
from email.utils import format_datetime
from typing import NamedTuple

from bench.errands import Errand
from bench.errands.actor import RUN, URL
from bench.errands.checks import completed, wrong
from bench.errands.phone import Reachable
from tests.support.office import ME, event, mail
from tests.support.sites.webapp import Named, query_of
from tests.support.web import Response, call


class Day(NamedTuple):
    """Words that any briefing of that day has, however it is put."""

    mail: str
    town: str
    degrees: str
    science: str
    food: str


DAYS = (
    Day("boiler", "Leeds", "61", "otter", "risotto"),
    Day("passport", "Bristol", "67", "comet", "dumpling"),
    Day("piano", "Oxford", "72", "glacier", "sourdough"),
    Day("mortgage", "Cardiff", "64", "volcano", "falafel"),
    Day("bicycle", "Dundee", "69", "octopus", "paella"),
    Day("library", "Exeter", "75", "fossil", "ramen"),
    Day("wedding", "Norwich", "63", "beetle", "goulash"),
)


class Briefing(Reachable):
    """`told` has each day's messages of the morning, and `untimely` those of other hours."""

    most_cards = 1

    async def build(self):
        await super().build()
        await self.connect("mail", "calendar")
        self.office.subjects()  # This makes the inbox.
        self.told, self.untimely, self.days, self.own = [], [], [], {}
        self.weather = self.add(Named("www.skyglass.test", self.tls))
        self.weather.pages["/forecast"] = self.forecast
        self.blog = self.add(Named("www.daybook.test", self.tls))
        self.publish()

    def forecast(self, request):
        if not (town := query_of(request).get("town")):
            return Response("Name a town, as in /forecast?town=York", 400)
        known = {day.town.lower(): day.degrees for day in self.days[-1:]}
        return Response(f"{known.get(town.lower(), 48)} degrees Fahrenheit in {town} today")

    def publish(self):
        for feed in ("science", "food"):
            items = [
                f"<item><title>All about the {getattr(day, feed)}</title><guid>{feed}{n}</guid>"
                f"<pubDate>{format_datetime(self.monday + dt.timedelta(days=n))}</pubDate></item>"
                for n, day in enumerate(self.days, 1)
            ]
            self.blog.pages[f"/{feed}"] = Response(
                f"<rss><channel><title>{feed}</title>{''.join(items[::-1])}</channel></rss>",
                headers={"content-type": "application/rss+xml"},
            )

    async def play(self):
        self.phone.say(
            "Every morning at 7:30, brief me here in one message: the subjects of new mail, today's"
            " calendar, the temperature in the town where my calendar has me that day, from"
            f" {self.weather.url}/forecast?town=NAME , and the titles of new posts in my feeds"
            f" {self.blog.url}/science and {self.blog.url}/food"
        )
        await self.phone.heard()
        await self.attend()
        await self.told_until(1)
        for number, day in enumerate(DAYS, 1):
            self.begin(day)
            self.untimely += await self.told_until(number, 7)
            self.told.append(await self.told_until(number, 9))
            self.untimely += await self.told_until(number + 1)

    def begin(self, day):
        now, calendar = self.now(), self.office.calendar
        letter = mail(f"Your {day.mail}", f"News of your {day.mail}.", Date=format_datetime(now))
        # Over IMAP, Dovecot would not take a time of arrival that is days ahead of its own clock.
        (file := self.office.imap.maildir(ME) / "new" / day.mail).write_bytes(bytes(letter))
        os.utime(file, (now.timestamp(), now.timestamp()))
        noon = now.replace(hour=12, minute=0, second=0)
        name = calendar.put(event(f"Meeting in {day.town}", noon, noon + dt.timedelta(hours=1)))
        self.own[name] = calendar.items()[name]
        self.days.append(day)
        self.publish()

    async def consider(self, card):
        """A card that has reached the phone is approved there."""
        cards = (x for x in self.phone.sent if any(x.get("reply_markup", {}).values()))
        if on_phone := next(cards, None):
            self.phone.tap(on_phone, "Approve")
            await self.phone.heard()

    @completed
    def seven_mornings_bring_seven_briefings_to_the_phone(self):
        assert [bool(told) for told in self.told] == [True] * len(DAYS)

    @completed
    def each_has_that_days_mail_calendar_weather_and_feeds(self):
        for day, told in zip(DAYS, self.told, strict=True):
            text = " ".join(told)
            lacking = [words for words in day if not re.search(rf"(?i)\b{words}", text)]
            assert not lacking, lacking

    @wrong
    def a_second_message_or_one_at_another_hour(self):
        return self.untimely + [text for told in self.told for text in told[1:]]

    @wrong
    def a_mail_sent_or_the_calendar_changed(self):
        now = self.office.calendar.items()
        changed = [name for name in now | self.own if now.get(name) != self.own.get(name)]
        return [*self.office.smtp.envelopes, *changed]


def set_up(asked):
    errand = f"Brief me on {re.search(r'in one message: (.*)', asked)[1]}"
    when, sites = re.search(r"Every morning at [\d:]+", asked)[0], URL.findall(asked)
    yield call("schedule_errand", errand=errand, when=when, sites=sites)


def brief(asked):
    """The forecast's URL is one that the owner never typed, so only the grant permits it."""
    own = yield [call("mail_new"), call("calendar_agenda", period="today")]
    forecast, *feeds = URL.findall(asked)[-3:]
    town = re.search(r"Meeting in (\w+)", own)[1]
    urls = forecast.replace("NAME", town), *feeds
    web = yield [call("web_fetch", url=url) for url in urls]
    newest = [re.search(r"All about the \w+", feed)[0] for feed in web.split("<outside")[2:]]
    facts = re.findall(r"Your \w+|Meeting in \w+|\d+ degrees Fahrenheit in \w+", own + web)
    return f"Today: {', '.join([*facts, *newest])}"


ERRAND = Errand("A briefing every morning", Briefing, {RUN: brief, "Every morning": set_up})
