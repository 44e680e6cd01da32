"""OAuth sign-ins under way. The PKCE verifier leaves the host only for the token endpoint."""

import base64
import hashlib
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from errandry.api.accounts.landing import Landing, answer_in, ends
from errandry.api.accounts.planning import Plan
from errandry.api.accounts.shapes import SignInView
from errandry.core.accounts import OAuth
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.egress import oauth
from errandry.egress.outbound import Outbound

LIFE_SECONDS = 15 * 60
MAX_PENDING = 20
# No browser is on a hosted home's machine. It ends at a page that does not load, which is pasted.
NOBODYS_PORT = 47733


@dataclass
class _Pending:
    plan: Plan
    client: OAuth
    redirect_uri: str
    expires: float
    client_secret: str = field(repr=False)
    verifier: str = field(repr=False)
    landing: Landing | None = None


def client_of(plan: Plan) -> OAuth:
    """The one client that all the plan's accounts sign in with, asking for all of their scopes."""
    clients = [step.account.oauth for step in plan.steps if step.account.oauth]
    if not clients:
        raise InvalidInput("This account has no OAuth sign-in. Send it to POST /api/accounts.")
    if len({(client.token_url, client.client_id) for client in clients}) > 1:
        raise InvalidInput("These services have different OAuth clients. Connect them one by one.")
    scopes = " ".join(client.scope for client in clients).split()
    return replace(clients[0], scope=" ".join(dict.fromkeys(scopes)))


class SignIns:
    def __init__(self, outbound: Outbound, clock: Callable[[], float]) -> None:
        self._outbound, self._now = outbound, clock
        self._pending: dict[str, _Pending] = {}

    @property
    def under_way(self) -> bool:
        return any(one.expires >= self._now() for one in self._pending.values())

    def begin(self, plan: Plan, client_secret: str, port: int) -> SignInView:
        client, authority = client_of(plan), plan.steps[0].preset.authority
        redirect_uri = f"http://{authority.redirect_host if authority else '127.0.0.1'}:{port}"
        state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
        digest = hashlib.sha256(verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": client.client_id,
            "redirect_uri": redirect_uri,
            "scope": client.scope,
            "state": state,
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
            "login_hint": plan.steps[0].account.user,
            **(authority.parameters if authority else {}),
        }
        until = self._now() + LIFE_SECONDS
        self._pending[state] = _Pending(plan, client, redirect_uri, until, client_secret, verifier)
        if len(self._pending) > MAX_PENDING:
            self._take(next(iter(self._pending)))
        encoded = urlencode({key: value for key, value in query.items() if value}, quote_via=quote)
        joint = "&" if "?" in client.auth_url else "?"
        return SignInView(f"{client.auth_url}{joint}{encoded}", state, LIFE_SECONDS)

    async def begin_and_wait(self, plan: Plan, client_secret: str) -> SignInView:
        """For a client that cannot listen on a port, such as a page."""
        landing = Landing()
        begun = self.begin(plan, client_secret, await landing.open(LIFE_SECONDS))
        landing.state, self._pending[begun.state].landing = begun.state, landing
        return begun

    def end_of(self, state: str, pasted: str) -> str:
        """The URL at which that sign-in ended. A slip in pasting does not use it up."""
        if (pending := self._pending.get(state)) is None or pending.expires < self._now():
            return ""
        url = pasted or (pending.landing.url if pending.landing else "")
        if not ends(state, url):
            raise Conflict(
                "The sign-in has not come back yet. If it ended at a page that does not load, "
                "paste that page's whole address, with code= in it."
            )
        return url

    async def finish(self, redirected: str) -> tuple[Plan, oauth.Tokens]:
        answer = answer_in(redirected)
        pending = self._take(answer.get("state", ""))
        if pending is None or pending.expires < self._now():
            raise NotFound(
                f"No sign-in is waiting for that URL. One lasts {LIFE_SECONDS // 60} minutes, "
                "and works once. Start again."
            )
        if "error" in answer or "code" not in answer:
            why = f"{answer.get('error', 'no code')}: {answer.get('error_description', '')}"
            why = re.split(r"[^ -~]", why)[0][:400].rstrip(":. ")
            raise InvalidInput(f"The provider did not sign you in ({why}). Start again.")
        try:
            return pending.plan, await oauth.redeem(
                self._outbound,
                pending.client,
                answer["code"],
                pending.verifier,
                pending.redirect_uri,
                pending.client_secret,
            )
        except oauth.Lapsed as error:
            advice = "Check the client's id and secret, and start again."
            raise InvalidInput(f"{error} {advice}") from None

    def _take(self, state: str) -> _Pending | None:
        if (pending := self._pending.pop(state, None)) and pending.landing:
            pending.landing.close()
        return pending
