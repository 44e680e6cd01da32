"""A routine never comes to have more than a card has shown."""

import asyncio

from errandry.api import shapes
from errandry.core.grants import Lasts
from errandry.core.limits import Limits, Money
from tests.routines.test_errands import CHECKOUT
from tests.routines.test_tools import approve, fields
from tests.support.inproc import Clock, hosted, later, rest, run, settle
from tests.support.routines import HOUR, every, make, told
from tests.support.web import Response, Site, call


def story(alone, servers, play):
    site, clock = servers(Site()), Clock()

    async def main():
        async with hosted(alone.env, clock=clock, more_tools=[CHECKOUT]) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            await play(host, clock, site)

    asyncio.run(main())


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


def test_one_cap_holds_for_runs_that_are_open_together_and_for_one_that_is_resumed(
    alone, model, servers
):
    async def play(host, clock, site):
        async def approve_all():
            for card in host.operations.cards.open():
                host.operations.cards.approve(card.id, shapes.Approval())
                await settle(host)

        cap = {"limits": Limits(max_total=Money.parse("100 USD"))}
        key = make(host, "schedule", every(host, HOUR), errand="Buy.", given=cap)
        pay = call("checkout", url=f"{site.url}/pay", body="40 USD")
        model.script(Response("No", 401))
        await later(host, clock, HOUR)
        model.script(pay)
        host.operations.tasks.resume(host.operations.tasks.all()[0].id)
        await settle(host)
        await approve_all()

        host.operations.routines.resume(key)
        for _ in range(3):
            await later(host, clock, HOUR)
        assert len(host.operations.cards.open()) == 3
        await approve_all()
        assert [body for _, _, body in site.writes] == [b"40 USD"] * 2

    story(alone, servers, play)
