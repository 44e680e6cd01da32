"""What all tasks, and the runs of each routine, may use in a day."""

import contextlib
import datetime as dt
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.notices.notice import Handling, Queued, Topic, Words, notice_id
from errandry.core.plurals import counted
from errandry.core.routines import events as r
from errandry.core.task import State, Task
from errandry.core.tenancy import refusal
from errandry.core.timing import instant_of
from errandry.core.transcript import Transcript
from errandry.engine.routines import telling
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

if TYPE_CHECKING:
    from errandry.engine.disk import Disk

_ALL, _QUOTA = "*", "(quota)"
_SHORT_WAIT, _WAIT_FOR_ROOM, _DAY = 30, 3600, 86400
_PAST_MIDNIGHT = 1  # The second that tells a wait for the quota from one for a budget.


def day_of(day: dt.date, zone: ZoneInfo) -> tuple[int, int]:
    """The instants at which it begins, and at which the next does."""
    start = dt.datetime.combine(day, dt.time())
    return instant_of(start, zone), instant_of(start + dt.timedelta(days=1), zone)


def wake_postponed(ledger: Ledger, routine: str = "") -> None:
    """Have the tasks that wait for a budget or for room ask again, or only a routine's runs."""
    for listing in ledger.store.listings(state=State.WAITING.value):
        if routine in ("", listing.routine) and ledger.task(listing.id).postponed:
            ledger.record(listing.id, e.Woke())


