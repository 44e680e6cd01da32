"""The way out for what a page loads. It raises no card, but the guard and the rules hold."""

import contextlib
from collections.abc import AsyncIterator, Callable

from errandry.core.browsing.stakes import SITE_TOOL
from errandry.core.browsing.writes import navigates
from errandry.core.http import HttpRequest, header
from errandry.core.labels import UNTRUSTED
from errandry.core.tool import Effect
from errandry.egress.client import Incoming
from errandry.egress.dial import Refused
from errandry.egress.outbound import Outbound
from errandry.engine.gate import only_reads
from errandry.engine.judge import Judge
from errandry.sentinel.decide import Case


class Traffic:
    def __init__(self, judge: Judge, outbound: Outbound) -> None:
        self._judge, self._outbound = judge, outbound

    @contextlib.asynccontextmanager
    async def load(
        self, request: HttpRequest, gone: Callable[[], bool] = lambda: False
    ) -> AsyncIterator[Incoming]:
        self.check(request)
        async with self._outbound.exchange(request, repeatable=only_reads(request)) as reply:
            yield reply

    @contextlib.asynccontextmanager
    async def send_once(self, request: HttpRequest) -> AsyncIterator[Incoming]:
        """For a request that has been checked, and must not be tried twice even if it is a GET."""
        async with self._outbound.exchange(request, repeatable=False) as reply:
            yield reply

    def check(self, request: HttpRequest) -> None:
        """Raises Refused, before any name is looked up."""
        if header(request.headers, "sec-fetch-site") == "none" and not navigates(request):
            raise Refused("No page has asked for this, so it is Chromium calling its maker.")
        method, body = request.method, request.body
        case = Case(SITE_TOOL, Effect.VISIT, labels=UNTRUSTED, method=method, body=body)
        if (decision := self._judge.decide_request(case, request.url)).verdict == "deny":
            raise Refused(f"Refused. {decision.reason}")
