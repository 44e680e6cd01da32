"""The operations on accounts. None of them gives a secret back."""

from collections.abc import Callable
from typing import Any

import msgspec

from errandry.api.accounts import advice, fields, planning
from errandry.api.accounts import shapes as s
from errandry.api.accounts.discovery import Discovery
from errandry.api.accounts.planning import Plan
from errandry.api.accounts.signin import NOBODYS_PORT, SignIns, client_of
from errandry.cell.launch import Sandbox
from errandry.core.accounts import Account
from errandry.core.errors import ErrandryError, InvalidInput, NotFound, ToolError
from errandry.egress.outbound import Outbound
from errandry.engine.connectors import Connectors
from errandry.ledger.ledger import Ledger


class Accounts:
    def __init__(
        self, ledger: Ledger, connectors: Connectors, outbound: Outbound, sandbox: Sandbox
    ) -> None:
        self._standing, self._connectors = ledger.standing, connectors
        self._discovery = Discovery(outbound, sandbox)
        self._sign_ins = SignIns(outbound, ledger.now)

    @property
    def awaits_a_sign_in(self) -> bool:
        return self._sign_ins.under_way

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/accounts", self.all),
            ("POST", "/api/accounts", self.connect),
            ("POST", "/api/accounts/plan", self.plan),
            ("PUT", "/api/accounts/{account}/read-only", self.set_read_only),
            ("DELETE", "/api/accounts/{account}", self.disconnect),
            ("POST", "/api/sign-ins", self.begin_sign_in),
            ("POST", "/api/sign-ins/finish", self.finish_sign_in),
        ]

    def all(self) -> list[s.AccountView]:
        """List the connected accounts."""
        return [self._view(account) for _, account in sorted(self._standing.accounts.items())]

    async def plan(self, body: s.NewAccount) -> s.PlanView:
        """Say which servers connecting would use, and which secret it needs. Nothing logs in."""
        return self._plan_view(await self._plan(body))

    async def offer(self, wish: s.NewAccount) -> s.Offer:
        plan = await self._draft(wish)
        preset = plan.steps[0].preset
        services = [step.account.service for step in plan.steps]
        by_password = [one for one in services if preset.advice and one not in preset.no_password]
        no_client = plan.without_client is not None
        view = self._plan_view(plan)
        return s.Offer(view, preset.title, no_client, by_password, preset.advice, plan.absent)

    async def connect(self, body: s.NewAccount) -> list[s.Outcome]:
        """Check a password or a feed, and only then keep it. An error if nothing was connected."""
        plan = await self._agreed_plan(body)
        if plan.login == "oauth":
            raise InvalidInput("This account signs in with OAuth. Begin at POST /api/sign-ins.")
        if plan.login == "password" and not body.password:
            raise InvalidInput(
                "This account needs a password. Type it in a terminal, or use --password-stdin. "
                "One on loopback may do without, if it is new or after `errandry disconnect`. "
                f"{plan.steps[0].preset.advice}".strip()
            )
        secret = str(fields.feed(body.url)) if body.service == "feed" else body.password
        return await self._carry_out(plan, secret)

    async def begin_sign_in(self, body: s.NewSignIn) -> s.SignInView:
        """Begin an OAuth sign-in, which the owner goes through in a browser."""
        plan = await self._agreed_plan(body.account)
        secret = fields.line(body.account.client_secret.strip(), "client secret")
        if not secret and (other := self._sharing_the_client(plan)):
            secret = await self._connectors.client_secret(other.key)
        authority = plan.steps[0].preset.authority
        if not secret and authority and authority.needs_secret:
            raise InvalidInput(
                "This provider also needs the client's secret. Type it in a terminal, "
                "or use --client-secret-stdin."
            )
        if body.port is None and not self._standing.tenancy:
            return await self._sign_ins.begin_and_wait(plan, secret)
        return self._sign_ins.begin(plan, secret, body.port or NOBODYS_PORT)

    async def finish_sign_in(self, body: s.Redirected) -> list[s.Outcome]:
        """Finish a sign-in, check its token, and only then keep it."""
        url = self._sign_ins.end_of(body.state, body.url) if body.state else body.url
        plan, tokens = await self._sign_ins.finish(url)
        return await self._carry_out(plan, msgspec.json.encode(tokens).decode())

    def set_read_only(self, account: str, body: s.ReadOnly) -> s.AccountView:
        """Forbid or allow changes to an account, named by its key or by a name of its own."""
        found = self._named(account)
        if found.feed and not body.value:
            raise InvalidInput(f"{found.name} is a feed, and a feed can only be read.")
        self._connectors.set_read_only(found.key, body.value)
        return self._view(self._standing.accounts[found.key])

    async def disconnect(self, account: str) -> list[s.AccountView]:
        """Forget an account and its secret. Nothing changes at its provider."""
        await self._connectors.disconnect(self._named(account).key)
        return self.all()

    async def _draft(self, wish: s.NewAccount) -> Plan:
        return await planning.plan(wish, [*self._standing.accounts.values()], self._discovery.find)

    async def _plan(self, wish: s.NewAccount) -> Plan:
        plan = await self._draft(wish)
        if step := plan.without_client:
            raise InvalidInput(
                f"For {step.account.service}, {step.preset.title or 'this provider'} takes an OAuth"
                " sign-in, which needs the --client-id of a client of your own. docs/accounts.md"
                " shows how to register one."
            )
        return plan

    async def _agreed_plan(self, wish: s.NewAccount) -> Plan:
        plan = await self._plan(wish)
        for step in plan.steps:
            if hosts := [host for host in step.strangers if host not in wish.agreed]:
                new = step.account
                urls = {"imap": new.imap, "smtp": new.smtp, "url": new.dav}
                flags = " ".join(f"--{flag} {url}" for flag, url in urls.items() if url)
                raise InvalidInput(
                    f"The domain of {new.address} points to {' and '.join(hosts)}, outside itself. "
                    f"If that is your provider, connect its {new.service} with {flags}"
                )
        return plan

    def _plan_view(self, plan: Plan) -> s.PlanView:
        preset, signs_in = plan.steps[0].preset, plan.login == "oauth"
        needs_secret = signs_in and bool(preset.authority and preset.authority.needs_secret)
        return s.PlanView(
            [self._view(step.account) for step in plan.steps],
            plan.login,
            plan.strangers,
            [self._view(step.before) for step in plan.steps if step.before and not step.unmoved],
            advice="" if signs_in else preset.advice,
            needs_client_secret=needs_secret and not self._sharing_the_client(plan),
        )

    def _sharing_the_client(self, plan: Plan) -> Account | None:
        """A connected account that has this plan's OAuth client, and so its secret."""
        client = client_of(plan)
        earlier = [step.before for step in plan.steps if step.before]
        for account in (*earlier, *self._standing.accounts.values()):
            held = account.oauth
            if held and (held.token_url, held.client_id) == (client.token_url, client.client_id):
                return account
        return None

    async def _carry_out(self, plan: Plan, secret: str) -> list[s.Outcome]:
        outcomes, final = [], True
        for step in plan.steps:
            try:
                checked = await self._connectors.connect(step.account, secret, step.roams)
            except ErrandryError as error:
                why = f"{advice.masked(str(error), secret)} {advice.after(error, step)}".strip()
                outcomes.append(s.Outcome(step.account.service, "failed", why))
                final &= isinstance(error, InvalidInput | ToolError)
            else:
                view, found = self._view(checked.account), advice.masked(checked.found, secret)
                outcomes.append(s.Outcome(view.service, "connected", found, view))
        if not any(outcome.account for outcome in outcomes):
            why = "\n".join(dict.fromkeys(outcome.detail for outcome in outcomes))
            raise (InvalidInput if final else ErrandryError)(why)
        return outcomes + [s.Outcome(name, "absent", why) for name, why in plan.absent.items()]

    def _named(self, text: str) -> Account:
        held = self._standing.accounts.values()
        found = [a for a in held if text.casefold() in (a.key.casefold(), a.name.casefold())]
        if not found:
            raise NotFound(f"No account is named {text[:120]!r}. `errandry accounts` lists them.")
        if len(found) > 1:
            keys = ", ".join(sorted(account.key for account in found))
            raise InvalidInput(f"Several accounts are named {text}. Say which: {keys}.")
        return found[0]

    def _view(self, a: Account) -> s.AccountView:
        return s.AccountView(
            *(a.key, a.service, a.name, a.address, a.user, a.imap, a.smtp, a.dav, a.feed),
            login=a.login,
            read_only=a.read_only,
            lapsed=self._standing.lapsed.get(a.key, ""),
            reconnect=f"errandry connect {'feed' if a.feed else a.service} --name {a.name}",
        )
