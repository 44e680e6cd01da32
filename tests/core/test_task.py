"""The task state machine, driven by random events that it must either take or refuse whole."""

import copy
import random
from decimal import Decimal

import pytest

from errandry.core import events as e
from errandry.core.errors import Conflict
from errandry.core.grants import Lasts
from errandry.core.labels import UNTRUSTED, private
from errandry.core.limits import Budget, Limits, Money
from errandry.core.operation import Phase
from errandry.core.task import OPEN, State, Task
from errandry.core.tool import Effect


def new_task():
    return Task.open("t", 0, e.Opened("chat", Budget(20, Decimal(1))))


def possible(task):
    """Batches as the engine writes them, whether or not they fit the task as it stands."""
    batches = [
        [e.Proposed(task.next_op(), "tool", "d", Effect.OUTWARD, by)]
        for by in ("model", "command", "script", "page")
    ]
    for op in list(task.ops)[:2]:
        card = e.CardOpened(task.next_card(), (op,), "d", (Lasts.ONCE,), remind_at=9)
        asked = tuple(other.id for other in task.in_phase(Phase.ASKED))
        edit = [e.Edited(op, f"e{task.seq}", Effect.OUTWARD)]
        successor = e.CardOpened(task.next_card(), asked, "d", (Lasts.ONCE,), remind_at=9)
        batches += 3 * [
            [*edit, e.Decided(op, "ask", "r"), successor], [e.Approved(op, task.ops[op].digest)],
            [e.Decided(op, "allow", "r"), e.Started(op)], [e.Decided(op, "ask", "r"), card],
            [e.Approved(op, "d")], [e.Started(op)], [e.Lost(op)], [e.LookedUp(op, repeat=True)],
        ] + [
            [e.Decided(op, "deny", "r")], [e.Approved(op, "other")], [e.Declined(op)],
            [e.Detached(op, 9)], [e.Done(op, UNTRUSTED)], [e.Failed(op)], [e.LookedUp(op)],
            [e.Marked(op, "m")], [e.Deferred(op, until=9)], [e.Deferred(op, login="mail:me")],
        ]  # fmt: skip
    for key in ("a", "b"):
        batches += [[e.Mirrored(key, state.value)] for state in sorted(OPEN)] + [
            [e.Delegated(key, Budget(1, Decimal(0)))], [e.CalledOff(key)],
            [e.Returned(key, "completed", private("files"), steps=3, acted=True)],
        ]  # fmt: skip
    singles = [
        e.OwnerSaid(), e.Replied("m", task.seq), e.ModelFailed("m", 9), e.Woke(), e.Asked(),
        e.Labelled(private("mail")), e.Limited(Limits(no_pay=True)), e.Limited(Limits()),
        e.StopRequested(), e.Ended("failed"), e.Resumed(Budget(40, Decimal(1))), e.Held(),
        e.Released(), e.Browsed(),
    ]  # fmt: skip
    return batches + [[event] for event in singles]


