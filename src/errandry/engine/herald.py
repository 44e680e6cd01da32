"""The notices that tasks give: each decision that they need, and their end."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from errandry.core import events as e
from errandry.core.events import FORGOTTEN
from errandry.core.notices.notice import Closed, Handling, Notice, Queued, Topic, Words, notice_id
from errandry.core.operation import Phase
from errandry.core.quoting import named
from errandry.core.task import State, Task
from errandry.core.transcript import Transcript
from errandry.engine.receipts import made_in, receipts_of
from errandry.engine.routines import telling
from errandry.ledger.ledger import Ledger, SideEvent

_GRACE_SECONDS = 60  # for an owner at the terminal to answer there
_WALKED_AWAY_SECONDS = 300
_AWAITED_SECONDS = 900
_MAY_CLOSE = (
    e.Approved, e.Declined, e.Failed, e.LookedUp, e.OwnerSaid, e.Woke, e.Resumed, e.StopRequested,
    e.Ended, e.Edited,
)  # fmt: skip


class _Need(NamedTuple):
    """`said` goes on from the task's name."""

    key: str
    said: str
    quote: str = ""
    card: e.CardOpened | None = None
    again: bool = False


def notice_sent_as(ledger: Ledger, channel_id: str, ref: str) -> Notice | None:
    """The notice that a message on a channel is, or is a part of."""
    part = msgspec.json.encode({"channel": channel_id, "ref": ref}).decode().removesuffix("}")
    # Mostly it is one of the latest. The sieve that searches them all is blind to case.
    for sieve, limit in (("", 10), (part, 5)) if ref else ():
        for notice in ledger.notices.all(limit=limit, containing=sieve):
            if any(one.ref == ref for one in notice.parts_on(channel_id)):
                return notice
    return None


