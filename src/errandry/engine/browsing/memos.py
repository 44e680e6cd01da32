"""What outlasts a task's browser: enough to put its page up again. It is kept in the vault."""

import contextlib
import math
from collections.abc import Container
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from errandry.core.browsing.sights import Bookmark, Jar
from errandry.core.browsing.sites import domain_of, site_of
from errandry.core.browsing.steps import Step
from errandry.core.errors import ErrandryError
from errandry.core.http import Url
from errandry.core.task import Task
from errandry.engine.browsing.logins import Logins
from errandry.ledger.ledger import Ledger
from errandry.vault.client import Vault

_KEPT_SECONDS = 7 * 86400
_NAME = "browser "
_RECENT_TURNS = 5


class Memo(Struct, frozen=True, omit_defaults=True):
    """The page at `url` after the `steps`, and the sites where the owner is signed in."""

    url: str = ""
    steps: tuple[Step, ...] = ()
    jar: Jar = Jar()
    bookmark: Bookmark = Bookmark()
    typed: tuple[str, ...] = ()
    signed_in: frozenset[str] = frozenset()


@dataclass
class Memos:
    ledger: Ledger
    vault: Vault
    logins: Logins

    async def of(self, task: Task) -> Memo:
        """A task's own, or else that of a recent turn of its chat whose labels it has."""
        store, alone = self.ledger.store, task.parent or task.routine
        rows = [] if alone or task.browsed else store.listings(_RECENT_TURNS, chat=task.chat)
        turns = (self.ledger.task(row.id) for row in rows)
        over = (one for one in turns if one.ending and task.labels.covers(one.labels))
        for one in (one for one in (task, *over) if one.browsed):
            with contextlib.suppress(ErrandryError, msgspec.DecodeError):
                return msgspec.json.decode(await self.vault.release(_NAME + one.id), type=Memo)
        return Memo()

    async def jar_of(self, memo: Memo) -> Jar:
        cookies, storage = memo.jar.cookies, memo.jar.storage
        for site in memo.signed_in:
            if kept := await self.logins.cookies(site):
                cookies, storage = cookies + kept.cookies, storage | kept.storage
        return Jar(cookies, storage)

    async def keep(self, task_id: str, memo: Memo, before: Memo) -> None:
        """A login's cookies are kept with it alone, so that signing out ends them for all tasks."""
        rest = memo.jar
        for site in filter(self.logins.at, memo.signed_in):
            theirs, rest = _split(rest, site)
            if site not in before.signed_in or theirs != _split(before.jar, site)[0]:
                await self.logins.keep_cookies(site, theirs)
        if memo != before:
            text = msgspec.json.encode(replace(memo, jar=rest)).decode()
            await self.vault.store(_NAME + task_id, "", text)

    async def forget(self, chats: Container[str], tasks: Container[str]) -> None:
        """Those of these `tasks`, and of the ended ones in these `chats`."""
        for name in self.vault.untouched(_NAME, -math.inf):
            if self.ledger.store.count(id=(task_id := name.removeprefix(_NAME))):
                task = self.ledger.task(task_id)
                if task.id in tasks or (task.ending and task.chat in chats):
                    await self.vault.remove(name)

    async def sweep(self) -> None:
        """A pruned task's goes at once, and any other ended one's when it is old."""
        old = set(self.vault.untouched(_NAME, _KEPT_SECONDS))
        for name in self.vault.untouched(_NAME, -math.inf):
            key = name.removeprefix(_NAME)
            task = self.ledger.task(key) if self.ledger.store.count(id=key) else None
            if (task and task.pruned) or (name in old and (not task or task.ending)):
                await self.vault.remove(name)


def _split(jar: Jar, site: str) -> tuple[Jar, Jar]:
    """What is this site's, and the rest."""
    domain = Url.parse(site).host

    def part(wanted: bool) -> Jar:
        cookies = (x for x in jar.cookies if (domain_of(x.domain.strip(".[]")) == domain) == wanted)
        storage = {key: x for key, x in jar.storage.items() if (site_of(key) == site) == wanted}
        return Jar(tuple(cookies), storage)

    return part(True), part(False)
