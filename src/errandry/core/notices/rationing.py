"""The interruption budget: whether a notice goes out now, or waits for a digest."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import islice
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from errandry.core.errors import InvalidInput
from errandry.core.notices.notice import Notice
from errandry.core.routines.routine import Terms
from errandry.core.settings import Settings
from errandry.core.timing import instant_of

STALE_SECONDS = 3600
APPOINTMENTS_A_DAY = 6  # A schedule with more slots was not set for any one of them.
SETTINGS = ("quiet_hours", "daily_notices", "digest_at", "zone")
_CLOCK = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")


class Send(NamedTuple):
    counted: bool = False
    silent: bool = False


class Hold(NamedTuple):
    until: float


class Tally(NamedTuple):
    """The day's interruptions. Decisions are counted apart, so that news cannot crowd them out."""

    facts: int = 0
    decisions: int = 0

    def of(self, notice: Notice) -> int:
        return self.decisions if notice.is_decision else self.facts

    def plus(self, notice: Notice) -> "Tally":
        return Tally(self.facts + (not notice.is_decision), self.decisions + notice.is_decision)


@dataclass(frozen=True)
class Ration:
    zone: ZoneInfo
    quiet: tuple[time, time] | None
    daily: int
    digest_at: time

    @classmethod
    def of(cls, settings: Settings, zone: str) -> Self:
        """Raises InvalidInput if a time is badly written."""
        if (digest_at := _clock(settings.digest_at)) is None:
            wrong = settings.digest_at[:80]
            raise InvalidInput(f"digest_at cannot be {wrong!r}. Write a time of day, like 18:00.")
        return cls(ZoneInfo(zone), _hours(settings.quiet_hours), settings.daily_notices, digest_at)

    def day_began(self, now: float) -> int:
        return self._on(now, 0, time())

    def first_free(self, instant: float) -> float:
        """That instant, or the end of the quiet hours that it falls in."""
        if self.quiet:
            start, end = self.quiet
            for day in (-1, 0):
                over = self._on(instant, day + (end < start), end)
                if self._on(instant, day, start) <= instant < over:
                    return over
        return instant

    def next_digest(self, now: float) -> float:
        times = (self._on(now, day, self.digest_at) for day in range(3))
        return self.first_free(next(at for at in times if at > now))

    def _on(self, instant: float, days_on: int, clock: time) -> int:
        day = datetime.fromtimestamp(instant, self.zone).date() + timedelta(days_on)
        return instant_of(datetime.combine(day, clock), self.zone)


def decide(
    notice: Notice,
    now: float,
    ration: Ration,
    tally: Tally,
    *,
    appointed: bool = False,
    backlog: bool = False,
) -> Send | Hold:
    """One that is `appointed` was set for this very time. A `backlog` is to go out as one."""
    free, handling = ration.first_free(now), notice.handling
    if handling.channel:
        return Send(silent=free > now and not handling.awaited)
    if notice.topic in ("aside", "suggestion"):
        return Hold(ration.next_digest(now))
    if appointed:
        return Hold(free) if backlog else Send()

    counted = notice.topic != "reminder"
    if free > now:
        until = free
    elif counted and 0 < ration.daily <= tally.of(notice):
        until = ration.next_digest(now)
    elif backlog:
        until = now
    else:
        return Send(counted)
    # A card that came with its last minutes would be of no use.
    expires_first = handling.expires_at is not None and handling.expires_at < until + STALE_SECONDS
    return Send(counted) if expires_first else Hold(until)


def is_appointment(terms: Terms, now: float) -> bool:
    """Whether the owner has chosen each of this routine's times, and not just a rhythm."""
    if terms.kind != "schedule" or terms.timing is None:
        return False
    coming = list(islice(terms.timing.slots_after(now), APPOINTMENTS_A_DAY + 1))
    return len(coming) <= APPOINTMENTS_A_DAY or coming[-1] - coming[0] >= 86400


def _clock(text: str) -> time | None:
    found = _CLOCK.fullmatch(text.strip())
    return time(int(found[1]), int(found[2])) if found else None


def _hours(text: str) -> tuple[time, time] | None:
    if not text:
        return None
    first, _, last = text.replace("–", "-").partition("-")
    start, end = _clock(first), _clock(last.replace("24:00", "0:00"))
    if start is None or end is None or start == end:
        advice = "Write two different times of day, like 22:00-07:00."
        raise InvalidInput(f"quiet_hours cannot be {text[:80]!r}. {advice}")
    return start, end
