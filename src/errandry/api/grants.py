"""Listing, making and revoking grants. A card can leave one too."""

import datetime as dt
import re
from collections.abc import Callable
from typing import Any

from errandry.api import shapes as s
from errandry.api.wider import in_words
from errandry.core import arrangements as a
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.stakes import SITE_TOOL
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.extensions.terms import checked_hosts, hosts_in_words
from errandry.core.grants import REQUEST_TOOL, Grant, Lasts, Scope
from errandry.core.http import Url
from errandry.core.ids import new_id
from errandry.core.tool import Effect, FromPage, InAccount, InBrowser, InExtension, OverHttp
from errandry.engine.catalog import Catalog
from errandry.engine.choice import accounts_for
from errandry.ledger.ledger import Ledger


class Grants:
    def __init__(self, ledger: Ledger, catalog: Catalog) -> None:
        self._ledger, self._catalog = ledger, catalog

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/grants", self.all),
            ("POST", "/api/grants", self.add),
            ("DELETE", "/api/grants/{grant}", self.revoke),
        ]

    def all(self) -> list[s.GrantView]:
        """List the grants in force."""
        return [grant_view(grant) for grant in grants_in_force(self._ledger)]

    def count(self) -> int:
        return len(grants_in_force(self._ledger))

    def that(self, fit: Callable[[Grant], bool]) -> list[s.GrantView]:
        return [grant_view(grant) for grant in grants_in_force(self._ledger) if fit(grant)]

    def page(self, skip: int, limit: int) -> list[s.GrantView]:
        """Those for a chat come last, as they pile up and would hide the others."""
        grants = grants_in_force(self._ledger)
        grants.sort(key=lambda one: (one.lasts is Lasts.CHAT, one.scope.destination))
        return [grant_view(grant) for grant in grants[skip : skip + limit]]

    def add(self, body: s.NewGrant) -> s.GrantView:
        """Answer "ask" ahead of time."""
        tool = self._catalog.tools.get(body.tool)
        effects = [tool.effect] if tool else [Effect.VISIT, Effect.OUTWARD]
        work = tool.work if tool else None
        if isinstance(work, InAccount) and work.preview and effects == [Effect.UNDOABLE]:
            effects.append(Effect.OUTWARD)  # as an event is when it has guests
        if body.tool == SITE_TOOL:
            effects = [Effect.OUTWARD]
        elif isinstance(work, InBrowser | FromPage) and effects != [Effect.PAYMENT]:
            if not isinstance(work, FromPage) or work.on_site:
                raise InvalidInput(f"One grant covers all steps on a site. Grant {SITE_TOOL}.")
        elif tool is None and body.tool != REQUEST_TOOL:
            names = ", ".join([*self._catalog.tools, REQUEST_TOOL, SITE_TOOL])
            raise InvalidInput(f"There is no tool {body.tool!r}. The tools are: {names}.")
        if (effect := body.effect or effects[0]) not in effects:
            raise InvalidInput(f"The effect of {body.tool} is {' or '.join(effects)}.")
        if effect in (Effect.PAYMENT, Effect.INSTALL):
            raise InvalidInput(f"{body.tool} asks each time. No grant covers it.")
        if effect is Effect.COMPUTE:
            raise InvalidInput(f"A command never asks; its requests do. Grant {REQUEST_TOOL}.")
        if bool(body.within) != (body.lasts in (Lasts.TASK, Lasts.CHAT)):
            raise InvalidInput("A grant for a task or a chat, and no other, names it in `within`.")
        if body.lasts is Lasts.TASK and self._ledger.task(body.within).ending:
            raise Conflict(f"Task {body.within} has ended.")
        destination, account = body.destination, body.account
        if isinstance(work, InAccount):
            destination, account, effect = self._in_account(work, body, effects)
        elif isinstance(work, InExtension):
            destination, account = _host_of(work, destination), work.account
        elif (
            "://" in destination
            or effect is Effect.VISIT
            or isinstance(work, OverHttp | FromPage | None)
        ):
            url = Url.typed(destination)
            if url.target != "/":
                raise InvalidInput(f"A grant covers a whole site. Name it as {url.origin}.")
            destination = site_of(url) if body.tool == SITE_TOOL else url.origin
        scope = Scope(body.tool, effect, destination, account, frozenset(body.sources))
        until = end_of(body.lasts, body.until, self._ledger.now())
        grant = Grant(new_id(), scope, body.lasts, body.within, until)
        self._ledger.arrange(a.Granted(grant.id, grant))
        return grant_view(grant)

    def revoke(self, grant: str) -> s.GrantView:
        """Revoke a grant. No call that has not yet started can use it."""
        if grant not in self._ledger.standing.grants:
            raise NotFound(f"There is no grant {grant!r}. `errandry grants` lists them.")
        view = grant_view(self._ledger.standing.grants[grant])
        self._ledger.arrange(a.GrantEnded(grant, "revoked"))
        return view

    def _in_account(
        self, work: InAccount, body: s.NewGrant, effects: list[Effect]
    ) -> tuple[str, str, Effect]:
        """A send's destination is a person. A change that stays in an account names that."""
        connected, to = self._ledger.standing.accounts.values(), body.destination.strip()
        ours = (one for one in connected if one.service == work.service)
        own = {name.casefold() for one in ours for name in (one.name, one.key, one.address)}
        to_person = "@" in to and to.casefold() not in own
        effect = body.effect or (effects[-1] if to_person else effects[0])
        if effect not in (Effect.UNDOABLE, Effect.OUTWARD):
            raise InvalidInput(f"{body.tool} does not ask, so it needs no grant.")
        if effect is Effect.OUTWARD and not re.fullmatch(r"[^\s@<>]+@[^\s@<>]+", to):
            raise InvalidInput(f"{to!r} is not a mail address. Name one, such as sam@example.org.")
        named = body.account if effect is Effect.OUTWARD else body.account or to
        (account,) = accounts_for(work, effect, named, connected)
        return to.lower() if effect is Effect.OUTWARD else "", account.key, effect


def end_of(lasts: Lasts, until: dt.datetime | None, now: float) -> float | None:
    if (lasts is Lasts.UNTIL) != (until is not None):
        raise InvalidInput("A grant that lasts until a time, and no other, needs that time.")
    if until and until.timestamp() <= now:
        raise InvalidInput(f"{until:%Y-%m-%d %H:%M %Z} has passed. Give a time to come.")
    return until.timestamp() if until else None


def _host_of(work: InExtension, named: str) -> str:
    """A call goes to all of an extension's hosts, so it needs a grant for each."""
    if not work.hosts:
        return ""
    if (host := checked_hosts([named])[0]) not in work.hosts:
        raise InvalidInput(
            f"Name one of the hosts of {work.account}: {hosts_in_words(work.hosts)}."
        )
    return host


def grants_in_force(ledger: Ledger) -> list[Grant]:
    now, grants = ledger.now(), ledger.standing.grants.values()
    return [grant for grant in grants if grant.until is None or now < grant.until]


def grant_view(grant: Grant) -> s.GrantView:
    scope, until = grant.scope, s.moment(grant.until) if grant.until else None
    return s.GrantView(
        grant.id, scope.tool, scope.effect, scope.destination, scope.account,
        sorted(scope.sources), grant.lasts, grant.within, until,
        list(scope.also), in_words(scope) * bool(scope.also),
    )  # fmt: skip
