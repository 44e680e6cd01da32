"""The proxy as a real Chromium meets it, with WebSockets, in the clear and under TLS."""

import asyncio
import contextlib
import shutil
import socket
import ssl
import threading

import pytest
from playwright.async_api import async_playwright

from errandry.cell.launch import Sandbox
from errandry.core.arrangements import SecretStored
from errandry.core.standing import Standing
from errandry.egress.client import Client, Incoming
from errandry.egress.dial import Dialer, NotSent, Refused
from errandry.egress.outbound import Outbound
from errandry.egress.proxy import Proxy
from errandry.vault import authority
from errandry.vault.client import Vault
from tests.support.sockets import echo, serve_sockets
from tests.support.web import HANG_UP, Response, Site

PAGE = """<link rel=icon href=data:,><script>
const connect = (path, ...protocols) => new Promise((resolve) => {
    const ws = window.ws = new WebSocket(location.origin.replace("http", "ws") + path, protocols);
    const got = window.got = [];
    ws.binaryType = "arraybuffer";
    ws.onmessage = ({data}) => got.push(data.byteLength ? [...new Uint8Array(data)] : data);
    ws.onopen = () => resolve(true);
    window.ended = new Promise((end) => ws.onclose = ({code, reason}) => end([code, reason]));
    ended.then(() => resolve(false));
});
</script>"""
_ONLY_THE_PROXY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.005)


async def nothing():
    return
    yield


class Rig:
    """A path or a message with "park" in it waits for `opened`. One with "refuse" is refused."""

    async def start(self, stack, folder):
        (folder / "server.pem").write_bytes(authority.certify(folder, "127.0.0.1"))
        (folder / "trusted.pem").write_bytes(authority.certificate(folder))
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "server.pem")
        sandbox = stack.enter_context(contextlib.closing(Sandbox(folder / "etc")))
        vault = stack.enter_context(contextlib.closing(Vault(sandbox, folder / "vault")))
        dialer = Dialer({"SSL_CERT_FILE": str(folder / "trusted.pem")})
        client = stack.enter_context(contextlib.closing(Client(dialer)))
        self.standing, self.proxy = Standing(), Proxy(vault)
        self.outbound = Outbound(client, vault, self.standing, {})
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        await stack.enter_async_context(self.proxy.serving(listener, self.door, self.messages, 256))
        playwright = await stack.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            proxy={"server": f"127.0.0.1:{listener.getsockname()[1]}", "bypass": "<-loopback>"},
            args=[_ONLY_THE_PROXY],
        )
        stack.push_async_callback(browser.close)
        self.page = await browser.new_page(ignore_https_errors=True)

    async def visit(self, site):
        self.opened, self.parked, self.sent, self.failed = asyncio.Event(), [], [], []
        self.standing.addresses = {site.endpoint}
        self.standing.secrets.clear()
        site.pages["/"] = Response(PAGE, headers={"content-type": "text/html"})
        await self.page.goto(site.url)

    @contextlib.asynccontextmanager
    async def door(self, request, gone):
        if request.url.endpoint not in self.standing.addresses:
            raise Refused("That is not the test's site.")
        await self._judge(request.url.path.encode(), gone)
        if request.url.path == "/own":
            yield Incoming(204, (), nothing())
            return
        with self._noting():
            async with self.outbound.exchange(request, repeatable=True) as reply:
                yield reply

    @contextlib.asynccontextmanager
    async def messages(self, request, gone):
        await self._judge(request.body, gone)
        with self._noting():
            yield
        self.sent.append(request)

    async def _judge(self, words, gone):
        if b"park" in words:
            self.parked.append(gone)
            await self.opened.wait()
        if b"refuse" in words:
            raise Refused("Not that.")

    @contextlib.contextmanager
    def _noting(self):
        failed = self.failed  # What one test leaves under way is not noted for the next.
        try:
            yield
        except Exception as error:
            failed.append(error)
            raise


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with asyncio.Runner() as runner:
        rig, stack = Rig(), contextlib.AsyncExitStack()
        try:
            runner.run(rig.start(stack, tmp_path_factory.mktemp("proxy")))
            yield runner, rig
        finally:
            runner.run(stack.aclose())


