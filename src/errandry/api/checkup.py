"""Running checks, and those of them that can be made even if the host cannot start."""

import asyncio
import contextlib
import inspect
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

from errandry.api.health_shapes import Finding
from errandry.cell.launch import Sandbox
from errandry.cell.plan import Plan
from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running import machine

Check = Callable[[], Awaitable[object] | object]


async def examine(checks: Mapping[str, Check], patience: float | None = None) -> list[Finding]:
    results = []
    for name, check in checks.items():
        try:
            async with asyncio.timeout(patience):
                found = await found if inspect.isawaitable(found := check()) else found
            results.append(Finding(name, True, str(found)))
        except machine.Caution as caution:
            results.append(Finding(name, True, str(caution), warning=True))
        except (ErrandryError, OSError) as error:
            results.append(Finding(name, False, str(error) or "It does not answer."))
    return results


def of_the_home(home: Home) -> dict[str, Check]:
    return {
        "home": partial(machine.permissions, home),
        "storage": partial(machine.file_system, home),
        "crashes": partial(machine.crashes, home),
        "disk": partial(machine.room, home),
    }


async def cells_start(sandbox: Sandbox) -> str:
    cell = sandbox.cell(Plan(proxy=True))
    try:
        await cell.run(["/bin/bash", "-c", "true"], {}, 64)
        code = await cell.wait()
    finally:
        cell.close()
    if code != 0:
        raise ErrandryError(f"A cell starts, but bash fails in it: {cell.output.text()}")
    landlock = "Landlock" if cell.landlock else "no Landlock, which this kernel lacks"
    return f"Cells start, with seccomp and {landlock}."


def without_a_host(home: Home | None) -> list[Finding]:
    async def sandbox() -> str:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(Sandbox(Path(folder, "etc"))) as one,
        ):
            return await cells_start(one)

    def clock() -> str:
        is_there = home and home.ledger.exists()
        return machine.clock(time.time(), home.ledger.stat().st_mtime if home and is_there else 0)

    checks = {"sandbox": sandbox, "clock": clock, **(of_the_home(home) if home else {})}
    return asyncio.run(examine(checks))
