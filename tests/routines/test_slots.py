"""Reminders and schedules, on a clock that can jump."""

import asyncio

from errandry.core.routine import Terms
from errandry.core.timing import Every, Timing
from tests.support.inproc import Clock, hosted, later

DAY = 86400


def daily(host, **terms):
    timing = Timing(Every(DAY, int(host.ledger.now()) + 60), "UTC")
    made, events = host.routines.making(Terms("schedule", "Stretch", timing, **terms), "main")
    host.ledger.arrange(*events)
    return made.id


def told(host):
    return [(one.topic, one.words.quote) for one in reversed(host.ledger.notices.all())]


def test_a_reminder_needs_no_model_and_a_schedule_sends_its_answer(alone, model):
    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            daily(host)
            await later(host, clock, 61)
            assert (told(host), model.requests) == ([("reminder", "Stretch")], [])
            daily(host, errand="Say good morning.")
            await later(host, clock, 61)
            assert told(host)[1:] == [("result", "Done.")]

    asyncio.run(main())
