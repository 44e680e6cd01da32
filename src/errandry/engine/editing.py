"""The owner's edit of a call on a card. It approves nothing, and ends in a new card.

The new call is previewed and judged first, and then one record holds it and its card. So an edit
that is refused, or cut short by a crash, leaves the old card as it was.
"""

import dataclasses
from collections.abc import Mapping

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.errors import Conflict, InvalidInput, ToolError
from errandry.core.grants import Lasts
from errandry.core.operation import Operation, Phase
from errandry.core.task import Task, task_of
from errandry.engine import drafts
from errandry.engine.cards import card_for
from errandry.engine.catalog import Catalog, StoredCall, digest
from errandry.engine.folders import Folders
from errandry.engine.judge import Judged
from errandry.engine.scrutiny import Scrutiny, has_preview
from errandry.ledger.ledger import Ledger
from errandry.sentinel.decide import Decision

_LOOK_AGAIN = Decision("ask", "edited", "You have edited it.", offers=(Lasts.ONCE,))


class Editing:
    def __init__(
        self, ledger: Ledger, catalog: Catalog, folders: Folders, scrutiny: Scrutiny
    ) -> None:
        self._ledger, self._catalog, self._folders = ledger, catalog, folders
        self._scrutiny = scrutiny

    async def edit(self, card: str, item: e.CardItem, values: Mapping[str, str]) -> str:
        """Returns the new card, or the same one if the values change nothing."""
        task = self._with_open(card, item)
        op = task.ops[item.op]
        old = self._catalog.stored(op, self._ledger.transcript(task.id))
        if not (changes := drafts.changes_in(old, item, values)):
            return card
        call = self._catalog.read(op.tool, drafts.arguments_with(old, changes), edited=True)
        previewed = await self._previewed(task, op, call, changes)
        preview = previewed.body if previewed else None
        contacts = await self._scrutiny.contacts(call.shown(preview).destinations)

        task, new = self._with_open(card, item), call.proposal(op.id)
        assert new.body is not None
        effect = (previewed.effect if previewed else None) or call.effect
        op = dataclasses.replace(op, digest=new.digest, effect=effect, edited=True)
        typed = drafts.typed_in(changes, item, call.shown(preview))
        mounted = self._folders.mounted(task, op, call, looking=True)
        judged = self._scrutiny.judged(task, op, call, mounted, preview, new.body.twin, typed)
        if judged.decision.verdict == "deny":
            raise InvalidInput(f"That would be refused. {judged.decision.reason}")
        if judged.decision.verdict == "allow":
            judged = dataclasses.replace(judged, decision=_LOOK_AGAIN)

        edit = e.Edit(new.body, tuple((one.field.label, one.after) for one in changes), typed)
        successor = self._successor(task, task.cards[card], judged, contacts)
        self._ledger.record(
            task.id,
            e.Edited(op.id, new.digest, call.effect, new.amount, edit),
            *filter(None, [previewed]),
            judged.event,
            successor,
        )
        return successor.card

    def _with_open(self, card: str, item: e.CardItem) -> Task:
        task = self._ledger.task(task_of(card))
        asked = item.op in (op.id for op in task.in_phase(Phase.ASKED))
        if card not in task.cards or task.stopping or not asked:
            raise Conflict("The card was closed meanwhile, so the edit was not kept.")
        return task

    async def _previewed(
        self, task: Task, op: Operation, call: StoredCall, changes: list[drafts.Change]
    ) -> e.Previewed | None:
        if not has_preview(call):
            return None
        # A "tomorrow" that the owner has not touched still means the day that the card showed.
        timely = any(change.field.timely for change in changes)
        as_of = None if timely else self._ledger.transcript(task.id).previewed_at.get(op.id)
        mounted = self._folders.mounted(task, op, call, looking=True)
        try:
            return await self._scrutiny.previewed(op, call, mounted, as_of)
        except ToolError as error:
            raise InvalidInput(str(error)) from None

    def _successor(
        self, task: Task, old: e.CardOpened, judged: Judged, contacts: Mapping[str, str]
    ) -> e.CardOpened:
        """The edited call's card, with the other items of the old one as they were shown."""
        new = card_for(self._ledger, task, [judged], contacts)[-1]
        assert isinstance(new, e.CardOpened)
        assert new.body is not None
        assert old.body is not None
        asked = {op.id: op.digest for op in task.in_phase(Phase.ASKED)} | {judged.op: judged.digest}
        items = tuple(
            new.body.items[0] if item.op == judged.op else item
            for item in old.body.items
            if item.op in asked
        )
        return replace(
            new,
            ops=tuple(item.op for item in items),
            digest=digest(*(asked[item.op] for item in items)),
            offers=tuple(one for one in new.offers if len(items) == 1 or one in old.offers),
            expires_at=min(filter(None, (old.expires_at, new.expires_at)), default=None),
            body=replace(new.body, items=items),
        )
