"""The host's handle on a browser cell. Nothing that a page has written is parsed here."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import AsyncIterator, Sequence
from typing import NoReturn, TypeVar

import msgspec

from errandry.cell.browser import CALL_SECONDS, MAX_WAIT_SECONDS, Setup
from errandry.cell.launch import Sandbox
from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import PROXY_PORT, Mount, Plan
from errandry.core.browsing.sights import Bookmark, Checkout, Control, Frame, Jar, Sight
from errandry.core.browsing.steps import Filling, Input, Step
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.http import HttpRequest, HttpResponse
from errandry.core.standing import Standing
from errandry.egress.dial import Refused
from errandry.egress.proxy import Door, Messages
from errandry.engine.runners import Runners
from errandry.engine.zone import zone_of
from errandry.kits.browser import KIT, POLICY, POLICY_FOLDERS, chromium
from errandry.kits.installing import is_installed
from errandry.kits.shelf import Shelf
from errandry.vault.client import Vault

# Threads count as processes, and every site in a frame takes a dozen or more.
_ROLE = Role("browser", "errandry.browser", frozenset({"frame"}), memory_mb=4096, processes=2048)
_GRACE_SECONDS = 30
_CONNECTIONS = 160  # Chromium opens up to 128 to a proxy, and WebSockets besides.

T = TypeVar("T")


class Browser:
    """One cell, for life. Once it is not `alive`, every call raises CellLost."""

    def __init__(self, peer: Peer, serving: contextlib.AbstractAsyncContextManager[None]) -> None:
        self._peer, self._sights, self._waits = peer, 0, 0.0
        self._life = asyncio.create_task(self._live(serving))

    @property
    def alive(self) -> bool:
        return self._peer.listener is not None

    async def close(self) -> None:
        """When this returns, the cell is dead and its requests are cancelled."""
        cell = self._peer.close()
        await asyncio.wait([self._life])
        if cell:
            await cell.wait()

    async def launch(self, setup: Setup) -> str:
        """Gives Chromium's version."""
        return await self._call(str, "launch", setup)

    async def load(self, jar: Jar, bookmark: Bookmark | None = None) -> None:
        """Adds cookies and storage, at any time."""
        await self._tell("load", jar, bookmark)

    async def hide(self, secrets: Sequence[str]) -> None:
        await self._tell("hide", list(secrets))

    async def examine(self, step: Step) -> Control:
        return await self._call(Control, "examine", step)

    async def act(self, step: Step, filling: Filling | None = None) -> None:
        """Returns without waiting for what the step has started. ToolError: nothing was done."""
        await self._tell("act", step, filling)
        self._waits = MAX_WAIT_SECONDS * (step.verb == "wait")

    async def settle(self, whole: bool = False) -> Sight:
        """The result of the last act, once the page is quiet. A cancelled one loses nothing."""
        sight = await self._call(Sight, "settle", whole, self._sights, longer=self._waits)
        self._sights += 1
        return sight

    async def picture(self) -> bytes:
        return await self._call(bytes, "picture")

    async def checkout(self, step: Step) -> Checkout:
        return await self._call(Checkout, "checkout", step)

    async def fill_card(self, step: Step, filling: Filling) -> None:
        await self._tell("fill_card", step, filling)

    async def clear_card(self) -> None:
        await self._tell("clear_card")

    async def peek(self, url: str) -> str:
        """The visible text of a URL, from a tab that is closed again."""
        return await self._call(str, "peek", url)

    async def render(self, url: str) -> HttpResponse:
        """The HTML of a URL after its scripts have run, without its hidden parts."""
        return await self._call(HttpResponse, "render", url)

    async def frames(self) -> AsyncIterator[Frame]:
        """Each is asked for when the last has been taken, so a slow reader gets the newest."""
        if not self.alive:
            return
        with contextlib.suppress(CellLost):
            async with self._peer.open("frames", msgspec.msgpack.encode(())) as call:
                async for _, payload in call:
                    yield self._decoded(payload, Frame)
                    call.send("next")

    async def give(self, inputs: Sequence[Input]) -> None:
        await self._tell("give", list(inputs))

    async def _live(self, serving: contextlib.AbstractAsyncContextManager[None]) -> None:
        async with serving:
            with contextlib.suppress(ErrandryError):
                if self.alive:
                    await self._peer.call("stay", msgspec.msgpack.encode(()))
            self._peer.close("has lost Chromium.")

    async def _tell(self, method: str, *args: object) -> None:
        await self._call(type(None), method, *args)

    async def _call(self, returns: type[T], method: str, *args: object, longer: float = 0) -> T:
        if not self.alive:  # The peer would start another.
            raise CellLost("The browser has ended.")
        try:
            async with asyncio.timeout(CALL_SECONDS + _GRACE_SECONDS + longer):
                reply = await self._peer.call(method, msgspec.msgpack.encode(args))
        except TimeoutError:
            self._peer.close("has stopped answering.")
            raise CellLost("The browser has stopped answering.") from None
        except CellLost:
            self._peer.close("has crashed.")
            raise
        return self._decoded(reply, returns)

    def _decoded(self, reply: bytes, returns: type[T]) -> T:
        try:
            return msgspec.msgpack.decode(reply, type=returns)
        except (msgspec.DecodeError, UnicodeError) as error:
            self._peer.close("broke the protocol.")
            raise CellLost(f"The browser sent something unreadable: {error}") from None


