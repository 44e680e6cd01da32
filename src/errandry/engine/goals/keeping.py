"""Setting, steering and ending goals, as the events to record, for the owner and for tasks.

A goal has no clock of its own. Its reviews, its eye on the calendar, its reminder and its steps are
routines that serve it, and they share the grants that last within it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.goals import events as g
from errandry.core.goals.goal import MAX_PLAN_CHARS, MAX_REMARK_CHARS, Goal, Wish, within
from errandry.core.grants import Scope
from errandry.core.ids import new_id
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Limits
from errandry.core.routines import events as r
from errandry.core.routines.routine import Routine, Terms
from errandry.core.timing import Every, Once, Timing
from errandry.core.tool import Need
from errandry.engine.goals import errands as goal_errands
from errandry.engine.goals.outlook import outlook
from errandry.engine.routines.making import Routines, granting
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

_MAX_GOALS = 100
MAX_OPEN_STEPS, _MAX_STEPS_A_DAY = 10, 10
_CALENDAR_SECONDS = 3600
_DAY = 86400
_AT_ONCE_SECONDS = 2
_ASKED_CHARS = 8000


@dataclass(frozen=True)
class Origin:
    """Where a goal is set: in which chat, by which `task` if by any, and on whose words."""

    chat: str
    asked: str
    limits: Limits
    labels: Labels = CLEAN
    task: str = ""


class GoalKeeping:
    def __init__(self, ledger: Ledger, routines: Routines) -> None:
        self._ledger, self._routines = ledger, routines

    def get(self, key: str) -> Goal:
        if (found := self._ledger.goals.find(key.strip())) is None:
            raise NotFound(f"There is no goal {key[:80]!r}. `errandry goal list` lists them.")
        return found

    def setting(
        self, wish: Wish, review: Timing, needs: Iterable[Need], origin: Origin
    ) -> tuple[Goal, list[SideEvent]]:
        """The `needs` are granted, so they must come from the owner or an approved call."""
        aim = wish.stated
        others = self._ledger.goals.all("active", "paused")
        if twin := next((one for one in others if one.aim == aim), None):
            raise Conflict(f"That goal is set already, as {twin.id}.")
        if len(others) >= _MAX_GOALS:
            raise InvalidInput(f"There are {_MAX_GOALS} goals. End some.")
        event = g.Set(new_id(), origin.chat, wish.silent_days, origin.labels, aim)
        goal = Goal.begin(self._ledger.now(), event)

        reviews, events = self._reviewing(goal, review, origin)
        events.append(r.Received(reviews.id, body=goal_errands.JUST_SET))
        if wish.follow_calendar:
            events += self._following(goal, wish.account, origin)
        scopes = map(Scope.of, needs)
        return goal, [event, *events, *self._reminding(goal), *granting(goal.key, scopes)]

    def amending(self, goal: Goal, wish: Wish, review: Timing | None) -> list[SideEvent]:
        """For the owner only. A new aim is reviewed at once, and new days count from now."""
        event = g.Amended(goal.id, wish.silent_days, wish.stated)
        new = goal.after(self._ledger.now(), event)
        members = {routine.id: routine for routine in self._members(goal)}
        if review and goal.review not in members:
            raise Conflict(f"Its reviews have ended. Use `errandry goal resume {goal.id}`.")
        events: list[SideEvent] = [event]
        for routine in members.values():
            role, terms = goal.role_of(routine.id), routine.terms
            if role in ("review", "calendar"):
                timing = _repeating(review) if review and role == "review" else terms.timing
                asked = _with_amendment(terms.asked, goal.aim, new.aim)
                title = goal_errands.title(role, new.aim.text)
                terms = replace(terms, title=title, timing=timing, asked=asked)
            elif role == "silence" and new.silent_days == goal.silent_days:
                terms = replace(terms, title=goal_errands.silence(new))
            elif role == "silence" and not new.silent_days:
                events += self._routines.ending(routine, "You turned it off.")
            if terms != routine.terms:
                events.append(self._routines.changing(routine, terms))
        if new.silent_days != goal.silent_days and goal.status == "active":
            events += self._reminding(new)
        if new.aim != goal.aim and goal.review in members:
            events.append(r.Received(goal.review, body=goal_errands.JUST_AMENDED))
        return events

    def planning(self, goal: Goal, plan: g.Plan, task: str, labels: Labels) -> g.Planned:
        text = within("plan", plan.text, MAX_PLAN_CHARS)
        if goal.version and goal.version.plan.text.split() == text.split():
            raise Conflict(f"That is the plan already, as version {goal.version.number}.")
        reason = within("reason", plan.reason, MAX_REMARK_CHARS, needed=goal.version is not None)
        event = g.Planned(goal.id, task, labels, g.Plan(text, reason or "The first plan."))
        goal.after(self._ledger.now(), event)
        return event

    def progressing(self, goal: Goal, event: g.Progressed) -> list[SideEvent]:
        """A bare claim does not put off the reminder, or each review could."""
        goal.after(self._ledger.now(), event)
        moves = event.basis != "claim" and goal.status == "active"
        return [event, *(self._reminding(goal) if moves else ())]

    def stepping(
        self, goal: Goal, errand: str, timing: Timing | None, labels: Labels, limits: Limits
    ) -> tuple[Routine, list[SideEvent]]:
        """One errand, at a time or else now."""
        now = self._ledger.now()
        if goal.status != "active":
            raise Conflict(f"Goal {goal.id} is {goal.status}, so it starts nothing.")
        if timing and not isinstance(timing.rule, Once):
            raise InvalidInput("A step is done once. Give one time, such as Friday 3pm.")
        waiting = [one for one in outlook(self._ledger, goal).steps if one.open]
        if len(waiting) >= MAX_OPEN_STEPS:
            raise Conflict(
                f"A goal can have {MAX_OPEN_STEPS} open steps. Leave the rest for later."
            )
        if sum(step.made_at > now - _DAY for step in goal.steps) >= _MAX_STEPS_A_DAY:
            raise Conflict(f"A goal can start {_MAX_STEPS_A_DAY} steps a day. Leave the rest.")
        due_at = timing.next_after(now) if timing else None
        for one in waiting:
            if one.errand == errand and due_at in (None, one.due_at):
                raise Conflict("That step has been started already.")

        review = self._routines.get(goal.review)
        limits = review.limits.narrowed(limits)
        terms = Terms("schedule", errand[:200], timing or self._in(_AT_ONCE_SECONDS), errand)
        origin = Origin(goal.chat, review.terms.asked, limits, labels, review.parent)
        return self._serving(goal, "step", terms, origin)

    def pausing(self, goal: Goal) -> list[SideEvent]:
        events: list[SideEvent] = [paused := g.Paused(goal.id)]
        goal.after(self._ledger.now(), paused)
        for routine in self._members(goal):
            if routine.id == goal.silence:
                events += self._routines.ending(routine, "Its goal was paused.")
            elif routine.status == "active":
                events += self._routines.pausing(routine, "Its goal was paused.")
        return events

    def resuming(self, goal: Goal, review: Timing | None = None) -> list[SideEvent]:
        """Set going whatever of it has stopped, perhaps with new times for its reviews."""
        now, reviews = self._ledger.now(), self._routines.get(goal.review)
        events: list[SideEvent] = [resumed := g.Resumed(goal.id)]
        goal.after(now, resumed)
        timing = review or reviews.terms.timing
        if timing is None or timing.next_after(now) is None:
            raise Conflict(f"The reviews of goal {goal.id} have no time left. Give --review WHEN.")
        if reviews.status == "ended":
            origin = Origin(
                goal.chat, reviews.terms.asked, reviews.limits, reviews.labels, reviews.parent
            )
            events += self._reviewing(goal, timing, origin)[1]
        elif review:
            terms = replace(reviews.terms, timing=_repeating(review))
            events.append(self._routines.changing(reviews, terms))

        for routine in (one for one in self._members(goal) if one.status == "paused"):
            its = timing if routine.id == goal.review else routine.terms.timing
            if its and its.next_after(now) is None:
                events += self._routines.ending(routine, "Its time passed during a pause.")
            else:
                events.append(r.Resumed(routine.id))
        if goal.status == "paused":
            events += self._reminding(goal)
        elif events == [resumed]:
            raise Conflict(f"Nothing of goal {goal.id} is paused.")
        return events

    def ending(self, goal: Goal, event: g.Ended) -> list[SideEvent]:
        goal.after(self._ledger.now(), event)
        events: list[SideEvent] = [event]
        for routine in self._members(goal):
            events += self._routines.ending(routine, f"Its goal was {event.outcome}.")
        return [*events, *self._ledger.standing.grants_ending(goal.key)]

    def _members(self, goal: Goal) -> list[Routine]:
        there = self._ledger.routines.all("active", "paused", chat=goal.chat)
        return [routine for routine in there if routine.serves == goal.key]

    def _serving(
        self, goal: Goal, role: g.Role, terms: Terms, origin: Origin
    ) -> tuple[Routine, list[SideEvent]]:
        terms, labels = replace(terms, asked=origin.asked), origin.labels
        made, events = self._routines.making(
            terms, goal.chat, (), origin.task, goal.key, labels, origin.limits
        )
        return made, [*events, g.Served(goal.id, role, made.id, labels)]

    def _reviewing(
        self, goal: Goal, timing: Timing, origin: Origin
    ) -> tuple[Routine, list[SideEvent]]:
        title = goal_errands.title("review", goal.aim.text)
        terms = Terms("schedule", title, _repeating(timing), goal_errands.REVIEW)
        return self._serving(goal, "review", terms, origin)

    def _following(self, goal: Goal, account: str, origin: Origin) -> list[SideEvent]:
        timing = Timing(Every(_CALENDAR_SECONDS, int(self._ledger.now())), self._zone)
        arguments = msgspec.json.encode({"account": account}).decode()
        probe = r.Probe(goal_errands.CALENDAR_PROBE, arguments)
        title = goal_errands.title("calendar", goal.aim.text)
        terms = Terms("trigger", title, timing, goal_errands.REPLAN, probe)
        return self._serving(goal, "calendar", terms, origin)[1]

    def _reminding(self, goal: Goal) -> list[SideEvent]:
        """Start the silence from now. The reminder is for once, so one silence is told once."""
        if not goal.silent_days:
            return []
        terms = Terms("schedule", goal_errands.silence(goal), self._in(goal.silent_days * _DAY))
        standing = self._ledger.routines.find(goal.silence)
        if standing and standing.status != "ended":
            return [self._routines.changing(standing, terms)]
        origin = Origin(goal.chat, "", Limits(), goal.labels)
        return self._serving(goal, "silence", terms, origin)[1]

    def _in(self, seconds: int) -> Timing:
        return Timing(Once(int(self._ledger.now()) + seconds), self._zone)

    @property
    def _zone(self) -> str:
        return zone_of(self._ledger.standing.settings)


def _repeating(timing: Timing) -> Timing:
    if isinstance(timing.rule, Once):
        raise InvalidInput('A goal is reviewed more than once. Say "every Sunday at 18:00", or so.')
    return timing


def _with_amendment(asked: str, old: g.Aim, new: g.Aim) -> str:
    """Only what has changed is the owner's own words: a model may have written the rest."""
    said = [asked, *[f"The aim is now: {new.text}"] * (new.text != old.text)]
    if new.constraints != old.constraints:
        said.append(f"The constraints are now: {new.constraints or 'none'}")
    return "\n".join(said)[-_ASKED_CHARS:]
