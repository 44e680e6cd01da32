"""The owner's reminders, schedules, watches and triggers."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, cast

from errandry.api.grants import grant_view, grants_in_force
from errandry.api.parsing import chosen_zone
from errandry.api.routines import shapes as s
from errandry.api.routines.edits import amended_by_owner, edited, typed_by_owner
from errandry.api.routines.shelves import PAUSED_BY_OWNER, Shelf, latest_ended, open_shelves
from errandry.api.routines.views import entry, routine_view
from errandry.api.schedules import times_of
from errandry.api.shapes import GrantView
from errandry.cell.launch import Sandbox
from errandry.core.errors import Conflict, InvalidInput
from errandry.core.events import StopRequested
from errandry.core.goals.goal import served_goal
from errandry.core.grants import Lasts, Scope
from errandry.core.routines import events as r
from errandry.core.routines.routine import Routine, Terms
from errandry.core.routines.times import Times, TimeWords
from errandry.engine.catalog import Catalog
from errandry.engine.goals.lookouts import SUGGESTIONS
from errandry.engine.pausing import is_paused
from errandry.engine.routines.keeper import Keeper
from errandry.engine.routines.making import MAX_ROUTINES, Routines, granting
from errandry.engine.routines.rounds import Rounds
from errandry.engine.zone import zone_of
from errandry.ledger import chain
from errandry.ledger.ledger import Ledger, SideEvent

_FIRST_CHECK_SECONDS = 150
_AFTER_A_CHECK = (r.Checked, r.CheckFailed, r.Paused, r.Ended)


class RoutineOperations:
    def __init__(
        self,
        ledger: Ledger,
        sandbox: Sandbox,
        catalog: Catalog,
        routines: Routines,
        rounds: Rounds,
        keeper: Keeper,
    ) -> None:
        self._ledger, self._sandbox, self._catalog = ledger, sandbox, catalog
        self._routines, self._rounds, self._keeper = routines, rounds, keeper

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/routines", self.all),
            ("POST", "/api/routines", self.add),
            ("GET", "/api/routines/{routine}", self.show),
            ("PATCH", "/api/routines/{routine}", self.edit),
            ("DELETE", "/api/routines/{routine}", self.end),
            ("GET", "/api/routines/{routine}/history", self.history),
            ("POST", "/api/routines/{routine}/pause", self.pause),
            ("POST", "/api/routines/{routine}/resume", self.resume),
            ("POST", "/api/routines/{routine}/run", self.run),
        ]

    def all(self, kind: r.Kind | None = None, ended: bool = False) -> list[s.RoutineView]:
        """List routines, newest first. With `ended`, the latest of those that are over follow."""
        book = self._ledger.routines
        found = book.all("active", "paused") + (
            book.all("ended", limit=MAX_ROUTINES) if ended else []
        )
        return self._views([one for one in found if kind in (None, one.terms.kind)])

    def shelves(self, words: str, skip: int, limit: int, only: str = "") -> dict[Shelf, s.Shelved]:
        """A part of each shelf of open routines that have these words and serve nothing else."""
        return {
            shelf: s.Shelved(self._views(found[skip : skip + limit]), len(found))
            for shelf, found in open_shelves(self._ledger.routines, words).items()
            if only in ("", shelf)
        }

    def ended(self, words: str, skip: int, limit: int) -> list[s.RoutineView]:
        """As `shelves`, for those that are over, which are not counted."""
        return self._views(latest_ended(self._ledger.routines, words, skip + limit)[skip:])

    def serving(self, what: str) -> list[s.RoutineView]:
        """The open routines that serve a goal or the suggestions, oldest first."""
        found = self._ledger.routines.all("active", "paused", containing=what)
        return self._views([one for one in reversed(found) if one.serves == what])

    def show(self, routine: str) -> s.RoutineView:
        """Show one routine."""
        return self._views([self._routines.get(routine)])[0]

    async def add(self, body: s.NewRoutine) -> s.RoutineView:
        """Set up a routine. For a watch or a trigger, the answer has its first check."""
        looks = body.kind != "schedule"
        if looks and body.check is None:
            raise InvalidInput("Say in `check` what it looks at. A webhook is made at /api/hooks.")
        when = body.when.strip() or (body.check.way.usually if looks and body.check else "")
        times = await self._times(body.kind, when, body, "")
        terms = typed_by_owner(edited(Terms(body.kind, ""), body, times, self._ledger.now()))
        needs = self._catalog.bound(body.allow.needs(terms))
        if body.id and (there := self._ledger.routines.find(body.id)):
            if (there.terms.title, there.terms.errand) != (terms.title, terms.errand):
                raise Conflict(f"Another routine has the id {body.id}.")
            return self.show(there.id)
        if body.id and self._ledger.store.count(id=body.id):  # They would share their grants.
            raise Conflict(f"A task has the id {body.id}.")
        made, events = self._routines.making(
            terms, body.chat, needs, limits=body.limits, key=body.id
        )
        self._ledger.arrange(*events)
        return await self._once_checked(made.id)

    async def edit(self, routine: str, body: s.Edit) -> s.RoutineView:
        """Change a routine. It keeps its labels, its grants and its history."""
        if body == s.Edit():
            raise InvalidInput("Nothing was given to change.")
        before = self._routines.get(routine)
        times = await self._times(before.terms.kind, body.when, body, self._zone(before))
        old = self._routines.get(routine)
        terms = edited(old.terms, body, times, self._ledger.now())
        if body.errand is not None or body.check is not None:
            _check_may_rewrite(old, terms)
            terms = amended_by_owner(terms, body) if old.parent else typed_by_owner(terms)
        if old.terms.timing is None and terms.timing:
            raise InvalidInput(f"The {old.name} acts on what it is sent, so it has no times.")
        there = self._ledger.standing.grants.values()
        granted = {grant.scope for grant in there if grant.within == old.id}
        scopes = map(Scope.of, self._catalog.bound(body.allow.needs(terms)))
        self._ledger.arrange(
            self._routines.changing(old, terms, limits=body.limits),
            *granting(old.id, (scope for scope in scopes if scope not in granted)),
        )
        return await self._once_checked(old.id)

    def pause(self, routine: str) -> s.RoutineView:
        """Pause a routine. A run that is under way goes on."""
        self._ledger.arrange(*self._routines.pausing(self._routines.get(routine), PAUSED_BY_OWNER))
        return self.show(routine)

    def resume(self, routine: str) -> s.RoutineView:
        """Have a paused routine go on. Slots that passed meanwhile are not made up for."""
        found = self._routines.get(routine)
        goal = self._ledger.goals.find(served_goal(found.serves))
        if goal and goal.status == "paused":
            raise Conflict(f"Its goal is paused. Use `errandry goal resume {goal.id}`.")
        self._ledger.arrange(*self._routines.resuming(found))
        return self.show(routine)

    def end(self, routine: str) -> s.RoutineView:
        """End a routine and its grants, and stop its open runs. Its history stays."""
        found = self._routines.get(routine)
        if found.serves == SUGGESTIONS and found.status != "ended":
            raise Conflict(f"The {found.name} makes suggestions. Pause it, or turn them off.")
        events = self._routines.ending(found, "You removed it.")
        for task in found.runs:
            self._ledger.record(task, StopRequested())
        self._ledger.arrange(*events)
        return self.show(routine)

    async def run(self, routine: str) -> s.Ran:
        """Have a schedule act now, whatever its condition, or a watch or a trigger check now."""
        found = self._routines.get(routine)
        if found.terms.kind == "schedule":
            task = self._rounds.act_now(found)
            return s.Ran(self.show(routine), task or None, [])
        if found.status == "ended":
            raise Conflict(f"The {found.name} has ended.")
        if found.terms.probe is None:
            raise Conflict(f"The {found.name} acts on what it is sent, so it has nothing to check.")
        with self._hearing(found.id) as heard:
            await self._rounds.check(found.id)
        events = (heard.get_nowait() for _ in range(heard.qsize()))
        finds = (event.body for event in events if isinstance(event, r.Checked) and event.body)
        return s.Ran(self.show(routine), None, [piece for one in finds for piece in one.news])

    def history(
        self, routine: str, before: int | None = None, limit: int = s.USUAL_HISTORY
    ) -> s.History:
        """List the latest slots, values, failures and runs. Unchanged values are left out."""
        if not 1 <= limit <= s.MAX_HISTORY:
            raise InvalidInput(f"Ask for a limit from 1 to {s.MAX_HISTORY:,}.")
        found, store, kind = (
            self._routines.get(routine),
            self._ledger.store,
            self._ledger.routines.kind,
        )
        head = store.kept(kind, found.id)
        assert head is not None
        last = head.seq if before is None else max(0, min(head.seq, before - 1))
        skipped, zone = max(0, last - limit), self._zone(found)
        rows = islice(store.read(f"{kind}/{found.id}", skipped), last - skipped)
        entries = [entry(x.seq, x.at, cast(r.RoutineEvent, chain.unseal(x)), zone) for x in rows]
        return s.History(entries, skipped + 1 if skipped else None)

    async def _once_checked(self, key: str) -> s.RoutineView:
        """A first check always leaves an event, so that is what is waited for."""
        routine = self._routines.get(key)
        looks = routine.terms.probe and routine.terms.kind != "schedule"
        if (
            looks
            and routine.due_at == 0
            and routine.look.at is None
            and not is_paused(self._ledger)
        ):
            with self._hearing(key) as heard, contextlib.suppress(TimeoutError):
                self._keeper.nudge(key)
                async with asyncio.timeout(_FIRST_CHECK_SECONDS):
                    while not isinstance(await heard.get(), _AFTER_A_CHECK):
                        pass
        return self.show(key)

    async def _times(self, kind: r.Kind, when: str, body: s.Edit, zone: str) -> Times:
        zone = chosen_zone(body.zone or zone, self._ledger.standing.settings)
        if not (when or body.start or body.end):
            return Times()
        words = TimeWords(when, body.start, body.end, repeats=kind != "schedule")
        return await times_of(self._sandbox, words, zone, self._ledger.now())

    def _zone(self, routine: Routine) -> str:
        timing = routine.terms.timing
        return timing.zone if timing else zone_of(self._ledger.standing.settings)

    def _views(self, routines: Sequence[Routine]) -> list[s.RoutineView]:
        tied: dict[str, list[GrantView]] = defaultdict(list)
        for grant in grants_in_force(self._ledger):
            if grant.lasts is Lasts.TASK:
                tied[grant.within].append(grant_view(grant))
        now, views = self._ledger.now(), []
        for one in routines:
            grants = [grant for key in sorted(one.lineage) for grant in tied[key]]
            views.append(routine_view(one, grants, self._zone(one), now))
        return views

    @contextlib.contextmanager
    def _hearing(self, key: str) -> Iterator[asyncio.Queue[r.RoutineEvent]]:
        heard: asyncio.Queue[r.RoutineEvent] = asyncio.Queue()

        def hear(event: SideEvent) -> None:
            if isinstance(event, r.RoutineEvent) and event.id == key:
                heard.put_nowait(event)

        with self._ledger.observing(hear):
            yield heard


def _check_may_rewrite(old: Routine, terms: Terms) -> None:
    if old.serves:
        raise Conflict(f"The {old.name} belongs to {old.serves}, which decides what it does.")
    if old.terms.renews:
        raise Conflict(f"The {old.name} renews a dashboard. For another errand, add another.")
    if old.pending and not terms.errand:
        raise Conflict(f"News waits for the errand of the {old.name}. Let that run first.")
    if old.terms.timing is None and terms.probe:
        raise InvalidInput(f"The {old.name} acts on what it is sent. Add another for this.")
