"""Watches on pages that scripts draw, through a real browser cell."""

import asyncio
import json
import os
import threading

import msgspec
import pytest

from errandry.api import shapes
from errandry.api.routines.shapes import Edit, NewRoutine
from errandry.core.errors import InvalidInput
from errandry.core.routines.events import Probe
from errandry.core.routines.sources import Source
from errandry.tools.routines.arguments import WatchPage
from errandry.tools.web.spec import PageText
from tests.support.inproc import hosted
from tests.support.owner import command_of, descendants
from tests.support.web import Response, Site

HTML = {"content-type": "text/html", "set-cookie": "seen=1"}
LAMP = """<title>Lamp</title><h1>Lamp</h1><p class=price id=price></p><img src="%s/pixel">
<script>fetch("/quote", {method: "POST", body: "lamp"})
    .then((reply) => reply.text()).then((text) => price.textContent = text)</script>"""


def test_a_price_that_a_script_draws_is_read_by_one_new_browser_at_a_time(alone, servers):
    site, inward, go_on = servers(Site()), servers(Site()), threading.Event()
    site.pages |= {
        "/lamp": Response(LAMP % inward.url, headers=HTML),
        "/quote": Response("$129.00"),
        "/plain": Response("Open", headers={"content-type": "text/plain"}),
        "/moved": Response("", 302, {"location": inward.url}),
    }

    def asked(path):
        return [request for request in site.requests if request.path == path]

    async def main():
        async with hosted(alone.env) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            routines = host.operations.routines

            def watch(what, url, **more):
                return routines.add(NewRoutine(kind="watch", check=Source(what, url, **more)))

            lamp = await watch("price", f"{site.url}/lamp")
            assert "turn on the watch's `browser` option" in lamp.trouble
            lamp = await routines.edit(lamp.id, Edit(check=Source(browser=True)))
            assert (lamp.value, lamp.trouble) == ("129.00 USD", "")
            assert lamp.title == f"The price at {site.url}/lamp, in a browser"

            busy = Response("Busy", 429, {"retry-after": "7200"})
            site.pages["/lamp"] = lambda _: (go_on.wait(), busy)[1]
            again = asyncio.create_task(routines.run(lamp.id))
            while len(asked("/lamp")) < 3:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            moved = asyncio.create_task(watch("text", f"{site.url}/moved", browser=True))
            assert (await watch("text", f"{site.url}/plain")).value == "Open"
            assert len(browser_cells()) == 1
            go_on.set()

            lamp = (await again).routine
            assert (lamp.value, lamp.trouble) == ("129.00 USD", f"{site.endpoint} answered 429.")
            assert (lamp.next_at - lamp.checked_at).total_seconds() > 7000
            assert f"{inward.endpoint} is a private or local address" in (await moved).trouble
            assert "was refused" in (await watch("stock", inward.url, browser=True)).trouble
            assert browser_cells() == []

    try:
        asyncio.run(main())
    finally:
        go_on.set()
    assert "seen=1" in asked("/quote")[0].headers["cookie"]
    assert [request.headers.get("cookie") for request in asked("/lamp")] == [None] * 3
    assert inward.requests == []


def browser_cells():
    commands = map(command_of, descendants(os.getpid()))
    return [one for one in commands if "bwrap" not in one[0] and "errandry.browser" in one]


def test_the_option_is_for_pages_and_leaves_a_stored_check_as_it_was_spelled():
    stored = Probe("page_text", '{"url":"https://a.test/","near":""}')
    on = WatchPage("a.test", "text", browser=True).terms().probe
    assert json.loads(on.arguments) == {"url": "https://a.test/", "browser": True}
    assert Source(browser=False).over(Source.of(on)).probe() == Source.of(stored).probe()
    assert msgspec.json.encode(PageText("https://a.test/")).decode() == stored.arguments
    with pytest.raises(InvalidInput, match="`browser` is no use for json"):
        WatchPage("a.test", "json", path="a", browser=True).terms()
