"""What stands in for a body that retention has erased, so that whatever shows it says so."""

from errandry.core import events as e
from errandry.core.conversation import Turn
from errandry.core.notices.notice import Queued, Words
from errandry.core.tool import Action

PRUNED = "[pruned]"


def stand_in(event: e.Event) -> object:
    """A call has no salt, so it can be neither run nor undone."""
    match event:
        case e.Opened():
            return e.Request(PRUNED, title=PRUNED)
        case e.Replied():
            return e.Exchange(Turn(PRUNED))
        case e.Proposed():
            return e.Proposal(PRUNED, Action(f"{event.tool} {PRUNED}", (PRUNED,)))
        case e.Edited():
            return e.Edit(e.Proposal(PRUNED, Action(PRUNED, (PRUNED,))), (("Edit", PRUNED),), ())
        case e.Done() | e.Failed() | e.Detached() | e.Returned():
            return e.Report(PRUNED)
        case e.Supplied() | e.Previewed() | e.CardOpened() | e.Screened():
            return None
        case Queued():
            return Words(PRUNED)
        case _:
            return PRUNED
