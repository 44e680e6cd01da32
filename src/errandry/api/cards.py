"""Answering cards. These operations are the only source of an approval."""

from collections.abc import Callable
from typing import Any

from errandry.api import shapes as s
from errandry.api.grants import end_of
from errandry.api.views import card_views
from errandry.api.wider import widened
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.browsing.stakes import SITE_TOOL
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.grants import Grant, Lasts
from errandry.core.ids import new_id
from errandry.core.task import Task, task_of
from errandry.engine.catalog import Catalog
from errandry.engine.editing import Editing
from errandry.ledger.ledger import Ledger


class Cards:
    def __init__(self, ledger: Ledger, catalog: Catalog, editing: Editing) -> None:
        self._ledger, self._catalog, self._editing = ledger, catalog, editing

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/approvals", self.open),
            ("POST", "/api/approvals/{card}/approve", self.approve),
            ("POST", "/api/approvals/{card}/deny", self.deny),
            ("POST", "/api/approvals/{card}/edit", self.edit),
        ]

    def open(self) -> list[s.CardView]:
        """List the cards that wait for an answer, oldest first."""
        rows = reversed(self._ledger.store.listings(asks=True))
        return [view for row in rows for view in card_views(self._ledger.task(row.id))]

    def approve(self, card: str, body: s.Approval) -> s.CardView:
        """Approve a card. Any answer but "once" also leaves a grant for calls like these."""
        task, view = self._find(card, body.digest)
        if body.lasts not in view.offers:
            raise InvalidInput(f"This card can be approved only for: {', '.join(view.offers)}.")
        if body.wide and not view.wider:
            raise InvalidInput("This card offers no wider grant. Approve it without one.")
        if body.wide and body.lasts is Lasts.ONCE:
            raise InvalidInput("Say how long the wider grant is to last, such as always.")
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

        until, face = end_of(body.lasts, body.until, self._ledger.now()), task.cards[card].body
        items = [item for item in face.items if item.op in chosen] if face else []
        items = [item for item in items if not self._outdated(task, item.op)]
        scopes = list(dict.fromkeys(scope for item in items for scope in item.scopes))
        if body.wide:
            scopes = list(dict.fromkeys(widened(one, self._catalog) for one in scopes))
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

    def _outdated(self, task: Task, op: str) -> bool:
        """Its tool or account has changed since the card was drawn, so a grant would go astray."""
        try:
            if task.ops[op].by != "command":
                self._catalog.stored(task.ops[op], self._ledger.transcript(task.id))
        except InvalidInput:
            return True
        return False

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
