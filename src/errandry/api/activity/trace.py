"""One operation's events, joined into one entry of the timeline."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from errandry.api.activity import shapes as s
from errandry.api.shapes import Field
from errandry.core import events as e
from errandry.core.events import FORGOTTEN
from errandry.core.grants import Grant, Lasts
from errandry.core.quoting import clipped
from errandry.core.tool import Action, Effect, InAccount, InCell, OverHttp, Tool
from errandry.core.transcript import is_whole

TEXT_CHARS, RESULT_CHARS, MAX_FIELDS = 4000, 300, 12
SEARCH_PROVIDER = "your search provider"

_ERASED = Action(FORGOTTEN, (FORGOTTEN,))
_GRANTED = {
    Lasts.ONCE: "You had allowed this once.",
    Lasts.TASK: "You had allowed this for the errand, schedule or goal.",
    Lasts.CHAT: "You had allowed this for the chat.",
    Lasts.UNTIL: "You had allowed this for a time.",
    Lasts.ALWAYS: "You had allowed this for good.",
}


class Trace(Struct, omit_defaults=True):
    """An entry, and what must be remembered of it to take its operation's next event.

    Its content was `fixed` when it was proposed, or else is put together when it starts.
    It is `begun` once something may have happened outside.
    """

    entry: s.TimelineEntry
    effect: Effect | None = None
    undoes: str = ""
    destinations: tuple[str, ...] = ()
    sources: frozenset[str] = frozenset()
    fixed: bool = False
    begun: bool = False
    struck: bool = False

    @classmethod
    def of(
        cls, entry: s.TimelineEntry, event: e.Proposed, read: frozenset[str], tool: Tool[Any] | None
    ) -> "Trace":
        work, call = tool.work if tool else None, event.body
        fixed = event.by in ("command", "page") or isinstance(work, OverHttp)
        trace = cls(entry, event.effect, event.parent * (event.by == "owner"), (), read, fixed)
        entry.op, entry.tool, entry.outcome = event.op, event.tool, "pending"
        trace.struck = not is_whole(call)
        unread = Action(f"{event.tool} {call.arguments[:RESULT_CHARS]}") if call else _ERASED
        trace._show((call and call.action) or unread)
        if event.by == "command" and call and call.action and call.action.account:
            trace.sources |= set(call.action.account.split(","))  # The secrets that it carries.
        if event.by != "command" and isinstance(work, OverHttp) and work.provider:
            trace.destinations = (SEARCH_PROVIDER,)
        return trace

    @property
    def marks(self) -> tuple[s.Filter, ...]:
        entry, effect = self.entry, self.effect
        lasting = effect is not None and (
            effect.lasting or effect in (Effect.INSTALL, Effect.GRANT)
        )
        passes: dict[s.Filter, bool] = {
            "changes": lasting and self.begun and entry.outcome != "failed",
            "left": entry.left is not None,
            "denied": entry.outcome == "denied",
            "problems": entry.outcome in ("failed", "unknown"),
        }
        return tuple(name for name, passed in passes.items() if passed)

    def take(
        self,
        event: e.OpEvent,
        read: frozenset[str],
        tool: Tool[Any] | None,
        grant: Callable[[str], Grant | None],
    ) -> None:
        """`read` names the private sources that the task has read by now."""
        entry, work = self.entry, tool.work if tool else None
        match event:
            case e.Edited():
                self.effect, self.destinations, entry.edited = event.effect, (), True
                self.struck = not is_whole(event.body.proposal if event.body else None)
                self._show((event.body and event.body.proposal.action) or _ERASED)
            case e.Previewed():
                self.effect = event.effect or self.effect
                if event.body and event.body.action:
                    self._show(event.body.action)
            case e.Decided():
                entry.decision = _ruling(event, bool(self.undoes), grant)
                entry.outcome = "denied" if event.verdict == "deny" else "pending"
            case e.Approved():
                self._answer("allowed", "You approved it.")
            case e.Declined():
                self._answer("denied", f"You said no. {clipped(event.body or '', RESULT_CHARS)}")
                entry.outcome = "denied"
            case e.Started():
                self.sources |= frozenset() if self.fixed else read
                # A connector does nothing that lasts before it has left a mark.
                self.begun |= not isinstance(work, InAccount)
                entry.outcome, entry.result = "pending", ""
            case e.Marked():
                self.begun = True
            case e.Deferred():
                entry.result = clipped(event.body or "", RESULT_CHARS)
            case e.Lost() | e.LookedUp():
                again = isinstance(event, e.LookedUp) and event.repeat
                self.begun &= not (isinstance(event, e.LookedUp) and event.unsent)
                entry.outcome = "pending" if again else "unknown"
                entry.result = clipped(event.body or "", RESULT_CHARS)
            case e.Done() | e.Failed():
                done = isinstance(event, e.Done)
                self.begun |= done
                entry.outcome = "done" if done else "failed"
                entry.result = clipped(event.body.text if event.body else FORGOTTEN, RESULT_CHARS)
                undoable = isinstance(work, InCell) and bool(work.undo)
                undoable &= not (self.undoes or self.struck)
                entry.can_undo = done and undoable and bool(self.effect and self.effect.lasting)
        entry.left = self._departure()

    def follow(self, undo: "Trace") -> None:
        """Take in how far its undo has got."""
        self.entry.can_undo = undo.entry.outcome == "failed"
        self.entry.outcome = "undone" if undo.entry.outcome == "done" else "done"

    def _show(self, action: Action) -> None:
        self.entry.text = clipped(action.summary, TEXT_CHARS)
        self.destinations = action.destinations or self.destinations
        fields = action.content[:MAX_FIELDS]
        self.entry.content = [Field(label, clipped(text, TEXT_CHARS)) for label, text in fields]

    def _answer(self, verdict: s.Verdict, words: str) -> None:
        asked = self.entry.decision
        assert asked is not None
        self.entry.decision = s.Ruling(verdict, "owner", asked.rule, words.strip(), asked.why_asked)

    def _departure(self) -> s.Departure | None:
        outward = self.effect in (Effect.VISIT, Effect.OUTWARD, Effect.PAYMENT)
        # A new watch has its page fetched, though what is judged may be a grant for its runs.
        # A draft's addresses get nothing, but an extension's small change goes to its hosts.
        to_sites = self.effect in (Effect.GRANT, Effect.MINOR)
        places = [
            to
            for to in self.destinations
            if to == SEARCH_PROVIDER or outward or (to_sites and "://" in to)
        ]
        if not (self.begun and places):
            return None
        return s.Departure(places, sorted(self.sources), self.entry.outcome == "done")


def _ruling(event: e.Decided, undo: bool, grant: Callable[[str], Grant | None]) -> s.Ruling:
    reason = clipped(
        event.body or FORGOTTEN, TEXT_CHARS if event.verdict == "ask" else RESULT_CHARS
    )
    if event.verdict == "deny":
        return s.Ruling("denied", "rule", event.rule, f"Refused. {reason}")
    if event.verdict == "ask":
        return s.Ruling("asked", "rule", event.rule, "You were asked.", reason)
    if undo:
        return s.Ruling("allowed", "owner", event.rule, "You asked for it to be undone.")
    if event.grants:
        known = filter(None, map(grant, event.grants))
        words = " ".join(dict.fromkeys(_GRANTED[one.lasts] for one in known))
        return s.Ruling("allowed", "grant", event.rule, words or "You had allowed this.")
    return s.Ruling("allowed", "rule", event.rule, f"It needed no approval. {reason}")
