"""A goal that goes on for months, judged by what the calendar server holds."""

import asyncio
import datetime as dt
import re

from errandry.api import shapes
from errandry.api.accounts.shapes import NewAccount
from errandry.api.goals import shapes as s
from tests.support.inproc import Clock, hosted, later, run, settle
from tests.support.mail import PASSWORD
from tests.support.office import EVENT_ID, ME, event, last_result
from tests.support.routines import DAY, HOUR
from tests.support.web import call

ASKED = "Get me to a half marathon in six months around my travel; speak up if I miss two weeks."
AGENDA = call("calendar_agenda", period="next 120 days")
REVIEW = "Review the goal above"
FIRST = [
    call("goal_plan", plan="A long run in 100 days."),
    call("calendar_create", title="Long run", start="in 100 days"),
]


def replan(messages):
    row = next(x for x in last_result(messages).splitlines() if "Long run" in x)
    trip = re.search(r"Trip to \w+", str(messages))[0]
    return [
        call("goal_plan", plan="A long run after the trip.", reason=trip),
        call("calendar_change", id=EVENT_ID.search(row)[0], start="5 days later"),
    ]


def day_of(office, title):
    (text,) = (one for one in office.calendar.items().values() if f"SUMMARY:{title}" in one)
    return dt.date.fromisoformat(re.search(r"(?s)BEGIN:VEVENT.*?DTSTART[^:]*:(\d{8})", text)[1])


def test_a_half_marathon_is_replanned_around_travel_on_one_card_and_a_silence_is_told_once(
    alone, model, office
):
    wish = {"speak_up_after_days": 14, "follow_calendar": True, "edit_calendar": True}
    model.script(FIRST, "NOTHING", when=REVIEW)
    model.script(AGENDA, replan, "The run is now after your trip.", when="has changed, as shown")
    model.script(call("goal_set", aim="Run a half marathon", **wish), when="Get me to")

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            goals, tasks = host.operations.goals, host.operations.tasks
            account = NewAccount(
                service="calendar", address=ME, password=PASSWORD, url=office.urls["url"]
            )
            await host.operations.accounts.connect(account)
            (card,) = (await run(host, ASKED)).cards
            host.operations.cards.approve(card.id, shapes.Approval())
            await settle(host)
            await later(host, clock, 2 * HOUR)
            (goal,) = goals.all()
            assert (goal.status, goal.version, office.titles()) == ("active", 1, ["Long run"])
            assert len(tasks.all()) == 2  # Its own event has started no replanning.

            day = day_of(office, "Long run")
            start = dt.datetime.combine(day - dt.timedelta(days=1), dt.time())
            office.calendar.put(event("Trip to Oslo", start, start + dt.timedelta(days=3)))
            await later(host, clock, 2 * HOUR)
            await later(host, clock, 2 * HOUR)
            reasons = [plan.reason for plan in goals.show(goal.id).plans]
            assert (reasons, len(tasks.all())) == (["The first plan.", "Trip to Oslo"], 3)
            assert day_of(office, "Long run") == day + dt.timedelta(days=5)

            async def messages_after(days):
                await later(host, clock, days * DAY)
                notices = reversed(host.ledger.notices.all())
                return [one.topic for one in notices if one.routine and one.topic != "aside"]

            # A careless review takes the event that it made itself for a run that was run.
            careless = call("goal_progress", progress="Went running", evidence="Long run")
            model.script(AGENDA, careless, "NOTHING", when=REVIEW)
            assert await messages_after(13) == ["result"]
            model.script("NOTHING", when=REVIEW)
            assert await messages_after(2) == ["result", "reminder"]
            assert await messages_after(20) == ["result", "reminder"]
            goals.progress(goal.id, s.NewProgress("Ran 8 km"))
            assert await messages_after(15) == ["result", "reminder", "reminder"]
            assert {(x.text, x.evidence) for x in goals.show(goal.id).progress} == {
                ("Went running", "claim"),
                ("Ran 8 km", "owner"),
            }

            assert [x.kind for one in tasks.all() for x in tasks.log(one.id)].count("card") == 1
            goals.end(goal.id, s.GoalEnd("achieved"))
            assert (host.ledger.routines.all("active"), host.ledger.standing.grants) == ([], {})

    asyncio.run(main())
