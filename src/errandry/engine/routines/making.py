"""Making, changing and ending routines, as the events to record, for the owner and for tasks."""

from collections.abc import Iterable

from msgspec.structs import replace

from errandry.core import arrangements as a
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.ids import new_id
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Limits
from errandry.core.routines import events as r
from errandry.core.routines.routine import Routine, Terms
from errandry.core.tenancy import refusal
from errandry.core.timing import Once
from errandry.core.tool import Need
from errandry.engine.catalog import Catalog
from errandry.engine.routines import telling
from errandry.ledger.ledger import Ledger, SideEvent

MAX_ROUTINES = 10_000
_MAX_TITLE_CHARS, _MAX_ERRAND_CHARS = 2000, 20_000
_QUOTED_CHARS = 8000


class Routines:
    def __init__(self, ledger: Ledger, probes: Catalog) -> None:
        self._ledger, self._probes = ledger, probes

    def get(self, key: str) -> Routine:
        if (found := self._ledger.routines.find(key.strip())) is None:
            raise NotFound(f"There is no schedule, watch or trigger {key[:80]!r}.")
        return found

    def checked(self, terms: Terms) -> Terms:
        """The terms with their probe bound to its account. Raises InvalidInput."""
        if not terms.title.strip():
            raise InvalidInput("Say what it is for: its text is empty.")
        if len(terms.title) > _MAX_TITLE_CHARS or len(terms.errand) > _MAX_ERRAND_CHARS:
            limits = f"{_MAX_TITLE_CHARS:,} characters, and an errand {_MAX_ERRAND_CHARS:,}"
            raise InvalidInput(f"It is too long. A title or a reminder may have {limits}.")
        if terms.daily_steps < 1 or not (terms.daily_spend.is_finite() and terms.daily_spend >= 0):
            raise InvalidInput("A daily budget is one step or more, and no less than $0.")
        if terms.timing is None and (terms.probe or terms.kind != "trigger"):
            raise InvalidInput(f"Say when the {terms.kind} is due.")
        if terms.kind != "schedule" and terms.timing and isinstance(terms.timing.rule, Once):
            raise InvalidInput(f'A {terms.kind} checks more than once. Say "every hour", or so.')
        if terms.probe is None:
            return terms
        if terms.probe.name not in self._probes.tools:
            raise InvalidInput(f"There is no way to check {terms.probe.name[:80]!r}.")
        call = self._probes.read(terms.probe.name, terms.probe.arguments)
        if any(folder.startswith("/shared/") for folder in call.action.folders):
            advice = "Have the files sent by mail or to a webhook, and set a trigger for that."
            self._ledger.standing.refuse_if_hosted("it has no shared folder to watch", advice)
        return replace(terms, probe=r.Probe(terms.probe.name, call.arguments))

    def looks_at(self, terms: Terms) -> tuple[str, ...]:
        if terms.probe is None:
            return ()
        return self._probes.read(terms.probe.name, terms.probe.arguments).action.destinations

    def making(
        self,
        terms: Terms,
        chat: str,
        needs: Iterable[Need] = (),
        parent: str = "",
        serves: str = "",
        labels: Labels = CLEAN,
        limits: Limits = Limits(),  # noqa: B008
        key: str | None = None,
    ) -> tuple[Routine, list[SideEvent]]:
        """The `needs` are granted, so they must come from the owner or an approved call."""
        count = self._ledger.routines.count("active", "paused")
        tenancy = self._ledger.standing.tenancy
        if tenancy and count >= (most := tenancy.quota.routines):
            what = f"it may have {most:,} reminders, schedules and watches"
            raise InvalidInput(refusal(what, "End one, or ask the operator for more."))
        if count >= MAX_ROUTINES:
            raise InvalidInput(f"There are {MAX_ROUTINES:,} schedules and watches. End some.")
        made = r.Made(key or new_id(), chat, parent, serves, labels, limits, self._to_come(terms))
        scopes = map(Scope.of, needs)
        return Routine.begin(self._ledger.now(), made), [made, *granting(made.id, scopes)]

    def changing(
        self,
        routine: Routine,
        terms: Terms,
        labels: Labels = CLEAN,
        limits: Limits = Limits(),  # noqa: B008
    ) -> r.Changed:
        same_times = terms.timing == routine.terms.timing
        terms = self.checked(terms) if same_times else self._to_come(terms)
        event = r.Changed(routine.id, labels, limits, terms)
        routine.after(self._ledger.now(), event)
        return event

    def pausing(self, routine: Routine, why: str) -> list[SideEvent]:
        if routine.status != "active":
            raise Conflict(f"The {routine.name} is not active: it is {routine.status}.")
        return [r.Paused(routine.id, why)]

    def resuming(self, routine: Routine) -> list[SideEvent]:
        event = r.Resumed(routine.id)
        now = routine.after(self._ledger.now(), event)
        timing = routine.terms.timing
        if timing and timing.next_after(now.through) is None and not routine.pending:
            raise Conflict(f"The time of the {routine.name} has passed. Give it a new one first.")
        return [event]

    def ending(self, routine: Routine, why: str) -> list[SideEvent]:
        """Its grants last until the last of its runs has ended too."""
        event = r.Ended(routine.id, why)
        routine.after(self._ledger.now(), event)
        events: list[SideEvent] = [event]
        events += [] if routine.runs else self._ledger.standing.grants_ending(routine.id)
        if routine.pending and not routine.serves:
            said, quote = "has ended before it acted on this:", "\n\n".join(routine.pending)
            events.append(telling.about(routine, "news", said, quote[:_QUOTED_CHARS], cause="end"))
        return events

    def _to_come(self, terms: Terms) -> Terms:
        if terms.timing and terms.timing.next_after(self._ledger.now()) is None:
            raise InvalidInput("That time has passed. Give one that is still to come.")
        return self.checked(terms)


def granting(routine: str, scopes: Iterable[Scope]) -> list[a.Granted]:
    grants = (Grant(new_id(), scope, Lasts.TASK, routine) for scope in scopes)
    return [a.Granted(grant.id, grant) for grant in grants]
