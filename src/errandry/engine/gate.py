"""Requests that a running call makes. Each is proposed, judged and journalled like any call."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator, Callable
from typing import NoReturn

from errandry.core import events as e
from errandry.core.grants import REQUEST_TOOL
from errandry.core.http import HttpRequest, HttpResponse, Url, header
from errandry.core.labels import UNTRUSTED, Labels
from errandry.core.operation import Phase
from errandry.core.task import Task, task_of
from errandry.core.tool import Action, Effect
from errandry.core.transcript import Seen
from errandry.egress.client import Incoming
from errandry.egress.dial import NotSent, Refused
from errandry.egress.outbound import Outbound
from errandry.engine.cards import card_for
from errandry.engine.catalog import digest, proposed
from errandry.engine.judge import Judge, Judged
from errandry.engine.pausing import is_paused, until_unpaused
from errandry.ledger.ledger import Ledger
from errandry.sentinel.decide import Case, Decision

MAX_REQUESTS = 10_000
MAX_DENIALS = 20
MAX_REDIRECTS = 10
MAX_OPEN_CARDS = 10
SHOWN_BODY_BYTES = 1 << 16

_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_GIT_FETCH = "application/x-git-upload-pack"


class Gate:
    """The way out for one operation. With `redirects_of`, it carries that tool's redirects."""

    def __init__(
        self, ledger: Ledger, judge: Judge, outbound: Outbound, parent: str, redirects_of: str = ""
    ) -> None:
        self._ledger, self._judge, self._outbound = ledger, judge, outbound
        self._parent, self._task_id, self._redirects_of = parent, task_of(parent), redirects_of
        self._count = self._denials = 0
        self._owner_is_away = False
        self._redirected_to: set[Url] = set()
        self._git_fetches: set[str] = set()

    @contextlib.asynccontextmanager
    async def admit(
        self, request: HttpRequest, gone: Callable[[], bool] = lambda: False
    ) -> AsyncIterator[Incoming]:
        await self._wait_out_a_pause(gone)
        self._count += 1
        if self._count > MAX_REQUESTS or self._denials >= MAX_DENIALS:
            limits = f"{MAX_REQUESTS:,} requests, of which {MAX_DENIALS} may be denied"
            raise Refused(f"One command may make at most {limits}.")
        effect = self._effect(request)
        swap_in = not self._redirects_of and request.url not in self._redirected_to
        secrets = self._outbound.secrets_in(request) if swap_in else []
        accounts = frozenset(f"secret:{secret.name}" for secret in secrets)
        op = await self._permit(request, effect, accounts, gone)

        async with contextlib.AsyncExitStack() as stack:
            try:
                reply = await stack.enter_async_context(
                    self._outbound.exchange(request, repeatable=not effect.lasting, swap_in=swap_in)
                )
            except BaseException as error:
                why = str(error) or "The command ended before the reply came."
                in_doubt = effect.lasting and not isinstance(error, NotSent)
                self._record(e.Lost(op, why) if in_doubt else e.Failed(op, body=e.Report(why)))
                raise
            said = f"The server answered {reply.status}."
            outcome: e.TaskEvent = e.Done(op, body=e.Report(said))
            if effect.lasting and reply.in_doubt:
                outcome = e.Lost(op, said)
            elif effect.lasting and reply.rejected:
                outcome = e.Failed(op, body=e.Report(said))
            # The labels reach the disk before the command gets a byte of the reply.
            labels = UNTRUSTED | Labels(accounts)
            self._record(*[e.Labelled(labels)] * (not self._task.labels.covers(labels)), outcome)
            self._learn(request, reply)
            yield reply

    async def _permit(
        self,
        request: HttpRequest,
        effect: Effect,
        accounts: frozenset[str],
        gone: Callable[[], bool],
    ) -> str:
        """Return the request's operation once it is on disk as started, or raise Refused."""
        tool, action = self._redirects_of or REQUEST_TOOL, _describe(request, accounts)
        twin = digest(request.method, str(request.url), request.body)
        exact, stored = (
            digest(twin, repr(request.headers)),
            self._ledger.transcript(self._task_id).proposals,
        )
        waiting = (op for op in self._task.ops.values() if op.by == "command" and op.unstarted)
        op = next((op.id for op in waiting if stored[op.id].arguments == exact), "")

        def decide(op: str) -> Decision:
            labels = self._task.labels
            case = Case(
                tool,
                effect,
                # What an account told the task is no secret from that same account.
                labels=Labels(labels.private - accounts, labels.untrusted),
                method=request.method,
                body=request.body,
                fixed_headers=bool(self._redirects_of),
            )
            seen: Seen | None = "redirect" if self._redirects_of else None
            return self._judge.decide(self._task, op, twin, action, case, seen)

        if not op:
            op = self._task.next_op()
            decision = decide(op)
            # A request that goes nowhere leaves only its first line in the ledger.
            kept = Action(action.summary) if decision.verdict == "deny" else action
            proposal = proposed(op, tool, exact, kept, effect, "command", self._parent, twin)
            judged = Judged(op, proposal.digest, action, decision)
            if decision.verdict == "allow":
                events = proposal, judged.event, e.Started(op)
                self._ledger.record(self._task_id, *events, also=judged.spent)
                return op
            if decision.verdict == "deny":
                self._deny(judged, proposal)
            if len(self._task.cards) >= MAX_OPEN_CARDS:
                raise Refused(f"Not sent: {MAX_OPEN_CARDS} requests already wait for the owner.")
            self._record(proposal, *card_for(self._ledger, self._task, [judged]))

        await self._hold(op)
        await self._wait_out_a_pause(gone)
        if op not in self._task.ops or not self._task.ops[op].unstarted:
            raise Refused("Not sent: the owner said no, or the approval has been used.")
        if self._task.ops[op].phase is Phase.ASKED or gone():
            raise Refused("Not sent yet: this request needs the owner's approval.")
        if (decision := decide(op)).verdict == "deny":
            self._deny(Judged(op, self._task.ops[op].digest, action, decision))
        self._record(e.Started(op, under=self._parent))
        return op

    def _deny(self, judged: Judged, *before: e.Proposed) -> NoReturn:
        self._denials += 1
        self._record(*before, judged.event)
        raise Refused(f"Refused. {judged.decision.reason}")

    async def _wait_out_a_pause(self, gone: Callable[[], bool]) -> None:
        if is_paused(self._ledger):
            await until_unpaused(self._ledger)
            if gone():
                raise Refused("Not sent: the command gave it up while Errandry was paused.")

    async def _hold(self, op: str) -> None:
        def answered(task: Task) -> bool:
            return op not in task.ops or task.ops[op].phase is not Phase.ASKED

        try:
            seconds = 0 if self._owner_is_away else self._ledger.standing.settings.hold_seconds
            async with asyncio.timeout(seconds):
                await self._ledger.until(self._task_id, answered)
        except TimeoutError:
            self._owner_is_away = True

    def _effect(self, request: HttpRequest) -> Effect:
        if only_reads(request):
            return Effect.VISIT
        # Git fetches by POST, from a place that the server has first announced as read-only.
        fetch = header(request.headers, "content-type") == f"{_GIT_FETCH}-request"
        announced = request.method == "POST" and str(request.url) in self._git_fetches
        return Effect.VISIT if fetch and announced and not overridden(request) else Effect.OUTWARD

    def _learn(self, request: HttpRequest, reply: Incoming) -> None:
        if target := redirect_target(request.url, reply):
            self._redirected_to.add(target)
        repository, _, asked = str(request.url).rpartition("/info/refs?")
        announced = header(reply.headers, "content-type") == f"{_GIT_FETCH}-advertisement"
        if announced and asked == "service=git-upload-pack":
            self._git_fetches.add(f"{repository}/git-upload-pack")

    @property
    def _task(self) -> Task:
        return self._ledger.task(self._task_id)

    def _record(self, *events: e.TaskEvent) -> None:
        self._ledger.record(self._task_id, *events)


def only_reads(request: HttpRequest) -> bool:
    return request.method in ("GET", "HEAD", "OPTIONS") and not (
        request.body or overridden(request)
    )


def overridden(request: HttpRequest) -> bool:
    return any(header(request.headers, name) for name in _OVERRIDES)


def redirect_target(url: Url, reply: Incoming | HttpResponse) -> Url | None:
    location = header(reply.headers, "location").encode("latin-1").decode(errors="replace")
    if reply.status not in (301, 302, 303, 307, 308) or not location:
        return None
    return Url.linked(location, str(url))


def _describe(request: HttpRequest, accounts: frozenset[str]) -> Action:
    content = [("Headers", "\n".join(map(": ".join, request.headers)))]
    if body := request.body:
        content.append(("Body", body[:SHOWN_BODY_BYTES].decode(errors="backslashreplace")))
    if len(body) > SHOWN_BODY_BYTES:
        rest = f"{len(body) - SHOWN_BODY_BYTES:,} more bytes"
        content.append(("Not shown", f"{rest}; SHA-256 of all: {hashlib.sha256(body).hexdigest()}"))
    url, account = str(request.url), ",".join(sorted(accounts))
    return Action(f"{request.method} {url}", (url,), tuple(content), account=account)
