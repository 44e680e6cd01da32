"""Whatever gets in a routine's way, it goes on or says that it does not."""

import asyncio

import sqlalchemy as sa
from msgspec.structs import replace

from errandry.api import shapes
from errandry.core.routines import events as r
from tests.support.inproc import Clock, hosted, later, settle
from tests.support.routines import DAY, HOUR, every, history, make, probe, told
from tests.support.telegram import Telegram
from tests.support.web import Response, Site, call


def story(alone, servers, play):
    site, clock = servers(Site({"/": Response('{"n": 0}')})), Clock()

    async def main():
        async with hosted(alone.env, clock=clock) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            await play(host, clock, site, probe("json_value", url=site.url, path="n"))

    asyncio.run(main())


def test_a_clock_that_was_a_year_ahead_stops_nothing_in_silence(alone, servers):
    async def play(host, clock, site, value):
        key = make(host, "schedule", every(host, DAY))
        make(host, "watch", every(host, HOUR), probe=value)
        await later(host, clock, 365 * DAY)
        checks = len(site.requests)
        await later(host, clock, -365 * DAY)
        assert len(site.requests) == checks + 1
        assert [topic for topic, _ in told(host)].count("trouble") == 1

        host.operations.routines.pause(key)
        host.operations.routines.resume(key)
        await later(host, clock, 61)
        assert len(history(host, key, r.SlotClaimed)) == 2

    story(alone, servers, play)


def test_a_slot_that_new_zone_rules_have_moved_or_that_was_overdue_at_an_edit_comes(alone, servers):
    async def play(host, clock, site, value):
        key, book = make(host, "schedule", every(host, DAY, HOUR)), host.ledger.routines
        book.jot(replace(book.get(key), next_slot=book.get(key).next_slot - HOUR))
        await later(host, clock, 1)
        assert (book.get(key).status, told(host)) == ("active", [])

        end = replace(book.get(key).terms.timing, end=int(clock()) + 30 * DAY)
        clock.ahead += 2 * HOUR
        terms = replace(book.get(key).terms, timing=end)
        host.ledger.arrange(host.routines.changing(book.get(key), terms))
        await settle(host)
        assert told(host) == [("reminder", "Stretch")]

    story(alone, servers, play)


def test_news_that_waits_behind_open_runs_is_told_of_and_outlasts_the_end(alone, model, servers):
    model.script(call("ask_owner", question="Buy?"))

    async def play(host, clock, site, value):
        key = make(host, "watch", every(host, HOUR), probe=value, errand="Look.")
        for number in range(6):
            site.pages["/"] = Response(f'{{"n": {number}}}')
            await later(host, clock, 2 * HOUR)
        assert host.operations.routines.show(key).health == "failing"
        host.operations.routines.end(key)
        assert told(host)[3:] == [("trouble", "4, from 3"), ("news", "4, from 3\n\n5, from 4")]

    story(alone, servers, play)


def test_an_errand_gets_its_conditions_latest_value_and_does_not_run_blind(alone, model, servers):
    async def play(host, clock, site, value):
        key = make(host, "schedule", every(host, DAY), probe=value, errand="Report.")
        for day in ("Monday", "Tuesday"):
            site.pages["/"] = Response(f'{{"n": "{day} {"x" * 300}"}}')
            await later(host, clock, DAY)
            assert f"{day} x" in model.messages[1]["content"]
        site.pages["/"] = Response("Down", 503)
        for _ in range(4):
            await later(host, clock, DAY)
        outcomes = [entry.kind for entry in host.operations.routines.history(key).entries]
        assert (outcomes.count("unchecked"), len(model.requests)) == (4, 2)
        assert [topic for topic, _ in told(host)] == ["result", "result", "trouble"]

    story(alone, servers, play)


def test_the_phone_hears_of_a_spent_budget_and_a_failing_disk_repeats_nothing(alone, servers):
    telegram = servers(Telegram())
    delivery = "envelope LIKE '%notice_delivered%'"
    faults = {
        "sqlite": (
            f"CREATE TRIGGER room BEFORE INSERT ON events WHEN NEW.{delivery}"
            " BEGIN SELECT RAISE(ABORT, 'full'); END",
            "SELECT 1",
            "DROP TRIGGER room",
        ),
        "postgresql": (
            f"ALTER TABLE events ADD CONSTRAINT room CHECK (NOT {delivery}) NOT VALID",
            "SELECT 1",
            "ALTER TABLE events DROP CONSTRAINT room",
        ),
    }

    async def play(host, clock, site, value):
        await telegram.pair(host)
        host.operations.setup.set("daily_steps", shapes.NewValue("1"))
        for _ in range(2):
            make(host, "schedule", every(host, 7 * DAY), errand="Report.")
            await later(host, clock, 100)
        telegram.sent.clear()
        telegram.say("Hello?")
        await telegram.heard()
        await settle(host)
        assert ["budget is used up" in text for text in telegram.texts] == [True]

        make(host, "schedule", every(host, 7 * DAY))
        for step in range(3):
            disk = host.ledger.store.database
            disk.write(lambda db, step=step: db.execute(sa.text(faults[db.dialect.name][step])))
            await later(host, clock, 100)
        assert sum("Stretch" in text for text in telegram.texts) == 1
        assert host.ledger.notices.all(limit=1)[0].status == "delivered"

    story(alone, servers, play)