@pytest.fixture(params=["clear", "tls"])
def play(request, started, servers, caplog):
    """Runs a function of the rig, its page and a site that echoes on /echo."""
    runner, rig = started
    site = serve_sockets(servers(Site(tls=request.param == "tls" and rig.tls)), {"/echo": echo})
    runner.run(rig.visit(site))
    yield lambda scene: runner.run(asyncio.wait_for(scene(rig, rig.page, site), 90))
    assert [record.getMessage() for record in caplog.get_records("call")] == []


def test_each_message_is_judged_whole_and_in_order_while_the_site_talks_on(play):
    async def scene(rig, page, site):
        assert await page.evaluate("document.cookie = 'a=1'; connect('/echo?room=1', 'chat')")
        assert await page.evaluate("[ws.protocol, ws.extensions]") == ["chat", ""]
        await page.evaluate(
            "ws.send('park'); ws.send('é'.repeat(200000)); ws.send(new Uint8Array([0, 255]));"
            "ws.send('')"
        )
        await until(lambda: rig.parked)
        (theirs,) = site.sockets
        theirs.ping(b"there?")
        theirs.send("meanwhile")
        await page.wait_for_function("got.length == 1")
        await until(lambda: theirs.pongs == [b"there?"])
        assert (theirs.heard, rig.parked[0]()) == ([], False)

        rig.opened.set()
        await page.wait_for_function("got.length == 5")
        said = ["park", "é" * 200_000, b"\0\xff", ""]
        assert await page.evaluate("got") == ["meanwhile", *said[:2], [0, 255], ""]
        assert [one.body for one in rig.sent] == [b"park", said[1].encode(), said[2], b""]
        first = rig.sent[0]
        assert (first.method, str(first.url)) == ("SEND", f"{site.url}/echo?room=1")
        assert "a=1" in dict(first.headers)["cookie"]
        assert "sec-websocket-extensions" not in theirs.request.headers

        ended = await page.evaluate("ws.send('last'); ws.close(4000, 'a secret'); ended")
        assert (ended, theirs.heard, theirs.closed) == ([4000, ""], [*said, "last"], (4000, ""))

    play(scene)


def test_what_is_refused_or_too_large_never_arrives_and_ends_the_socket(play):
    async def scene(rig, page, site):
        await page.evaluate("connect('/echo')")
        # It is still writing when it is refused, and must get the reason all the same.
        said = "['one', 'refuse', ...Array(400).fill('x'.repeat(20000))]"
        ended = await page.evaluate(f"{said}.forEach((x) => ws.send(x)); ended")
        assert ended == [1008, "Errandry: Not that."]
        await page.evaluate("connect('/echo')")
        ended = await page.evaluate("ws.send(new Uint8Array(12 << 20)); ended")
        assert ended == [1009, "Errandry: A message may be 4 MB at most."]
        await until(lambda: all(one.closed for one in site.sockets))
        assert [one.heard for one in site.sockets] == [["one"], []]

        assert not await page.evaluate("connect('/refuse')")
        assert not await page.evaluate("connect('/no-socket-here')")
        rig.standing.secrets["KEY"] = SecretStored("KEY", site.endpoint, "x-key", "surrogate")
        assert not await page.evaluate("connect('/echo')")
        assert "the secret KEY is bound to it" in str(rig.failed[-1])
        assert len(site.sockets) == 2

    play(scene)


def test_a_parked_message_learns_that_either_side_has_gone(play):
    async def scene(rig, page, site):
        await page.evaluate("connect('/echo').then(() => ws.send('park'))")
        await until(lambda: rig.parked)
        site.sockets[0].close(4001, "closing time")
        assert await page.evaluate("ended") == [4001, "closing time"]
        assert rig.parked[0]()
        rig.opened.set()
        await until(lambda: rig.failed)
        assert (type(rig.failed[0]), rig.sent) == (NotSent, [])

        rig.opened.clear()
        await page.evaluate("connect('/echo').then(() => ws.send('park'))")
        await until(lambda: len(rig.parked) == 2)
        assert not rig.parked[1]()
        await page.reload()
        await until(rig.parked[1])
        rig.opened.set()
        await until(lambda: site.sockets[1].closed)

    play(scene)


class Repeating(dict):
    """Headers in which a name can stand twice."""

    class Name(str):
        __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, name, *values):
        super().__init__({self.Name(name): value for value in values})


