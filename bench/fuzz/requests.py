"""What a cell sends to the proxy, the addresses in it, and the secrets in what comes back."""

import asyncio
import contextlib
import gc
import ipaddress
import socket
from functools import cache

import h11

from bench.fuzz.faults import expect
from bench.fuzz.namespace import FOLDER
from bench.fuzz.target import Target, encoded, pieces, spaced
from errandry.core.errors import InvalidInput
from errandry.core.http import Url
from errandry.egress.client import HOP_HEADERS, Incoming, retry_after
from errandry.egress.guard import Guard
from errandry.egress.proxy import Proxy
from errandry.egress.swap import Swap
from errandry.vault import authority

PRIVATE = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
        *("172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/3", "::/127", "fc00::/6"),
    )
]
SECRET, SURROGATE = 'k3y/"sk+k3y/', "[hidden]"


class Certifier:
    async def certify(self, host):
        return authority.certify(FOLDER, host)


async def flowing(chunks):
    for chunk in chunks:
        yield chunk


@cache
def listener():
    return socket.create_server(("127.0.0.1", 0))


async def at_the_door(chunks, in_tunnel):
    """The requests that the proxy puts to its door, which sends nothing on, and the replies."""
    loop, seen, crashes, replies = asyncio.get_running_loop(), [], [], b""
    loop.set_exception_handler(lambda _, context: crashes.append(context.get("exception")))

    @contextlib.asynccontextmanager
    async def door(request, gone):
        seen.append(request)
        yield Incoming(200, (("content-length", "0"),), flowing([]))

    async with Proxy(Certifier()).serving(listener(), door, door if in_tunnel else None):
        with socket.create_connection(listener().getsockname()) as cell:
            cell.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            cell.setblocking(False)
            if in_tunnel:  # A browser may speak in the clear there.
                await loop.sock_sendall(cell, b"CONNECT shop.test:80 HTTP/1.1\r\nHost: x\r\n\r\n")
                await loop.sock_recv(cell, 4096)
            with contextlib.suppress(OSError):  # The proxy has refused, and hung up.
                for chunk in chunks:
                    await loop.sock_sendall(cell, chunk)
                    for _ in range(4):
                        await asyncio.sleep(0)
                cell.shutdown(socket.SHUT_WR)
            with contextlib.suppress(OSError):
                while more := await loop.sock_recv(cell, 1 << 16):
                    replies += more
    gc.collect(0)  # A task tells of its crash only when it is collected.
    if crashes:
        raise crashes[0]
    return seen, replies


def check_proxy(data):
    in_tunnel, data = data.startswith(b">"), data.removeprefix(b">")
    seen, replies = asyncio.run(at_the_door([data], in_tunnel))
    cut, _ = asyncio.run(at_the_door(pieces(data, 4), in_tunnel))
    expect(cut == seen, "the same requests, however the bytes are cut", (seen, cut))
    answered = replies.startswith(b"HTTP/1.1 ") or data.startswith(b"\x16")
    expect(answered or b"\r\n\r\n" not in data, "a whole request gets a reply")
    for request in seen:
        check_url(request.url)
        names = {name for name, _ in request.headers} - {"upgrade"}
        framing = names & {"host", "content-length", *HOP_HEADERS}
        expect(not framing, "no header that routes or frames is passed on", framing)
        stays = request.url.origin == "http://shop.test" or not in_tunnel
        expect(stays, "a tunnel leads to one site", request.url)
        headers = [(name.encode(), value.encode("latin-1")) for name, value in request.headers]
        h11.Request(  # It raises unless the request can be written again as it was judged.
            method=request.method, target=request.url.target, headers=[(b"host", b"x"), *headers]
        )


