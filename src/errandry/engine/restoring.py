"""Making a restored ledger safe to run. The old home may have gone on in any way since the backup.

So nothing that was pending is trusted to be still undone. Nothing outside is asked here: the
lookups are the engine's, as after a crash, and begin with the next host even while it is paused.
"""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from errandry.core import arrangements as a
from errandry.core import channel as c
from errandry.core import events as e
from errandry.core.chat import MAIN
from errandry.core.device import SignedOut
from errandry.core.grants import Lasts
from errandry.core.labels import CLEAN
from errandry.core.notices.notice import Excused, Queued, Released, Words, notice_id
from errandry.core.operation import Operation, Phase
from errandry.core.plurals import counted
from errandry.core.quoting import named
from errandry.core.routines import events as r
from errandry.core.task import OPEN, State, Task
from errandry.core.wallet import UNCLOSED, CardVoided
from errandry.engine.cards import REMIND_SECONDS
from errandry.engine.catalog import digest
from errandry.engine.herald import Herald
from errandry.engine.judge import REWOUND
from errandry.engine.routines import catching_up, telling
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger

_ITEMS_IN_THE_NOTICE, _QUOTED_CHARS, _ALL = 10, 20_000, 1 << 30
_ON_A_CARD = (Phase.ASKED, Phase.APPROVED)


@dataclass(frozen=True)
class Point:
    text: str
    items: Sequence[str] = ()


@dataclass(frozen=True)
class Account:
    """What the owner is told, in the terminal and as a notice."""

    made_at: datetime
    summary: str
    points: Sequence[Point]
    next: str


