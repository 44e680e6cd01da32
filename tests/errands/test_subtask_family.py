"""An errand and its subtasks as one: what the owner says, sees and gets back, through setbacks."""

import asyncio
import contextlib
import json
import time
from decimal import Decimal

import pytest

from errandry.api import shapes as s
from errandry.channels.commands import NO_APPROVAL
from errandry.core import events as e
from errandry.core.limits import Budget
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from tests.support.inproc import Clock, hosted, later, run, settle
from tests.support.telegram import Telegram
from tests.support.web import Response, Site, call

BOOK = call("web_send", url="https://table.test/book", body="Two")
OUTAGE = Response("Overloaded", status=503)


def sent_to(model, brief):
    sent = (json.dumps(request.json) for request in model.requests)
    return "".join(one for one in sent if f"The brief: {brief}" in one)


def test_words_to_a_subtask_go_to_its_errand_and_research_outlasts_an_outage(alone, model):
    model.script(OUTAGE, when=": Look")
    model.script(call("web_research", brief="Look"))

    async def main():
        async with hosted(alone.env, clock=(clock := Clock())) as host:
            tasks, task = host.operations.tasks, await run(host)
            child = task.subtasks[0].id
            assert tasks.say(child, s.Message("My salary is 4321.")).id == task.id
            for _ in range(6):
                await later(host, clock, 60)
            assert tasks.show(child).state == "waiting"
            assert tasks.show(task.id).wake_at == tasks.show(child).wake_at
            assert "4321" not in sent_to(model, "Look")

    asyncio.run(main())


def test_on_a_channel_a_subtasks_card_is_the_errands(alone, model, servers):
    telegram = servers(Telegram())
    model.script(BOOK, when=": Book")
    model.script(call("subtask", brief="Book"))

    async def main():
        async with hosted(alone.env) as host:

            async def say(text, **fields):
                telegram.say(text, **fields)
                await telegram.heard()
                await settle(host)
                return telegram.sent[-1]

            await telegram.pair(host)
            card = await say("Dinner")
            assert (await say("yes"))["text"] == NO_APPROVAL
            await say("/stop", reply_to=card)
            assert [one.state for one in host.operations.tasks.all()] == ["cancelled"]

    asyncio.run(main())


@pytest.mark.usefixtures("on_both")
def test_an_errand_that_fails_ends_its_subtasks_before_it_reports(alone, model):
    model.script(BOOK, when=": Book")
    model.script(call("subtask", brief="Book"))

    async def main():
        async with hosted(alone.env) as host:
            task = await run(host)
            model.script(call("subtask", brief="Book"), Response("No such model", status=404))
            model.script(BOOK, BOOK, when=": Book")
            host.operations.tasks.say(task.id, s.Message("Hurry."))
            await settle(host)
            kinds = [type(one.event) for one in host.ledger.entries(task.id)]
            assert kinds[-2:] == [e.Returned, e.Ended]
            assert task.spent.steps == 2
            assert "owner stopped" not in host.operations.tasks.show(task.subtasks[0].id).reason

    asyncio.run(main())


@pytest.mark.usefixtures("on_both")
def test_a_crash_between_two_streams_is_mended_while_the_errand_waits_for_an_answer(alone, model):
    model.script(call("ask_owner", question="Ready?"))

    async def main():
        async with hosted(alone.env) as host:
            task = (await run(host)).id
        with contextlib.closing(Store(alone.home / "ledger.db")) as store:
            delegated = e.Delegated("5ab7a5c0", Budget(5, Decimal(1)), (), "Look")
            Ledger(store, time.time).record(task, delegated)
        async with hosted(alone.env) as host:
            assert host.operations.tasks.show(task).needs == "answer"
            await settle(host)
            assert host.operations.tasks.show("5ab7a5c0").state == "completed"

    asyncio.run(main())


def test_subtasks_share_the_ten_links_of_a_private_errand(alone, model, servers):
    site = servers(Site())
    alone.cli("network", "allow", site.endpoint)
    links = "".join(f'<a href="/{n}">Page {n}</a> ' for n in range(12))
    site.pages["/"] = Response(f"<p>{links}</p>", headers={"content-type": "text/html"})
    model.script(
        call("web_fetch", url=f"{site.url}/"), call("web_fetch", url=f"{site.url}/1"), when=": Go"
    )
    model.script(call("ask_owner", question="Ready?"), *2 * [call("subtask", brief="Go")])

    async def main():
        async with hosted(alone.env) as host:
            task = (await run(host, f"Read {site.url}/")).id
            host.ledger.record(task, e.Labelled(e.Labels(frozenset({"mail"}))))
            for _ in range(9):
                op = host.ledger.task(task).next_op()
                followed = e.Decided(op, "allow", "same-site-link")
                host.ledger.record(
                    task,
                    e.Proposed(op, "web_fetch", "d", by="errandry"),
                    followed,
                    e.Started(op),
                    e.Done(op),
                )
            host.operations.tasks.say(task, s.Message("Yes."))
            await settle(host)
            assert [one.path for one in site.requests].count("/1") == 1
            assert host.operations.tasks.show(task).needs == "approval"

    asyncio.run(main())


def test_receipts_come_in_order_and_the_next_turn_has_a_subtasks_files(owner, model, site):
    owner.api("POST", "/grants", {"tool": "web_send", "destination": site.url, "lasts": "always"})
    first, second = (call("web_send", url=f"{site.url}/{n}", body="x") for n in (1, 2))
    model.script([second, call("write_file", path="/work/a.txt", content="KEPT")], when=": Write")
    model.script(first, call("subtask", brief="Write"))
    model.script(call("shell", command="cat /earlier/*/a.txt"), when="Again")
    task = owner.run(chat="main")
    assert [one["summary"][-1] for one in task["receipts"]] == ["1", "2"]
    owner.run("Again", chat="main")
    assert "KEPT" in model.results[-1]
