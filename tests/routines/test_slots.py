"""Reminders and schedules, on a clock that can jump."""

import asyncio
import time
from decimal import Decimal

import pytest

from errandry.api import shapes
from errandry.core.labels import Labels
from errandry.core.limits import Limits
from errandry.core.routines import events as r
from errandry.core.timing import Once, Timing
from errandry.core.tool import Effect, Need
from tests.support.inproc import Clock, hosted, later, run, settle
from tests.support.routines import DAY, HOUR, every, history, make, probe, told
from tests.support.web import Response, Site, call

REFUSED = Response('{"error": {"message": "Incorrect API key"}}', 401)


def test_the_timer_claims_a_slot_once_while_routines_are_being_listed(alone, model):
    async def main():
        async with hosted(alone.env) as host:
            slot = int(time.time()) + 2
            key = make(host, "schedule", Timing(Once(slot), "UTC"))
            async with asyncio.timeout(60):
                while host.ledger.routines.all("active"):  # noqa: ASYNC110
                    await asyncio.sleep(0.001)
            assert history(host, key, r.SlotClaimed) == [r.SlotClaimed(key, slot)]
            assert (told(host), model.requests) == ([("reminder", "Stretch")], [])

    asyncio.run(main())


@pytest.mark.usefixtures("on_both")
def test_slots_missed_while_off_are_recorded_and_only_the_latest_is_made_up_for(alone, model):
    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            timing = every(host, DAY)
            once = make(host, "schedule", timing, errand="Brief me.")
            skip = make(host, "schedule", timing, missed="skip")
            paused = make(host, "schedule", timing)
            host.ledger.arrange(r.Paused(paused))
        first, clock.ahead = timing.rule.since, 3 * DAY + HOUR
        async with hosted(alone.env, clock=clock) as host:
            host.ledger.arrange(r.Resumed(paused))
            await settle(host)
            await later(host, clock, -2 * DAY)  # A clock that is put back repeats nothing.
            await later(host, clock, 2 * DAY)
            kinds = r.SlotsMissed | r.SlotClaimed
            assert history(host, once, kinds) == [
                r.SlotsMissed(once, first, first + 2 * DAY, 3),
                r.SlotClaimed(once, first + 3 * DAY),
            ]
            assert history(host, skip, kinds) == [r.SlotsMissed(skip, first, first + 3 * DAY, 4)]
            assert history(host, paused, kinds) == []
            topics = sorted(topic for topic, _ in told(host))
            assert topics == ["aside", "aside", "result", "trouble", "trouble", "trouble"]
            assert len(model.requests) == 1
            assert "it was due on" in str(model.messages)

    asyncio.run(main())


def test_a_condition_is_code_and_a_broken_one_does_not_swallow_the_reminder(alone, model, tmp_path):
    (lists := tmp_path / "lists").mkdir()
    (lists / "shop").write_text("[ ] leeks")

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            await host.operations.setup.share(shapes.NewShare(str(lists)))
            open_items = probe("command_output", command="grep -qF '[ ]' /shared/lists/shop")
            key = make(host, "schedule", every(host, DAY), probe=open_items)
            await later(host, clock, 61)
            (lists / "shop").write_text("[x] leeks")
            await later(host, clock, DAY)
            (lists / "shop").unlink()
            await later(host, clock, DAY)
            outcomes = [slot.outcome for slot in history(host, key, r.SlotClaimed)]
            assert outcomes == ["ran", "not met", "ran"]
            assert [notice.words.text for notice in host.ledger.notices.all()] == [
                "Reminder (its condition could not be checked):",
                "Reminder:",
            ]
            assert host.ledger.routines.get(key).labels.private == {"share:lists"}
            assert model.requests == []

    asyncio.run(main())


