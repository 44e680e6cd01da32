"""When to try a connector's call again, and when to give up."""

from errandry.core import events as e
from errandry.core.backoff import backoff
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.operation import Operation, Phase
from errandry.engine.logins import SignInNeeded
from errandry.ledger.ledger import Ledger

# The model can work around a source that is down. A permitted change is worth three hours' wait.
_READ_RETRIES, _CHANGE_RETRIES = 4, 24
_UNDO_TRIES = 3  # at once, since the owner is waiting
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 900


def out_of_tries(op: Operation) -> bool:
    permitted_change = op.lasting and op.phase is not Phase.PROPOSED
    return op.setbacks >= (_CHANGE_RETRIES if permitted_change else _READ_RETRIES)


def deferral(ledger: Ledger, op: Operation, error: BaseException, why: str) -> e.Deferred | None:
    """The wait before the next try, or None if there is to be none."""
    if op.by == "owner" or isinstance(error, ToolError | InvalidInput):
        return None
    if isinstance(error, SignInNeeded) and error.account in ledger.standing.lapsed:
        return e.Deferred(op.id, login=error.account, body=why)
    if out_of_tries(op):
        return None
    pause = backoff(op.setbacks, _FIRST_PAUSE, _LONGEST_PAUSE)
    return e.Deferred(op.id, until=ledger.now() + pause, body=why)


def after_failure(
    ledger: Ledger, op: Operation, error: BaseException, why: str
) -> list[e.TaskEvent]:
    """What follows when a connector's work ends without a result. If nothing, it has failed."""
    if op.contested and (op.by == "owner" or isinstance(error, ToolError)):
        return [e.Lost(op.id, why), e.LookedUp(op.id, body=op.caveat.lstrip())]
    if isinstance(error, ToolError):
        return []
    if op.by == "owner" and op.marked:
        if op.starts < _UNDO_TRIES:
            return [e.Lost(op.id, why)]
        advice = "Part of it may have been taken back. Undo it again to finish."
        return [e.Failed(op.id, body=e.Report(f"{advice} {why}"))]
    wait = deferral(ledger, op, error, why)
    return [*[e.Lost(op.id, why)] * op.marked, *([wait] if wait else [])]
