"""Answering cards, and keeping grants. These operations are the only source of an approval."""

import datetime as dt
import re
from collections.abc import Callable

from errandry.api import shapes as s
from errandry.api.views import card_views
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.stakes import SITE_TOOL
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.extensions.terms import checked_hosts, hosts_in_words
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.http import Url
from errandry.core.ids import new_id
from errandry.core.task import Task, task_of
from errandry.core.tool import Effect, FromPage, InAccount, InBrowser, InExtension, OverHttp
from errandry.engine.catalog import Catalog
from errandry.engine.choice import accounts_for
from errandry.engine.editing import Editing
from errandry.engine.gate import REQUEST_TOOL
from errandry.ledger.ledger import Ledger


class Cards:
    def __init__(self, ledger: Ledger, catalog: Catalog, editing: Editing) -> None:
        self._ledger, self._catalog, self._editing = ledger, catalog, editing

    def open(self) -> list[s.CardView]:
        """List the cards that wait for an answer, oldest first."""
        rows = reversed(self._ledger.store.listings(asks=True))
        return [view for row in rows for view in card_views(self._ledger.task(row.id))]

    def approve(self, card: str, body: s.Approval) -> s.CardView:
        """Approve a card. Any answer but "once" also leaves a grant for calls like these."""
        task, view = self._find(card, body.digest)
        if body.lasts not in view.offers:
            raise InvalidInput(f"This card can be approved only for: {', '.join(view.offers)}.")
        ops = [item.op for item in view.items]
        chosen = ops if body.only is None else body.only
        if stray := set(chosen) - set(ops):
            raise InvalidInput(f"{', '.join(sorted(stray))} is not on this card.")
        transcript = self._ledger.transcript(task.id)
        for op in (task.ops[one] for one in chosen):
            if self._catalog.is_away(op, transcript):
                raise Conflict(
                    f"{op.tool} belongs to a program that embeds Errandry. The card stays open:"
                    " approve it while that program holds this home, or deny it."
                )

        until, face = self._until(body.lasts, body.until), task.cards[card].body
        items = [item for item in face.items if item.op in chosen] if face else []
        items = [item for item in items if not self._outdated(task, item.op)]
        scopes = list(dict.fromkeys(scope for item in items for scope in item.scopes))
        lasts = body.lasts
        if lasts is Lasts.ONCE:  # The least that a site card gives is the site, for this task.
            lasts, scopes = Lasts.TASK, [scope for scope in scopes if scope.tool == SITE_TOOL]
        within = {Lasts.TASK: task.root, Lasts.CHAT: task.chat}.get(lasts, "")
        grants = [Grant(new_id(), scope, lasts, within, until) for scope in scopes]
        self._ledger.record(
            task.id,
            *(
                e.Approved(op, task.ops[op].digest) if op in chosen else e.Declined(op)
                for op in ops
            ),
            also=[a.Granted(grant.id, grant) for grant in grants],
        )
        return view

    def deny(self, card: str, body: s.Denial) -> s.CardView:
        """Deny a card. The model is told the reason."""
        task, view = self._find(card)
        self._ledger.record(task.id, *(e.Declined(item.op, body.reason) for item in view.items))
        return view

    async def edit(self, card: str, body: s.Revision) -> s.CardView:
        """Change the `draft` of an item. A new card takes the place of this one, and asks again."""
        task, _ = self._find(card, body.digest)
        face = task.cards[card].body
        item = next((one for one in face.items if one.op == body.op), None) if face else None
        if item is None:
            raise InvalidInput(f"{body.op[:80]} is not on this card.")
        if not item.draft:
            raise InvalidInput("This cannot be edited. Deny it, and say what you want instead.")
        successor = await self._editing.edit(card, item, body.values)
        return next(one for one in card_views(self._ledger.task(task.id)) if one.id == successor)

    def grants(self) -> list[s.GrantView]:
        """List the grants in force."""
        return [grant_view(grant) for grant in grants_in_force(self._ledger)]

    def count_grants(self) -> int:
        return len(grants_in_force(self._ledger))

    def grants_that(self, fit: Callable[[Grant], bool]) -> list[s.GrantView]:
        return [grant_view(grant) for grant in grants_in_force(self._ledger) if fit(grant)]

    def page_of_grants(self, skip: int, limit: int) -> list[s.GrantView]:
        """Those for a chat come last, as they pile up and would hide the others."""
        grants = grants_in_force(self._ledger)
        grants.sort(key=lambda one: (one.lasts is Lasts.CHAT, one.scope.destination))
        return [grant_view(grant) for grant in grants[skip : skip + limit]]

    def grant(self, body: s.NewGrant) -> s.GrantView:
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
        grant = Grant(new_id(), scope, body.lasts, body.within, self._until(body.lasts, body.until))
        self._ledger.arrange(a.Granted(grant.id, grant))
        return grant_view(grant)

    def revoke(self, grant: str) -> s.GrantView:
        """Revoke a grant. No call that has not yet started can use it."""
        if grant not in self._ledger.standing.grants:
            raise NotFound(f"There is no grant {grant!r}. `errandry grants` lists them.")
        view = grant_view(self._ledger.standing.grants[grant])
        self._ledger.arrange(a.GrantEnded(grant, "revoked"))
        return view

    def _outdated(self, task: Task, op: str) -> bool:
        """Its tool or account has changed since the card was drawn, so a grant would go astray."""
        try:
            if task.ops[op].by != "command":
                self._catalog.stored(task.ops[op], self._ledger.transcript(task.id))
        except InvalidInput:
            return True
        return False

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

    def _find(self, card: str, digest: str | None = None) -> tuple[Task, s.CardView]:
        missing = NotFound(f"No card {card!r} is open. `errandry approvals` lists those that are.")
        try:
            task = self._ledger.task(task_of(card))
        except NotFound:
            raise missing from None
        view = next((view for view in card_views(task) if view.id == card), None)
        if view is None or task.stopping:
            raise missing
        if view.expires_at and view.expires_at.timestamp() <= self._ledger.now():
            raise Conflict(f"Card {card} has expired, since its facts may have changed.")
        if digest not in (None, view.digest):
            raise Conflict("This is not the card that you were shown. Look at it again.")
        return task, view

    def _until(self, lasts: Lasts, until: dt.datetime | None) -> float | None:
        if (lasts is Lasts.UNTIL) != (until is not None):
            raise InvalidInput("A grant that lasts until a time, and no other, needs that time.")
        if until and until.timestamp() <= self._ledger.now():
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
    )  # fmt: skip
