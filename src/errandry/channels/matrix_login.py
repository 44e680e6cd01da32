"""Signing in to Matrix, and making the room in which the owner is to pair."""

import contextlib
import re

import msgspec
from msgspec import Struct, field

from errandry.channels.line import Means, Rejected, Unauthorised, Unreachable
from errandry.channels.matrix_api import Declined, Homeserver, Nothing, path
from errandry.channels.reaching import REPLY_SECONDS
from errandry.core.channel import Address
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.http import HttpRequest, Url
from errandry.egress.outbound import Outbound

PREVIEWS = "org.matrix.room.preview_urls"
_ID = re.compile(r"@[!-9;-~]{1,240}:([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?")


class _Session(Struct):
    user_id: str
    access_token: str = ""


class _Versions(Struct):
    versions: list[str]


class _Location(Struct):
    base_url: str


class _WellKnown(Struct):
    homeserver: _Location = field(name="m.homeserver")


async def connect(wanted: Address, secret: str, means: Means) -> tuple[Address, str]:
    """With a `user`, the secret is a password, and without one an access token.

    An `owner` is invited to a new room, but has to pair like anyone: the id may be mistyped.
    """
    if wanted.owner and not _ID.fullmatch(wanted.owner):
        raise InvalidInput("--owner must look like @name:example.org.")
    if not secret.strip():
        raise InvalidInput("Give the password of Errandry's Matrix account, or its access token.")
    base = await _locate(wanted, means.outbound)
    user, token = await _sign_in(means.outbound, base, wanted.user, secret)
    server = Homeserver(means.outbound, base, token)
    try:
        if wanted.owner == user:
            raise InvalidInput(f"{user} is you. Errandry needs a Matrix account of its own.")
        if wanted.owner:
            await _invite(server, wanted.owner)
    except ErrandryError:
        if wanted.user:
            with contextlib.suppress(ErrandryError):
                await server.call("POST", "v3/logout", Nothing, {})
        raise
    return Address(wanted.kind, base, user), token


async def _locate(wanted: Address, outbound: Outbound) -> str:
    """The address that was given, or the one that its /.well-known names."""
    full = _ID.fullmatch(wanted.user)
    if not (wanted.server or full):
        raise InvalidInput("Give the homeserver's address, such as https://matrix.example.org.")
    given = wanted.server or (full[1] if full else "")
    if "@" in given or "?" in given:
        raise InvalidInput("The homeserver's address must look like https://matrix.example.org.")
    url = Url.typed(given)
    base = str(url).rstrip("/")
    if url.path == "/":
        base = await _delegated(url, outbound) or base
    try:
        await Homeserver(outbound, base).call("GET", "versions", _Versions)
    except (Rejected, Unreachable) as error:
        raise InvalidInput(f"Found no Matrix homeserver at {base}. {error}") from None
    return base


async def _delegated(site: Url, outbound: Outbound) -> str:
    """A site may name another public one, but may not send a password into a private network."""
    request = HttpRequest("GET", Url.parse(f"{site.origin}/.well-known/matrix/client"))
    try:
        async with outbound.exchange(
            request, repeatable=True, provider=True, confidential=True, patience=REPLY_SECONDS
        ) as reply:
            named = msgspec.json.decode(await reply.whole(1 << 16), type=_WellKnown)
        url = Url.parse(named.homeserver.base_url)
    except (ErrandryError, ValueError, msgspec.DecodeError):
        return ""
    if url.origin != site.origin:
        probe = HttpRequest("GET", Url.parse(f"{url.origin}/_matrix/client/versions"))
        try:
            async with outbound.exchange(probe, repeatable=True, patience=REPLY_SECONDS):
                pass
        except ErrandryError:
            return ""
    return str(url).rstrip("/")


async def _sign_in(outbound: Outbound, base: str, user: str, secret: str) -> tuple[str, str]:
    if not user:
        server = Homeserver(outbound, base, token := secret.strip())
        try:
            if re.fullmatch("[!-~]+", token):
                return (await server.call("GET", "v3/account/whoami", _Session)).user_id, token
        except Unauthorised:
            pass
        advice = "If it is a password, also give the user that it is for."
        raise InvalidInput(f"{server.name} does not know that access token. {advice}")
    server = Homeserver(outbound, base, password=secret)
    login = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": user},
        "password": secret,
        "initial_device_display_name": "Errandry",
    }
    try:
        session = await server.call("POST", "v3/login", _Session, login)
    except Declined as error:
        if error.code == "M_FORBIDDEN":
            raise InvalidInput(f"{server.name} refused that password for {user}.") from None
        why = f"takes no password ({error.status}). Give an access token, and no user"
        raise InvalidInput(f"{server.name} {why}.") from None
    except Unauthorised:
        raise InvalidInput(f"{server.name} has closed or locked the account {user}.") from None
    return session.user_id, session.access_token


async def _invite(server: Homeserver, owner: str) -> None:
    """Only Errandry has power in the room, so nobody can add a member or encryption by mistake."""
    room = {
        "name": "Errandry",
        "preset": "private_chat",
        "is_direct": True,
        "invite": [owner],
        "power_level_content_override": {"invite": 100},
        "initial_state": [
            {"type": PREVIEWS, "content": {"disable": True}},
            {"type": "m.room.history_visibility", "content": {"history_visibility": "invited"}},
            {"type": "m.room.guest_access", "content": {"guest_access": "forbidden"}},
        ],
    }
    try:
        await server.call("GET", f"v3/profile/{path(owner)}", Nothing)
    except Declined as error:
        if error.status == 404:  # A server may also keep profiles to itself, with a 403.
            raise InvalidInput(f"{server.name} knows of no {owner}. Check the id.") from None
    try:
        await server.call("POST", "v3/createRoom", Nothing, room)
    except Declined as error:
        raise InvalidInput(f"Cannot invite {owner}. {error}") from None
