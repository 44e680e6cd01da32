"""Starting cells, and ending them. There is no other way for Errandry to run model-driven code."""

import asyncio
import contextlib
import logging
import marshal
import os
import shutil
import socket
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from errandry.cell import seccomp, spawner
from errandry.cell.groups import Groups
from errandry.cell.life import Cell, has_hung_up
from errandry.cell.plan import PYTHON, Plan, command_line, prepare_etc
from errandry.cell.trouble import explain, failure

if TYPE_CHECKING:
    from errandry.cell.confines import Confines

_SPARES, _SPARE_SECONDS = 4, 60

log = logging.getLogger(__name__)


class Sandbox:
    """Makes cells. `folder` is for its own files, and becomes each cell's /etc."""

    def __init__(
        self, folder: Path, groups: Groups | None = None, confines: "Confines | None" = None
    ) -> None:
        self.etc, self.groups, self.confines = folder, groups, confines
        self._as_root = os.geteuid() == 0
        self._spawner: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._spares: dict[Plan, Cell] = {}

    def own(self, path: Path, common: bool = False) -> Path:
        """Make a folder, or take a file, that cells may write to. `common` is as for a mount."""
        if self.confines and not common:
            self.confines.refuse_outside(path)
        if not path.exists():
            path.mkdir(parents=True)
        elif path.is_dir() and ~(mode := path.stat().st_mode) & 0o700:
            path.chmod(mode | 0o700)  # A command has locked itself out.
        if self._as_root:
            os.chown(path, spawner.CELL_UID, spawner.CELL_UID, follow_symlinks=False)
        return path

    def add_to_etc(self, name: str, data: bytes) -> None:
        draft = self.etc / f"{name}.new"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(self.etc / name)
        prepare_etc(self.etc)

    def cell(self, plan: Plan, again: bool = False) -> Cell:
        """A fresh cell. With `again`, the next one like it is built while this one works."""
        self.mind_the_spawner()
        if self.confines:  # It gets no spares, which would take places of its quota.
            self.confines.admit(plan)
            return self.confines.add(self._spawn(plan), plan)
        if (spare := self._spares.get(plan)) and not spare.is_waiting():
            log.warning("A spare cell had died, and is replaced.", extra={"crashed": "spare cell"})
            self._drop(plan, spare)
        cell = self._spares.pop(plan, None) or self._spawn(plan)
        if again and not any(mount.changes for mount in plan.mounts):
            spare = self._spares[plan] = self._spawn(plan)
            asyncio.get_running_loop().call_later(_SPARE_SECONDS, self._drop, plan, spare)
            if len(self._spares) > _SPARES:
                self._drop(*next(iter(self._spares.items())))
        return cell

    def mind_the_spawner(self) -> None:
        """If it has died, it has taken every cell along. The next cell gets a new one."""
        if self._spawner and has_hung_up(self._spawner[1]):
            code = self._spawner[0].wait()
            how = f"was killed by signal {-code}" if code < 0 else f"ended with the code {code}"
            log.warning("The spawner %s, and all cells with it.", how, extra={"crashed": "spawner"})
            self.close()

    def close(self) -> None:
        for plan, spare in list(self._spares.items()):
            self._drop(plan, spare)
        if self._spawner:
            process, sock = self._spawner
            sock.close()
            process.wait()
            self._spawner = None

    def _drop(self, plan: Plan, spare: Cell) -> None:
        if self._spares.get(plan) is spare:
            self._spares.pop(plan).close()

    def _spawn(self, plan: Plan) -> Cell:
        bwrap, hosted = shutil.which("bwrap"), self.confines is not None
        if bwrap is None:
            raise failure(explain(None), hosted)
        try:
            spawner_socket = self._start_spawner()
            group = self.groups.new(plan.tmp_mb) if self.groups else None
        except OSError as error:
            raise failure(f"No cell can be made: {error}. Run `errandry doctor`.", hosted) from None
        argv, sources = command_line(bwrap, plan, self.etc, staged=self._as_root)
        order = marshal.dumps((argv, sources, group.door if group else ""))
        control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        output, status, rules = os.pipe(), os.pipe(), os.pipe()
        os.fchmod(output[1], 0o666)  # so that another user id can open /dev/stdout
        os.write(rules[1], seccomp.program(not plan.foreign, plan.nesting))
        os.close(rules[1])
        given = [output[1], output[1], theirs.detach(), status[1], rules[0]]
        uid = spawner.CELL_UID if self._as_root else os.getuid()
        cell = Cell(control, output[0], status[0], uid, group)
        try:
            with contextlib.suppress(ConnectionError):  # The cell then fails when it is run.
                socket.send_fds(spawner_socket, [order], given)
        finally:
            for fd in set(given):
                os.close(fd)
        return cell

    def _start_spawner(self) -> socket.socket:
        if self._spawner is None:
            self.etc.mkdir(parents=True, exist_ok=True)
            prepare_etc(self.etc)
            ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            with theirs:
                process = subprocess.Popen(
                    [PYTHON, "-I", "-S", spawner.__file__],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={},
                    cwd="/",
                    start_new_session=True,
                )
            self._spawner = process, ours
        return self._spawner[1]