def test_replies_of_every_framing_arrive_as_they_were_meant(play):
    async def scene(rig, page, site):
        chunked = {"transfer-encoding": "chunked"}  # The site adds a length, which does not count.
        site.pages |= {
            "/cookies": Response(headers=Repeating("set-cookie", "x=1", "y=2")),
            "/204": Response(b"", 204),
            "/304": Response(b"", 304),
            "/both": Response("2\r\nok\r\n0\r\n\r\n", headers=chunked),
            "/broken": HANG_UP,
        }
        replies = await page.evaluate("""async () => {
            const all = [], big = {headers: {"x-big": "x".repeat(40000)}};
            for (const [path, options] of [
                ["/cookies"], ["/204"], ["/304"], ["/head", {method: "HEAD"}], ["/both"], ["/own"],
                ["/big", big], ["/refuse"], ["/broken"], ["/?" + "x".repeat(8192)],
            ]) {
                const reply = await fetch(path, options);
                all.push(`${reply.status} ${(await reply.text()).slice(0, 8)}`.trim());
            }
            return all;
        }""")
        assert replies == [
            *("200 ok", "204", "304", "200", "200 ok", "204", "200 ok"),
            *("403 Errandry", "502 Errandry", "400 Errandry"),
        ]
        assert {"x=1", "y=2"} <= set((await page.evaluate("document.cookie")).split("; "))

        await page.evaluate("fetch('/a%2fb%7E//c,d?s=%7e+%2f&t=[1]|{}')")
        assert site.requests[-1].path == "/a%2Fb~//c,d?s=%7e+%2f&t=[1]|{}"

    play(scene)


def test_a_browser_that_hangs_up_is_noticed_both_when_parked_and_on_a_silent_stream(play):
    more = threading.Event()

    async def scene(rig, page, site):
        def stream():
            yield "data: one\n\n"
            more.wait()
            yield "data: two\n\n"
            site.closing.wait()

        site.pages["/events"] = Response(stream(), headers={"content-type": "text/event-stream"})
        await page.evaluate(
            "window.got = []; window.source = new EventSource('/events');"
            "source.onmessage = ({data}) => got.push(data); window.stop = new AbortController();"
            "void fetch('/park', {method: 'POST', body: 'x', signal: stop.signal})"
        )
        await page.wait_for_function("got.length == 1")
        more.set()
        await page.wait_for_function("got.length == 2")
        await until(lambda: rig.parked)
        assert (rig.parked[0](), rig.failed) == (False, [])

        await page.evaluate("source.close(); stop.abort()")
        await until(lambda: rig.parked[0]() and rig.failed)
        assert type(rig.failed[0]) is ConnectionResetError
        rig.opened.set()
        await until(lambda: site.writes)

    play(scene)


@pytest.mark.parametrize("play", ["clear"], indirect=True)
def test_a_browser_gets_more_connections_than_a_command_and_a_command_no_websocket(play):
    async def scene(rig, page, site):
        many = "Promise.all(Array.from({length: 70}, () => connect('/echo')))"
        assert await page.evaluate(many) == [True] * 70
        assert await page.evaluate("fetch('/').then((reply) => reply.status)") == 200

        with socket.create_server(("127.0.0.1", 0)) as listener:
            async with rig.proxy.serving(listener, rig.door):
                reader, writer = await asyncio.open_connection(*listener.getsockname())
                upgrade = "connection: upgrade\r\nupgrade: websocket\r\nhost: x"
                writer.write(f"GET {site.url}/echo HTTP/1.1\r\n{upgrade}\r\n\r\n".encode())
                assert (await reader.readline()).startswith(b"HTTP/1.1 200")
                writer.close()
        assert "upgrade" not in site.requests[-1].headers

    play(scene)


@pytest.mark.parametrize("play", ["clear"], indirect=True)
def test_what_waits_behind_a_parked_message_is_bounded(play):
    async def scene(rig, page, site):
        await page.evaluate("connect('/echo').then(() => ws.send('park, then refuse'))")
        await page.evaluate("for (let n = 0; n < 9; n++) ws.send(new Uint8Array(4 << 20)); ended")
        assert rig.parked[0]()
        rig.opened.set()
        await until(lambda: site.sockets[0].closed)
        assert site.sockets[0].heard == []

    play(scene)