def check_url(url):
    text = str(url)
    plain = text.isascii() and text.isprintable() and " " not in text
    plain &= not {".", ".."} & set(url.path.lower().replace("%2e", ".").split("/"))
    expect(plain, "a URL is visible ASCII, with no dot segments", text)
    expect(Url.linked(text, text) == Url.parse(text) == url, "a URL has one spelling", text)
    # As the C library would read the host. Neither call looks anything up.
    for read in (socket.inet_aton, lambda host: socket.inet_pton(socket.AF_INET6, host)):
        with contextlib.suppress(OSError):
            address = ipaddress.ip_address(read(url.host))
            address = getattr(address, "ipv4_mapped", None) or address
            if any(address in network for network in PRIVATE):
                refused = Guard((), ()).refusal(url)
                refused = refused and Guard((), ()).refusal(Url.parse("http://a.test"), url.host)
                expect(refused, "the guard refuses a private address in any spelling", text)


def check_urls(data):
    text = data.decode(errors="surrogateescape")
    wait = retry_after(text, 1.8e9)
    expect(wait is None or 0 <= wait < float("inf"), "a wait is a finite time", wait)
    if linked := Url.linked(text, "https://shop.test/a/b?c"):
        check_url(linked)
    try:
        url = Url.typed(text)
    except InvalidInput as error:
        str(error).encode()
    else:
        check_url(url)


def check_secrets(data):
    swap = Swap()
    swap.hide(SECRET, SURROGATE)

    async def scrubbed(chunks):
        return b"".join([chunk async for chunk in swap.scrub_stream(flowing(chunks))])

    cut = asyncio.run(scrubbed(pieces(data, 30)))
    expect(SECRET.encode() not in cut, "no secret comes back", cut)
    expect(cut == swap.scrub(data), "the same reply, however the bytes are cut", cut)


_FORM = "multipart/form-data; boundary=0123456789abcdef"
REQUESTS = encoded(
    "GET http://shop.test/a/../b?q=1 HTTP/1.1\r\nHost: shop.test\r\nAccept: */*\r\n\r\n" * 2,
    "POST http://shop.test:8080/ HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n"
    "Expect: 100-continue\r\nConnection: close\r\n\r\nabc",
    "PUT http://[2001:db8::1]/x HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n"
    "Content-Length: 9\r\n\r\n2;x=y\r\nab\r\n0\r\nLate: 1\r\n\r\n",
    f"POST http://shop.test/ HTTP/1.0\r\nContent-Type: {_FORM}\r\nContent-Length: 20\r\n\r\n"
    "--0123456789abcdef--",
    "CONNECT shop.test:443 HTTP/1.1\r\nHost: shop.test\r\n\r\n",
    ">GET /chat HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
    "HEAD //other.test/ HTTP/1.1\r\nHost: other.test\r\n\r\n",
)
URLS = encoded(
    "https://shop.test:8443/a/./b/../%61%2f?q=%zz&r=é#f", "http://[::ffff:10.0.0.1]:80/",
    "bücher.test./x", "http://192.168.1.1/", "http://0x7f.1", "../c;d?e", "//127.0.0.1",
    "http://[fe80::1]", "Wed, 21 Oct 2026 07:28:00 +0100", "120",
)  # fmt: skip
URL_WORDS = encoded(
    *spaced("% %2e %2E%2e %25 %00 .. / // \\ @ : :: [ ] ? # ; 。 ． ｡ xn-- 0x 0177 127 169.254 ①"),
    *(
        "localhost",
        "http://",
        "ffff",
        "64:ff9b::",
        "2002:",
        "65536",
        " ",
        "\xa0",
        "\xad",
        "é" * 2000,
    ),
)
HTTP_WORDS = encoded(
    *("\r\n", "\n", "\r\n\r\n", "\t", "CONNECT", "HEAD", "OPTIONS *", "HTTP/1.0", "HTTP/2.0"),
    *(f"\r\n{name}: 1" for name in ("Host", "Content-Length", "Upgrade", "TE", "Connection")),
    "\r\nTransfer-Encoding: chunked",
)
ECHOES = encoded(SECRET, SECRET[:5], SECRET[4:], "k3y%2F%22sk%2Bk3y%2F", 'k3y\\/\\"sk+k3y\\/')
TARGETS = {
    "proxy": Target(check_proxy, REQUESTS, HTTP_WORDS + URL_WORDS),
    "urls": Target(check_urls, URLS, URL_WORDS),
    "secrets": Target(check_secrets, [b" ".join(ECHOES), b"azN5LyJzaytrM3kv"], ECHOES, 256),
}
