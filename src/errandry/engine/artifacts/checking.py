"""Having a version checked by a cell that has had no part in making it."""

import asyncio
import itertools
import shutil
from pathlib import Path

import msgspec
from msgspec.structs import replace

from errandry.cell.launch import Sandbox
from errandry.cell.plan import Mount, Plan
from errandry.cell.worker import Order
from errandry.core.artifacts import drafts as d
from errandry.core.artifacts.artifact import Verified, verification_of
from errandry.core.errors import ErrandryError
from errandry.core.tool import Job
from errandry.engine.artifacts.intake import take_in
from errandry.engine.workers import run_worker
from errandry.kits.shelf import Fitting, Shelf

_MAX_SECONDS = 180
_MOST_TESTS, _DETAIL_CHARS = 10, 2000


class Checking:
    def __init__(self, sandbox: Sandbox, shelf: Shelf) -> None:
        self._sandbox, self._shelf = sandbox, shelf

    async def check(
        self, function: str, subject: d.Subject, job: Job, number: int, made: Path, seen: Path
    ) -> Verified:
        """`job.op` is the artifact. The checker's files go to `seen`."""
        plan = Plan((Mount(made, d.MADE), Mount(seen, d.OUT, writable=True)))
        kind, arguments = f"{d.__name__}:Subject", msgspec.json.encode(subject).decode()
        order = Order(function, kind, arguments, job)

        async def work(kits: Fitting) -> d.Findings:
            emptied(self._sandbox, seen)
            return await run_worker(self._sandbox, order, plan, d.Findings, _MAX_SECONDS, kits=kits)

        try:
            found = (await self._shelf.run(work)).tests[:_MOST_TESTS]
            await asyncio.to_thread(take_in, seen)
        except ErrandryError as error:
            emptied(self._sandbox, seen)
            found = (d.Test("opens", None, f"The check broke off. {error}"),)
        tests = tuple(replace(test, detail=test.detail[:_DETAIL_CHARS]) for test in found)
        missing = next(n for n in itertools.count(1) if not (seen / f"page-{n}.png").is_file())
        pictures = min(missing - 1, d.MAX_PICTURES)
        return Verified(job.op, number, verification_of(tests), pictures, tests)


def emptied(sandbox: Sandbox, folder: Path) -> Path:
    """Work is begun again for each kit that it turns out to need."""
    shutil.rmtree(folder, ignore_errors=True)
    return sandbox.own(folder)
