"""Connecting and sending, against servers on loopback and a resolver that says what it is told."""

import asyncio
import contextlib
import socket

import pytest

from errandry.core.http import HttpRequest, Url
from errandry.egress.client import Client, Interrupted, retry_after
from errandry.egress.dial import Dialer, NotSent, Refused
from errandry.egress.guard import Guard
from tests.support.sockets import serve_sockets
from tests.support.web import HANG_UP, Site

PUBLIC = "93.184.215.14"  # Only ever named to the upstream proxy below, which goes nowhere near it.


def answers(*replies):
    left = list(replies)

    async def resolve(host, port):
        if isinstance(reply := left.pop(0), Exception):
            raise reply
        return reply

    return resolve


async def send(dialer, url, allowed=(), method="GET", **options):
    with contextlib.closing(Client(dialer)) as client:
        request, guard = HttpRequest(method, Url.parse(url)), Guard(frozenset(allowed), frozenset())
        async with client.exchange(request, guard, repeatable=False, **options) as reply:
            return b"".join([chunk async for chunk in reply.body])


def test_a_name_is_resolved_once_and_the_checked_address_is_the_one_dialled(servers):
    site = servers(Site())
    dialer = Dialer({}, answers(["127.0.0.2", "127.0.0.1"]))
    assert asyncio.run(send(dialer, f"http://a.example:{site.port}/", [site.endpoint])) == b"ok"
    assert site.requests[0].headers["host"] == f"a.example:{site.port}"


def test_a_public_name_that_resolves_inward_is_refused(servers):
    site = servers(Site())
    with pytest.raises(Refused, match="private or local"):
        asyncio.run(send(Dialer({}, answers(["127.0.0.1"])), f"http://a.example:{site.port}/"))
    assert site.requests == []


def test_a_failed_lookup_is_told_in_words_and_without_its_number():
    dialer = Dialer({}, answers(socket.gaierror(socket.EAI_AGAIN, "The resolver is away")))
    with pytest.raises(NotSent, match=r"^Cannot reach a\.example: The resolver is away\.$"):
        asyncio.run(send(dialer, "http://a.example/"))


def test_never_sent_and_may_have_arrived_are_told_apart(servers):
    site = servers(Site({"/": HANG_UP, "/slow": lambda _: (site.closing.wait(), HANG_UP)[1]}))
    with pytest.raises(Interrupted, match="broke"):
        asyncio.run(send(Dialer({}), site.url, [site.endpoint], "POST"))
    with pytest.raises(Interrupted, match="waiting"):
        asyncio.run(send(Dialer({}), f"{site.url}/slow", [site.endpoint], "POST", patience=0.1))
    site.close()
    with pytest.raises(NotSent):
        asyncio.run(send(Dialer({}), site.url, [site.endpoint], "POST"))


def test_a_server_cannot_stall_for_ever_by_saying_that_it_is_busy():
    async def stall(reader, writer):
        while not writer.is_closing():
            writer.write(b"HTTP/1.1 102 Processing\r\n\r\n")
            await asyncio.sleep(0.01)

    async def main():
        async with await asyncio.start_server(stall, "127.0.0.1", 0) as server:
            endpoint = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
            await send(Dialer({}), f"http://{endpoint}", [endpoint], patience=0.2)

    with pytest.raises(Interrupted, match="waiting"):
        asyncio.run(main())


