"""The program of an MCP server's cell: the official SDK's client, and for stdio the server too."""

import asyncio
import contextlib
import json
import logging
import os
import shutil
import sys
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future, as_completed
from pathlib import Path

import httpx2
import mcp
import msgspec
from mcp import types
from mcp.client.streamable_http import streamable_http_client

from errandry import __version__
from errandry.cell import wire
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.extensions.terms import MAX_TOOLS, Listed
from errandry.engine.extensions import mcp_wording
from errandry.engine.extensions.orders import Call, Listing, Outcome, Start

_MAX_PAGES = 100
_LOG = Path("/tmp/.server-log")
_NODE_OPTIONS = f"--require {Path(__file__).with_name('node_proxy.cjs')}"
_NEVER_RAN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


class Connection:
    """The SDK's client lives in one task, in a thread of its own, for as long as the cell does."""

    def __init__(self) -> None:
        self._started = Future[tuple[Listed, ...]]()
        self._ended = Future[Outcome]()
        self._loop = asyncio.new_event_loop()
        self._schemas: dict[str, dict[str, object]] = {}
        self._client: mcp.Client

    def start(self, payload: bytes, _: wire.Line) -> bytes:
        order = msgspec.json.decode(payload, type=Start)
        os.environ.update(order.env)
        work = self._loop.run_until_complete
        threading.Thread(target=work, args=[self._live(order)], daemon=True).start()
        return msgspec.json.encode(Listing(self._started.result()))

    def call(self, payload: bytes, _: wire.Line) -> bytes:
        order = msgspec.json.decode(payload, type=Call)
        schema = self._schemas[order.tool]
        arguments = mcp_wording.as_named(json.loads(order.arguments), schema)
        if fault := mcp_wording.fault_in(arguments, schema):
            return msgspec.json.encode(Outcome("refused", fault))
        work = asyncio.run_coroutine_threadsafe(self._call(order.tool, arguments), self._loop)
        first = next(as_completed([work, self._ended]))
        return msgspec.json.encode(first.result())

    async def _live(self, order: Start) -> None:
        try:
            async with _connected(order) as self._client:
                self._started.set_result(await self._tools())
                await asyncio.Future()
        except Exception as error:
            if self._started.done():
                self._ended.set_exception(ErrandryError(_told(error)))
            else:
                self._started.set_exception(ToolError(_told(error)))

    async def _tools(self) -> tuple[Listed, ...]:
        tools, cursor = dict[str, types.Tool](), None
        for _ in range(_MAX_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools if 0 < len(tool.name) <= 128}
            if len(tools) > MAX_TOOLS:
                raise ToolError(f"It has over {MAX_TOOLS} tools. Start it with fewer.")
            if not (cursor := page.next_cursor):
                self._schemas = {name: tool.input_schema for name, tool in tools.items()}
                return tuple(mcp_wording.listed(tools[name]) for name in sorted(tools))
        raise ToolError(f"Its list of tools has over {_MAX_PAGES} pages.")

    async def _call(self, tool: str, arguments: dict[str, object]) -> Outcome:
        try:
            return mcp_wording.outcome(await self._client.call_tool(tool, arguments))
        except mcp.MCPError as error:
            if error.code == types.CONNECTION_CLOSED and "closed" in error.message.lower():
                raise ErrandryError(_told(error)) from None
            never_ran = error.code in _NEVER_RAN
            return Outcome(
                "failed" if never_ran else "unsure", mcp_wording.text(error.message, 4000)
            )


@contextlib.asynccontextmanager
async def _connected(order: Start) -> AsyncIterator[mcp.Client]:
    async with contextlib.AsyncExitStack() as stack:
        if order.url:
            http = httpx2.AsyncClient(headers=order.headers, timeout=None)
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                order.url, http_client=http, terminate_on_close=False
            )
        else:
            program, arguments = _program(order), list(order.argv[1:])
            node = f"{_NODE_OPTIONS} {order.env.get('NODE_OPTIONS', '')}".strip()
            env = order.env | {"NODE_OPTIONS": node}
            server = mcp.StdioServerParameters(command=program, args=arguments, env=env)
            transport = mcp.stdio_client(server, sys.stderr)
        us = types.Implementation(name="errandry", version=__version__)
        client = mcp.Client(transport, client_info=us, cache=None, validate_tool_results=False)
        yield await stack.enter_async_context(client)


def _program(order: Start) -> str:
    name, place = order.argv[0], "/toolbox/bin" if order.installed else None
    if found := shutil.which(name, path=place):
        return found
    if not place:
        raise ToolError(
            f"Its cell has no program {name}. It has the system's programs, the toolbox, and the"
            " folders that are given with --folder."
        )
    others = sorted(Path(place).glob("*"))
    if len(others) != 1:
        names = ", ".join(path.name for path in others) or "none"
        raise ToolError(f"The package has no program {name}. It has: {names}.")
    return str(others[0])


def _told(error: BaseException) -> str:
    """The first cause, and the end of what the server has printed."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    printed = b""
    with contextlib.suppress(OSError), _LOG.open("rb") as log:
        log.seek(max(0, _LOG.stat().st_size - 1000))
        printed = log.read(1000)
    return f"{str(error)[:400] or type(error).__name__}\n{printed.decode(errors='replace')}".strip()


if __name__ == "__main__":
    logging.disable()
    sys.stderr = _LOG.open("w")
    connection = Connection()
    wire.serve({"start": connection.start, "call": connection.call})
