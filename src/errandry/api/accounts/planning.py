"""From what the owner asked for to the accounts that it means. No secret is sent anywhere."""

import dataclasses
import re
from dataclasses import dataclass
from typing import get_args

from msgspec.structs import replace

from errandry.api.accounts import fields
from errandry.api.accounts.shapes import Login, NewAccount
from errandry.api.accounts.steps import Absent, Discover, Step, feed_step, hosts_of, step
from errandry.core.accounts import Account, OAuth, Service
from errandry.core.errors import Conflict, InvalidInput
from errandry.core.http import is_loopback
from errandry.egress import oauth


@dataclass(frozen=True)
class Plan:
    """One login serves all the steps. `absent` says why a service of "all" has none."""

    steps: list[Step]
    absent: dict[Service, str]

    @property
    def login(self) -> Login:
        return self.steps[0].account.login

    @property
    def strangers(self) -> list[str]:
        return list(dict.fromkeys(host for each in self.steps for host in each.strangers))

    @property
    def without_client(self) -> Step | None:
        """The first that signs in with OAuth, and has no client yet."""
        signing_in = ((each, each.account.oauth) for each in self.steps)
        return next((each for each, client in signing_in if client and not client.client_id), None)


async def plan(wish: NewAccount, held: list[Account], discover: Discover) -> Plan:
    wish = _checked(wish)
    steps: list[Step] = []
    absent: dict[Service, str] = {}
    if wish.service == "feed":
        steps.append(feed_step(wish, held))
    else:
        for service in get_args(Service) if wish.service == "all" else [wish.service]:
            try:
                steps.append(await step(service, wish, held, discover))
            except Absent as why:
                absent[service] = str(why)
        if not steps:
            raise InvalidInput("\n".join(dict.fromkeys(absent.values())))
        login = _login(wish, steps)
        steps = [_logging_in(each, login, wish, held) for each in steps]

    for new in (each.account for each in steps):
        if other := next((a for a in held if a.tag == new.tag and a.key != new.key), None):
            raise Conflict(f"Its ids would look like those of {other.key}. Give another --name.")
    return Plan(steps, absent)


def _checked(wish: NewAccount) -> NewAccount:
    client = (wish.client_id, wish.client_secret, wish.tenant, wish.auth_url, wish.token_url)
    signs_in = any((wish.oauth, wish.scope, *client))
    if signs_in and wish.password:
        raise InvalidInput("Connect with a password or with OAuth, not with both.")
    if wish.service == "feed" and (signs_in or wish.password or wish.user):
        raise InvalidInput("A feed has no login. Its URL is its secret.")
    if wish.service == "mail" and wish.url:
        raise InvalidInput("Mail has no `url`. Give `imap` and `smtp`.")
    if wish.service not in ("mail", "all") and (wish.imap or wish.smtp):
        raise InvalidInput("Only mail has `imap` and `smtp`. Give `url`.")
    if wish.tenant and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", wish.tenant):
        raise InvalidInput("A tenant is a directory's id or domain, or `consumers`.")
    return replace(
        wish,
        address=wish.address and fields.address(wish.address),
        name=wish.name and fields.name(wish.name),
        user=fields.user(wish.user),
        password=fields.line(wish.password, "password"),
        oauth=signs_in,
        client_id=fields.line(wish.client_id.strip(), "client id"),
        scope=fields.line(wish.scope.strip(), "scope"),
    )


def _login(wish: NewAccount, steps: list[Step]) -> Login:
    earlier = {each.unmoved.login for each in steps if each.unmoved}
    only_oauth = any(each.account.service in each.preset.no_password for each in steps)
    local = all(is_loopback(host) for each in steps for host in hosts_of(each.account))
    if wish.password:
        return "password"
    if wish.oauth or only_oauth or "oauth" in earlier:
        return "oauth"
    return "none" if local and "password" not in earlier else "password"


def _logging_in(made: Step, login: Login, wish: NewAccount, held: list[Account]) -> Step:
    if login != "none" and not made.account.user:
        raise InvalidInput("A login needs a user name. Give --address or --user.")
    client = _client(made, wish, held) if login == "oauth" else None
    return dataclasses.replace(made, account=replace(made.account, login=login, oauth=client))


def _client(made: Step, wish: NewAccount, held: list[Account]) -> OAuth:
    """The OAuth client: as the wish says, or else as before, or else the preset's."""
    account, authority = made.account, made.preset.authority
    # A provider's tokens must not follow an account to other servers.
    kept = made.unmoved.oauth if made.unmoved else None
    auth_url = token_url = scope = ""
    if authority:
        tenant = wish.tenant or "common"
        auth_url = authority.auth_url.format(tenant=tenant)
        token_url = authority.token_url.format(tenant=tenant)
        kinds = [kind for kind in ("imap", "smtp") if getattr(account, kind)] or [account.service]
        wanted = [*(authority.scopes.get(kind, "") for kind in kinds), authority.lasting_scope]
        scope = " ".join(dict.fromkeys(filter(None, wanted)))
    if kept and not wish.tenant:
        auth_url, token_url, scope = kept.auth_url, kept.token_url, kept.scope
    auth_url, token_url = wish.auth_url or auth_url, wish.token_url or token_url
    if not (auth_url and token_url):
        raise InvalidInput(
            "OAuth is built in only for Google and Microsoft. Name one with --provider, "
            "or give --auth-url, --token-url and --scope."
        )
    auth_url, token_url = str(oauth.endpoint(auth_url)), str(oauth.endpoint(token_url))

    # The client that the owner registered for one account will do for the next.
    others = (a.oauth for a in reversed(held) if a.oauth and a.oauth.token_url == token_url)
    known = kept or next(others, None)
    client_id = wish.client_id or (known.client_id if known else "")
    return OAuth(token_url, client_id, wish.scope or scope, auth_url)
