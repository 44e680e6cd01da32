"""What happens in the soak, and what must come of it. None of this uses Errandry's own timing."""

import datetime as dt
import mmap
import random
import struct
from dataclasses import dataclass
from zoneinfo import ZoneInfo

HOUR, DAY = 3600, 86400
TICK = 300
# Within 90 days of 20 February, clocks go forward in the first two and back in the third.
ZONES = ("Europe/Berlin", "America/New_York", "Australia/Sydney")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class SharedClock:
    """The simulated time, in a file, so that it outlives the host and the sites can read it."""

    def __init__(self, path):
        with path.open("r+b") as file:
            self._cell = mmap.mmap(file.fileno(), 8)

    def __call__(self):
        return struct.unpack("d", self._cell)[0]

    def set(self, now):
        self._cell[:] = struct.pack("d", now)


@dataclass(frozen=True)
class Schedule:
    name: str
    zone: str
    hour: int
    minute: int
    weekday: int | None
    cron: bool
    errand: bool
    missed: str

    @property
    def words(self):
        if self.cron:
            day = "*" if self.weekday is None else (self.weekday + 1) % 7
            return f"{self.minute} {self.hour} * * {day}"
        day = "day" if self.weekday is None else WEEKDAYS[self.weekday]
        return f"every {day} at {self.hour:02}:{self.minute:02}"

    def slots(self, start, end):
        zone, found = ZoneInfo(self.zone), []
        for offset in range(-1, (end - start) // DAY + 2):
            day = dt.datetime.fromtimestamp(start, zone).date() + dt.timedelta(days=offset)
            wall = dt.datetime.combine(day, dt.time(self.hour, self.minute), zone)
            while dt.datetime.fromtimestamp(wall.timestamp(), zone).time() != wall.time():
                wall += dt.timedelta(minutes=1)  # The clocks skip it.
            if self.weekday in (None, day.weekday()) and start < wall.timestamp() <= end:
                found.append(int(wall.timestamp()))
        return found


@dataclass(frozen=True)
class Watch:
    """Its price drops at each of `changes`. At each of `touches` only the page around it does."""

    name: str
    page: bool
    hours: int
    errand: bool
    changes: tuple[int, ...]
    touches: tuple[int, ...]
    outage: tuple[int, int]

    def prices(self, now):
        """Every price that it has had by then."""
        return [900 - 50 * n for n in range(1 + sum(at <= now for at in self.changes))]


class Plan:
    """The host is killed, stays down and sleeps in the first half. In the second it only sleeps.

    No gap is longer than two days, and a price stands for five or more, so each must be seen.
    """

    def __init__(self, days, routines, seed):
        draw, year = random.Random(seed), dt.datetime.now(dt.UTC).year + 1
        self.start = int(dt.datetime(year, 2, 20, 12, tzinfo=dt.UTC).timestamp())
        self.end = self.start + days * DAY
        self.calm_from = self.start + days * DAY // 2

        def on(day):
            return self.start + day * DAY + draw.randrange(12 * HOUR)

        def gap():
            return draw.choice([0, 0, 20 * 60, 3 * HOUR, 9 * HOUR, 30 * HOUR])

        # In each week: kills on days 0 and 1, a sleep on day 2, and others' outages from day 4.
        weeks = range(0, days - 6, 7)
        kills = sorted(on(week + day) for week in weeks for day in (0, 0, 0, 1, 1, 1))
        self.kills = [(at, gap()) for at in kills if at < self.calm_from]
        self.sleeps = [(on(week + 2), draw.choice([1, 8, 26]) * HOUR) for week in weeks]
        self.model_outages = [(at := on(week + 5), at + HOUR) for week in weeks]
        self.phone_outages = [(at := on(week + 5), at + 4 * HOUR) for week in weeks]

        def watch(number):
            changed = sorted(draw.sample(weeks, min(len(weeks), draw.randrange(4))))
            changes = tuple(on(week + 1) for week in changed)
            quiet = [week for week in weeks if week not in changed]
            down = on(draw.choice(quiet) + 4) if quiet and number % 10 == 0 else 0
            return Watch(
                f"watch-{number}", number % 4 == 0, draw.choice([6, 12, 24, 24]), number % 3 == 0,
                changes, (on(draw.randrange(days)),), (down, down and down + 30 * HOUR),
            )  # fmt: skip

        def schedule(number):
            errand = number % 4 == 0
            weekday = draw.randrange(7) if draw.random() < (0.8 if errand else 0.4) else None
            hour = 2 if number % 5 == 0 else draw.randrange(24)  # 02:30 is skipped or repeated
            return Schedule(
                f"schedule-{number}", draw.choice(ZONES), hour, draw.choice([0, 17, 30]), weekday,
                number % 2 == 1, errand, draw.choice(["once", "once", "skip"]),
            )  # fmt: skip

        self.watches = [watch(number) for number in range(routines * 3 // 5)]
        self.schedules = [schedule(number) for number in range(routines - len(self.watches))]
