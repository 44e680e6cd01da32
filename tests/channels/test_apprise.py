"""Apprise as a one-way channel. Every URL that is sent to leads to a site on loopback."""

import asyncio
import json
import random
import subprocess
import sys

import pytest
from apprise import NotifyFormat
from apprise.conversion import convert_between

from errandry.channels.apprise_cell import inert, room_of, service_at
from errandry.channels.apprise_door import MAX_REQUESTS, Door, trouble_with
from errandry.channels.line import (
    HELLO,
    WHERE_TO_ANSWER,
    Outgoing,
    Rejected,
    Unauthorised,
    Unreachable,
)
from errandry.channels.shapes import NewChannel
from errandry.channels.splitting import split
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.http import HttpRequest, Url
from errandry.core.timing import Once, Timing
from tests.support.inproc import Clock, hosted, later
from tests.support.routines import make
from tests.support.web import HANG_UP, Response, Site

CANARY = "canary5ecret"
# These two are only ever read by Apprise, never sent to.
DISCORD = f"discord://{'1' * 18}/{'a' * 64}"
TELEGRAM = "tgram://123456789:abcdefg_hijklmnop/1234"


@pytest.fixture
def site(servers):
    return servers(Site())


async def add(host, url, **fields):
    return await host.hub.channels.add(NewChannel("apprise", secret=url, **fields))


async def failure(work):
    with pytest.raises(ErrandryError) as caught:
        await work
    return type(caught.value), str(caught.value)


async def knock(door, url):
    async with door.admit(HttpRequest("POST", Url.parse(url)), lambda: False) as reply:
        return reply.status


async def no_names(host, port):
    raise OSError("no such name")


def messages(site):
    return [request.json["message"] for request in site.requests]


def test_a_service_is_added_over_tls_and_its_url_is_never_shown(owner, servers, tls):
    site = servers(Site(tls=tls()))
    url = f"jsons://me:{CANARY}@{site.endpoint}/{CANARY}?+X-Key={CANARY}"
    added = owner.json("channel", "add", "apprise", stdin=f"{url}\n")
    shown = {key: added[key] for key in ("status", "two_way", "server", "user", "place")}
    assert shown == {
        "status": "working", "two_way": False, "server": "", "user": "", "place": "JSON"
    }  # fmt: skip
    [hello] = site.requests
    assert (hello.path, hello.headers["x-key"], messages(site)) == (f"/{CANARY}", CANARY, [HELLO])

    site.pages[f"/{CANARY}"] = Response(f"No such key: {CANARY}", 401)
    said = owner.cli("channel", "test", "apprise", code=1).stderr
    assert "The service answered 401. Check the Apprise URL" in said
    assert [one["status"] for one in owner.api("GET", "/channels")] == ["failing"]
    said += owner.cli("channel").stdout + json.dumps(owner.api("GET", "/notices"))
    owner.down()
    assert CANARY.encode() not in said.encode() + owner.output.read_bytes() + owner.stored_bytes()


def test_a_reminder_arrives_as_it_was_written_once_the_service_takes_it(alone, site):
    async def main():
        clock, title = Clock(), r"Pay <b>R&D</b> *now* :smile: {{app_id}} \n 好"
        async with hosted(alone.env, clock=clock) as host:
            await add(host, f"json://{site.endpoint}/?format=html&emojis=yes&optional=yes&retry=3")
            site.pages["/"] = Response("Slow down", 429, {"retry-after": "600"})
            make(host, "schedule", Timing(Once(int(clock()) + 60), "UTC"), title)
            await later(host, clock, 61)
            site.pages.clear()
            await later(host, clock, 300)
            assert len(site.requests) == 2
            await later(host, clock, 301)
            hello, refused, taken = messages(site)
            assert (hello, refused, taken.splitlines()[1:]) == (HELLO, taken, [f"│ {title}"])

    asyncio.run(main())


def test_a_card_says_where_to_answer_it_even_when_it_fills_a_message(alone, site):
    async def main():
        async with hosted(alone.env) as host:
            view = await add(host, f"json://{site.endpoint}")
            line = await host.hub.line(view.id)
            full = "x" * line.longest
            await line.send(Outgoing("one", "Tell @everyone?", seal="seal"))
            await line.send(Outgoing("two", full, seal="seal"))
            short = f"Tell @\u200beveryone?{WHERE_TO_ANSWER}"
            assert messages(site) == [HELLO, short, full, WHERE_TO_ANSWER.strip()]

    asyncio.run(main())


def test_what_cannot_work_is_refused_with_the_reason_and_is_not_added(alone, servers, site):
    elsewhere = servers(Site())
    site.pages["/moved"] = Response("", 307, {"location": f"{elsewhere.url}/{CANARY}"})
    one_url = "Give one Apprise URL, such as gotifys://HOST/TOKEN, with no spaces."
    moved = "The service answered 307. Redirects are not followed, so give its final address."
    refusals = {
        CANARY: (InvalidInput, one_url),
        f"json://{site.endpoint}/a,json://{site.endpoint}/b": (InvalidInput, one_url),
        f"json://{site.endpoint}/{'a' * 8192}": (
            InvalidInput, "An Apprise URL may have at most 8,192 characters."
        ),
        f"mailto://me:{CANARY}@{site.endpoint}": (
            InvalidInput,
            "Apprise does not reach E-Mail over HTTP, which is all that the sandbox lets out."
            " Choose a service that has a web API.",
        ),
        f"json://{CANARY}/": (Unreachable, "Cannot reach the service's host: no such name."),
        f"json://{site.endpoint}/moved": (Unauthorised, moved),
    }  # fmt: skip

    async def main():
        async with hosted(alone.env, resolve=no_names) as host:
            assert {url: await failure(add(host, url)) for url in refusals} == refusals
            kind, why = await failure(add(host, "x", server=f"json://{site.endpoint}/{CANARY}"))
            assert (kind, "is a secret" in why, CANARY in why) == (InvalidInput, True, False)
            assert host.hub.channels.all() == []

    asyncio.run(main())
    assert ([one.path for one in site.requests], elsewhere.requests) == (["/moved"], [])


