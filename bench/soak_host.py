"""One life of the host in the soak: it runs on the shared clock until it is killed or time is up.

It prints a line of JSON as it begins, for each sleep, and for each day.
"""

import asyncio
import datetime as dt
import json
import os
import re
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

from bench.soak_plan import DAY, HOUR, TICK, Plan, SharedClock
from errandry.api import shapes
from errandry.channels.shapes import NewChannel
from errandry.core.routines.routine import Terms
from errandry.formats.when.schedule import read_timing
from tests.support.inproc import hosted, settle
from tests.support.routines import probe


def say(**facts):
    print(json.dumps(facts), flush=True)


async def set_up(host, plan, site, phone):
    await host.hub.channels.add(NewChannel("ntfy", f"{phone}/soak"))
    host.operations.setup.set("quiet_hours", shapes.NewValue("22:00-07:00"))
    host.operations.setup.allow(shapes.NewAddress(site))
    host.operations.setup.set("zone", shapes.NewValue("Europe/Berlin"))

    def add(kind, one, words, zone, **terms):
        timing = read_timing(words, dt.datetime.fromtimestamp(plan.start, ZoneInfo(zone)))
        errand = f"Report on {one.name}." * one.errand
        terms = Terms(kind, one.name, timing, errand, **terms)
        host.ledger.arrange(*host.routines.making(terms, "main")[1])

    for one in plan.schedules:
        add("schedule", one, one.words, one.zone, missed=one.missed)
    for one in plan.watches:
        url = f"{site}/{one.name}"
        its = (
            probe("page_price", url=url) if one.page else probe("json_value", url=url, path="price")
        )
        add("watch", one, f"every {one.hours} hours", "UTC", probe=its)


def stalled(routine, now):
    """Whether it has neither done its work nor told the owner that it cannot."""
    if routine.status != "active" or routine.due_at is None or routine.due_at <= now:
        return True
    checks = routine.terms.kind == "watch"
    return checks and not routine.failures and now - routine.look.good_at > 25 * HOUR


async def live(plan, clock, *sites):
    async with hosted(os.environ, clock=clock) as host:
        if not host.ledger.routines.count():
            await set_up(host, plan, *sites)
        await settle(host)
        say(began=clock())
        while (before := clock()) < plan.end:
            now = before + TICK
            if slept := sum(seconds for at, seconds in plan.sleeps if before < at <= now):
                now += slept
                say(slept=slept)
            clock.set(now := min(now, plan.end))
            await settle(host)
            if now // DAY != before // DAY:
                status = Path("/proc/self/status").read_text()
                say(
                    day=(now - plan.start) / DAY,
                    mb=int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024,
                    stalled=[x.terms.title for x in host.ledger.routines.all() if stalled(x, now)],
                )


if __name__ == "__main__":
    size, clock_file, *sites = json.loads(sys.argv[1])
    asyncio.run(live(Plan(*size), SharedClock(Path(clock_file)), *sites))
