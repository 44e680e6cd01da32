"""What tasks tell their owner, and what a new task is told of that, in a real host."""

import asyncio
import dataclasses

import pytest

from errandry.api import shapes as s
from errandry.api.notice_shapes import Sighting
from errandry.core import events as e
from errandry.core.errors import NotFound
from errandry.core.labels import Labels
from errandry.core.limits import Budget
from errandry.core.notices.notice import Queued, Words
from errandry.core.tool import Action, Effect
from errandry.engine.herald import Herald
from errandry.tools.web.spec import TOOLS
from tests.notices.office import HOUR, Office
from tests.support.inproc import Clock, hosted, later, rest, run, settle
from tests.support.routines import DAY, every, make
from tests.support.telegram import Telegram
from tests.support.web import Site, call

MAIL = Labels(frozenset({"mail:home"}), untrusted=True)


def notices_of(host, task):
    found = (one for one in reversed(host.ledger.notices.all()) if one.task == task)
    return [(one.topic, one.status, one.outcome) for one in found]


def order_tool():
    web_send = next(tool for tool in TOOLS if tool.name == "web_send")
    return dataclasses.replace(
        web_send, name="order", describe=lambda args: Action("Order", (args.url,), valid_for=DAY)
    )


def test_a_card_reaches_the_phone_only_if_left_open_and_closes_there_however_it_ends(
    alone, model, servers
):
    telegram, shop, clock = servers(Telegram()), servers(Site({"/": "ok"})), Clock()
    model.script(call("order", url=f"{shop.url}/", body="1"), "I have ordered it.")

    def buttons():
        rows = (
            one["reply_markup"]["inline_keyboard"] for one in telegram.sent if "reply_markup" in one
        )
        return [[button["text"] for row in keys for button in row] for keys in rows]

    async def main():
        async with hosted(alone.env, clock=clock, more_tools=[order_tool()]) as host:
            tasks, cards = host.operations.tasks, host.operations.cards
            host.operations.setup.allow(s.NewAddress(shop.endpoint))
            await telegram.pair(host)

            quick = await run(host)
            await later(host, clock, 30)
            cards.deny(quick.cards[0].id, s.Denial())
            await later(host, clock, 60)
            assert notices_of(host, quick.id) == [("card", "acted_on", "Denied")]
            assert telegram.sent == []

            denied, stopped, steered, left = [await run(host) for _ in range(4)]
            await later(host, clock, 61)
            assert buttons() == [["Approve", "Deny"]] * 4
            cards.deny(denied.cards[0].id, s.Denial())
            await settle(host)
            assert telegram.texts[4:] == [
                f"Task {denied.id}, “Do it.”, is done. Nothing was sent or changed outside."
                " Receipts: denied: “Order”.\n│ I have ordered it."
            ]
            await tasks.cancel(stopped.id)
            tasks.say(steered.id, s.Message("Not now."))
            await later(host, clock, DAY / 2)
            reminders = [text.splitlines()[0] for text in telegram.texts if "still needs" in text]
            assert reminders == [f"Task {left.id}, “Do it.”, still needs your approval."]
            await later(host, clock, DAY / 2)
            assert [label.strip("✓✗·• ") for (label,) in buttons()] == [
                "Denied",
                "Withdrawn: the task was stopped",
                "Withdrawn: you said something new",
                "Expired",
                "Expired",
            ]
            assert notices_of(host, stopped.id) == [
                ("card", "withdrawn", "Withdrawn: the task was stopped")
            ]

    asyncio.run(main())


def test_a_run_asks_at_once_and_an_alert_is_there_when_the_owner_answers_it_on_the_phone(
    alone, model, servers
):
    telegram, clock = servers(Telegram()), Clock()
    model.script(call("ask_owner", question="Which city?"), "1. Oslo\n2. Rome", when="Find fares")

    async def main():
        async with hosted(alone.env, clock=clock) as host:
            channel = await telegram.pair(host)
            make(host, "schedule", every(host, 30 * DAY), "Fares", errand="Find fares.")
            await later(host, clock, 61)
            assert telegram.texts[0].endswith(
                "“Fares”, has a question. Reply to this message to answer.\n│ Which city?"
            )
            (asking,) = host.ledger.notices.all()
            host.operations.tasks.say(asking.task, s.Message("Any."))
            await settle(host)
            assert notices_of(host, asking.task) == [
                ("question", "acted_on", "Answered"),
                ("result", "delivered", ""),
            ]

            await later(host, clock, 9 * HOUR)
            telegram.say("more on the second one")
            await telegram.heard()
            await settle(host)
            assert "2. Rome\n</outside>" in str(model.messages[1]["content"])
            (reply,) = host.ledger.notices.all(chat=host.ledger.channels.get(channel).chat)
            assert telegram.texts[-1] == (
                f"│ Done.\n\nTask {reply.task} is done. Nothing was sent or changed outside."
            )
            assert notices_of(host, asking.task)[1] == ("result", "seen", "")

    asyncio.run(main())


