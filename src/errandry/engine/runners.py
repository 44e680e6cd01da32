"""Doing the work of a permitted call: Python or a command in a cell, or one HTTP request."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from errandry.cell.connector import SCRIPT_FD
from errandry.cell.door import Door
from errandry.cell.launch import Sandbox
from errandry.cell.life import MAX_OUTPUT_BYTES
from errandry.cell.plan import PROXY_PORT, PYTHON, Plan
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.http import HttpRequest, HttpResponse, Url
from errandry.core.standing import Standing
from errandry.core.tool import Job, OverHttp, Result
from errandry.egress.client import Incoming, Interrupted
from errandry.egress.outbound import Key, Outbound
from errandry.egress.proxy import Door as Admit
from errandry.egress.proxy import Proxy
from errandry.engine.catalog import StoredCall
from errandry.engine.gate import MAX_REDIRECTS, Gate, redirect_target
from errandry.engine.scripts import Script
from errandry.engine.workers import run_worker
from errandry.kits.shelf import Shelf
from errandry.vault.client import Vault

MAX_REPLY_BYTES = 20 << 20

T = TypeVar("T")
_AUTHORITY = "ssl/certs/ca-certificates.crt"
_PROXY_NAMES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_AUTHORITY_NAMES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
_SHELL_ENV = {
    "PATH": f"/usr/local/bin:/usr/bin:/bin:/toolbox/bin:/etc/bin:{PYTHON.rpartition('/')[0]}",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "XDG_CACHE_HOME": "/tmp/cache",
    "PYTHONUSERBASE": "/toolbox",
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "NODE_PATH": "/toolbox/lib/node_modules",
    "NODE_USE_ENV_PROXY": "1",
    "npm_config_prefix": "/toolbox",
    "npm_config_cache": "/tmp/cache/npm",
    "GIT_TERMINAL_PROMPT": "0",
    **dict.fromkeys(_PROXY_NAMES, f"http://127.0.0.1:{PROXY_PORT}"),
    **dict.fromkeys(_AUTHORITY_NAMES, f"/etc/{_AUTHORITY}"),
}


class Ran(NamedTuple):
    output: str
    code: int | None
    ending: str

    def __str__(self) -> str:
        return f"{self.output}\n[{self.ending}]".lstrip("\n")


class Runners:
    def __init__(
        self, sandbox: Sandbox, vault: Vault, outbound: Outbound, standing: Standing, shelf: Shelf
    ) -> None:
        self._sandbox, self._vault, self._outbound = sandbox, vault, outbound
        self._standing, self.proxy, self._shelf = standing, Proxy(vault), shelf

    async def in_cell(
        self, function: str, call: StoredCall, job: Job, plan: Plan | None, returns: type[T]
    ) -> T:
        order, seconds = call.order(function, job), call.tool.timeout
        return await self._shelf.run(
            lambda kits: run_worker(self._sandbox, order, plan, returns, seconds, kits=kits)
        )

    async def in_shell(
        self,
        command: str,
        plan: Plan,
        admit: Admit,
        script: Script | None = None,
        watch: Callable[[Callable[[], str]], None] = lambda _: None,
        timeout: Callable[[float], contextlib.AbstractAsyncContextManager[Any]] = asyncio.timeout,
        surrogates: bool = True,
    ) -> Ran:
        """`watch` is given a way to read the output so far."""
        settings, secrets = self._standing.settings, self._standing.secrets.values()
        env = {one.name: one.surrogate for one in secrets if one.surrogate and surrogates}
        env |= await self.environment(plan.cwd)
        cell = self._sandbox.cell(plan, again=True)
        watch(cell.output.text)
        try:
            argv, channel = ["/bin/bash", "-c", command], SCRIPT_FD if script else 0
            await cell.run(argv, env, settings.command_memory_mb, channel)
            assert cell.listener is not None
            assert cell.channel is not None
            door = Door(cell.channel, script.answer) if script else contextlib.nullcontext()
            async with self.proxy.serving(cell.listener, admit), door:
                async with timeout(settings.command_seconds):
                    code = await cell.wait()
                ending = "was killed" if code is None else f"exit code {code}"
        except TimeoutError:
            code, ending = None, f"stopped after {settings.command_seconds:g} seconds"
        finally:
            cell.close()
            await cell.wait()
        if cell.output.size > MAX_OUTPUT_BYTES:
            code, ending = None, f"stopped after printing {MAX_OUTPUT_BYTES >> 20} MB"
        return Ran(cell.output.text().rstrip(), code, ending)

    async def over_http(
        self, work: OverHttp[Any], call: StoredCall, job: Job, gate: Gate
    ) -> tuple[Result, Url]:
        """The result, and the URL that it came from in the end."""
        settings, lasting = self._standing.settings, call.tool.effect.lasting
        request, key = work.request(call.args, settings), work.key(settings)
        if not work.provider and str(request.url) not in call.action.destinations:
            raise ToolError(f"{call.tool.name} made a request that it had not declared.")
        if key and not self._outbound.has_key(key[0]):
            raise ToolError(f"This needs a key. The owner can run `errandry secrets set {key[0]}`.")
        exchange = self._outbound.exchange(
            request,
            repeatable=not lasting,
            provider=work.provider,
            key=Key(*key) if key else None,
            patience=call.tool.timeout,
        )
        url = request.url
        for _ in range(MAX_REDIRECTS + 1):
            async with exchange as reply:
                target = None if lasting else redirect_target(url, reply)
                if target is None:
                    body = await _whole(reply, call.tool.timeout, forgiving=lasting)
                    break
            url, exchange = target, gate.admit(HttpRequest("GET", target, request.headers))
        else:
            raise ToolError(f"Gave up after {MAX_REDIRECTS} redirects.")

        job = Job(job.op, response=HttpResponse(url, reply.status, reply.headers, body))
        try:
            result = await self.in_cell(work.reader, call, job, None, Result)
        except ErrandryError:
            if not lasting:
                raise
            result = Result(f"The server answered {reply.status}.")
        if lasting and reply.in_doubt:
            raise Interrupted(f"The server answered {reply.status}, and may or may not have acted.")
        if lasting and reply.rejected:
            raise ToolError(result.text)
        return result, url

    async def environment(self, home: str) -> dict[str, str]:
        """That of a program whose way out is the proxy, and which trusts it."""
        if not (self._sandbox.etc / _AUTHORITY).exists():
            self._sandbox.add_to_etc(_AUTHORITY, await self._vault.certify())
        zone = self._standing.settings.zone
        return {**_SHELL_ENV, "HOME": home, **({"TZ": zone} if zone else {})}


async def _whole(reply: Incoming, seconds: float, forgiving: bool) -> bytes:
    """Once a lasting request has been answered, it has happened, whatever becomes of the body."""
    body = bytearray()
    with contextlib.suppress(*[ErrandryError] * forgiving):
        try:
            async with asyncio.timeout(seconds):
                async for chunk in reply.body:
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        advice = "Download it with curl in the shell instead."
                        raise ToolError(f"The reply is over {MAX_REPLY_BYTES >> 20} MB. {advice}")
        except TimeoutError:
            raise Interrupted(f"The reply took over {seconds:g} seconds.") from None
    return bytes(body)
