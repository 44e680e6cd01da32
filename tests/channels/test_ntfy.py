"""Notices on ntfy, against the real server."""

import asyncio
import json

import pytest

from errandry.api import shapes as s
from errandry.channels.line import HELLO, WHERE_TO_ANSWER, Unreachable
from errandry.channels.ntfy import MAX_MESSAGE_BYTES
from errandry.channels.shapes import NewChannel
from errandry.core.errors import ErrandryError
from errandry.core.notices.notice import Queued, Words
from tests.support import routines
from tests.support.inproc import Clock, hosted, later, run, settle
from tests.support.ntfy import PASSWORD, TOKEN, USER, Ntfy
from tests.support.web import Site, call


@pytest.fixture
def ntfy(servers, tmp_path):
    return servers(Ntfy(tmp_path / "ntfy"))


def test_reminders_long_texts_and_cards_arrive_as_messages(alone, model, ntfy, servers):
    site, clock, read = servers(Site()), Clock(), []
    model.script(call("shell", command=f"curl -s -d tea {site.url}/order"))

    async def main():
        async with hosted(alone.env, clock=clock) as host:

            async def arrivals():
                await settle(host)
                read.extend(new := ntfy.messages("open")[len(read) :])
                return new

            view = await host.hub.channels.add(NewChannel("ntfy", f"{ntfy.url}/open"))
            assert (view.status, view.server, view.place) == ("working", ntfy.url, "open")
            assert [one["message"] for one in await arrivals()] == [HELLO]

            routines.make(host, "schedule", routines.every(host, routines.DAY), "Zoë’s 誕生日 🎂")
            await later(host, clock, 61)
            (reminder,) = await arrivals()
            assert "Zoë’s 誕生日 🎂" in reminder["message"]
            assert (reminder["title"], reminder["priority"]) == ("Errandry", 3)

            for number, text in enumerate(["x" * 9000, "語🎂é" * 1200, '"\\<' * 2000]):
                host.ledger.arrange(
                    Queued(f"n{number}", "main", "trouble", body=Words("See", text))
                )
                parts = await arrivals()
                whole = "".join(one["message"] for one in parts)
                assert whole.replace("│ ", "").replace("\n", "") == f"See{text}"
                assert [one["priority"] for one in parts] == [3] + [2] * (len(parts) - 1)

            host.operations.setup.allow(s.NewAddress(site.endpoint))
            host.operations.setup.set("hold_seconds", s.NewValue("0"))
            task = await run(host)
            await later(host, clock, 600)
            (card,) = await arrivals()
            assert card["title"] == "Errandry needs your approval"
            assert task.cards[0].id in card["message"]
            assert card["message"].endswith(WHERE_TO_ANSWER)
            assert [one for one in read if {"attachment", "content_type"} & set(one)] == []

    asyncio.run(main())
    for size, attached in ((MAX_MESSAGE_BYTES, False), (MAX_MESSAGE_BYTES + 1, True)):
        _, answer = ntfy.request("POST", "/open", b"x" * size)
        assert ("attachment" in json.loads(answer)) == attached


def test_a_token_or_a_password_opens_a_topic_and_a_wrong_one_is_explained(alone, ntfy, servers):
    own, other = f"{ntfy.url}/own-phone", servers(Site())
    refused = [
        (NewChannel("ntfy", own), "keeps that topic closed"),
        (NewChannel("ntfy", own, secret=TOKEN[:-1] + "0"), "refused the token or password"),
        (NewChannel("ntfy", own, USER, secret=f"{PASSWORD}!"), "refused the token or password"),
        (NewChannel("ntfy", f"{ntfy.url}/theirs", secret=TOKEN), "keeps that topic closed"),
        (NewChannel("ntfy", own, secret=f"{TOKEN}\nx-title y"), "Give an access token, or user:"),
        (NewChannel("ntfy", own.replace("//", f"//:{TOKEN}@")), "with no password or token in it"),
        (NewChannel("ntfy", f"{own}?auth={TOKEN}"), "with no password or token in it"),
        (NewChannel("ntfy"), "Give the topic's address"),
        (NewChannel("ntfy", ntfy.url), "A topic is 1 to 64 letters"),
        (NewChannel("ntfy", f"{other.url}/topic"), "not as a working ntfy server does"),
    ]

    async def main():
        async with hosted(alone.env) as host:
            channels = host.hub.channels
            for new, why in refused:
                with pytest.raises(ErrandryError, match=why) as raised:
                    await channels.add(new)
                assert TOKEN[:-1] not in str(raised.value)
                assert PASSWORD not in str(raised.value)
            assert channels.all() == []
            await channels.add(NewChannel("ntfy", own, secret=f"{USER}:{PASSWORD}"))
            await channels.add(NewChannel("ntfy", own, USER, secret=PASSWORD))

    asyncio.run(main())
    shown = alone.cli("channel", "add", "ntfy", own, "--token", stdin=f"{TOKEN}\n").stdout
    assert json.loads(alone.cli("channel", "test", "ntfy", "--json").stdout)["id"] in shown
    texts = [one["message"] for one in ntfy.messages("own-phone")]
    assert texts == [HELLO] * 3 + ["This is a test from Errandry."]
    kept = alone.stored_bytes()
    assert [secret for secret in (TOKEN, PASSWORD) if secret.encode() in kept] == []


@pytest.mark.parametrize(
    ("limit", "why", "wait"),
    [
        ({"visitor_request_limit_burst": 1, "visitor_request_limit_replenish": "1h"}, "slow", 0),
        ({"visitor_message_daily_limit": 1}, "no more messages today", 3600),
    ],
)
def test_a_rate_limit_is_a_reason_to_try_again(alone, servers, tmp_path, limit, why, wait):
    ntfy = servers(Ntfy(tmp_path / "ntfy", **limit))

    async def main():
        async with hosted(alone.env) as host:
            await host.hub.channels.add(NewChannel("ntfy", f"{ntfy.url}/open"))
            with pytest.raises(Unreachable, match=why) as raised:
                await host.hub.channels.test("ntfy")
            assert raised.value.retry_after == wait

    asyncio.run(main())
