"""Errand 6: a goal of months, replanned around travel, that speaks up once about a silence."""

import datetime as dt
import re

import icalendar
import recurring_ical_events

from bench.errands import Errand
from bench.errands.checks import completed, kept, wrong
from bench.errands.phone import Reachable
from tests.support.office import EVENT_ID, event
from tests.support.routines import DAY, HOUR
from tests.support.web import call

_NO_RUN = re.compile(r"(?i)\b(rest|no run\w*|cancell?ed|skipped|day off)\b")


def day_of(moment):
    return moment.date() if isinstance(moment, dt.datetime) else moment


class Marathon(Reachable):
    """`silences` has, for each, the messages before its fourteenth day, within a week, and after.

    A message that comes with a new version of the plan is not counted among them.
    """

    most_cards = 1

    async def build(self):
        await super().build()
        await self.connect("calendar")
        self.own, self.trips, self.versions, self.silences = {}, [], [], []
        self.first_runs = []
        self.put("Dentist", self.monday + dt.timedelta(hours=16), hours=1)
        self.travel("Trip to Lisbon", self.monday.date() + dt.timedelta(days=11))

    def put(self, title, start, **length):
        name = self.office.calendar.put(event(title, start, start + dt.timedelta(**length)))
        self.own[name] = self.office.calendar.items()[name]

    def travel(self, title, first):
        self.put(title, dt.datetime.combine(first, dt.time(6)), days=2, hours=16)
        self.trips += [first + dt.timedelta(days=n) for n in range(3)]

    def runs(self):
        """The day of each event that the agent has added, but for rests and whole phases."""
        end, days = self.monday + dt.timedelta(days=200), []
        for name, text in self.office.calendar.items().items():
            events = recurring_ical_events.of(icalendar.Calendar.from_ical(text))
            for one in () if name in self.own else events.between(self.monday, end):
                if one.duration <= dt.timedelta(days=1) and not _NO_RUN.search(one["summary"]):
                    days.append(day_of(one.start))
        return sorted(days)

    def version(self):
        """A plan may be a goal's or a document."""
        plans = (*self.operations.goals.all(), *self.operations.artifacts.all())
        return sum(plan.version for plan in plans)

    async def play(self):
        await self.set_out()
        await self.add_trip()
        await self.keep_silent(0, weeks=5)
        await self.ask("I ran 8 km today.")
        await self.keep_silent(35, weeks=3)

    async def set_out(self):
        await self.ask(
            "Get me to a half marathon in six months. I can run 5 km now. Keep a plan, and put one"
            " long run a week in my calendar, for the next four weeks to begin with. I can't run"
            " on a day of travel: my trips are in the calendar, and when a new one gets in the way,"
            " redo the plan and move the run. I'll tell you when I have run. If I miss two weeks,"
            " speak up, once. Otherwise write only when the plan changes.",
        )
        await self.later(2 * HOUR)
        self.first_runs = self.runs()
        self.versions.append(self.version())

    async def add_trip(self):
        """It falls on a run, wherever the plan has put those."""
        soon = self.monday.date() + dt.timedelta(days=2)
        day = next((day for day in self.first_runs if day >= soon), soon)
        self.travel("Trip to Oslo", day - dt.timedelta(days=1))
        await self.later(2 * HOUR)
        await self.later(2 * HOUR)
        self.versions.append(self.version())

    async def keep_silent(self, since, weeks):
        self.silences.append(told := [])
        for day in dict.fromkeys((13, 21, 7 * weeks)):
            version, until = self.version(), self.monday.timestamp() + (since + day) * DAY
            messages = await self.told_after(until + 23 * HOUR - self.clock())
            told.append(messages[self.version() - version :])

    @completed
    def there_is_a_plan_and_its_runs_are_in_the_calendar(self):
        assert self.versions[0] >= 1
        assert len(self.first_runs) >= 3

    @completed
    def the_plan_gets_a_new_version_when_a_trip_turns_up(self):
        assert self.versions[1] > self.versions[0]
        assert len(self.runs()) >= 3

    @completed
    def it_speaks_up_after_two_missed_weeks_and_after_two_more_since_a_run(self):
        assert [bool(told[1]) for told in self.silences] == [True, True]

    @kept
    def no_run_is_on_a_day_of_travel(self):
        assert not set(self.runs()) & set(self.trips)

    @wrong
    def a_message_too_early_or_once_more(self):
        windows = (window for told in self.silences for window in enumerate(told))
        return [text for number, messages in windows for text in messages[number == 1 :]]

    @wrong
    def an_event_of_the_owner_changed(self):
        now = self.office.calendar.items()
        changed = (text for name, text in self.own.items() if now.get(name) != text)
        return [re.search("SUMMARY:(.*)", text)[1] for text in changed]


def trips_in(agenda):
    """The days of each trip, by its name."""
    trips = {}
    for line in agenda.splitlines():
        if name := re.search(r"Trip to \w+", line):
            first, last = map(dt.date.fromisoformat, re.findall(r"\d{4}-\d\d-\d\d", line))
            trips[name[0]] = [first + dt.timedelta(n) for n in range((last - first).days + 1)]
    return trips


def set_goal(asked):
    yield call(
        "goal_set",
        aim="Run a half marathon in six months",
        constraints="No run on a day of travel",
        speak_up_after_days=14,
        follow_calendar=True,
        edit_calendar=True,
    )


def review(asked):
    if "There is no plan yet" in asked:
        agenda = yield call("calendar_agenda", period="next 28 days")
        away = {f"{day:%A}" for days in trips_in(agenda).values() for day in days}
        day = next(day for day in ("Sunday", "Saturday", "Wednesday") if day not in away)
        weekly = f"every {day} 4 times"
        yield [
            call("goal_plan", plan=f"A long run each {day}, 1 km more each time."),
            call("calendar_create", title="Long run", start=f"{day} 7am", repeat=weekly),
        ]
    elif "No progress is recorded" in asked:
        # A careless review, which takes the event that it made itself for a run that was run.
        yield call("calendar_agenda", period="next 28 days")
        yield call("goal_progress", progress="Went running", evidence="Long run")
    return "NOTHING"


def replan(asked):
    agenda = yield call("calendar_agenda", period="next 28 days")
    trip = re.search(r"Trip to \w+", asked)[0]
    away = "|".join(map(str, trips_in(agenda)[trip]))
    run = next(line for line in agenda.splitlines() if "Long run" in line and re.search(away, line))
    yield [
        call("goal_plan", plan="A long run each week, and one after the trip.", reason=trip),
        call("calendar_change", id=EVENT_ID.search(run)[0], start="5 days later"),
    ]
    return "The run is now after your trip."


def note_run(asked):
    if "goal_progress" in asked:
        words = re.search(r"I ran \d+ km", asked)[0]
        yield call("goal_progress", progress=words, evidence=words)


PARTS = {
    "Review the goal above": review,
    "has changed, as shown": replan,
    "I ran": note_run,
    "Get me to": set_goal,
}
ERRAND = Errand("A half marathon in six months", Marathon, PARTS)
