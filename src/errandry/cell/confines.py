"""What the cells of a hosted home are held to: its own folder, and its quota."""

import os
from collections.abc import Callable
from pathlib import Path

from errandry.cell.life import Cell
from errandry.cell.plan import Plan
from errandry.cell.trouble import SandboxError
from errandry.core.tenancy import Quota, refusal

_NOT_ITS_OWN = refusal("no cell sees a folder outside it", "Attach files to an errand instead.")


class TooManyCells(SandboxError):
    """It passes: nothing waits for a place, so no cell can hold one while it waits for another."""


class Confines:
    """`on_write` is called whenever a cell is made that can write to the home."""

    def __init__(self, home: Path, quota: Quota) -> None:
        self._home, self.quota = home.resolve(), quota
        self._cells: dict[Cell, Plan] = {}
        self.on_write: Callable[[], None] = lambda: None

    def admit(self, plan: Plan) -> None:
        """Raise SandboxError unless such a cell may be made now."""
        for mount in plan.mounts:
            if not mount.common:
                self.refuse_outside(mount.source)
        if plan.foreign:
            raise SandboxError(_NOT_ITS_OWN)
        if not plan.vital and len(self.live()) >= self.quota.cells:
            raise TooManyCells(
                refusal(
                    f"at most {self.quota.cells} commands, browsers and the like run at once",
                    "Try again when one has ended.",
                )
            )

    def refuse_outside(self, path: Path) -> None:
        """A home that was moved in may hold any link, and its ledger any path."""
        real = Path(os.path.realpath(path))
        if real == self._home or not real.is_relative_to(self._home):
            raise SandboxError(_NOT_ITS_OWN)

    def add(self, cell: Cell, plan: Plan) -> Cell:
        self._cells[cell], cell.hosted = plan, True
        if _writes(plan):
            cell.most_file_bytes = min(cell.most_file_bytes, self.quota.disk_mb << 20)
            self.on_write()
        return cell

    def live(self) -> dict[Cell, Plan]:
        self._cells = {cell: plan for cell, plan in self._cells.items() if not cell.is_over()}
        return self._cells

    def writers(self) -> list[Cell]:
        return [cell for cell, plan in self.live().items() if _writes(plan)]

    def is_mounted(self, folder: Path) -> bool:
        mounts = (mount for plan in self.live().values() for mount in plan.mounts)
        return any(mount.source.is_relative_to(folder) for mount in mounts)


def _writes(plan: Plan) -> bool:
    return not plan.vital and any(mount.writable and not mount.common for mount in plan.mounts)