class Budgets:
    """The day's sums are read once, and then kept up.

    A hosted home has a `disk` and a quota too. The quota's day is UTC's, or each change of zone
    would begin a new one.
    """

    def __init__(self, ledger: Ledger, disk: "Disk | None" = None) -> None:
        self._ledger, self._day, self._disk = ledger, (0, 0), disk
        self._quota = ledger.standing.tenancy.quota if ledger.standing.tenancy else None
        self._quota_until = 0
        self._steps, self._under_way = Counter[str](), Counter[str]()
        self._spent: dict[str, Decimal] = {}

    def postpone(self, task: Task) -> bool:
        """Have the task wait for tomorrow, if another model call would pass a budget."""
        self._read_the_day()
        settings, until = self._ledger.standing.settings, self._day[1]
        routine = self._ledger.routines.get(task.routine) if task.routine else None
        if past := self._past_the_quota():
            why, until = past
            notice = _telling(task, notice_id("quota", why, self._quota_until), why)
        elif used := self._used_up(_ALL, settings.daily_steps, settings.daily_spend):
            why = f"Today's budget is used up: {used[1]}. Work goes on tomorrow, or after"
            why += f" `errandry config set {used[0]} MORE`."
            cause = notice_id("budget", until, settings.daily_steps, settings.daily_spend)
            notice = _telling(task, cause, why)
        elif routine and (
            used := self._used_up(routine.id, routine.terms.daily_steps, routine.terms.daily_spend)
        ):
            edit = f"errandry {routine.terms.kind} edit {routine.id} --{used[0].replace('_', '-')}"
            said = f"has used its budget for today: {used[1]}. It goes on tomorrow, or after"
            said += f" `{edit} MORE`."
            why = f"The {routine.name} {said}"
            topic: Topic = "aside" if routine.terms.quiet else "trouble"
            notice = telling.about(routine, topic, said, cause=(until, used))
        elif (
            self._all_taken(_ALL, settings.daily_steps)
            or (routine and self._all_taken(routine.id, routine.terms.daily_steps))
            or (self._quota and self._all_taken(_QUOTA, self._quota.daily_steps))
        ):
            why = "Other tasks are making the last model calls of today's budget."
            self._ledger.record(task.id, e.Postponed(self._ledger.now() + _SHORT_WAIT, why))
            return True
        else:
            return False
        self._ledger.record(task.id, e.Postponed(until, why), also=[notice])
        return True

    def is_used_up(self, task: Task) -> bool:
        """Whether another model call would pass a budget, for a step that cannot be put off."""
        self._read_the_day()
        settings = self._ledger.standing.settings
        days = [(_ALL, settings.daily_steps, settings.daily_spend)]
        if task.routine:
            terms = self._ledger.routines.get(task.routine).terms
            days.append((task.routine, terms.daily_steps, terms.daily_spend))
        return bool(self._past_the_quota()) or any(self._used_up(*day) for day in days)

    def at_once(self, most: int) -> int:
        """How many tasks may be at the model, of the `most` that the engine takes."""
        return min(most, self._quota.tasks_at_once) if self._quota else most

    def of_the_quota(self) -> tuple[int, Decimal, int]:
        """The steps and the dollars that count towards it, and until when they do."""
        self._read_the_day()
        return self._steps[_QUOTA], self._spent.get(_QUOTA, Decimal(0)), self._quota_until

    def reconsider(self) -> None:
        """The operator may have raised the quota since tasks were told to wait for it."""
        waiting = self._ledger.store.listings(state=State.WAITING.value) if self._quota else ()
        for listing in waiting:
            if listing.wake_at == (self._ledger.now() // _DAY + 1) * _DAY + _PAST_MIDNIGHT:
                self._read_the_day()
                if not self._past_the_quota() and self._ledger.task(listing.id).postponed:
                    self._ledger.record(listing.id, e.Woke())

    @contextlib.contextmanager
    def calling(self, task: Task) -> Iterator[None]:
        keys = Counter(filter(None, (_ALL, _QUOTA, task.routine)))
        self._under_way += keys
        try:
            yield
        finally:
            self._under_way -= keys

    def follow(self, task: Task, _: Transcript, events: Sequence[e.TaskEvent]) -> list[SideEvent]:
        for event in events:
            if e.is_model_call(event):
                self._count((_ALL, _QUOTA, task.routine), 1, event.cost or Decimal(0))
        return []

    def observe(self, event: SideEvent) -> None:
        """A budget may have been raised, so those that wait for tomorrow ask again."""
        setting = event.key if isinstance(event, a.SettingChanged) else ""
        if setting in ("daily_steps", "daily_spend", "zone") or isinstance(event, r.Changed):
            self._day = (0, 0)
            wake_postponed(self._ledger, event.id if isinstance(event, r.Changed) else "")

    def _past_the_quota(self) -> tuple[str, int] | None:
        """Why no model is asked now, and until when."""
        if self._disk and self._disk.is_full():
            return self._disk.refusal, int(self._ledger.now()) + _WAIT_FOR_ROOM
        quota = self._quota
        if quota and (used := self._used_up(_QUOTA, quota.daily_steps, quota.daily_spend)):
            advice = "Work goes on at midnight UTC, or when the operator raises the quota."
            why = refusal(f"it gets {used[1]} a day, now used up", advice)
            return why, self._quota_until + _PAST_MIDNIGHT
        return None

    def _read_the_day(self) -> None:
        now = self._ledger.now()
        quota_until = int(now // _DAY + 1) * _DAY if self._quota else 0
        if not self._day[0] <= now < self._day[1] or quota_until != self._quota_until:
            zone = ZoneInfo(zone_of(self._ledger.standing.settings))
            day = day_of(dt.datetime.fromtimestamp(now, zone).date(), zone)
            sums = [((_ALL, used.routine), used) for used in self._ledger.store.used(*day)]
            if self._quota:
                in_utc = self._ledger.store.used(quota_until - _DAY, quota_until)
                sums += [((_QUOTA, ""), used) for used in in_utc]
            self._day, self._quota_until, self._steps, self._spent = day, quota_until, Counter(), {}
            for keys, used in sums:
                self._count(keys, used.calls, Decimal(used.nanodollars).scaleb(-9))

    def _count(self, keys: Sequence[str], steps: int, spent: Decimal) -> None:
        for key in filter(None, keys):
            self._steps[key] += steps
            self._spent[key] = self._spent.get(key, 0) + spent

    def _all_taken(self, key: str, steps: int) -> bool:
        return bool(steps) and self._steps[key] + self._under_way[key] >= steps

    def _used_up(self, key: str, steps: int, spend: Decimal) -> tuple[str, str] | None:
        """The name of the budget, and how much of it there was."""
        if steps and self._steps[key] >= steps:
            return "daily_steps", counted(steps, "model call")
        spent = self._spent.get(key, 0)
        return ("daily_spend", f"${spend:.2f}") if spent and spent >= spend else None


def _telling(task: Task, cause: str, why: str) -> Queued:
    if not task.channel:
        return Queued(cause, task.chat, "trouble", body=Words(why))
    # The owner is waiting there for an answer.
    handling, key = Handling(channel=task.channel, awaited=True), notice_id(cause, task.root)
    return Queued(key, task.chat, "reply", task.root, body=Words(why), handling=handling)
