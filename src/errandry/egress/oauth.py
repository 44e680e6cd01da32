"""OAuth 2's token endpoint: trading a sign-in's code, or a refresh token, for an access token."""

import asyncio
import re
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from msgspec import Meta, Struct

from errandry.core.accounts import OAuth
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.http import HttpRequest, Url
from errandry.egress.client import TooLarge
from errandry.egress.outbound import Outbound

MAX_REPLY_BYTES = 1 << 17
_PATIENCE_SECONDS = 30
_USUAL_LIFE_SECONDS = 3600
_TELLTALE_CHARS = 8
_HEADERS = (("content-type", "application/x-www-form-urlencoded"), ("accept", "application/json"))
_PUBLIC_FIELDS = ("grant_type", "client_id", "scope", "redirect_uri")

# What no retry can mend: from RFC 6749 section 5.2, OpenID Connect, and Google.
_FINAL = frozenset(
    {"invalid_grant", "invalid_client", "invalid_request", "invalid_scope", "unauthorized_client"}
    | {"unsupported_grant_type", "interaction_required", "consent_required", "login_required"}
    | {"access_denied", "admin_policy_enforced", "deleted_client", "disabled_client"}
)

# A token goes into a header or a SASL string, where a control character could forge a field.
_Token = Annotated[str, Meta(pattern=r"^[ -~]*\Z")]


class Lapsed(ErrandryError):
    """The provider will give no more tokens until the owner signs in again."""


class Tokens(Struct, frozen=True):
    """An OAuth account's secret. `expires_in` is in seconds, from when the access token came."""

    refresh_token: str
    client_secret: str = ""
    access_token: str = ""
    expires_in: float = 0

    def __repr__(self) -> str:
        return "Tokens(...)"


class _Reply(Struct):
    access_token: _Token | None = None
    refresh_token: _Token | None = None
    expires_in: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    error: str | None = None
    error_description: str | None = None


async def refresh(outbound: Outbound, oauth: OAuth, tokens: Tokens) -> Tokens:
    """A new access token. If the refresh token has changed too, the old one may be dead."""
    grant = {"grant_type": "refresh_token", "refresh_token": tokens.refresh_token}
    return await _trade(outbound, oauth, {**grant, "scope": oauth.scope}, tokens)


async def redeem(
    outbound: Outbound,
    oauth: OAuth,
    code: str,
    verifier: str,
    redirect_uri: str,
    client_secret: str,
) -> Tokens:
    """The first tokens of a sign-in."""
    grant = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
    form = {**grant, "redirect_uri": redirect_uri}
    tokens = await _trade(outbound, oauth, form, Tokens("", client_secret))
    if not tokens.refresh_token:
        raise Lapsed(
            "The provider gave no refresh token, so the login would not last. "
            "Most give one if the scope includes offline_access."
        )
    return tokens


def endpoint(text: str) -> Url:
    """The URL of an authorisation or token endpoint, if secrets may go there."""
    url = Url.parse(text)
    if not url.is_confidential:
        raise InvalidInput(f"A sign-in goes to {url.authority} only over https.")
    return url


async def _trade(outbound: Outbound, oauth: OAuth, grant: dict[str, str], held: Tokens) -> Tokens:
    url = endpoint(oauth.token_url)
    client = {"client_id": oauth.client_id, "client_secret": held.client_secret}
    form = {name: value for name, value in {**grant, **client}.items() if value}
    status, reply = await _post(outbound, url, form)
    if status == 200 and reply.access_token:
        life = reply.expires_in or _USUAL_LIFE_SECONDS
        kept = reply.refresh_token or held.refresh_token
        return Tokens(kept, held.client_secret, reply.access_token, life)

    secrets = [value for name, value in form.items() if name not in _PUBLIC_FIELDS]
    if reply.error in _FINAL and status < 500 and status != 429:
        detail = _quotable(reply.error_description, secrets)
        why = f"{reply.error}: {detail}" if detail else reply.error
        raise Lapsed(f"{url.authority} refused the sign-in ({why}).")
    why = f"{status} {_quotable(reply.error, secrets)}".strip()
    raise ErrandryError(f"{url.authority} gave no access token. It answered {why}.")


async def _post(outbound: Outbound, url: Url, form: dict[str, str]) -> tuple[int, _Reply]:
    request = HttpRequest("POST", url, _HEADERS, urlencode(form).encode())
    try:
        async with (
            asyncio.timeout(2 * _PATIENCE_SECONDS),
            outbound.exchange(
                request, repeatable=False, provider=True, patience=_PATIENCE_SECONDS
            ) as reply,
        ):
            body = await reply.whole(MAX_REPLY_BYTES)
    except TooLarge:
        raise ErrandryError(f"{url.authority} sent a reply too long to hold tokens.") from None
    except TimeoutError:
        raise ErrandryError(f"{url.authority} took too long to give an access token.") from None
    try:
        return reply.status, msgspec.json.decode(body, type=_Reply, strict=False)
    except (ValueError, RecursionError):
        return reply.status, _Reply()


def _quotable(text: str | None, secrets: list[str]) -> str:
    """The first line of a server's words, or nothing if it echoes any part of a secret."""
    words = re.split(r"[^ -~]", text or "")[0][:300].rstrip(". ")
    pieces = (
        secret[start : start + _TELLTALE_CHARS]
        for secret in secrets
        for start in range(max(1, len(secret) - _TELLTALE_CHARS + 1))
    )
    return "" if any(piece in words for piece in pieces) else words