def test_a_notice_and_its_labels_stay_in_a_chat_only_for_a_while(alone, model):
    clock = Clock()

    async def main():
        async with hosted(alone.env, clock=clock) as host:

            def alert(key, chat="main", topic="news", quote="Invoice"):
                host.ledger.arrange(
                    Queued(key, chat, topic, labels=MAIL, body=Words("New:", quote))
                )

            async def given(chat="main", **fields):
                view = await run(host, chat=chat, **fields)
                notes = host.ledger.transcript(view.id).request.notes
                assert sum(len(note.quote) for note in notes) <= 8000
                return [note.source.split()[1] for note in notes], view.private_sources

            alert("here"), alert("elsewhere", "x"), alert("unshown", topic="aside")
            await later(host, clock, 20 * HOUR)
            assert await given("other") == ([], [])
            assert await given() == (["here"], ["mail:home"])
            alert("said", topic="reply")
            await later(host, clock, 3 * HOUR)
            assert await given() == ([], [])

            host.operations.notices.seen(Sighting(["elsewhere"]))
            assert await given() == (["elsewhere"], ["mail:home"])
            await later(host, clock, 90 * DAY)
            assert await given(None, about="here") == (["here"], ["mail:home"])
            assert host.operations.notices.show("here").status == "acted_on"
            with pytest.raises(NotFound, match="errandry inbox"):
                await given(about="nothing")

            for number in range(9):
                alert(f"short{number}", "short"), alert(f"long{number}", "long", quote="x" * 50_000)
            assert (await given("short"))[0] == [f"short{n}" for n in range(4, 9)]
            assert (await given("long"))[0] == ["long6", "long7", "long8"]

            model.script(call("tool_search", query="x"))
            spent = await run(host, max_steps=1)
            assert notices_of(host, spent.id) == [("question", "queued", "")]
            clock.ahead += 301
            host.operations.tasks.resume(spent.id)
            await rest(host, spent.id)
            assert notices_of(host, spent.id) == [
                ("question", "acted_on", "Answered"),
                ("result", "queued", ""),
            ]

    asyncio.run(main())


def test_a_sign_in_is_asked_for_and_an_unknown_outcome_until_it_is_settled(tmp_path):
    ledger = Office(tmp_path).ledger
    ledger.consequences.append(Herald(ledger).follow)

    def still_open():
        return [one.words for one in ledger.notices.all("queued")]

    ledger.open(
        "t",
        e.Opened("main", Budget(9, 9), body=e.Request("Mail\nSam ”now”")),
        e.Proposed(
            "t.1", "mail_send", "d", Effect.OUTWARD, body=e.Proposal("", Action("Mail Sam"))
        ),
        e.Deferred("t.1", login="home", body="Sign in to home."),
    )
    name = 'Task t, “Mail Sam "now"”,'
    waits = f"{name} waits for you to sign in, and then goes on by itself."
    assert still_open() == [Words(waits, "Sign in to home.")]
    ledger.record("t", e.Woke(), e.Decided("t.1", "allow", "x"), e.Started("t.1"))
    assert still_open() == []

    ledger.record("t", e.Lost("t.1", "It hung up."), e.LookedUp("t.1"))
    ledger.record("t", e.StopRequested(), e.Ended("cancelled"))
    unknown = f"{name} cannot tell whether this happened. Check, then say so with"
    unknown += " `errandry resolve t.1 happened`, or `not-happened`."
    assert still_open() == [Words(unknown, "Mail Sam\nIt hung up.")]
    ledger.record("t", e.Done("t.1"))
    assert still_open() == []
    ledger.store.close()
