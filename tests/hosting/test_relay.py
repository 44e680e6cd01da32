"""Passing a request on, to peers that are sockets of the test's own and do as they are told."""

import asyncio
import contextlib
import socket

import pytest

from errandry.api.endpoint import problem
from errandry.api.faults import Refused
from errandry.hosting.relay import Relay
from errandry.web.transport import answering_on

POST = b"POST /a%2Fb/../c?x=%zz+1 HTTP/1.1\r\nhost: h\r\ncookie: a\r\ncookie: \xe9\r\n"
WHOLE = POST + b"content-length: 2\r\nconnection: close\r\n\r\nhi"
GO_ON, END = b"HTTP/1.1 100 Continue\r\n\r\n", b"\r\n\r\n"
FINE = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nset-cookie: a\r\nset-cookie: b\r\n\r\nok"


@contextlib.asynccontextmanager
async def relayed(*peers):
    """A client's line to a front that offers its request to each peer in turn."""

    async def never():
        return False

    async def front(scope, receive, send):
        relay = Relay(scope, receive, send)
        try:
            for server in servers:
                port = server.sockets[0].getsockname()[1]
                if await relay.to_worker(f"127.0.0.1:{port}", never):
                    return
        except Refused as refused:
            await problem(str(refused), refused.status)(scope, receive, send)

    def closing(peer):
        async def serve(reader, writer):
            with contextlib.closing(writer):
                await peer(reader, writer)

        return serve

    servers = [await asyncio.start_server(closing(peer), "127.0.0.1") for peer in peers]
    door = socket.create_server(("127.0.0.1", 0))
    async with asyncio.timeout(60), answering_on(front, door):
        reader, writer = await asyncio.open_connection(*door.getsockname())
        yield reader, writer
        writer.close()
    for server in servers:
        server.close()


def exchange(request, *peers):
    async def main():
        async with relayed(*peers) as (reader, writer):
            writer.write(request)
            return await reader.read()

    return asyncio.run(main())


def peer(heard, *steps):
    """After the head, it writes the first step, reads up to the second, and so on."""

    async def serve(reader, writer):
        heard.append(await reader.readuntil(END))
        for number, step in enumerate(steps):
            if number % 2:
                heard.append(await (reader.readuntil(step) if step else reader.read()))
            else:
                writer.write(step)

    return serve


def test_a_request_arrives_as_it_was_sent_and_only_where_it_was_asked_for():
    dead, elsewhere, paused, alive = [], [], [], []
    answer = exchange(
        WHOLE,
        peer(dead),
        peer(elsewhere, b"HTTP/1.1 421 X\r\ncontent-length: 0\r\n\r\n", None),
        peer(paused, b"", None),
        peer(alive, GO_ON, b"hi", FINE),
    )
    head = POST + b"content-length: 2\r\nexpect: 100-continue\r\nerrandry-relayed: 1\r\n\r\n"
    assert (dead, elsewhere, paused, alive) == ([head], [head, b""], [head, b""], [head, b"hi"])
    assert b"set-cookie: a\r\nset-cookie: b\r\n" in answer
    assert answer.endswith(b"\r\n\r\nok")


@pytest.mark.parametrize("last", [(), (b"", None)], ids=["dies", "stalls"])
def test_a_request_that_may_have_arrived_is_not_sent_again(last):
    first, second = [], []
    request = b"DELETE /x HTTP/1.0\r\n\r\n"
    answer = exchange(request, peer(first, GO_ON, END, *last), peer(second, GO_ON, END, FINE))
    assert b"transfer-encoding: chunked" in first[0]  # So the head alone sets nothing off.
    assert (first[1], second) == (b"0\r\n\r\n", [])
    assert answer.startswith(b"HTTP/1.1 502")
    assert b"See if the request took effect" in answer


@pytest.mark.parametrize(("kind", "ends_well"), [(b"text/event-stream", True), (b"a/b", False)])
def test_a_cut_download_shows_as_cut_and_a_cut_stream_just_ends(kind, ends_well):
    begun = b"HTTP/1.1 200 OK\r\ncontent-type: %b\r\ntransfer-encoding: chunked\r\n\r\n1\r\nx\r\n"
    answer = exchange(WHOLE, peer([], GO_ON, b"hi", begun % kind))
    assert answer.endswith(b"1\r\nx\r\n" + b"0\r\n\r\n" * ends_well)


@pytest.mark.parametrize("upward", [True, False])
def test_a_side_that_does_not_read_holds_the_other_back_and_a_hang_up_is_passed_on(upward):
    size, block = 1 << 30, bytes(1 << 20)

    async def flood(writer):
        sent = 0
        with contextlib.suppress(TimeoutError):
            while sent < 200:
                writer.write(block)
                sent += 1
                await asyncio.wait_for(writer.drain(), 0.2)
        return sent

    async def main():
        flooded, hung_up = asyncio.Future(), asyncio.Event()

        async def serve(reader, writer):
            await reader.readuntil(END)
            writer.write(GO_ON)
            if not upward:
                writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n" % size)
                flooded.set_result(await flood(writer))
            await flooded
            with contextlib.suppress(ConnectionError):
                await reader.read()
            hung_up.set()

        async with relayed(serve) as (_, writer):
            writer.write(POST + b"content-length: %d\r\n\r\n" % (size * upward))
            if upward:
                flooded.set_result(await flood(writer))
            assert await flooded < 100
            writer.transport.abort()
            await hung_up.wait()

    asyncio.run(main())
