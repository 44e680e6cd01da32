"""What Errandry makes of a Matrix server's answers that Synapse cannot be made to give."""

import asyncio
import contextlib
import json

import pytest
from msgspec import Raw

from errandry.channels import matrix
from errandry.channels.line import Attachment, Means, Outgoing, Unauthorised, Unreachable
from errandry.channels.matrix_events import Room
from errandry.core.channel import Address
from errandry.core.errors import InvalidInput
from errandry.core.standing import Standing
from errandry.egress.client import Client
from errandry.egress.dial import Dialer
from errandry.egress.outbound import Outbound
from tests.support.web import HANG_UP, Response, Site

API = "/_matrix/client"


def using(story):
    async def main():
        with contextlib.closing(Client(Dialer({}))) as client:
            await story(Means(Outbound(client, None, Standing(), {}), None, None))

    asyncio.run(main())


def line_to(site, means):
    return matrix.open_line(Address("matrix", site.url, "@a:x", "!r", "@b:x"), "canary", means)


def state(*more):
    pair = [("m.room.member", name, {"membership": "join"}) for name in ("@a:x", "@b:x")]
    return [dict(zip(("type", "state_key", "content"), one, strict=True)) for one in (*pair, *more)]


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (Response('{"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 2500}', 429), 2.5),
        (Response('{"errcode": "M_LIMIT_EXCEEDED"}', 429, {"retry-after": "7"}), 7),
        (Response('{"errcode": "M_UNKNOWN", "error": "Bad canary"}', 500), 0),
        (Response('{"errcode": "M_INVALID_PARAM"}', 400), 0),
        (Response("<h1>Not found</h1>", 404), 0),
        (Response("[]"), 0),
    ],
)
def test_a_busy_or_broken_server_is_tried_again_and_the_token_is_not_shown(servers, answer, wait):
    site = servers(Site({f"{API}/v3/sync": answer}))

    @using
    async def _(means):
        with pytest.raises(Unreachable) as raised:
            await line_to(site, means).listen("")
        assert (raised.value.retry_after, "canary" in str(raised.value)) == (wait, False)


def test_a_batch_that_cannot_be_read_whole_is_not_passed_over(servers):
    timeline = {"limited": True, "prev_batch": "p", "events": []}
    sync = {"next_batch": "2", "rooms": {"join": {"!r": {"timeline": timeline}}}}
    site = servers(Site())
    refusal = Response('{"errcode": "M_UNKNOWN"}', 400)
    site.respond = lambda request: (
        Response(json.dumps(sync)) if "/sync" in request.path else refusal
    )

    async def story(means):
        with pytest.raises(Unreachable):
            await line_to(site, means).listen("1")

    using(story)


def test_a_poll_that_is_not_to_wait_asks_the_server_not_to_hold_it(servers):
    site = servers(Site({f"{API}/v3/sync": Response('{"next_batch": "2"}')}))

    @using
    async def _(means):
        assert await line_to(site, means).listen("1", wait=False) == ([], "2")
        assert "timeout=0" in site.requests[0].path.split("&")


def test_a_failed_login_does_not_show_the_password(servers):
    site = servers(Site())
    wanted = Address("matrix", site.url, "bot")

    @using
    async def _(means):
        with pytest.raises(InvalidInput, match="Found no Matrix homeserver"):
            await matrix.connect(wanted, "canary", means)
        assert site.writes == []
        site.pages[f"{API}/versions"] = Response('{"versions": ["v1.11"]}')
        site.pages[f"{API}/v3/login"] = Response('{"error": "Cannot hash canary"}', 500)
        with pytest.raises(Unreachable, match=r"500 \(Cannot hash \[secret\]\)"):
            await matrix.connect(wanted, "canary", means)


def test_every_try_at_a_message_is_the_same_transaction(servers):
    site = servers(Site())
    answers = [HANG_UP]
    site.respond = lambda r: Response(json.dumps(state())) if r.method == "GET" else answers[-1]

    @using
    async def _(means):
        with pytest.raises(Unreachable):
            await line_to(site, means).send(Outgoing("one", "Hello"))
        answers.append(Response('{"errcode": "M_USER_SUSPENDED"}', 403))
        with pytest.raises(Unauthorised):
            await line_to(site, means).send(Outgoing("one", "Hello"))
        answers.append(Response('{"event_id": "$1"}'))
        assert await line_to(site, means).send(Outgoing("one", "Hello")) == "$1"
        assert len(set(site.writes)) == 1
        await line_to(site, means).send(Outgoing("two", "Hello"))
        assert len(set(site.writes)) == 2


def test_a_file_may_be_behind_a_redirect(servers):
    moved = Response("", 307, {"location": "/store/1"})
    site = servers(Site({f"{API}/v1/media/download/x/1": moved, "/store/1": Response("tea")}))

    @using
    async def _(means):
        assert [one async for one in line_to(site, means).download(Attachment("a", "x/1"))] == [
            b"tea"
        ]


@pytest.mark.parametrize(
    ("kind", "content", "private"),
    [
        ("m.room.member", {"membership": "leave"}, True),
        ("m.room.member", {"membership": "invite"}, False),
        ("m.room.member", {"membership": "join", "body": 3}, False),
        ("m.room.join_rules", {"join_rule": "public"}, False),
        ("m.room.history_visibility", {"history_visibility": "world_readable"}, False),
    ],
)
def test_a_room_is_private_only_if_nobody_else_can_read_it(kind, content, private):
    events = [Raw(json.dumps(event)) for event in state((kind, "@c:x", content))]
    assert Room.of(events).private_to("@a:x", "@b:x") == private