class Restoring:
    """For a ledger that no host has open. `made_at` is the time of the backup."""

    def __init__(self, ledger: Ledger, made_at: float) -> None:
        self._ledger, self._made_at, self._labels = ledger, made_at, CLEAN
        self._zone = zone_of(ledger.standing.settings)
        ledger.consequences.append(Herald(ledger).follow)

    def reconcile(self, left_out: Sequence[str] = ()) -> Account:
        self._ledger.arrange(a.SettingChanged("paused", "true"))
        channels = list(self._channels())  # First, since the rest gives notices that must go out.
        points = [*self._tasks(), *self._routines(), *self._means(), *channels, *self._access()]
        if left_out:
            points.append(Point("This file system could not take:", left_out))
        made_at = datetime.fromtimestamp(int(self._made_at), ZoneInfo(self._zone))
        when = f"{made_at:%Y-%m-%d %H:%M %Z}"
        summary = (
            f"This home was restored from a backup of {when}, and is paused."
            " It has no record of what the old home did after that, so it repeats nothing unasked."
        )
        then = "Stop the old home for good, then go on with `errandry up` and `errandry unpause`."
        if self._ledger.standing.tenancy:
            summary = (
                f"Whoever runs this server has had to put your Errandry back to {when}. It has no"
                " record of what it did after that, so it is paused, and repeats nothing unasked."
            )
            then = "Look through this, then choose Go on in the app."
        account = Account(made_at, summary, points, then)
        words = Words(f"{account.summary} {account.next}", "\n".join(_lines(points)))
        key = notice_id("restored", self._ledger.now())
        self._ledger.arrange(Queued(key, MAIN, "trouble", labels=self._labels, body=words))
        return account

    def _tasks(self) -> Iterator[Point]:
        """A failed task may have been resumed, and any other may have an undo under way."""
        store, going, waiting, begun = self._ledger.store, list[str](), list[str](), list[str]()
        rows = [row for state in (*OPEN, State.FAILED) for row in store.listings(state=state.value)]
        for key, row in sorted({row.id: row for row in rows + store.listings(busy=True)}.items()):
            task, summary = self._ledger.task(key), self._ledger.transcript(key).summary
            if task.pruned:
                continue
            ops = [op for op in task.ops.values() if op.lasting and op.phase is not Phase.UNSURE]
            for op in ops:
                (begun if op.starts else waiting).append(f"{op.id}: {named(summary(op.id), 100)}")
            if not (task.ending or task.parent):
                going.append(f"{key}: {named(row.title, 100)}")
            if ops or not task.ending:
                self._labels |= task.labels
            self._ledger.record(key, e.Rewound(), *map(_doubt, ops), *self._cards_anew(task))
        if going:
            said = "These tasks were open, and may have gone on. From now on they ask before each"
            yield Point(f"{said} send or change, whatever grants there are:", going)
        if waiting:
            said = "These calls were waiting. Each is looked up, and unless it is found done, needs"
            yield Point(f"{said} a new approval (`errandry approvals`):", waiting)
        if begun:
            said = "These calls had begun. Each is looked up, and unless it is found done, waits"
            yield Point(f"{said} for you to say what happened (`errandry resolve`):", begun)

    def _cards_anew(self, task: Task) -> Iterator[e.CardOpened]:
        """Under new names, so that no button of an old card answers one."""
        doubted = {op.id for op in task.ops.values() if op.lasting and op.phase in _ON_A_CARD}
        if not doubted:
            return
        asked = doubted | {op.id for op in task.in_phase(Phase.ASKED)}
        events = (entry.event for entry in self._ledger.entries(task.id))
        cards, number = [one for one in events if isinstance(one, e.CardOpened)], task.card_count
        for card in reversed(cards):
            ops = tuple(op for op in card.ops if op in asked)
            asked -= set(ops)
            if doubted.isdisjoint(ops):
                continue
            items = (item for item in card.body.items if item.op in ops) if card.body else ()
            face = card.body and replace(card.body, items=tuple(map(_warning, items)))
            number += 1
            yield e.CardOpened(
                f"{task.id}.c{number}",
                ops,
                digest(*(task.ops[op].digest for op in ops), repr(self._ledger.now())),
                (Lasts.ONCE,),
                self._ledger.now() + REMIND_SECONDS,
                card.expires_at,
                face,
            )

    def _routines(self) -> Iterator[Point]:
        now, due, looking = self._ledger.now(), [], 0
        for routine in reversed(self._ledger.routines.all("active", "paused")):
            events = catching_up.skipping(routine, now, r.Rewound(routine.id))
            if passed := catching_up.slots_passed(routine, now, self._zone):
                paused = ", and is now paused" * any(isinstance(one, r.Paused) for one in events)
                due.append(f"{telling.titled(routine)} {passed}{paused}.")
                self._labels |= routine.labels
            if routine.pending:
                said, quote = catching_up.news_of(routine), "\n\n".join(routine.pending)
                events.append(
                    telling.about(routine, "news", said, quote[:_QUOTED_CHARS], cause=now)
                )
            looking += routine.terms.kind != "schedule"
            self._ledger.arrange(*events)
        if due:
            said = "These times are skipped; `errandry schedule run ID` makes up for one. The next"
            yield Point(f"{said} run of each asks before it sends or changes anything:", due)
        if looking:
            said = "Watches and triggers tell you what came since the backup, and do not act on it."
            yield Point(said)

    def _means(self) -> Iterator[Point]:
        ledger = self._ledger
        if once := [one for one in ledger.standing.grants.values() if one.lasts is Lasts.ONCE]:
            ledger.arrange(*(a.GrantEnded(grant.id, "restored") for grant in once))
            items = [f"{grant.scope.tool} {named(grant.scope.destination, 100)}" for grant in once]
            yield Point("These grants for one time may have been used, and have ended:", items)
        if cards := ledger.virtual_cards.all(*UNCLOSED):
            ledger.arrange(*(CardVoided(card.id) for card in cards))
            items = [f"{card.mark}, for {card.amount}" for card in cards]
            yield Point("These single-use payment cards are closed as soon as can be:", items)
        if gone := [one for one in ledger.standing.shares.values() if not os.path.isdir(one.path)]:
            items = [f"{share.name}: {share.path}" for share in gone]
            yield Point("These shared folders are not on this machine. Share them again:", items)

    def _channels(self) -> Iterator[Point]:
        """A decision that is still open is sent, even if that is the second time."""
        ledger, book, dropped = self._ledger, self._ledger.notices, 0
        channels = ledger.channels.all("active", "pairing")
        for notice in map(book.get, book.due(math.inf, _ALL) if channels else ()):
            if not notice.is_decision:
                excused = (Excused(notice.id, channel) for channel in notice.owed)
                ledger.arrange(Released(notice.id, ()), *excused)
                dropped += notice.topic != "digest"
        if dropped:
            count = counted(dropped, "notice")
            yield Point(f"{count} that had yet to go out can be read only in `errandry inbox`.")
        if two_way := [one for one in channels if one.two_way]:
            ledger.arrange(*(c.Rewound(one.id) for one in two_way))
            said = (
                "What you wrote on a channel before now is not acted on. Write it again if need be."
            )
            yield Point(said)

    def _access(self) -> Iterator[Point]:
        ledger = self._ledger
        if ledger.standing.tenancy:  # Signed out, they could not even learn of the pause.
            yield Point("Whatever you signed out, revoked, removed or forgot after that is back.")
            return
        devices, channels = ledger.devices.all("active"), ledger.channels.all("active")
        ledger.arrange(
            *(SignedOut(one.id) for one in devices),
            *(c.Removed(one.id) for one in channels if one.device),
        )
        yield Point(
            "Every browser and phone is signed out, and the API's token is new. Sign in with"
            " `errandry open` or `errandry pair`."
        )
        yield Point(
            "Whatever you revoked, removed or forgot after the backup is back. Look through"
            " `errandry grants`, `schedule list`, `channel list` and `memory list`."
        )


def _doubt(op: Operation) -> e.TaskEvent:
    if op.by == "owner" and not op.starts:  # An undo would run even during the pause.
        return op.given_up("The home was restored first. Undo it again if it is still there.")
    return e.Doubted(op.id)


def _warning(item: e.CardItem) -> e.CardItem:
    return replace(item, why=f"{REWOUND} {item.why.removeprefix(REWOUND).strip()}", scopes=())


def _lines(points: Sequence[Point]) -> Iterator[str]:
    for point in points:
        yield point.text
        yield from (f"- {item}" for item in point.items[:_ITEMS_IN_THE_NOTICE])
        if more := len(point.items[_ITEMS_IN_THE_NOTICE:]):
            yield f"- and {more:,} more"
