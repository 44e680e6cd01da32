"""The owner's connected accounts: keeping them, and running a connector in the cell of one."""

import asyncio
import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import msgspec

from errandry.cell.launch import Sandbox
from errandry.cell.peer import CellLost
from errandry.cell.plan import Plan
from errandry.cell.worker import Order
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.accounts import Account, Checked
from errandry.core.errors import ErrandryError, InvalidInput, NotFound, ToolError
from errandry.core.http import Url
from errandry.core.task import State
from errandry.core.tool import Connector, Job
from errandry.egress.oauth import Tokens
from errandry.egress.outbound import Outbound
from errandry.engine.catalog import digest
from errandry.engine.link import HostLink, Rights
from errandry.engine.logins import Login, SignInNeeded
from errandry.engine.workers import run_worker
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger
from errandry.vault.client import Vault

_CELLS_AT_ONCE = 4  # for one account; servers allow some 10 to 15 connections, for all devices
_CHECK_SECONDS = 120

T = TypeVar("T")


class Connectors:
    def __init__(
        self,
        ledger: Ledger,
        sandbox: Sandbox,
        vault: Vault,
        outbound: Outbound,
        connectors: Iterable[Connector],
    ) -> None:
        self._ledger, self._standing, self._sandbox = ledger, ledger.standing, sandbox
        self._vault, self._outbound = vault, outbound
        self._checks = {connector.service: connector.check for connector in connectors}
        self._logins: dict[str, Login] = {}
        self._places: dict[str, asyncio.Semaphore] = {}

    @property
    def busy(self) -> bool:
        """A token's renewal goes on after the call that began it was stopped."""
        return any(login.renewing for login in self._logins.values())

    async def connect(self, account: Account, secret: str, roams: str = "") -> Checked:
        """Try the secret, and keep it and the account only if it works."""
        held = [secret]

        async def load() -> str:
            return held[-1]

        async def save(newer: str) -> None:
            held.append(newer)

        login = Login(account, self._outbound, self._ledger.now, load, save)
        if account.oauth:
            login.start_with(msgspec.json.decode(secret, type=Tokens))
        link = self._link(account, login, Rights(smtp=True, roams=roams))
        job = Job("check", now=self._ledger.now(), zone=zone_of(self._standing.settings))
        order = Order(self._checks[account.service], "", "", job, account)
        try:
            checked = await self._work(order, Plan(), Checked, _CHECK_SECONDS, link)
        except SignInNeeded as error:
            raise InvalidInput(f"The login was refused. {error.why}") from None

        # The cell has read a server's words, so it may not point the secret anywhere else.
        dav = account.dav and checked.account.dav
        if account.dav and not link.reaches(Url.parse(dav)):
            raise ToolError(f"{account.dav} leads to another server. Connect to {dav} itself.")
        account = msgspec.structs.replace(account, dav=dav, files_sent=checked.account.files_sent)
        await self._vault.store(_secret_name(account), "", held[-1])
        await self._change(a.Connected(account.key, account))
        return Checked(account, checked.found)

    async def disconnect(self, key: str) -> None:
        """Its grants end too, or they would pass to the next account of that name."""
        its = (grant for grant in self._standing.grants.values() if grant.scope.account == key)
        ended = [a.GrantEnded(grant.id, "revoked") for grant in its]
        await self._change(a.Disconnected(self._known(key)), *ended)

    def set_read_only(self, key: str, value: bool) -> None:
        self._ledger.arrange(a.ReadOnlySet(self._known(key), value))

    async def client_secret(self, key: str) -> str:
        """That of an OAuth account's client, so that signing in again need not ask for it."""
        held = await self._vault.release(_secret_name(self._standing.accounts[self._known(key)]))
        return msgspec.json.decode(held, type=Tokens).client_secret

    async def prove_secrets(self) -> None:
        for account in list(self._standing.accounts.values()):
            await self._vault.release(_secret_name(account))

    async def run(
        self, order: Order, plan: Plan, returns: type[T], seconds: float, rights: Rights
    ) -> T:
        """Run a function in a cell that reaches the order's account, and has only its secret."""
        account = order.account
        assert account is not None
        async with self._places.setdefault(account.key, asyncio.Semaphore(_CELLS_AT_ONCE)):
            if why := self._standing.lapsed.get(account.key):
                raise SignInNeeded(account, why)
            now = self._standing.accounts.get(account.key)
            if now is None or _secret_name(now) != _secret_name(account):
                raise ErrandryError(f"{account.key} has just been changed or disconnected.")
            login = self._login(account)
            try:
                link = self._link(account, login, rights)
                return await self._work(order, plan, returns, seconds, link)
            except SignInNeeded as error:
                renewed = self._logins.get(account.key) is not login
                if not renewed and account.key not in self._standing.lapsed:
                    self._ledger.arrange(a.LoginLapsed(account.key, error.why))
                raise

    async def _work(
        self, order: Order, plan: Plan, returns: type[T], seconds: float, link: HostLink
    ) -> T:
        try:
            plan = replace(plan, proxy=True)
            order = msgspec.structs.replace(order, patience=self._standing.settings.server_seconds)
            return await run_worker(self._sandbox, order, plan, returns, seconds, link)
        except (CellLost, ToolError) as error:
            raise type(error)(link.scrubbed(str(error))) from None

    def _link(self, account: Account, login: Login, rights: Rights) -> HostLink:
        seconds = self._standing.settings.server_seconds
        return HostLink(account, login, self._outbound, rights, seconds)

    def _login(self, account: Account) -> Login:
        if account.key not in self._logins:
            name = _secret_name(account)

            async def save(secret: str) -> None:
                if self._logins.get(account.key) is login:
                    await self._vault.store(name, "", secret)

            load = functools.partial(self._vault.release, name)
            login = Login(account, self._outbound, self._ledger.now, load, save)
            self._logins[account.key] = login
        return self._logins[account.key]

    async def _change(self, event: a.Connected | a.Disconnected, *also: a.GrantEnded) -> None:
        before = self._standing.accounts.get(event.account)
        self._logins.pop(event.account, None)
        # Woken first: after a crash in between, they only find the login lapsed and park again.
        for listing in self._ledger.store.listings(state=State.BLOCKED.value):
            deferred = self._ledger.task(listing.id).deferred
            if deferred and deferred.login == event.account:
                self._ledger.record(listing.id, e.Woke())
        self._ledger.arrange(event, *also)
        after = self._standing.accounts.get(event.account)
        if before and (after is None or _secret_name(after) != _secret_name(before)):
            await self._vault.remove(_secret_name(before))

    def _known(self, key: str) -> str:
        if key not in self._standing.accounts:
            raise NotFound(f"No account {key!r} is connected. `errandry accounts` lists them.")
        return key


def _secret_name(account: Account) -> str:
    """A secret is sealed to its name, and so to these servers."""
    token_url = account.oauth.token_url if account.oauth else ""
    servers = account.imap, account.smtp, account.dav, account.feed, token_url
    return f"account:{digest(account.key, *servers)[:32]}"
