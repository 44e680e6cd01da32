"""One look with a routine's probe. It is code and no model, and it can change nothing."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from errandry.cell.plan import Plan
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.http import HttpRequest, HttpResponse, header
from errandry.core.labels import CLEAN, Labels
from errandry.core.routines.reading import Reading
from errandry.core.routines.routine import Look, Routine
from errandry.core.tool import InAccount, InCell, InShell, Job, OverHttp
from errandry.egress.client import retry_after
from errandry.egress.outbound import Outbound
from errandry.engine.browsing.cell import Browsers
from errandry.engine.browsing.traffic import Traffic
from errandry.engine.catalog import Catalog, StoredCall
from errandry.engine.connectors import Connectors
from errandry.engine.folders import Folders, Mounted
from errandry.engine.gate import MAX_REDIRECTS, redirect_target
from errandry.engine.judge import Judge
from errandry.engine.link import Rights
from errandry.engine.routines.check_gate import CheckGate
from errandry.engine.routines.rendering import needs_browser, render
from errandry.engine.runners import MAX_REPLY_BYTES, Runners
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger
from errandry.sentinel.decide import Case

_VALIDATOR_CHARS = 200


@dataclass
class Outcome:
    """A `reading`, or the `trouble` that there was. With neither, all is as it was.

    A command that exits with 1 says `no`, which is an answer to a condition, though not a value.
    `look` has what the next request may be conditional on.
    """

    reading: Reading | None = None
    trouble: str = ""
    no: bool = False
    retry_after: float = 0
    labels: Labels = CLEAN
    look: Look = Look()  # noqa: RUF009


@dataclass
class Checks:
    ledger: Ledger
    probes: Catalog
    judge: Judge
    outbound: Outbound
    folders: Folders
    runners: Runners
    connectors: Connectors
    browsers: Browsers

    async def look(self, routine: Routine) -> Outcome:
        outcome = Outcome()
        try:
            call = self.call_of(routine)
            outcome.labels = call.labels
            try:
                # A browser may have to be set up first, and each of its steps has its own limit.
                async with asyncio.timeout(None if needs_browser(routine) else call.tool.timeout):
                    await self._look(routine, call, outcome)
            except TimeoutError:
                outcome.trouble = f"There was no answer in {call.tool.timeout:g} seconds."
        except ErrandryError as error:
            outcome.trouble = str(error)
        return outcome

    def call_of(self, routine: Routine) -> StoredCall:
        probe = routine.terms.probe
        if probe is None or probe.name not in self.probes.tools:
            raise ToolError("This version of Errandry cannot make its check.")
        return self.probes.read(probe.name, probe.arguments)

    def job(self, routine: Routine) -> Job:
        settings, now = self.ledger.standing.settings, self.ledger.now()
        return Job(routine.id, now=now, zone=zone_of(settings), cursor=routine.cursor)

    async def _look(self, routine: Routine, call: StoredCall, outcome: Outcome) -> None:
        work, job = call.tool.work, self.job(routine)
        if isinstance(work, OverHttp):
            return await self._fetch(routine, call, work, outcome)
        case = Case(
            call.tool.name, call.tool.effect, labels=routine.labels, account=call.action.account
        )
        decision = self.judge.decide_check(routine, case, None, "new")
        if decision.verdict != "allow":
            raise ToolError(f"Its check is not permitted. {decision.reason}")
        mounted = Mounted(reads=[f"account/{account.key}" for account in call.accounts])
        if not call.accounts:
            mounted = self.folders.to_look_at(call.action.folders)
        try:
            if isinstance(work, InShell):
                await self._command(routine, work.command(call.args), mounted, outcome)
            elif isinstance(work, InAccount):
                its_own = self.ledger.standing.cursors.get(call.accounts[0].key, "")
                job = msgspec.structs.replace(job, account_cursor=its_own)
                order, seconds = call.order(work.function, job, call.accounts[0]), call.tool.timeout
                outcome.reading = await self.connectors.run(
                    order, Plan(), Reading, seconds, Rights()
                )
            else:
                assert isinstance(work, InCell)
                plan = mounted.plan()
                outcome.reading = await self.runners.in_cell(
                    work.function, call, job, plan, Reading
                )
        finally:
            outcome.labels |= self.folders.labels_of(mounted)
        return None

    async def _command(
        self, routine: Routine, command: str, mounted: Mounted, outcome: Outcome
    ) -> None:
        def known() -> Labels:
            return routine.labels | self.folders.labels_of(mounted)

        gate = CheckGate(self.judge, self.outbound, routine, known)
        try:
            plan = replace(mounted.plan(proxy=True), cwd="/tmp")
            ran = await self.runners.in_shell(command, plan, gate.admit)
        finally:
            outcome.labels |= gate.labels
        if gate.refusal or ran.code != 0:
            outcome.no = ran.code == 1 and not gate.refusal
            raise ToolError(gate.refusal or f"The command failed: {str(ran)[-500:]}")
        outcome.reading = Reading.of_text(ran.output, "It is what the command printed.")

    async def _fetch(
        self, routine: Routine, call: StoredCall, work: OverHttp[Any], outcome: Outcome
    ) -> None:
        gate = CheckGate(self.judge, self.outbound, routine, lambda: routine.labels, call.tool.name)
        request, last = work.request(call.args, self.ledger.standing.settings), routine.look
        if needs_browser(routine):
            gate.permit(request)
            reply = await render(self.browsers, Traffic(self.judge, self.outbound), request.url)
        else:
            reply = await _followed(gate, request, last)
        if reply.status == 304 and last.digest:
            outcome.look = last
            return
        if reply.status >= 300:
            wait = retry_after(header(reply.headers, "retry-after"), self.ledger.now())
            outcome.retry_after = wait or 0
            raise ToolError(f"{reply.url.authority} answered {reply.status}.")

        digest = hashlib.sha256(reply.body).hexdigest()[:16]
        if digest != last.digest:
            job = Job(routine.id, response=reply, now=self.ledger.now(), cursor=routine.cursor)
            outcome.reading = await self.runners.in_cell(work.reader, call, job, None, Reading)
            if outcome.reading.look_again is not None:  # There is more in this same reply.
                return
        tag, modified = (header(reply.headers, name) for name in ("etag", "last-modified"))
        tag, modified = (text * (len(text) <= _VALIDATOR_CHARS) for text in (tag, modified))
        outcome.look = Look(tag=tag, modified=modified, digest=digest)


async def _followed(gate: CheckGate, request: HttpRequest, last: Look) -> HttpResponse:
    since = (("if-none-match", last.tag), ("if-modified-since", last.modified))
    url, headers = request.url, request.headers + tuple(pair for pair in since if pair[1])
    for _ in range(MAX_REDIRECTS + 1):
        async with gate.admit(HttpRequest("GET", url, headers)) as reply:
            body = await reply.whole(MAX_REPLY_BYTES)
        if (target := redirect_target(url, reply)) is None:
            return HttpResponse(url, reply.status, reply.headers, body)
        url = target
    raise ToolError(f"Gave up after {MAX_REDIRECTS} redirects.")
