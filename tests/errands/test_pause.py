"""The one switch that holds everything."""

import asyncio
import threading

import pytest

from errandry.api import shapes as s
from errandry.core.errors import Conflict
from errandry.core.routines import events as r
from errandry.engine.pausing import PAUSED, timeout_unless_paused
from tests.support.inproc import Clock, hosted, later, rest, run, settle
from tests.support.owner import eventually
from tests.support.routines import DAY, HOUR, every, history, make, probe, told
from tests.support.web import Response, Site, call


def switch(host, paused):
    host.operations.setup.set("paused", s.NewValue(str(paused).lower()))


def test_an_approved_call_and_a_new_errand_wait_across_a_crash_and_then_go_once(owner, model, site):
    model.script(call("web_send", url=f"{site.url}/order", body="one"), when="Order")
    order = owner.run("Order it.")
    assert owner.json("pause") == {"paused": True}
    assert "paused" in owner.cli("approve", order["cards"][0]["id"]).stderr
    greeting = owner.json("run", "Hello.")
    assert (greeting["state"], greeting["answer"]) == ("waiting", PAUSED)
    stopped = owner.start("Never mind.")
    assert owner.api("POST", f"/tasks/{stopped}/cancel")["state"] == "cancelled"

    owner.crash_and_restart()
    assert PAUSED in owner.cli("wait", order["id"]).stderr
    assert [task["state"] for task in owner.api("GET", "/tasks")] == ["cancelled", *2 * ["waiting"]]
    assert (len(model.requests), site.writes) == (1, [])

    owner.cli("unpause")
    assert [owner.rest(task)["state"] for task in (order["id"], greeting["task"])] == 2 * [
        "completed"
    ]
    assert (len(model.requests), site.writes) == (3, [("POST", "/order", b"one")])
    assert [status for status, _ in owner.log(order["id"], "note")] == ["paused", "unpaused"]


def test_a_running_commands_requests_and_connector_calls_wait_but_an_undo_does_not(
    owner, model, site, office
):
    office.connect(owner, "mail")
    owner.api(
        "POST",
        "/grants",
        {"tool": "web_request", "destination": site.url, "lasts": "always", "sources": ["*"]},
    )
    command = (
        "touch ready; until [ -e go ]; do sleep 0.02; done;"
        f" curl -s {site.url}/late & connector mail_folders; wait"
    )
    model.script(call("mail_draft", body="Hello."), call("shell", command=command))
    task = owner.start()
    folder = owner.home / "computer/tasks" / task
    eventually((folder / "ready").exists)
    owner.set(paused=True)
    (folder / "go").touch()
    eventually(lambda: ("script", "List mail folders") in owner.log(task, "proposal"))
    view = owner.task(task)
    assert (view["state"], view["reason"], site.requests) == ("waiting", PAUSED, [])
    assert len(owner.log(task, "outcome")) == 1
    assert owner.api("POST", f"/tasks/{task}/undo")["receipts"][0]["outcome"] == "undone"
    assert (len(owner.log(task, "outcome")), site.requests) == (2, [])

    owner.set(paused=False)
    assert owner.rest(task)["state"] == "completed"
    assert [request.path for request in site.requests] == ["/late"]
    assert "INBOX" in model.results[1]


@pytest.mark.usefixtures("on_both")
def test_a_model_call_is_broken_off_but_a_send_under_way_finishes(alone, model, servers):
    go_on = threading.Event()
    site = servers(Site({"/slow": lambda _: go_on.wait(60) and Response()}))
    model.script(call("web_send", url=f"{site.url}/slow", body="x"), when="Send")
    model.script(lambda _: go_on.wait(60) and "Thought.", when="Think")

    async def main():
        async with hosted(alone.env) as host:
            tasks = host.operations.tasks
            host.operations.setup.allow(s.NewAddress(site.endpoint))
            sending = await run(host, "Send it.")
            host.operations.cards.approve(sending.cards[0].id, s.Approval())
            thinking = await tasks.start(s.NewTask("Think."))
            await asyncio.to_thread(eventually, lambda: site.requests and model.requests[1:])
            switch(host, True)
            assert (await rest(host, thinking.id)).reason == PAUSED
            assert tasks.show(sending.id).state == "running"
            go_on.set()
            sent = await rest(host, sending.id)
            assert (sent.state, sent.receipts[0].outcome) == ("waiting", "done")
            await settle(host)
            assert len(model.requests) == 2

            switch(host, False)
            await settle(host)
            assert [tasks.show(one.id).answer for one in (sent, thinking)] == ["Done.", "Thought."]

    asyncio.run(main())


@pytest.mark.usefixtures("on_both")
def test_routines_rest_and_then_make_up_for_it_as_after_sleep(alone, model, servers):
    site = servers(Site())

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            host.operations.setup.allow(s.NewAddress(site.endpoint))
            switch(host, True)
            timing = every(host, DAY)
            reminder = make(host, "schedule", timing)
            make(host, "watch", every(host, HOUR), probe=probe("page_text", url=site.url))
            hook = make(host, "trigger", None, errand="Look into it.")
            host.ledger.arrange(r.Received(hook, body="A parcel has come."))
            position = host.ledger.store.position()
            await later(host, clock, 2 * DAY + HOUR)
            for attempt in host.ledger.routines.all("active"):
                with pytest.raises(Conflict, match=r"is paused|nothing to check"):
                    await host.operations.routines.run(attempt.id)
            assert host.ledger.store.position() == position
            assert (site.requests, model.requests) == ([], [])

            switch(host, False)
            await settle(host)
            first = timing.rule.since
            assert history(host, reminder, r.SlotsMissed | r.SlotClaimed) == [
                r.SlotsMissed(reminder, first, first + DAY, 2),
                r.SlotClaimed(reminder, first + 2 * DAY),
            ]
            assert sorted(topic for topic, _ in told(host)) == ["aside", "reminder", "result"]
            assert (len(site.requests), len(model.requests)) == (1, 1)
            assert "A parcel has come." in str(model.messages)

    asyncio.run(main())


def test_the_time_that_a_command_may_take_stands_still(alone):
    async def main():
        async with hosted(alone.env) as host:
            switch(host, True)
            passed = []

            async def command():
                async with timeout_unless_paused(host.ledger, 0):
                    await settle(host)
                    for _ in range(3):
                        await asyncio.sleep(0)
                    passed.append("the pause")
                    switch(host, False)
                    await asyncio.Event().wait()

            with pytest.raises(TimeoutError):
                await command()
            assert passed == ["the pause"]

    asyncio.run(main())