class Herald:
    """A task's decisions are numbered, so that those still open are found without a search."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def follow(
        self, task: Task, transcript: Transcript, events: Sequence[e.TaskEvent]
    ) -> list[SideEvent]:
        needs = {need.key: need for need in _needs(task, transcript)}
        if not needs and not any(_may_close(task, event) for event in events):
            return []
        earlier = list(self._decisions(task))
        still_open = {one.handling.need: one for one in earlier if not one.outcome}
        also: list[SideEvent] = []
        for key, notice in still_open.items():
            if key not in needs:
                also.append(self._closing(task, notice, events))
            elif _again(key) in needs and not notice.sent:
                also.append(Closed(notice.id, body="Its reminder has taken its place"))

        new = (need for key, need in needs.items() if key not in still_open)
        wanted = (need for need in new if _again(need.key) not in needs)
        for number, need in enumerate(wanted, start=len(earlier)):
            also.append(self._asking(task, transcript, need, number))
        ended = any(isinstance(event, e.Ended) for event in events)
        if ended and not (task.routine or task.parent):
            also += self._ending(task, transcript, reached=any(one.sent for one in earlier))
        return also

    def _decisions(self, task: Task) -> Iterator[Notice]:
        for number in itertools.count():
            if (notice := self._ledger.notices.find(notice_id(task.id, number))) is None:
                return
            yield notice

    def _asking(self, task: Task, transcript: Transcript, need: _Need, number: int) -> Queued:
        now, card = self._ledger.now(), need.card
        at_terminal = not (task.channel or task.routine or need.again)
        expires_at = card.expires_at if card else None
        grace = min(_GRACE_SECONDS, (expires_at - now) / 4) if expires_at else _GRACE_SECONDS
        handling = Handling(
            need.key,
            card.card if card else "",
            task.channel,
            self._awaited(task),
            now + grace if at_terminal else None,
            expires_at,
        )
        words = Words(f"{self._name(task, transcript)} {need.said}", need.quote)
        topic: Topic = "card" if card else "question"
        key = notice_id(task.id, number)
        return Queued(key, task.chat, topic, task.id, task.routine, task.labels, words, handling)

    def _closing(self, task: Task, notice: Notice, events: Sequence[e.TaskEvent]) -> Closed:
        kinds, expires_at = set(map(type, events)), notice.handling.expires_at
        if task.stopping or e.Ended in kinds:
            how = "was stopped" if task.stopping else "has ended"
            return Closed(notice.id, body=f"Withdrawn: the task {how}")
        if not notice.card:
            return Closed(notice.id, made=True, body="Answered")
        if e.Edited in kinds:
            return Closed(notice.id, body="Replaced: you edited it")
        if e.Approved in kinds:
            return Closed(notice.id, True, "Approved" + " in part" * (e.Declined in kinds))
        if e.Declined in kinds:
            return Closed(notice.id, made=True, body="Denied")
        if e.OwnerSaid in kinds:
            return Closed(notice.id, body="Withdrawn: you said something new")
        expired = expires_at is not None and expires_at <= self._ledger.now()
        return Closed(notice.id, body="Expired" if expired else "Withdrawn")

    def _ending(self, task: Task, transcript: Transcript, reached: bool) -> list[SideEvent]:
        stopped, failed = task.state is State.CANCELLED, task.state is State.FAILED
        away = reached or self._ledger.now() - task.opened_at > _WALKED_AWAY_SECONDS
        if not task.channel and (stopped or not away):
            return []
        said = "was stopped." if stopped else "is done."
        if failed:
            said = f"has failed. Try again with `errandry resume {task.id}`."
        # In a quick exchange on a channel, the owner's request stands right above the reply.
        name = f"Task {task.id}" if task.channel and not away else self._name(task, transcript)
        facts = receipts_of(self._ledger, task, transcript) + made_in(self._ledger, task)
        words = Words(f"{name} {said} {facts}", transcript.ending * (not stopped))
        topic: Topic = "reply" if task.channel else "result"
        handling = Handling(channel=task.channel, awaited=self._awaited(task))
        key = notice_id(task.id, "end", task.seq)
        return [Queued(key, task.chat, topic, task.id, "", task.labels, words, handling)]

    def _awaited(self, task: Task) -> bool:
        return bool(task.channel) and self._ledger.now() - task.opened_at < _AWAITED_SECONDS

    def _name(self, task: Task, transcript: Transcript) -> str:
        routine = self._ledger.routines.find(task.routine) if task.routine else None
        if routine:
            return telling.titled(routine)
        request = transcript.request
        return f"Task {task.root}, {named(request.text or request.title, 60)},"


def _needs(task: Task, transcript: Transcript) -> Iterator[_Need]:
    """All that the task waits for the owner to decide."""
    unsure = task.in_phase(Phase.UNSURE)
    for op in unsure:
        said = "cannot tell whether this happened. Check, then say so with"
        said += f" `errandry resolve {op.id} happened`, or `not-happened`."
        evidence = transcript.evidence.get(op.id, "")
        yield _Need(op.id, said, f"{transcript.summary(op.id)}\n{evidence}".strip())
    if task.stopping or task.ending:
        return
    for card in task.cards.values():
        quote = "\n".join(item.summary for item in card.body.items) if card.body else FORGOTTEN
        yield _Need(card.card, "needs your approval.", quote, card)
        if card.card in task.reminded:
            yield _Need(_again(card.card), "still needs your approval.", quote, card, again=True)
    waits = task.asking or task.awaits_subtasks
    if task.asking:
        said = f"has a question. Answer with `errandry reply {task.id} TEXT`."
        yield _Need("answer", said, transcript.question)
    if task.deferred and task.deferred.login:
        said = "waits for you to sign in, and then goes on by itself."
        yield _Need(f"sign in {task.deferred.login}", said, transcript.trouble)
    elif task.over_budget and task.state is State.BLOCKED and not (unsure or waits):
        spent = f"{task.steps} steps" + (f" and ${task.cost:.2f}" if task.cost else "")
        said = f"has used its budget: {spent}. Go on with `errandry resume {task.id}`."
        yield _Need("budget", said)


def _again(key: str) -> str:
    return f"{key} again"


def _may_close(task: Task, event: e.TaskEvent) -> bool:
    settles = isinstance(event, e.Done) and event.op in task.receipts
    return settles or isinstance(event, _MAY_CLOSE)
