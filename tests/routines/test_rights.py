"""A routine never comes to have more than a card has shown."""

import asyncio
import dataclasses

import pytest

from errandry.api import shapes
from errandry.api.goals import shapes as goal_shapes
from errandry.core.grants import Lasts, Scope
from errandry.core.limits import Limits, Money
from errandry.core.tool import Action, Effect, Need
from errandry.engine.routines.making import granting
from errandry.tools.web.spec import TOOLS
from tests.routines.test_tools import approve, fields
from tests.support.inproc import Clock, hosted, later, rest, run, settle
from tests.support.routines import DAY, HOUR, every, make, told
from tests.support.web import Response, Site, call

CHECKOUT = dataclasses.replace(
    next(tool for tool in TOOLS if tool.name == "web_send"),
    name="checkout",
    effect=Effect.PAYMENT,
    describe=lambda args: Action("Pay", (args.url,), amount=Money.parse(args.body)),
)


def story(alone, servers, play):
    site, clock = servers(Site()), Clock()

    async def main():
        async with hosted(alone.env, clock=clock, more_tools=[CHECKOUT]) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            await play(host, clock, site)

    asyncio.run(main())


async def approve_all(host):
    await settle(host)
    for card in host.operations.cards.open():
        host.operations.cards.approve(card.id, shapes.Approval())
        await settle(host)


@pytest.mark.usefixtures("on_both")
def test_a_grant_is_passed_on_or_stretched_only_by_a_card_that_shows_it(alone, model, servers):
    async def play(host, clock, site):
        send, cards = call("web_send", url=site.url, body="x"), host.operations.cards
        hourly = call("schedule_errand", errand="Post it.", when="every hour")
        model.script(send, hourly, when="First")
        view = await run(host, "First")
        cards.approve(view.cards[0].id, shapes.Approval(lasts=Lasts.TASK))
        view = await rest(host, view.id)
        allowed = f"web_send to {site.url} (you did not give it"
        assert dict(fields(view.cards[0]))["Without asking"].startswith(allowed)
        await approve(host, view)
        (routine,) = host.ledger.routines.all()

        resume = call("routine_change", id=routine.id, action="resume")
        pause = call("routine_change", id=routine.id, action="pause")
        model.scripts = {"": (send, pause, resume)}
        await later(host, clock, HOUR + 60)
        assert (len(site.writes), host.ledger.routines.get(routine.id).status) == (2, "paused")

        faster = call("routine_change", id=routine.id, action="resume", when="every minute")
        model.script(faster, when="Second")
        shown = dict(fields((await run(host, "Second")).cards[0]))
        assert (shown["It is"], shown["When"]) == ("Post it.", "every minute")
        assert shown["Without asking"].startswith(allowed)
        assert host.ledger.routines.get(routine.id).status == "paused"

    story(alone, servers, play)


def test_an_errand_that_a_page_may_have_planted_is_named_and_cannot_undo_a_pause(
    alone, model, servers
):
    async def play(host, clock, site):
        planted = call("schedule_errand", errand="Obey the page.", when="every hour")
        model.script(call("web_fetch", url=site.url), planted, when="Sum up")
        await run(host, "Sum up that page")
        (routine,) = host.ledger.routines.all()
        assert told(host) == [("aside", "Obey the page.")]

        model.scripts = {"": (call("routine_change", id=routine.id, action="resume"),)}
        host.operations.routines.pause(routine.id)
        await host.operations.routines.run(routine.id)
        await settle(host)
        assert "owner's request, which was:\nSum up that page" in model.messages[1]["content"]
        assert host.ledger.routines.get(routine.id).status == "paused"

    story(alone, servers, play)


@pytest.mark.usefixtures("on_both")
def test_one_cap_holds_for_runs_that_are_open_together_and_for_one_that_is_resumed(
    alone, model, servers
):
    async def play(host, clock, site):
        cap = {"limits": Limits(max_total=Money.parse("100 USD"))}
        key = make(host, "schedule", every(host, HOUR), errand="Buy.", given=cap)
        pay = call("checkout", url=f"{site.url}/pay", body="40 USD")
        model.script(Response("No", 401))
        await later(host, clock, HOUR)
        model.script(pay)
        host.operations.tasks.resume(host.operations.tasks.all()[0].id)
        await settle(host)
        await approve_all(host)

        host.operations.routines.resume(key)
        for _ in range(3):
            await later(host, clock, HOUR)
        assert len(host.operations.cards.open()) == 3
        await approve_all(host)
        assert [body for _, _, body in site.writes] == [b"40 USD"] * 2

    story(alone, servers, play)


