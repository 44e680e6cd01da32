"""Watches against a site on loopback, on a clock that can jump."""

import asyncio
import json
from decimal import Decimal

import pytest

from errandry.api import shapes
from errandry.core.labels import private
from errandry.core.routines import events as r
from errandry.core.routines.reading import Condition
from errandry.core.tool import Effect, Need
from tests.support.inproc import Clock, hosted, later, settle
from tests.support.routines import DAY, HOUR, every, history, make, probe, told
from tests.support.web import Response, Site


def priced(price):
    def page(request):
        tag = f'"{price}"'
        if request.headers.get("if-none-match") == tag:
            return Response(b"", 304)
        return Response(json.dumps({"price": price}), 200, {"etag": tag})

    return page


def story(alone, servers, play):
    site, clock = servers(Site({"/": priced(25)})), Clock()

    async def main():
        async with hosted(alone.env, clock=clock) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            await play(host, clock, site, probe("json_value", url=site.url, path="price"))

    asyncio.run(main())


@pytest.mark.usefixtures("on_both")
def test_the_model_is_woken_only_by_news_and_a_failed_fetch_moves_nothing(alone, model, servers):
    async def play(host, clock, site, price):
        under_30 = Condition(below=Decimal(30))
        timing = every(host, DAY, end=int(host.ledger.now()) + 20 * DAY)
        key = make(host, "watch", timing, probe=price, condition=under_30, errand="Look into it.")
        await settle(host)
        assert len(model.requests) == 1  # It held from the start.

        for _ in range(12):
            await later(host, clock, DAY)
        assert [request.headers["if-none-match"] for request in site.requests[1:]] == ['"25"'] * 12
        site.pages["/"], asked = Response("Slow down", 429, {"retry-after": "7200"}), 14
        await later(host, clock, DAY)
        site.pages["/"] = priced(25)
        await later(host, clock, HOUR)
        assert len(site.requests) == asked
        await later(host, clock, HOUR + 1)
        assert (len(site.requests), len(model.requests)) == (asked + 1, 1)

        for next_price in (34, 25):
            site.pages["/"] = priced(next_price)
            await later(host, clock, DAY)
        assert len(model.requests) == 2
        assert f'<outside source="watch {key}">\n25, from 34' in model.messages[-1]["content"]
        values = [one.body.reading.value for one in history(host, key, r.Checked)]
        assert values == ["25", "25", "34", "25"]

        site.pages["/"] = priced(9)
        await later(host, clock, 9 * DAY)  # Its time was over before that could be seen.
        assert told(host) == [("result", "Done."), ("result", "Done."), ("aside", "25")]
        assert host.ledger.routines.get(key).status == "ended"

    story(alone, servers, play)


def test_a_watch_that_loses_its_value_says_so_once_and_again_when_it_is_back(alone, model, servers):
    async def play(host, clock, site, price):
        make(host, "watch", every(host, HOUR, start=int(clock()) + DAY), probe=price)
        await later(host, clock, DAY - HOUR)
        assert site.requests == []
        await later(host, clock, HOUR)
        site.pages["/"] = Response('{"cost": 1}')
        for _ in range(2):
            await later(host, clock, HOUR)
        site.pages["/"] = Response("Gone", 503)
        for _ in range(48):
            await later(host, clock, HOUR)
        assert len(site.requests) < 16
        site.pages["/"] = priced(25)
        await later(host, clock, 7 * HOUR)
        assert told(host) == [("trouble", f"{site.endpoint} answered 503."), ("recovery", "")]
        assert model.requests == []

    story(alone, servers, play)


def test_a_check_only_looks_and_only_where_a_task_could(alone, servers):
    hidden = servers(Site())

    async def play(host, clock, site, price):
        site.pages["/away"] = Response("", 302, {"location": hidden.url})
        secretive = {"labels": private("mail:me")}
        needs = {"needs": [Need("web_request", Effect.VISIT, site.url)], **secretive}
        checks = [
            (probe("json_value", url=f"{site.url}/away", path="price"), {}),
            (probe("command_output", command=f"curl -s -d x {site.url}/post"), needs),
            (probe("command_output", command=f"curl -s {site.url}/leak"), secretive),
            (probe("command_output", command=f"curl -s {site.url}/granted"), needs),
        ]
        keys = [make(host, "watch", every(host, DAY), probe=one, given=its) for one, its in checks]
        await settle(host)
        away, post, leak, granted = map(host.ledger.routines.get, keys)
        assert away.trouble.startswith(f"{hidden.url} was refused.")
        assert post.trouble == f"A check only looks, so it cannot POST to {site.url}."
        assert leak.trouble.endswith("it needs a grant for that site.")
        assert (granted.reading.value, granted.labels.untrusted) == ("ok", True)
        assert sorted(request.path for request in site.requests) == ["/away", "/granted"]
        assert hidden.requests == []

    story(alone, servers, play)
