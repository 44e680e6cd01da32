"""Importing what OpenClaw, Hermes or nanobot keeps for the owner."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import msgspec

from errandry.api.importing import shapes as s
from errandry.api.importing.gathering import LAYOUTS, Gathering
from errandry.api.importing.move import Move, Places
from errandry.api.parsing import ask_cell
from errandry.cell.peer import Role
from errandry.core.belongings import TITLES, Agent, Belongings, Kind, Papers
from errandry.core.errors import InvalidInput
from errandry.core.settings import Settings
from errandry.engine.zone import zone_of

_READER = Role("reader", "errandry.api.importing.reading_cell")


class Imports:
    def __init__(self, places: Places) -> None:
        self._places, self._turn = places, asyncio.Lock()

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [("POST", "/api/imports", self.bring)]

    async def bring(self, body: s.Import) -> s.ImportReport:
        """Import from another agent. A repeat adds only what is new, and yours always stays."""
        self._places.ledger.standing.refuse_if_hosted(
            "it cannot read a folder of yours",
            "Import into a home on your own machine, and ask the operator to move that in.",
        )
        title, folder = TITLES[body.agent], Path(body.folder)
        if not folder.is_absolute() or not os.path.isdir(folder):
            advice = f"Name {title}'s own, by its full path, with --from."
            raise InvalidInput(f"There is no folder {body.folder[:200]!r}. {advice}")
        async with self._turn:
            found = Gathering(body.agent, folder)
            found.fetch_config()
            workspace = (await self._read(body.agent, found)).workspace
            await asyncio.to_thread(found.fetch_rest, workspace)
            skills = await asyncio.to_thread(found.skills)
            move = Move(self._places, body.agent, await self._read(body.agent, found), body.dry_run)
            await move.memories(found.changed_at)
            move.instructions()
            await move.skills(skills)
            move.zone()
            await move.models()
            await move.servers()
            await move.schedules()
        for one in (*found.left, *move.packed.left, *found.staying()):
            move.tell(one.kind, one.name, "left", one.why)
        if not (move.items or found.has_config):
            advice = f"Name the folder that has its {LAYOUTS[body.agent].config}, with --from."
            raise InvalidInput(f"Nothing of {title}'s is in {folder}. {advice}")
        items = sorted(move.items, key=lambda item: get_args(Kind).index(item.kind))
        return s.ImportReport(body.agent, str(folder), body.dry_run, items)

    async def _read(self, agent: Agent, found: Gathering) -> Belongings:
        ledger, sandbox = self._places.ledger, self._places.sandbox
        zones = zone_of(ledger.standing.settings), zone_of(Settings())
        papers = Papers(agent, found.files, *zones, ledger.now())
        advice = "Import from a copy that lacks the largest files."
        answer = await ask_cell(sandbox, _READER, "belongings", papers, advice)
        return msgspec.json.decode(answer, type=Belongings)