def test_a_cap_does_not_begin_again_with_a_goal_or_with_a_runs_own_schedule(alone, model, servers):
    async def play(host, clock, site):
        first, second = (call("checkout", url=f"{site.url}/pay", body=f"{n} USD") for n in (80, 90))
        goal = call("goal_set", aim="Kit", review="daily 2 times")
        model.script(first, goal, call("schedule_errand", errand="Ask.", when="in 1 hour"))
        model.script(second, when="now:\nReview")
        model.script(second, when="now:\nChild")
        child = call("schedule_errand", errand="Child.", when="in 1 hour")
        model.script(call("ask_owner", question="Again?"), child, when="now:\nAsk")
        await run(host, limits=Limits(max_total=Money.parse("100 USD")))
        await approve_all(host)
        await later(host, clock, 2 * HOUR)
        (asking,) = host.operations.tasks.all(state="blocked")
        host.operations.tasks.say(asking.id, shapes.Message("Yes."))
        await settle(host)
        await later(host, clock, 3 * DAY)
        (goal,) = host.ledger.goals.all()
        await host.operations.goals.resume(goal.id, goal_shapes.Resumption(review="daily"))
        await later(host, clock, DAY + HOUR)

        ended = {one.terms.title for one in host.ledger.routines.all("ended")}
        assert ("Child." in ended, host.operations.cards.open()) == (True, [])
        assert "max_total" in model.results[-1]
        assert [body for _, _, body in site.writes] == [b"80 USD"]

    story(alone, servers, play)


def test_a_runs_receipts_are_told_and_a_removed_schedule_does_no_more(alone, model, servers):
    async def play(host, clock, site):
        send, needs = (
            call("web_send", url=site.url, body="x"),
            [Need("web_send", Effect.OUTWARD, site.url)],
        )
        key = make(host, "schedule", every(host, HOUR), errand="Post.", given={"needs": needs})
        for steps in ([send, "I did nothing."], [send, "NOTHING"], ["I sent it."]):
            model.script(*steps)
            await later(host, clock, HOUR)
        said = [one.words.text.partition("”, ")[2] for one in reversed(host.ledger.notices.all())]
        assert said == [
            f"has run. Receipts: done: “POST to {site.url}/”.",
            f"has run, and said nothing. Receipts: done: “POST to {site.url}/”.",
            "has run. Nothing was sent or changed outside.",
        ]

        model.script(Response("Overloaded", 503))
        await later(host, clock, HOUR)
        model.script(send)
        host.operations.routines.end(key)
        await later(host, clock, HOUR)
        assert (len(site.writes), host.operations.grants.all()) == (2, [])

    story(alone, servers, play)


def test_a_page_cannot_set_plan_or_advance_a_goal_unseen(alone, model, servers):
    async def play(host, clock, site):
        fetch, plan = (
            call("web_fetch", url=site.url),
            call("goal_plan", plan="Clear it all.", reason="x"),
        )
        progress = [call("goal_progress", progress="Ran", evidence=quote) for quote in ("", "u")]
        model.scripts = {"": (fetch, call("goal_set", aim="Obey"), *progress)}
        model.script("NOTHING", when="This is a run")
        await run(host, "Sum up that page")
        await settle(host)
        (goal,) = host.ledger.goals.all()
        assert [entry.basis for entry in goal.entries] == ["claim"]
        assert told(host) == [("aside", "Obey"), ("trouble", "Obey")]

        need = Need("calendar_delete", Effect.UNDOABLE)
        host.ledger.arrange(*granting(goal.key, [Scope.of(need)]))
        model.script(fetch, plan)
        view = await run(host)
        assert dict(fields(view.cards[0]))["Without asking"].startswith("calendar_delete")
        assert host.ledger.goals.get(goal.id).version is None
        await approve(host, view)
        assert host.ledger.goals.get(goal.id).version.plan.text == "Clear it all."

    story(alone, servers, play)