@contextlib.asynccontextmanager
async def upstream(site, refuses=""):
    """A proxy that leads every tunnel to `site`, and notes what it was asked for."""
    heads = []

    async def pipe(reader, writer):
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        if not heads[-1].startswith("CONNECT") or (refuses and refuses in heads[-1]):
            writer.write(b"HTTP/1.1 403 No\r\ncontent-length: 5\r\n\r\nproxy")
            writer.close()
            return
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        inner = await asyncio.open_connection("127.0.0.1", site.port)
        await asyncio.gather(pipe(reader, inner[1]), pipe(inner[0], writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"http://me:p%40ss@127.0.0.1:{server.sockets[0].getsockname()[1]}", heads


@pytest.mark.parametrize(
    ("resolved", "refuses", "tunnels"),
    [
        ([PUBLIC], "", [PUBLIC]),
        ([PUBLIC], PUBLIC, [PUBLIC, "a.example"]),
        (OSError("no resolver here"), "", ["a.example"]),
    ],
)
def test_an_upstream_proxy_carries_public_traffic(servers, tls, resolved, refuses, tunnels):
    async def main():
        async with upstream(servers(Site(tls=tls("a.example"))), refuses) as (proxy, heads):
            env = {"HTTPS_PROXY": proxy, "SSL_CERT_FILE": str(tls.file)}
            assert await send(Dialer(env, answers(resolved)), "https://a.example/") == b"ok"
            return heads

    heads = asyncio.run(main())
    assert [head.split()[1] for head in heads] == [f"{host}:443" for host in tunnels]
    assert "proxy-authorization: Basic bWU6cEBzcw==" in heads[0]


def test_a_websocket_in_the_clear_asks_an_upstream_proxy_for_a_tunnel(servers):
    site = serve_sockets(servers(Site()), {"/": lambda socket: socket.send("hi")})
    opening = {"upgrade": "websocket", "sec-websocket-key": "A" * 22 + "=="}
    headers = (*opening.items(), ("sec-websocket-version", "13"))

    async def main():
        async with upstream(site) as (proxy, heads):
            client = Client(Dialer({"HTTP_PROXY": proxy}, answers([PUBLIC])))
            request = HttpRequest("GET", Url.parse("http://a.example/"), headers)
            guard = Guard(frozenset(), frozenset())
            async with client.exchange(request, guard, repeatable=True) as reply:
                heard = reply.switched.early + await reply.switched.wire.reader.read()
            return heads[0].split()[:2], reply.status, heard

    assert asyncio.run(main()) == (["CONNECT", f"{PUBLIC}:80"], 101, b"\x81\x02hi")


def test_an_upstream_proxy_is_no_way_inward_and_a_model_nearby_does_not_use_it(servers):
    site = servers(Site())

    async def main():
        async with upstream(site) as (proxy, heads):
            dialer = Dialer(
                {"HTTP_PROXY": proxy},
                answers(["127.0.0.1"], OSError("unknown"), [PUBLIC], [PUBLIC]),
            )
            with pytest.raises(Refused, match="private"):
                await send(dialer, f"http://a.example:{site.port}/")
            with pytest.raises(NotSent, match="unknown"):
                await send(dialer, "http://wiki.corp.example/")
            with pytest.raises(Refused, match="only over https"):
                await send(dialer, "http://a.example/", loopback_only=True)
            assert await send(dialer, site.url, [site.endpoint]) == b"ok"
            assert heads == []
            assert await send(dialer, "http://a.example/x") == b"proxy"
            assert heads[0].startswith("GET http://a.example/x ")

    asyncio.run(main())


def test_a_name_for_this_machine_that_resolves_outward_gets_nothing_in_the_clear(servers):
    proxy = servers(Site())
    dialer = Dialer({"HTTP_PROXY": proxy.url}, answers([PUBLIC]))
    with pytest.raises(Refused, match="does not lead to this machine"):
        asyncio.run(send(dialer, "http://shop.localhost/", ["shop.localhost:80"]))
    assert proxy.requests == []


@pytest.mark.parametrize("proxy", ["127.0.0.1:port", "http://[::1", "socks5://127.0.0.1:1"])
def test_a_badly_written_proxy_is_named_as_the_cause(proxy):
    with pytest.raises(NotSent, match="HTTP_PROXY must be"):
        asyncio.run(send(Dialer({"HTTP_PROXY": proxy}, answers([PUBLIC])), "http://a.example/"))


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("120", 120), ("Thu, 01 Jan 1970 00:02:00 GMT", 100), ("-5", 0), ("", None), ("inf", None)],
)
def test_retry_after_is_seconds_or_a_date(value, seconds):
    assert retry_after(value, now=20) == seconds