def test_a_rejected_key_pauses_the_schedule_with_one_alert_and_an_outage_does_not(alone, model):
    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            key = make(host, "schedule", every(host, HOUR), errand="Brief me.")
            model.script(Response("Overloaded", 503))
            for _ in range(8):
                await later(host, clock, 600)
            model.script("Back.")
            await later(host, clock, 600)
            assert [slot.outcome for slot in history(host, key, r.SlotClaimed)] == ["ran", "busy"]
            assert [topic for topic, _ in told(host)] == ["aside", "result"]

            model.script(REFUSED)
            model.requests.clear()
            for _ in range(4):
                await later(host, clock, HOUR)
            ((topic, quote),) = told(host)[2:]
            assert (topic, "Incorrect API key" in quote) == ("trouble", True)
            assert (host.ledger.routines.get(key).status, len(model.requests)) == ("paused", 1)

    asyncio.run(main())


def test_a_run_has_its_routines_labels_limits_and_grants_and_no_words_of_the_owner(
    alone, model, servers
):
    granted, other = servers(Site()), servers(Site())
    fetch = [call("web_fetch", url=f"{site.url}/made-up") for site in (granted, other)]

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            for site in (granted, other):
                host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            given = {
                "needs": [Need("web_fetch", Effect.VISIT, granted.url)],
                "labels": Labels(frozenset({"mail:me"}), True),
                "limits": Limits(no_pay=True),
            }
            errand = f"Open {other.url}/made-up"
            key = make(host, "schedule", every(host, DAY), given=given, errand=errand)
            model.script(*fetch)
            for _ in range(4):
                await later(host, clock, DAY)

            runs = [host.operations.tasks.show(task) for task in host.ledger.routines.get(key).runs]
            assert {(one.state, *one.limits, *one.private_sources) for one in runs} == {
                ("needs_approval", "no_pay", "mail:me")
            }
            assert (len(runs), len(granted.requests), other.requests) == (3, 3, [])
            assert history(host, key, r.SlotClaimed)[-1].outcome == "busy"

            host.ledger.arrange(*host.routines.ending(host.routines.get(key), "Enough."))
            for one in runs:
                assert len(host.operations.grants.all()) == 1
                await host.operations.tasks.cancel(one.id)
            assert host.operations.grants.all() == []

    asyncio.run(main())


@pytest.mark.usefixtures("on_both")
def test_budgets_hold_a_call_until_tomorrow_or_until_they_are_raised(alone, model):
    model.script(call("find_tools", query="a"), call("find_tools", query="b"), when="Brief")

    async def main():
        clock = Clock()
        clock.ahead = HOUR - time.time() % DAY - DAY
        async with hosted(alone.env, clock=clock) as host:
            tasks, setup = host.operations.tasks, host.operations.setup
            for name, value in {"zone": "UTC", "input_price": "10000", "daily_spend": "3"}.items():
                setup.set(name, shapes.NewValue(value))
            key = make(host, "schedule", every(host, 7 * DAY), errand="Brief me.", daily_steps=2)
            await later(host, clock, 61)
            assert (await run(host)).state == "completed"
        async with hosted(alone.env, clock=clock) as host:
            tasks, setup = host.operations.tasks, host.operations.setup
            waiting = [await run(host), await run(host)]
            assert {(view.state, view.reason[:33]) for view in waiting} == {
                ("waiting", "Today's budget is used up: $3.00.")
            }
            assert (len(model.requests), [topic for topic, _ in told(host)]) == (3, ["trouble"] * 2)

            setup.set("daily_spend", shapes.NewValue("50"))
            await settle(host)
            assert [view.state for view in tasks.all()] == ["completed"] * 3 + ["waiting"]
            await later(host, clock, DAY)
            assert [view.state for view in tasks.all()] == ["completed"] * 4

            report = host.operations.usage.report(3)
            assert [(day.calls, day.cost_usd) for day in report.days] == [(1, 1), (5, 5), (0, 0)]
            assert {(one.routine, one.calls) for one in report.routines} == {("", 3), (key, 3)}
            assert report.total.cost_usd == Decimal(6)
            host.ledger.rebuild_lists()
            assert host.operations.usage.report(3) == report

    asyncio.run(main())
    assert alone.cli("tasks").stdout.splitlines()[4:] == [
        "Completed runs of schedules and watches: 1. --runs lists them."
    ]
    rows = [row.split() for row in alone.cli("usage").stdout.splitlines()]
    assert ["Your", "own", "errands", "3", "300", "30", "$3.0000"] in rows
