"""Goals and suggestions, on a clock that can jump, judged by what the servers hold."""

import asyncio
import datetime as dt
import re

import pytest

from errandry.api import goal_shapes as s
from errandry.api import shapes
from errandry.api.accounts.shapes import NewAccount
from errandry.core.errors import Conflict
from tests.support.inproc import Clock, hosted, later, run, settle
from tests.support.mail import PASSWORD
from tests.support.office import EVENT_ID, MAIL_ID, ME, event, last_result, mail
from tests.support.web import call

DAY = 86400


async def connect(host, office, service):
    names = ("imap", "smtp") if service == "mail" else ("url",)
    urls = {name: office.urls[name] for name in names}
    account = NewAccount(service=service, address=ME, password=PASSWORD, **urls)
    await host.operations.accounts.connect(account)


def told(host, topic):
    return [one for one in host.ledger.notices.all() if one.topic == topic]


def test_a_half_marathon_is_replanned_around_travel_on_one_card_and_a_silence_is_told_once(
    alone, model, office
):
    def review(messages):
        if "There is no plan yet" not in str(messages):
            return "NOTHING"
        return [
            call("goal_plan", plan="A long run in 30 days."),
            call("calendar_create", title="Long run", start="in 30 days"),
        ]

    def replan(messages):
        row = next(x for x in last_result(messages).splitlines() if "Long run" in x)
        trip = re.search(r"Trip to \w+", str(messages))[0]
        return [
            call("goal_plan", plan="A long run after the trip.", reason=trip),
            call(
                "calendar_change",
                id=EVENT_ID.search(row)[0],
                title="Later run",
                start="5 days later",
            ),
        ]

    wish = {"speak_up_after_days": 14, "follow_calendar": True, "edit_calendar": True}
    model.script(call("goal_set", aim="Run a half marathon", **wish), when="Get me to")
    model.script(review, when="Review the goal above")
    model.script(
        call("calendar_agenda", period="next 60 days"), replan, when="has changed, as shown"
    )

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            await connect(host, office, "calendar")
            goals = host.operations.goals
            view = await run(host, "Get me to a half marathon in six months around my travel.")
            host.operations.cards.approve(view.cards[0].id, shapes.Approval())
            await settle(host)
            await later(host, clock, 2 * 3600)
            (goal,) = goals.all()
            assert (goal.status, goal.version, office.titles()) == ("active", 1, ["Long run"])
            assert (
                host.ledger.routines.get(host.ledger.goals.get(goal.id).calendar).acted_at is None
            )

            start = dt.datetime.now(dt.UTC) + dt.timedelta(days=29)
            office.calendar.put(event("Trip to Oslo", start, start + dt.timedelta(days=3)))
            await later(host, clock, 2 * 3600)
            await later(host, clock, 2 * 3600)
            reasons = [plan.reason for plan in goals.show(goal.id).plans]
            assert reasons == ["The first plan.", "Trip to Oslo"]
            assert office.titles() == ["Later run", "Trip to Oslo"]

            reminders = []
            for days, ran in ((10, True), (13, False), (2, False), (20, True), (15, False)):
                await later(host, clock, days * DAY)
                reminders.append(len(told(host, "reminder")))
                if ran:
                    goals.progress(goal.id, s.NewProgress("Ran 8 km"))
            assert reminders == [0, 0, 1, 1, 2]

            tasks = host.operations.tasks
            assert [x.kind for one in tasks.all() for x in tasks.log(one.id)].count("card") == 1
            goals.end(goal.id, s.GoalEnd("achieved"))
            assert (host.ledger.routines.all("active"), host.ledger.standing.grants) == ([], {})

    asyncio.run(main())


