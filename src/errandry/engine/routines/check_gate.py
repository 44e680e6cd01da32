"""The way out for a routine's check. It only looks, and nobody is there to be asked."""

import contextlib
from collections.abc import AsyncIterator, Callable

from errandry.core.grants import REQUEST_TOOL
from errandry.core.http import HttpRequest, Url
from errandry.core.labels import CLEAN, UNTRUSTED, Labels
from errandry.core.routines.routine import Routine
from errandry.core.tool import Effect
from errandry.core.transcript import Seen
from errandry.egress.client import Incoming
from errandry.egress.dial import Refused
from errandry.egress.outbound import Outbound
from errandry.engine.gate import only_reads, redirect_target
from errandry.engine.judge import Judge
from errandry.sentinel.decide import Case

_MAX_REQUESTS = 100


class CheckGate:
    """`known` gives the labels of what the check can read, as they stand at each request.

    With `fixed`, the host makes the requests as that tool would: to a URL that was judged when the
    routine was made, and to where that redirects.
    """

    def __init__(
        self,
        judge: Judge,
        outbound: Outbound,
        routine: Routine,
        known: Callable[[], Labels],
        fixed: str = "",
    ) -> None:
        self._judge, self._outbound, self._routine = judge, outbound, routine
        self._known, self._fixed, self._count = known, fixed, 0
        self._redirected_to: set[Url] = set()
        self._gained, self.refusal = CLEAN, ""

    @property
    def labels(self) -> Labels:
        return self._known() | self._gained

    @contextlib.asynccontextmanager
    async def admit(
        self, request: HttpRequest, gone: Callable[[], bool] = lambda: False
    ) -> AsyncIterator[Incoming]:
        swap_in = not self._fixed and request.url not in self._redirected_to
        secrets = self._outbound.secrets_in(request) if swap_in else []
        accounts = frozenset(f"secret:{secret.name}" for secret in secrets)
        self.permit(request, accounts)
        async with self._outbound.exchange(request, repeatable=True, swap_in=swap_in) as reply:
            self._gained |= UNTRUSTED | Labels(accounts)
            if target := redirect_target(request.url, reply):
                self._redirected_to.add(target)
            yield reply

    def permit(self, request: HttpRequest, accounts: frozenset[str] = frozenset()) -> None:
        """Raise Refused unless it may be sent."""
        if refusal := self._refusal(request, accounts):
            self.refusal = self.refusal or refusal
            raise Refused(refusal)

    def _refusal(self, request: HttpRequest, accounts: frozenset[str]) -> str:
        self._count += 1
        if self._count > _MAX_REQUESTS:
            return f"One check may make at most {_MAX_REQUESTS} requests."
        if not only_reads(request):
            return (
                f"A check only looks, so it cannot {request.method[:20]} to {request.url.origin}."
            )
        labels = self.labels
        case = Case(
            self._fixed or REQUEST_TOOL,
            Effect.VISIT,
            labels=Labels(labels.private - accounts, labels.untrusted),
            account=",".join(sorted(accounts)),
            method=request.method,
            fixed_headers=bool(self._fixed),
        )
        seen: Seen = "new" if not self._fixed else "redirect" if self._count > 1 else "typed"
        decision = self._judge.decide_check(self._routine, case, request.url, seen)
        if decision.verdict == "allow":
            return ""
        advice = " A check cannot ask, so it needs a grant for that site." * (
            decision.verdict == "ask"
        )
        return f"{request.url.origin} was refused. {decision.reason}{advice}"
