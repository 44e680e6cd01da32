"""Previewing a stored call and having it judged. Nothing of either is recorded here."""

from collections.abc import Iterable

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.labels import UNTRUSTED
from errandry.core.operation import Operation
from errandry.core.task import Task, task_of
from errandry.core.tool import (
    Effect,
    FromPage,
    InBrowser,
    InCell,
    InExtension,
    InHost,
    InProgram,
    OverHttp,
    Preview,
)
from errandry.engine.browsing.calls import Browsing
from errandry.engine.callouts import Callouts
from errandry.engine.catalog import StoredCall
from errandry.engine.folders import Mounted
from errandry.engine.judge import Judge, Judged
from errandry.ledger.ledger import Ledger
from errandry.sentinel.decide import Case


def has_preview(call: StoredCall) -> bool:
    work = call.tool.work
    if isinstance(work, InBrowser | FromPage):
        return call.tool.effect is not Effect.READ
    return (isinstance(work, InCell | InHost) and bool(work.preview)) or bool(call.action.steers)


class Scrutiny:
    def __init__(
        self, ledger: Ledger, judge: Judge, callouts: Callouts, browsing: Browsing
    ) -> None:
        self._ledger, self._judge, self._callouts = ledger, judge, callouts
        self._browsing = browsing

    async def previewed(
        self, op: Operation, call: StoredCall, mounted: Mounted, as_of: float | None = None
    ) -> e.Previewed:
        if isinstance(call.tool.work, InBrowser | FromPage):
            return e.Previewed(op.id, await self._browsing.preview(op, call))
        assert isinstance(call.tool.work, InCell | InHost)
        preview = Preview("", "")
        if function := call.tool.work.preview:
            preview = await self._callouts.preview(function, op, call, mounted.plan(), as_of)
        outward = preview.outward and call.effect in (Effect.MINOR, Effect.UNDOABLE)
        task = self._ledger.task(task_of(op.id))
        grants = tuple(grant.id for grant in self._judge.at_stake(task, call.action))
        effect = Effect.GRANT if grants else Effect.OUTWARD if outward else None
        return e.Previewed(op.id, replace(preview, grants=grants), effect, as_of)

    def judged(
        self,
        task: Task,
        op: Operation,
        call: StoredCall,
        mounted: Mounted,
        preview: Preview | None,
        twin: str,
        typed: tuple[str, ...] = (),
    ) -> Judged:
        """`typed` are addresses that the owner is typing now, so that the trail lacks them."""
        work = call.tool.work
        if isinstance(work, OverHttp):
            # The request was fixed when it was proposed, so it holds nothing that was read since.
            request = work.request(call.args, self._ledger.standing.settings)
            case = Case(
                op.tool, op.effect, labels=op.labels, method=request.method, body=request.body,
                fixed_headers=True, searches=work.provider,
            )  # fmt: skip
        elif isinstance(work, InExtension):
            labels = work.unknown_to_it(task.labels | call.labels)
            case = Case(op.tool, op.effect, labels=labels, extension=work)
        elif isinstance(work, InProgram) and op.effect is Effect.OUTWARD:
            # Or the receipt of its first call would put the second outside the owner's grant.
            others = task.labels.private - call.labels.private
            case = Case(op.tool, op.effect, labels=replace(task.labels, private=others))
        elif preview and (stakes := preview.stakes):
            case = Case(
                op.tool, op.effect, labels=task.labels | UNTRUSTED, method=stakes.method,
                fixed_headers=True, reveals_secret=preview.reveals_secret, stakes=stakes,
            )  # fmt: skip
        else:
            seen, labels = preview or Preview("", ""), task.labels | mounted.labels
            case = Case(
                op.tool,
                op.effect,
                labels=labels,
                # All that a routine made here can do with its URL is to have the host fetch it.
                fixed_headers=isinstance(work, InHost),
                large=seen.large,
                reveals_secret=seen.reveals_secret,
                thread=seen.thread,
            )
        action = call.shown(preview)
        decision = self._judge.decide(
            task, op.id, twin, action, case, case.stakes.seen or None, typed, not op.edited
        )
        return Judged(op.id, op.digest, action, decision, preview, call, typed, case)

    async def contacts(self, destinations: Iterable[str]) -> dict[str, str]:
        people = [to for to in dict.fromkeys(destinations) if "@" in to and "/" not in to]
        return await self._callouts.identify(people)
