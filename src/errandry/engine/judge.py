"""Putting a call to the sentinel with all that the host knows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.goals.goal import ANY_GOAL, served_goal
from errandry.core.grants import Grant, Lasts
from errandry.core.hits import Hit
from errandry.core.http import Url
from errandry.core.operation import Phase
from errandry.core.routines.routine import Routine
from errandry.core.task import Task, task_of
from errandry.core.tool import Action, Effect, Preview
from errandry.core.transcript import Seen
from errandry.egress.guard import Guard
from errandry.engine.catalog import StoredCall
from errandry.engine.screening_calls import hits_on
from errandry.engine.spending import paid_with
from errandry.engine.subtasks import links_followed
from errandry.ledger.ledger import Ledger
from errandry.sentinel.decide import Case, Decision, Target, decide
from errandry.sentinel.policy import Policy

SHOWN_ORDERS = 3
REWOUND = "This home was restored from a backup, and the old one may have done this since. Check."


@dataclass(frozen=True)
class Judged:
    op: str
    digest: str
    action: Action
    decision: Decision
    preview: Preview | None = None
    call: StoredCall | None = None
    typed: tuple[str, ...] = ()
    case: Case | None = None

    @property
    def event(self) -> e.Decided:
        grants = tuple(grant.id for grant in self.decision.grants)
        decision = self.decision
        spends = bool(self.spent)
        hits = self.hits if decision.verdict == "ask" else ()
        why = "\n".join((decision.reason, *map(str, hits)))
        return e.Decided(self.op, decision.verdict, decision.rule, grants, why, spends)

    @property
    def hits(self) -> tuple[Hit, ...]:
        """Those for its card. A flood of orders must not push the call itself out of sight."""
        orders = [hit for hit in self.decision.hits if not hit.is_personal][:SHOWN_ORDERS]
        return (*orders, *(hit for hit in self.decision.hits if hit.is_personal))

    @property
    def spent(self) -> list[a.GrantEnded]:
        return [a.GrantEnded(g.id, "used") for g in self.decision.grants if g.lasts is Lasts.ONCE]


class Judge:
    def __init__(
        self, ledger: Ledger, policy: Callable[[], Policy], guard: Callable[..., Guard]
    ) -> None:
        self._ledger, self._policy, self._guard = ledger, policy, guard

    def decide(
        self,
        task: Task,
        op: str,
        twin: str,
        action: Action,
        case: Case,
        seen: Seen | None = None,
        typed: tuple[str, ...] = (),
        granted: bool = True,
    ) -> Decision:
        """`case` holds what only the caller knows. The rest comes from the ledger.

        Grants count only for a call that may be `granted`.
        """
        if case.effect and case.effect.lasting and (other := self._unsettled(task, op, twin)):
            reason = f"The same call ({other}) may already have happened, so this one is held back."
            return Decision("deny", "held-back", reason)
        if case.effect is Effect.GRANT and task.unattended:
            reason = "A run cannot set up more. What it is a run of goes on by itself."
            return Decision("deny", "unattended", reason)
        if task.parent and (case.effect is Effect.GRANT or action.brief):
            return Decision("deny", "subtask", "A subtask cannot do this. Say so in your reply.")
        trail, targets = self._ledger.transcript(task.id).trail, []
        if action.brief:
            targets.append(Target(seen="typed" if trail.has_words(action.brief) else "new"))
        vouched = case.extension.endpoints if case.extension else ()
        for address in action.destinations:
            url = Url.parse(address) if address.startswith(("http://", "https://")) else None
            refusal = self._guard(*vouched).refusal(url) if url else ""
            how = "typed" if address in typed else seen or trail.of(address)[0]
            targets.append(Target(address, how, url, refusal))
        account = self._ledger.standing.accounts.get(action.account)
        case = replace(
            case,
            targets=tuple(targets),
            limits=task.limits,
            account=action.account,
            account_read_only=account is not None and account.read_only,
            amount=action.amount,
            paid=paid_with(self._ledger, task, op) if action.amount else (),
            links_followed=links_followed(self._ledger, task),
            sets_up=action.runs or action.plans,
        )
        case = replace(case, hits=hits_on(self._ledger, task, op, action, case, edited=not granted))
        routine = self._ledger.routines.find(task.routine) if task.routine else None
        lineage = {task.id, task.root, *(routine.lineage if routine else ())}
        rewound = bool(case.effect and case.effect.lasting) and is_rewound(self._ledger, task)
        grants = self._grants(lineage, task.chat) if granted and not rewound else ()
        decision = decide(self._policy(), case, grants)
        if rewound and decision.verdict != "deny":
            reason = REWOUND + f" {decision.reason}" * (decision.verdict == "ask")
            decision = Decision("ask", "restored", reason, offers=(Lasts.ONCE,), hits=case.hits)
        if task.only and (case.tool not in task.only or decision.verdict == "ask"):
            reason = f"This run can use only: {', '.join(task.only)}."
            if case.hits and case.tool in task.only:
                reason = f"{decision.reason} This run cannot ask the owner."
            return Decision("deny", "confined", reason)
        return decision

    def decide_check(self, routine: Routine, case: Case, url: Url | None, seen: Seen) -> Decision:
        """The same for what a routine's check looks at, with no task around it."""
        targets = (Target(str(url), seen, url, self._guard().refusal(url)),) if url else ()
        grants = self._grants(routine.lineage, routine.chat)
        lasting = [grant for grant in grants if grant.lasts is not Lasts.ONCE]
        return decide(
            self._policy(), replace(case, targets=targets, limits=routine.limits), lasting
        )

    def decide_request(self, case: Case, url: Url, *vouched: str) -> Decision:
        """What the guard and the owner's rules say of one request that an extension makes."""
        target = Target(str(url), "new", url, self._guard(*vouched).refusal(url))
        return decide(self._policy(), replace(case, targets=(target,)), ())

    def at_stake(self, task: Task, action: Action) -> list[Grant]:
        """The grants that a call would pass on to a new routine, or stretch by changing one."""
        if not (action.runs or action.steers):
            return []
        standing = self._ledger.standing
        if action.runs:
            return standing.grants_within(task.id)
        if steered := self._ledger.routines.find(action.steers):
            return standing.grants_within(*steered.lineage)
        own = self._ledger.routines.get(task.routine).serves if task.routine else ""
        if own and action.steers in (own, ANY_GOAL):
            return []
        goals = {grant.within for grant in standing.grants.values() if served_goal(grant.within)}
        return standing.grants_within(*(key for key in goals if action.steers in (key, ANY_GOAL)))

    def _grants(self, lineage: set[str], chat: str) -> list[Grant]:
        now, grants = self._ledger.now(), self._ledger.standing.grants.values()
        return [grant for grant in grants if grant.holds(lineage, chat, now)]

    def _unsettled(self, task: Task, op: str, twin: str) -> str:
        """A like call of this task that is under way, or one of any task that is in doubt."""
        suspects = task.in_phase(Phase.STARTED)
        for listing in self._ledger.store.listings(in_doubt=True):
            suspects += [one for one in self._ledger.task(listing.id).ops.values() if one.in_doubt]
        for other in (other.id for other in suspects if other.id != op):
            if self._ledger.transcript(task_of(other)).proposals[other].twin == twin:
                return other
        return ""


def is_rewound(ledger: Ledger, task: Task) -> bool:
    return task.rewound or ledger.task(task.root).rewound