def test_steps_report_back_runs_keep_to_their_goal_and_a_stopped_review_shows(alone, model):
    def refusals(when):
        messages = [x.json["messages"] for x in model.requests if when in x.body.decode()][-1]
        return [one["content"] for one in messages if one["role"] == "tool"]

    model.script(
        [
            call("goal_plan", plan="Take a course."),
            call("goal_step", errand="Find a course."),
            call("goal_progress", progress="Fluent"),
            call("goal_progress", progress="Fluent", evidence="made-up words"),
            call("goal_plan", plan="Give up.", goal="abcdefgh"),
            call("goal_set", aim="Something else"),
            call("goal_end", outcome="dropped"),
        ],
        when="Review the goal above",
    )
    model.script(call("goal_step", errand="More."), "Booked for May.", when="now:\nFind a course")

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            goals, ledger = host.operations.goals, host.ledger
            new = await goals.add(s.NewGoal("Learn Dutch", speak_up_after_days=7))
            await settle(host)
            await later(host, clock, 5)
            view = goals.show(new.id)
            wanted = ("not in the owner's", "touch another", "cannot set a goal", "Only the owner")
            for words, result in zip(wanted, refusals("Review the goal")[3:], strict=True):
                assert words in result
            assert [(x.state, x.result) for x in view.steps] == [("completed", "Booked for May.")]
            assert "A step cannot start another" in refusals("now:\\nFind a course")[0]
            assert view.speaks_up_at == new.speaks_up_at

            cited = call("goal_progress", progress="Enrolled", evidence="Booked for May")
            model.script(cited, when="Review the goal above")
            goals.review(new.id)
            await settle(host)
            assert [(x.evidence, x.ref) for x in goals.show(new.id).progress] == [
                ("claim", ""),
                ("result", view.steps[0].task),
            ]

            assert (goals.pause(new.id).status, ledger.routines.all("active")) == ("paused", [])
            assert (await goals.resume(new.id, s.Resumption())).status == "active"
            for stop in (host.routines.pausing, host.routines.ending):
                ledger.arrange(*stop(ledger.routines.get(ledger.goals.get(new.id).review), ""))
                assert [(x.status, x.next_review) for x in goals.all()] == [("stalled", None)]
                assert (await goals.resume(new.id, s.Resumption())).status == "active"

    asyncio.run(main())


def test_a_suggestion_only_reads_stays_dismissed_and_is_not_the_owners_words(alone, model, office):
    shown = []

    def suggest(messages):
        shown.extend(MAIL_ID.findall(str(messages)))
        return [
            *(call("suggest", about=x, suggestion=f"Mail ann@school.test {x}") for x in shown),
            call("ask_owner", question="May I?"),
            call("mail_draft", to=["ann@school.test"], subject="Hi", body="Hi"),
        ]

    model.script(suggest, when="calls for something")
    model.script(call("mail_send", to=["ann@school.test"], subject="A", body="B"), when="Go ahead")

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            await connect(host, office, "mail")
            suggestions = host.operations.suggestions
            suggestions.turn_on(s.Sources(["mail"]))
            await settle(host)
            await later(host, clock, DAY)
            assert model.requests == []

            office.imap.deliver(ME, mail("Trip form"), mail("Fees"))
            await later(host, clock, DAY)
            assert ["Refused" in result for result in model.results] == [False, False, True, True]
            first, second = suggestions.all()
            suggestions.dismiss(first.id)
            with pytest.raises(Conflict, match="dismissed"):
                await suggestions.accept(first.id)

            office.imap.deliver(ME, mail("Gym bag"))
            await later(host, clock, DAY)
            assert first.text in str(model.messages[:3])
            assert [x.status for x in suggestions.all(answered=True)].count("open") == 2

            task = (await suggestions.accept(second.id)).id
            await settle(host)
            (card,) = host.operations.tasks.show(task).cards
            assert "you typed it" not in card.items[0].destinations[0].origin
            assert host.ledger.task(task).labels.untrusted
            assert (suggestions.turn_off(), host.ledger.routines.all("active")) == ([], [])

    asyncio.run(main())


def test_the_command_line_sets_a_goal_and_shows_its_plan(alone, model):
    model.script(call("goal_plan", plan="Run \x1b[2Jdaily."))
    shown = alone.cli("goal", "add", "Run 10 km", "--review", "every Sunday").stdout
    assert "(active): Run 10 km" in shown
    assert shown.endswith(": The first plan.\n  Run \\x1b[2Jdaily.\n")
    assert "Suggestions are off" in alone.cli("suggestions").stdout