def test_the_door_opens_to_the_named_host_and_to_no_other_private_one(alone, servers, site):
    other, own = servers(Site()), servers(Site())
    site.pages["/dead"] = HANG_UP

    async def main():
        async with hosted(alone.env, resolve=no_names) as host:
            for named in (f"me:p@ss@{site.endpoint}/a@b", "127.0.0.1?to=a@b"):
                door = Door(f"json://{named}", host.outbound)
                assert (await knock(door, site.url), door.trouble) == (200, None)
                await failure(knock(door, other.url))
                assert type(door.trouble) is Unauthorised
                assert str(door.trouble).startswith("The service's host is a private or local")
            await failure(knock(door, f"{site.url}/dead"))
            assert type(door.trouble) is Unreachable

            await failure(
                knock(Door(f"json://{CANARY}/{other.endpoint}", host.outbound), other.url)
            )
            host.outbound.own_ports = frozenset({own.port})
            assert await failure(add(host, f"json://{own.endpoint}")) == (
                Unauthorised, "The service's host is Errandry's own port."
            )  # fmt: skip
            assert other.requests == own.requests == []

            door = Door(f"json://{other.endpoint}", host.outbound)
            for _ in range(MAX_REQUESTS):
                await knock(door, other.url)
            kind, _ = await failure(knock(door, other.url))
            assert (kind, len(other.requests)) == (Unauthorised, MAX_REQUESTS)

    asyncio.run(main())


def test_a_status_says_whether_to_try_again_to_give_up_or_to_tell_the_owner():
    kinds = {
        type(None): (200, 204),
        Unauthorised: (301, 308, 401, 403, 404, 405, 410),
        Unreachable: (408, 429, 500, 503),
        Rejected: (400, 413, 422),
    }
    for kind, statuses in kinds.items():
        assert {type(trouble_with(status, ())) for status in statuses} == {kind}


@pytest.mark.parametrize(
    ("url", "why"),
    [
        (f"{CANARY}://x", "It knows no such service."),
        (f"https://127.0.0.1/{CANARY}", "A webhook of your own is jsons://HOST/PATH."),
        (f"json://127.0.0.1/?method={CANARY}", "against Apprise's page for JSON."),
        (f"json://:{CANARY}@", "against Apprise's page for JSON."),
        (f"syslog://{CANARY}", "does not reach Syslog over HTTP"),
        (f"dbus://{CANARY}", "does not reach DBus Notification over HTTP"),
        (f"mqtt://127.0.0.1/{CANARY}", "over HTTP"),
    ],
)
def test_a_url_that_apprise_cannot_use_is_explained_and_not_repeated(url, why):
    with pytest.raises(InvalidInput, match=why) as caught:
        service_at(url)
    assert CANARY not in str(caught.value)


def test_mentions_and_masked_links_are_broken_but_addresses_stay_whole():
    plain, scanned = service_at("json://127.0.0.1"), service_at(DISCORD)
    live = "@¦sam <@¦12> <¦!here> <¦at>Sam</at> x@¦everyone é@¦sam@example.org [bank]¦(evil)"
    assert inert(live.replace("¦", ""), plain) == live.replace("¦", "\u200b")
    harmless = "sam@example.org, https://example.org/@sam, 2 @ 5, a < b, [1] (2)"
    assert inert(harmless, plain) == harmless
    assert inert("@sam sam@example.org", scanned) == "@\u200bsam sam@\u200bexample.org"


def test_previews_and_markup_stay_off_whatever_the_url_asks_for():
    discord = service_at(f"{DISCORD}?format=markdown&flags=4096")
    assert (discord.flags, discord.resolve_format(NotifyFormat.TEXT)) == (4100, NotifyFormat.TEXT)
    assert service_at(f"{TELEGRAM}?preview=yes").preview is False


@pytest.mark.parametrize(
    ("url", "longest"),
    [
        (DISCORD, 2000),
        (TELEGRAM, 4096),
        ("rocket://me:word@127.0.0.1/#room", 1000),
        ("ntfy://127.0.0.1/topic", 4095),
    ],
)
def test_each_part_of_a_long_text_fits_the_service_once_it_is_escaped(url, longest):
    service, chance = service_at(url), random.Random(7)
    room, form = room_of(service), service.resolve_format(NotifyFormat.TEXT)
    words = ("word", " ", "\n", "@sam", "<at>", "](", "*", "R&D", '"', "好", "😀", "\\", ":a:")
    text = "".join(chance.choices(words, k=4000))
    sizes = []
    for part in split(text, room.measure, room.longest):
        escaped = convert_between(NotifyFormat.TEXT, form, inert(part, service))
        sent = service.dialect_convert(escaped, form)
        sizes.append(len(json.dumps(sent)) - 2 if url.startswith("ntfy") else len(sent))
    assert room.longest == longest
    assert longest // 2 < max(sizes) <= longest


def test_the_host_never_imports_the_library_even_to_list_the_kinds():
    program = """
import sys
from errandry.channels.kinds import module_of
module_of("apprise")
try:
    module_of("apprise_cell")
except Exception as error:
    print(error, "apprise" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert ran.stdout.endswith(b"The kinds are: apprise, matrix, ntfy, telegram. False\n")