@pytest.mark.parametrize("seed", range(40))
def test_the_promises_hold_after_any_sequence_of_events(seed):
    task, permits, dice = new_task(), {}, random.Random(seed)
    for _ in range(150):
        for event in dice.choice(possible(task)):
            before = copy.deepcopy(task)
            try:
                task.apply(event)
            except Conflict:
                assert task == before
                break
            match event:
                case e.Decided(verdict="allow") | e.Approved() | e.LookedUp(repeat=True):
                    permits[event.op] = permits.get(event.op, 0) + 1
                case e.Deferred() if before.ops[event.op].phase is Phase.STARTED:
                    assert not task.ops[event.op].marked
                    permits[event.op] += 1
                case e.Edited():
                    assert (before.ops[event.op].phase, permits.get(event.op)) == (
                        Phase.ASKED,
                        None,
                    )
                case e.Returned():
                    assert before.subtasks.keys() - task.subtasks.keys() == {event.subtask}
                    assert task.labels.covers(event.labels)
                    assert (task.steps, task.answered) == (before.steps + event.steps, False)
                case e.Started():
                    assert task.ops[event.op].approved or not task.ops[event.op].edited
                    permits[event.op] -= 1
                    assert permits[event.op] == 0
                case e.OwnerSaid():
                    assert all(op.overtaken for op in task.ops.values() if op.by == "page")
            if any(op.by == "page" for key, op in before.ops.items() if key not in task.ops):
                assert not task.answered  # The model is told what became of it.
            assert task.browsed == (before.browsed or isinstance(event, e.Browsed))
            assert task.labels.covers(before.labels)
            assert task.limits.narrowed(before.limits) == task.limits
        if any(op.by == "page" and op.unstarted for op in task.ops.values()):
            assert task.head.by != "model"
        theirs = {one.state for one in task.subtasks.values()}
        assert task.busy or State.RUNNING not in theirs
        if task.state is State.WAITING:
            assert task.wake_at is not None or theirs == {State.WAITING}
        on_cards = [op for card in task.cards.values() for op in card.ops]
        assert len(on_cards) == len(set(on_cards))
        if task.held:
            assert task.state in OPEN
            assert task.wake_at == 0
            settling = (*task.in_phase(Phase.STARTED), *task.to_look_up)
            assert task.state is not State.RUNNING or task.stopping or settling
        if task.deferred:
            assert task.deferred.op in task.ops
        if task.state is State.NEEDS_APPROVAL:
            assert task.in_phase(Phase.ASKED) or State.NEEDS_APPROVAL in theirs
        if task.state not in OPEN:
            assert all(op.phase is Phase.UNSURE for op in task.ops.values())


@pytest.mark.parametrize(
    "history",
    [
        [],
        [e.Decided("t.1", "ask", "r")],
        [e.Decided("t.1", "deny", "r")],
        [e.Decided("t.1", "allow", "r"), e.Started("t.1")],
        [e.Decided("t.1", "allow", "r"), e.Started("t.1"), e.Lost("t.1")],
        [e.Decided("t.1", "allow", "r"), e.Started("t.1"), e.Lost("t.1"), e.LookedUp("t.1")],
    ],
)
def test_an_operation_cannot_start_without_a_fresh_permit(history):
    task = new_task()
    for event in [e.Proposed("t.1", "tool", "d", Effect.OUTWARD), *history]:
        task.apply(event)
    with pytest.raises(Conflict, match="Cannot start"):
        task.apply(e.Started("t.1"))


@pytest.mark.parametrize(("unsent", "phase"), [(True, Phase.FAILED), (False, Phase.UNSURE)])
def test_an_effect_that_may_be_half_done_is_never_written_off(unsent, phase):
    task = new_task()
    for event in [
        e.Proposed("t.1", "pay", "d", Effect.PAYMENT, amount=Money.parse("5 USD")),
        e.Decided("t.1", "allow", "r"),
        e.Started("t.1"),
        e.Lost("t.1"),
        e.LookedUp("t.1", repeat=True, unsent=unsent),
    ]:
        task.apply(event)
    task.apply(task.ops["t.1"].given_up("It was cancelled."))
    assert (task.receipts["t.1"].phase, bool(task.paid())) == (phase, not unsent)


@pytest.mark.parametrize(
    "events",
    [[e.Decided("t.1", "allow", "r")], [e.Decided("t.1", "ask", "r"), e.Approved("t.1", "old")]],
)
def test_an_edited_call_takes_only_an_approval_of_its_own(events):
    task = new_task()
    for event in [
        e.Proposed("t.1", "tool", "old", Effect.OUTWARD),
        e.Decided("t.1", "ask", "r"),
        e.Edited("t.1", "new", Effect.OUTWARD),
        *events[:-1],
    ]:
        task.apply(event)
    with pytest.raises(Conflict):
        task.apply(events[-1])


def test_caps_narrow_to_the_lower_one_and_two_currencies_forbid_paying():
    usd, less, eur = (Limits(max_total=Money.parse(m)) for m in ("100 USD", "9.50usd", "500 EUR"))
    assert usd.narrowed(less) == less.narrowed(usd) == less
    assert usd.narrowed(eur).no_pay