class Browsers:
    """Makes cells."""

    def __init__(
        self, sandbox: Sandbox, shelf: Shelf, runners: Runners, vault: Vault, standing: Standing
    ) -> None:
        self._sandbox, self._shelf, self._proxy = sandbox, shelf, runners.proxy
        self._vault, self._standing = vault, standing

    async def start(self, door: Door, messages: Messages | None = None) -> Browser:
        """`door` and `messages` are as for the proxy. ToolError: no browser can be had."""
        return (await self._start(door, messages))[0]

    async def health(self) -> str:
        """For the doctor. It installs nothing."""
        if not is_installed(KIT.modules):
            later = "Set up on first use, or now by `scripts/install --extra browser`."
            try:
                return f"{later} It will use {chromium()}."
            except ToolError as missing:
                return f"{later} {missing}"
        browser, version = await self._start(_shut, None)
        await browser.close()
        return f"Chromium {version} starts in a cell, with its own sandbox on."

    async def _start(self, door: Door, messages: Messages | None) -> tuple[Browser, str]:
        try:
            await self._shelf.folder("browser")
        except ErrandryError as error:
            raise ToolError(str(error)) from None
        program, zone = chromium(), zone_of(self._standing.settings)
        outside = () if program.is_relative_to("/usr") else (program.parent,)
        mounts = tuple(Mount(folder, str(folder), common=True) for folder in outside)
        peer = Peer(self._sandbox, _ROLE, Plan(mounts, proxy=True, tmp_mb=1024, nesting=True))
        for folder in POLICY_FOLDERS:
            self._sandbox.add_to_etc(f"{folder}/errandry.json", msgspec.json.encode(POLICY))
        await peer.start()
        browser = Browser(peer, self._serving(peer, door, messages))
        try:
            authority = _fingerprint(await self._vault.certify())
            return browser, await browser.launch(Setup(str(program), PROXY_PORT, authority, zone))
        except BaseException:
            await browser.close()
            raise

    @contextlib.asynccontextmanager
    async def _serving(
        self, peer: Peer, door: Door, messages: Messages | None
    ) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            if peer.listener:  # The peer closes its own as soon as the cell dies.
                listener = stack.enter_context(peer.listener.dup())
                serving = self._proxy.serving(listener, door, messages or _shut, _CONNECTIONS)
                await stack.enter_async_context(serving)
            yield


def _shut(request: HttpRequest, _: object) -> NoReturn:
    raise Refused(f"This browser may send nothing like that to {request.url.host}.")


def _fingerprint(certificate: bytes) -> str:
    from cryptography import x509  # Only a host that browses pays for these.
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = x509.load_pem_x509_certificate(certificate).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    return base64.b64encode(digest.digest()).decode()
