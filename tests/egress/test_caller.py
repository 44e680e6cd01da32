"""What the proxy answers to bytes that are no request."""

import asyncio
import socket

import pytest

from errandry.egress.proxy import Proxy


@pytest.mark.parametrize(
    "request_",
    [
        b"] / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        b"GET http://a.test/ HTTP/1.1\r\n\r\n",
        b"PUT http://a.test/ HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
)
def test_a_malformed_request_is_told_so_and_reaches_no_door(request_):
    async def main():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            async with Proxy(vault=None).serving(listener, door=None):
                reader, writer = await asyncio.open_connection(*listener.getsockname())
                writer.write(request_)
                reply = await reader.read()
                writer.close()
        return reply

    reply = asyncio.run(main())
    assert reply.startswith(b"HTTP/1.1 400")
    assert b"The request is not valid HTTP: " in reply
