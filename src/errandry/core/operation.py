"""An operation is one proposed call. It moves by OPERATION_MOVES, and in no other way.

proposed -> allowed | asked -> approved -> started -> done | failed | unknown
asked    -> proposed, if the owner edits it
unknown  -> done | repeatable -> started again | unsure, and the owner decides
started  -> repeatable, if a connector is held up before it has marked anything

A restore takes an approval back, and makes unknown whatever has started. What has not is looked
up too, and is unknown on its way to done if the old home is found to have done it.

One that is contested may yet be carried out by a host that was replaced. So it fails only on proof
that this host cannot, or on the owner's word.
"""

from dataclasses import dataclass
from enum import StrEnum

from errandry.core import events as e
from errandry.core.labels import Labels
from errandry.core.limits import Money
from errandry.core.tool import Effect


class Phase(StrEnum):
    PROPOSED = "proposed"
    ALLOWED = "allowed"
    ASKED = "asked"
    APPROVED = "approved"
    STARTED = "started"
    UNKNOWN = "unknown"
    REPEATABLE = "repeatable"
    UNSURE = "unsure"
    DENIED = "denied"
    DONE = "done"
    FAILED = "failed"


OPERATION_MOVES: dict[Phase, dict[str, Phase]] = {
    Phase.PROPOSED: {
        "preview": Phase.PROPOSED,
        "defer": Phase.PROPOSED,
        "allow": Phase.ALLOWED,
        "ask": Phase.ASKED,
        "deny": Phase.DENIED,
        "fail": Phase.FAILED,
        "rewind": Phase.PROPOSED,
        "miss": Phase.PROPOSED,
        "find": Phase.UNKNOWN,
    },
    Phase.ALLOWED: {"start": Phase.STARTED, "fail": Phase.FAILED, "rewind": Phase.PROPOSED},
    Phase.ASKED: {
        "approve": Phase.APPROVED,
        "decline": Phase.DENIED,
        "edit": Phase.PROPOSED,
        "fail": Phase.FAILED,
        "rewind": Phase.ASKED,
        "miss": Phase.ASKED,
        "find": Phase.UNKNOWN,
    },
    Phase.APPROVED: {
        "start": Phase.STARTED,
        "deny": Phase.DENIED,
        "fail": Phase.FAILED,
        "rewind": Phase.ASKED,
        "miss": Phase.APPROVED,
        "find": Phase.UNKNOWN,
    },
    Phase.STARTED: {
        "detach": Phase.STARTED,
        "mark": Phase.STARTED,
        "contest": Phase.STARTED,
        "defer": Phase.REPEATABLE,
        "finish": Phase.DONE,
        "fail": Phase.FAILED,
        "lose": Phase.UNKNOWN,
        "rewind": Phase.UNKNOWN,
    },
    Phase.UNKNOWN: {
        "defer": Phase.UNKNOWN,
        "finish": Phase.DONE,
        "fail": Phase.FAILED,
        "clear": Phase.REPEATABLE,
        "doubt": Phase.UNSURE,
        "rewind": Phase.UNKNOWN,
    },
    Phase.REPEATABLE: {
        "start": Phase.STARTED,
        "doubt": Phase.UNSURE,
        "fail": Phase.FAILED,
        "rewind": Phase.UNKNOWN,
    },
    Phase.UNSURE: {"finish": Phase.DONE, "fail": Phase.FAILED},
    Phase.DENIED: {},
    Phase.DONE: {},
    Phase.FAILED: {},
}

_MOVES: dict[type, str] = {
    e.Previewed: "preview",
    e.Approved: "approve",
    e.Declined: "decline",
    e.Edited: "edit",
    e.Started: "start",
    e.Marked: "mark",
    e.Deferred: "defer",
    e.Detached: "detach",
    e.Done: "finish",
    e.Failed: "fail",
    e.Lost: "lose",
    e.Doubted: "rewind",
    e.Contested: "contest",
}
_QUEUED = (Phase.PROPOSED, Phase.ALLOWED, Phase.ASKED, Phase.APPROVED, Phase.REPEATABLE)
_IN_DOUBT = (Phase.UNKNOWN, Phase.UNSURE)
_MAY_WAKE = " The worker that began it may only be paused, and could still carry it out later."


@dataclass(slots=True)
class Operation:
    id: str
    tool: str
    digest: str
    effect: Effect | None
    by: e.Proposer
    parent: str
    amount: Money | None
    labels: Labels  # the task's when this was proposed: all that its arguments can reveal
    phase: Phase = Phase.PROPOSED
    approved: bool = False
    edited: bool = False  # so that nothing but an approval lets it start
    starts: int = 0
    setbacks: int = 0
    marked: bool = False
    overtaken: bool = False  # the owner has spoken since it was proposed
    unsettled: bool = False  # an earlier start may have changed the world
    doubted: bool = False  # the home that this one was restored from may have done it
    untraced: bool = False  # and that is to be looked up before anything else
    contested: bool = False  # a host that was replaced may still go on with an earlier start
    expires_at: float | None = None  # that of its card
    deadline: float | None = None  # set once it runs in the background
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()

    @property
    def lasting(self) -> bool:
        return self.effect is not None and self.effect.lasting

    @property
    def original(self) -> str:
        """Its own id, or for an undo, that of the operation which it takes back."""
        return self.parent if self.by == "owner" else self.id

    @property
    def unstarted(self) -> bool:
        return self.phase in _QUEUED

    @property
    def in_doubt(self) -> bool:
        return self.phase in _IN_DOUBT or (self.unsettled and bool(OPERATION_MOVES[self.phase]))

    @property
    def caveat(self) -> str:
        """What must be said with any word that it is not done, with a space before it."""
        return _MAY_WAKE * self.contested

    def given_up(self, why: str) -> e.Failed | e.LookedUp:
        """The record that it will not be started. What may be half done, the owner settles."""
        if self.in_doubt:
            return e.LookedUp(self.id, body=why + self.caveat)
        maybe = " The home that this one was restored from may have done it." * self.doubted
        return e.Failed(self.id, body=e.Report(why + maybe))


def move_of(event: e.OpEvent) -> str:
    if isinstance(event, e.Decided):
        return event.verdict
    if isinstance(event, e.LookedUp):
        return "clear" if event.repeat else "doubt"
    if isinstance(event, e.Traced):
        return "find" if event.found else "miss"
    return _MOVES[type(event)]
