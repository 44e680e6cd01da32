"""The owner's operations on their logins to sites. None gives a password back."""

from collections.abc import Awaitable, Callable
from typing import Any

from errandry.api.logins_shapes import LoginView, NewLogin, SiteChoice
from errandry.api.wallet_fields import confidential_url, has_scheme
from errandry.core.arrangements import LoginKept
from errandry.core.browsing.sites import site_of
from errandry.core.errors import InvalidInput, NotFound
from errandry.core.http import Url
from errandry.engine.browsing.logins import MAX_ORIGIN_CHARS, Logins
from errandry.ledger.ledger import Ledger

_NONE_THERE = "There is no login at that address. `errandry logins` lists them."


class LoginOperations:
    def __init__(
        self, ledger: Ledger, logins: Logins, sign_out: Callable[[str], Awaitable[None]]
    ) -> None:
        self._kept, self._logins, self._sign_out = ledger.standing.logins, logins, sign_out

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/logins", self.all),
            ("POST", "/api/logins", self.add),
            ("DELETE", "/api/logins", self.remove),
            ("POST", "/api/logins/sign-out", self.sign_out),
        ]

    def all(self) -> list[LoginView]:
        """List the logins to sites."""
        return [_view(self._kept[origin]) for origin in sorted(self._kept)]

    async def add(self, body: NewLogin) -> LoginView:
        """Put a password in the vault. The browser fills it only on the origin of that address."""
        origin = confidential_url(body.site, "a sign-in page", "shop.example.com").origin
        if body.site.strip().isalnum():
            raise InvalidInput("Give the site's whole host, like shop.example.com, or its URL.")
        if len(origin) > MAX_ORIGIN_CHARS:
            raise InvalidInput(f"A login's origin can have {MAX_ORIGIN_CHARS} characters at most.")
        if not (user := body.user.strip()) or not _is_one_line(user):
            raise InvalidInput("A user name is one line of text, and is not empty.")
        if not body.password or not _is_one_line(body.password):
            raise InvalidInput("A password is one line of text, and is not empty.")
        if (before := self._kept.get(origin)) and before.body not in (None, "", user):
            await self._sign_out(site_of(origin))  # The cookies are another user's.
        await self._logins.keep(origin, user, body.password)
        return _view(LoginKept(origin, True, user))

    async def remove(self, site: str) -> list[LoginView]:
        """Remove the login at a host or a URL, and sign out of its site."""
        origins = (url.origin for url in _meanings(site, "", "www."))
        if not (origin := next((one for one in origins if one in self._kept), "")):
            raise NotFound(_NONE_THERE)
        await self._logins.drop(origin)
        await self._sign_out(site_of(origin))
        return self.all()

    async def sign_out(self, body: SiteChoice) -> list[LoginView]:
        """Forget the cookies of a site. Its passwords stay."""
        sites = map(site_of, _meanings(body.site, ""))
        if not (site := next(filter(self._logins.at, sites), "")):
            raise NotFound(_NONE_THERE)
        await self._sign_out(site)
        return self.all()


def _meanings(typed: str, *prefixes: str) -> list[Url]:
    """What an address may stand for, the likeliest first."""
    typed = typed.strip()
    starts = [f"{scheme}://{prefix}" for prefix in prefixes for scheme in ("https", "http")]
    found = (Url.linked(start + typed, "") for start in ([""] if has_scheme(typed) else starts))
    return [url for url in found if url]


def _is_one_line(text: str) -> bool:
    return not any(char < " " or char == "\x7f" for char in text)


def _view(login: LoginKept) -> LoginView:
    return LoginView(login.origin, site_of(login.origin), login.body or "", login.password)
