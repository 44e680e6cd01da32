"""What sites keep in the browser, on its way to the host and back."""

import contextlib

from msgspec import Struct
from playwright.async_api import BrowserContext, Error, Route

from errandry.browser.sight.eyes import Eyes
from errandry.browser.tab import Tab
from errandry.browser.tabs import Tabs
from errandry.core.browsing.sights import Cookie, Jar
from errandry.core.errors import ToolError

MAX_ORIGINS, MAX_CHARS_EACH = 24, 128 << 10
# Sign-in tokens are short and caches are long, so the shortest are kept first.
_READ = """(sight, root, room) => {
  try {
    const all = Object.entries(localStorage).sort((a, b) => a[1].length - b[1].length);
    const kept = all.filter(([key, value]) => (room -= key.length + value.length) >= 0);
    return [location.origin, kept.filter((pair) => pair.join().isWellFormed())];
  } catch {
    return ["", []];
  }
}"""
_WRITE = "(pairs) => pairs.forEach(([key, value]) => localStorage.setItem(key, value))"


class _Local(Struct, array_like=True):
    origin: str
    pairs: list[tuple[str, str]]


class Storage:
    def __init__(self, context: BrowserContext, eyes: Eyes, tabs: Tabs) -> None:
        self._context, self._eyes, self._tabs = context, eyes, tabs
        self._local: dict[str, dict[str, str]] = {}

    async def load(self, jar: Jar) -> None:
        for one in jar.cookies:
            with contextlib.suppress(Error):  # One that Chromium refuses must not cost the rest.
                await self._add(one)
        if not (storage := {origin: kept for origin, kept in jar.storage.items() if kept}):
            return
        async with self._tabs.aside() as tab:
            await tab.page.route("**", _blank)
            for origin, kept in storage.items():
                with contextlib.suppress(Error):
                    await tab.page.goto(origin)
                    await tab.page.evaluate(_WRITE, [list(pair) for pair in kept.items()])
                    self._keep(origin, self._local.get(origin, {}) | kept)

    async def read_from(self, tab: Tab) -> None:
        with contextlib.suppress(ToolError):
            frame = tab.page.main_frame
            found = await self._eyes.run(frame, _READ, _Local, MAX_CHARS_EACH, raw=True)
            if found.origin.startswith("http") and (found.pairs or found.origin in self._local):
                self._keep(found.origin, dict(found.pairs))

    async def jar(self) -> Jar:
        """Partitioned cookies belong to embedded third parties, and are left out."""
        cookies = tuple(
            Cookie(
                one["name"], one["value"], one["domain"], one["path"], one["expires"],
                one["httpOnly"], one["secure"], one["sameSite"],
            )
            for one in await self._context.cookies()
            if not one.get("partitionKey")
        )  # fmt: skip
        return Jar(cookies, dict(self._local))

    def _keep(self, origin: str, kept: dict[str, str]) -> None:
        self._local.pop(origin, None)
        self._local[origin] = kept
        if len(self._local) > MAX_ORIGINS:
            del self._local[next(iter(self._local))]

    async def _add(self, one: Cookie) -> None:
        await self._context.add_cookies([{
            "name": one.name, "value": one.value, "domain": one.domain, "path": one.path,
            "expires": one.expires, "httpOnly": one.http_only, "secure": one.secure,
            "sameSite": one.same_site,
        }])  # fmt: skip


async def _blank(route: Route) -> None:
    await route.fulfill(content_type="text/html", body="")
